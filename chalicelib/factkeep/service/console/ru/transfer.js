export default {
  Import: "Импорт",
  "The whole file is checked first. Nothing is written until you confirm.":
    "Сначала проверим весь файл. Без вашего подтверждения ничего не запишется.",
  "File to import": "Файл для импорта",
  "Choose a file, or drop it here": "Выберите файл или перетащите его сюда",
  "Choose another, or the same one after you change it": "Выберите другой файл или этот же после исправлений",
  "A sheet needs a header row, in English or Russian, like this one. You can add a “Description” column.":
    "В таблице нужна строка заголовков, на русском или английском, как здесь. Можно добавить столбец «Описание».",
  Example: "Пример",
  opening_hours: "часы_работы",
  phone: "телефон",
  "Not set": "Не задана",
  "Scope for rows that have none": "Область, если не указана в строке",
  "User for rows that have none": "Пользователь, если не указан в строке",
  "Thread for rows that have none": "Диалог, если не указан в строке",
  Encoding: "Кодировка",
  "Overwrite existing records": "Перезаписывать существующие записи",
  "The old values stay in each record's history.": "Прежние значения останутся в истории.",
  "More options": "Дополнительно",
  "Only this sheet": "Только этот лист",
  "This file is a full backup": "Это полная резервная копия",
  "Restores every project and agent in it, not only this project.":
    "Восстановятся все проекты и агенты из файла, а не только этот проект.",
  "Checking the file…": "Проверяем файл…",
  "Writing records…": "Записываем…",
  Stop: "Остановить",
  "Skip these columns: {names}": "Пропустить столбцы: {names}",
  "The file is ready to import. Nothing is written yet.": "Файл готов к импорту. Пока ничего не записано.",
  "This file changes no records.": "Этот файл не меняет ни одной записи.",
  "{n} row has an error. Nothing was written.|{n} rows have errors. Nothing was written.":
    "Нужно исправить {n} строку. Ничего не записано.|Нужно исправить {n} строки. Ничего не записано.|Нужно исправить {n} строк. Ничего не записано.",
  "Import {n} record|Import {n} records": "Импортировать {n} запись|Импортировать {n} записи|Импортировать {n} записей",
  "The import is finished.": "Импорт завершён.",
  "The import stopped, and some records may be written already. Run it again to finish: nothing will be doubled.":
    "Импорт прерван, часть записей могла сохраниться. Запустите его снова: дубликатов не будет.",
  "{n}": "{n}",
  New: "Новые",
  Overwritten: "С перезаписью",
  "Already the same": "Уже совпадают",
  "Different, left as they are": "Отличаются, оставлены как есть",
  "Already expired": "Срок уже истёк",
  "Rows with errors": "Строки с ошибками",
  Row: "Строка",
  Problem: "Ошибка",
  "Only the first {n} are listed.": "Показаны только первые {n}.",
  "The same record is already in row {row}.": "Такая запись уже есть в строке {row}.",
  "It has no scope. Add one, or choose a scope for such rows above.":
    "Не указана область. Добавьте её в файл или выберите выше.",
  "It needs a user ID.": "Не указан ID пользователя.",
  "It needs a thread ID.": "Не указан ID диалога.",
  "The file or the project changed during the import.": "Во время импорта изменился файл или проект.",
  "It has no value.": "Не указано значение.",
  "It belongs to another project. For a full backup, see “More options”.":
    "Строка из другого проекта. Для полной копии откройте «Дополнительно».",
  "The file's text is not in the chosen encoding. Pick another under “Encoding”: Russian Excel usually saves Windows-1251.":
    "Текст файла не в выбранной кодировке. Укажите другую в поле «Кодировка»: русский Excel обычно сохраняет в Windows-1251.",
  "The file is empty.": "Файл пуст.",
  "The file has changed or moved since you chose it. Choose it again.":
    "После выбора файл изменили или переместили. Выберите его ещё раз.",
  "The file cannot be read.": "Не удалось прочитать файл.",
  "The file has no header row with “Key” and “Value”.":
    "В файле нет строки заголовков со столбцами «Ключ» и «Значение».",
  "Some of the file's columns are not known. Rename them in the file, or skip them.":
    "В файле есть незнакомые столбцы. Переименуйте их в файле или пропустите.",
  Export: "Экспорт",
  "What to export": "Что экспортировать",
  "All records of this project": "Все записи этого проекта",
  "Only the scope “{scope}”": "Только область «{scope}»",
  "A full backup: every project, with its agents": "Полная копия: все проекты и их агенты",
  "Organization records are exported on their own.": "Записи организации экспортируются отдельно.",
  "Their records, threads and history, and the shared records that name them.":
    "Его записи, диалоги и история, а также общие записи, где указан его ID.",
  Format: "Формат",
  "Keeps every field exactly. Best for a backup or a move.":
    "Точно сохраняет все поля. Подходит для резервной копии и переноса.",
  "For reading and editing in a spreadsheet.": "Для просмотра и правки в таблице.",
  Download: "Скачать",
  "Rows so far: {n}": "Готово строк: {n}",
  "Exported {n} row.|Exported {n} rows.":
    "Экспортирована {n} строка.|Экспортированы {n} строки.|Экспортировано {n} строк.",
};
