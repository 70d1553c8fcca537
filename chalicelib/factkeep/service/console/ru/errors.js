export default {
  "The service cannot be reached. Check your connection and try again.":
    "Нет связи с сервисом. Проверьте подключение и повторите.",
  "The service did not answer properly. Try again in a moment.": "Сервис не ответил как следует. Повторите чуть позже.",
  "This is an agent's key. The console needs an admin key.": "Это ключ агента. Для консоли нужен ключ администратора.",
  "This key is not valid. It may have been revoked.": "Ключ не подходит. Возможно, он отозван.",
  "A record with this key already exists in this scope. Edit that one, or choose another key.":
    "В этой области уже есть запись с таким ключом. Измените её или выберите другой ключ.",
  "Someone changed this record a moment ago. Look at it again first.":
    "Эту запись только что изменили. Сначала посмотрите её ещё раз.",
  "This record no longer exists. It was deleted, or it expired.":
    "Этой записи больше нет: её удалили, или истёк её срок.",
  "This is the organization's last admin key. Create another before you revoke it.":
    "Это последний ключ администратора организации. Сначала создайте другой.",
  "There is no such project.": "Такого проекта нет.",
  "This project is being deleted.": "Этот проект удаляется.",
  "There is no such agent.": "Такого агента нет.",
  "The service is busy. Try again in a moment.": "Сервис перегружен. Повторите чуть позже.",
  "The service is unavailable. Try again in a moment.": "Сервис недоступен. Повторите чуть позже.",
  "The service failed. Try again, and check its log if it keeps failing.":
    "В сервисе произошёл сбой. Повторите, а если не поможет, посмотрите его журнал.",
  "This agent's memory is off.": "У этого агента выключена память.",
  "This scope is off for the agent.": "Эта область у агента выключена.",
  "The agent can only read this scope.": "Эту область агент может только читать.",
  "This record is locked.": "Эта запись защищена от изменений.",
  "This is too large.": "Превышен допустимый размер.",
  "Check what you entered.": "Проверьте введённые данные.",
  "Your key does not allow this.": "Ваш ключ не даёт на это права.",
  "That did not work.": "Не получилось.",
  "The service did not answer in time. Try again.": "Сервис не ответил вовремя. Повторите.",
  "You stopped waiting.": "Вы прервали ожидание.",
  "The request may have reached the service, so the change may still be made.":
    "Запрос мог дойти до сервиса, поэтому изменение ещё может вступить в силу.",
  "This scope needs a user ID.": "Для этой области нужен ID пользователя.",
  "This scope needs a thread ID.": "Для этой области нужен ID диалога.",
  "This version is no longer kept.": "Эта версия больше не хранится.",
  "This looks like a password, a key or a card number, and this agent may not save secrets.":
    "Похоже на пароль, ключ или номер карты, а этому агенту нельзя сохранять секреты.",
  "Fill this in.": "Заполните это поле.",
  "Use at most {n} character.|Use at most {n} characters.":
    "Не больше {n} символа.|Не больше {n} символов.|Не больше {n} символов.",
  "This is too long: the limit is {n} bytes, and a Russian letter takes two.":
    "Слишком длинно: предел — {n} байт, а русская буква занимает два.",
  "Enter {n} or more.": "Введите не меньше {n}.",
  "Enter {n} or less.": "Введите не больше {n}.",
  "Enter a number.": "Введите число.",
  "Enter a whole number.": "Введите целое число.",
  "Enter a full date, no later than the year 9000.": "Введите дату полностью, не позже 9000 года.",
  "This time has passed. Choose a later one.": "Это время уже прошло. Выберите более позднее.",
  "Use only lower-case Latin letters, digits, “-” and “_”.":
    "Допустимы только строчные латинские буквы, цифры, «-» и «_».",
  "Enter an address that starts with https:// or http://.": "Введите адрес, который начинается с https:// или http://.",
  "Remove the space at the start or end.": "Уберите пробел в начале или в конце.",
  "Remove the line break, tab or other invisible character.":
    "Уберите перенос строки, табуляцию или другой невидимый символ.",
  "A name stands twice in one JSON object. Keep one of the two.":
    "В одном объекте JSON имя повторяется дважды. Оставьте одно.",
  "JSON can be nested at most {n} levels deep.": "Вложенность JSON — не больше {n} уровней.",
  "This value is not accepted.": "Такое значение не подходит.",
  "This looks like a placeholder, not a real ID.": "Это похоже на заглушку, а не на настоящий ID.",
  "This scope has no record with this key.": "В этой области нет записи с таким ключом.",
  "Leave this empty: the call names something else to forget.":
    "Оставьте поле пустым: в вызове уже указано, что забыть.",
  "That key was created, and has been revoked since. For another, open this form again.":
    "Этот ключ был создан, но его уже отозвали. Чтобы создать другой, откройте форму заново.",
};
