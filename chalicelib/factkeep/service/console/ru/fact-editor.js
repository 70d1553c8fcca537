export default {
  "New record": "Новая запись",
  "Edit record": "Редактирование записи",
  "View record": "Просмотр записи",
  "Memory scope": "Область памяти",
  "A short name, such as delivery_address.": "Короткое имя, например адрес_доставки.",
  "Scope, owner and key cannot change.": "Область, владелец и ключ не меняются.",
  "Leave it empty if the conversation has no user.": "Оставьте пустым, если диалог анонимный.",
  "An object, a list, a number, true or false.": "Объект, список, число, true или false.",
  "Valid JSON": "Корректный JSON",
  "Not valid JSON": "Некорректный JSON",
  "A value cannot be null": "Значение не может быть null",
  "Tidy up": "Выровнять",
  "Type, confidence, dates and lock": "Тип, уверенность, даты и защита",
  "A new value resets it to 1, unless you change it too.": "С новым значением станет 1, если не задать другую.",
  "Agents can read it, but cannot change or delete it.":
    "Агенты могут читать запись, но не могут изменить или удалить её.",
  "Created {date}": "Создано {date}",
  "Record added": "Запись добавлена",
  "Only an admin of the whole organization can change this record.":
    "Эту запись может изменить только администратор организации.",
  "Discard your changes?": "Закрыть без сохранения?",
  "They have not been saved.": "Ваши изменения будут потеряны.",
  Discard: "Не сохранять",
  "This record changed while you were editing.": "Пока вы редактировали, запись изменилась.",
  "The form below has your edits on top of the saved version. If you save it, the saved version stays in the history.":
    "В форме ниже ваши правки поверх сохранённой версии. Если сохранить их, прежняя версия останется в истории.",
  "Saved version": "Сохранённая версия",
  "Your version": "Ваша версия",
  "This record was deleted while you were editing. Your text is still here: add it again, or cancel.":
    "Пока вы редактировали, запись удалили. Ваш текст остался в форме: добавьте запись заново или нажмите «Отмена».",
  "Saving “{key}”": "Сохранение «{key}»",
  "Saved “{key}”": "Запись «{key}» сохранена",
  "Close without an answer?": "Закрыть, не дождавшись ответа?",
  "Your save was sent, and cannot be called back. It may still be stored.":
    "Изменения уже отправлены, и отозвать их нельзя. Они ещё могут сохраниться.",
  "Close anyway": "Всё равно закрыть",
  "Time of the event": "Время события",
  "If empty, a date in the key counts, or else when the record was created.":
    "Если пусто, берётся дата из ключа или время создания записи.",
  "Optional.": "Необязательно.",
};
