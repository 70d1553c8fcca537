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
  "It has no value.": "Не указано значение.",
  "The file's text is not in the chosen encoding. Pick another under “Encoding”: Russian Excel usually saves Windows-1251.":
    "Текст файла не в выбранной кодировке. Укажите другую в поле «Кодировка»: русский Excel обычно сохраняет в Windows-1251.",
  "The file is empty.": "Файл пуст.",
  "The file has changed or moved since you chose it. Choose it again.":
    "После выбора файл изменили или переместили. Выберите его ещё раз.",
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
  "Reading the file…": "Читаем файл…",
  "Continue the import": "Продолжить импорт",
  "Restore the backup": "Восстановить из копии",
  "Also write the rows whose record has changed or gone since the export":
    "Записать и строки, чьи записи изменены или удалены после экспорта",
  "This brings back what was deleted or erased. A changed record also needs “Overwrite existing records”.":
    "Вернётся и то, что удалили или стёрли. Для изменённых записей включите ещё «Перезаписывать существующие записи».",
  "The import stopped partway.": "Импорт прерван.",
  "Records written so far: {n}, and perhaps more from the request that was under way.":
    "Уже сохранено записей: {n}, а возможно, и больше: последний запрос мог выполниться.",
  "Continue to finish it: nothing will be doubled.": "Продолжите импорт: дубликатов не будет.",
  "The import of “{name}” stopped when its page was left.":
    "Импорт файла «{name}» прервался, потому что вы ушли со страницы.",
  "Import the file again to finish: nothing will be doubled.":
    "Чтобы закончить, импортируйте файл ещё раз: дубликатов не будет.",
  "This is a second header, with other columns. Put each table in a sheet or file of its own.":
    "Это второй заголовок, с другими столбцами. Поместите каждую таблицу на свой лист или в свой файл.",
  "Messages left out: already there, expired or forgotten": "Пропущено сообщений: уже есть, истекли или забыты",
  "Choose…": "Выберите…",
  "Skip this column": "Пропустить столбец",
  "Column “{name}”": "Столбец «{name}»",
  Columns: "Столбцы",
  "Several columns set to “Value” become one JSON value.":
    "Несколько столбцов с полем «Значение» станут одним значением JSON.",
  "LangGraph namespaces": "Пространства имён LangGraph",
  "Where a namespace has the user, such as {pattern}. Separate several with commas.":
    "Где в пространстве имён стоит пользователь, например {pattern}. Несколько шаблонов разделите запятыми.",
  "{n} row has an error.|{n} rows have errors.":
    "Нужно исправить {n} строку.|Нужно исправить {n} строки.|Нужно исправить {n} строк.",
  "The file is ready to import.": "Файл готов к импорту.",
  "This is a full backup: each record goes to its own project.":
    "Это полная копия: каждая запись попадёт в свой проект.",
  "What an interrupted request wrote is counted as already the same.":
    "То, что успел записать прерванный запрос, учтено как уже совпадающее.",
  "Changed or gone since the export: left as they are": "Изменены или удалены после экспорта: оставлены как есть",
  "Changed or gone since the export": "Изменены или удалены после экспорта",
  "Agents' settings": "Настройки агентов",
  "Will be overwritten": "Будут перезаписаны",
  "New records, as they were read": "Новые записи, как они прочитаны",
  "Rows of history, left out": "Строки истории, пропущены",
  "Agents left as they are": "Агенты, оставленные как есть",
  Record: "Запись",
  Stored: "Сохранено",
  "In the file": "В файле",
  "No longer exists": "Больше нет",
  "left as it is": "оставлен как есть",
  "A backup leaves out keys, history, deleted records, proposals and the audit log. After a restore, issue new keys.":
    "В копию не входят ключи, история, удалённые записи, предложения и журнал аудита. После восстановления выпустите новые ключи.",
  Source: "Источник",
  "Lifetime in seconds": "Срок в секундах",
  Happened: "Произошло",
  Author: "Автор",
  "Export format": "Формат экспорта",
  "Export stamp": "Метка экспорта",
  "Value, continued": "Продолжение значения",
  "Some of the file's columns are not known. Say what each holds under “Columns”, or skip them.":
    "В файле есть незнакомые столбцы. Укажите в разделе «Столбцы», что в них, или пропустите их.",
  "The file has no columns “Key” and “Value”. Add a header row, or choose them under “Columns”.":
    "В файле нет столбцов «Ключ» и «Значение». Добавьте строку заголовков или выберите их в разделе «Столбцы».",
  "Two columns hold the same field. Skip one under “Columns”.":
    "Два столбца содержат одно и то же поле. Пропустите один в разделе «Столбцы».",
  "The workbook has no sheet of that name. See “More options”.":
    "В книге нет листа с таким названием. Проверьте раздел «Дополнительно».",
  "This is an old XLS workbook, or one with a password. Save it as XLSX with no password.":
    "Это книга в старом формате XLS или с паролем. Сохраните её как XLSX без пароля.",
  "The workbook is damaged or cut short. Open it in a spreadsheet program, and save it again.":
    "Книга повреждена или скопирована не полностью. Откройте её в редакторе таблиц и сохраните заново.",
  "A row is longer than 2 MB. Look for a double quote that is never closed.":
    "Одна из строк длиннее 2 МБ. Поищите незакрытую двойную кавычку.",
  "The backup is incomplete: its end is missing. Copy or export it again.":
    "Копия неполная: у файла нет конца. Скопируйте или выгрузите его заново.",
  "This file is too large for the console. The command line takes any size:":
    "Файл слишком велик для консоли. Командная строка принимает файлы любого размера:",
  "A project changed during the import. Choose the file again.":
    "Во время импорта изменился проект. Выберите файл ещё раз.",
  "The sheet “{sheet}” is left out, since it has no header with “Key” and “Value”. Rows in it: {n}.":
    "Лист «{sheet}» пропущен: на нём нет заголовков «Ключ» и «Значение». Строк на листе: {n}.",
  "The sheet “{sheet}” is left out, since it is hidden. Rows in it: {n}.":
    "Лист «{sheet}» пропущен: он скрыт. Строк на листе: {n}.",
  "Rows above the header of the sheet “{sheet}” are left out: {n}.":
    "На листе «{sheet}» пропущены строки над заголовками: {n}.",
  "Rows above the header are left out: {n}.": "Пропущены строки над заголовками: {n}.",
  "Rows with a cell of several lines: {n}. If that is a surprise, look for a stray double quote.":
    "Строк с многострочной ячейкой: {n}. Если их быть не должно, поищите лишнюю двойную кавычку.",
  "mem0's graph relations are left out: {n}.": "Пропущены связи графа mem0: {n}.",
  "Write a date such as 2030-01-31 or 31.01.2030 12:00.": "Укажите дату, например 2030-01-31 или 31.01.2030 12:00.",
  "Use up to 200 characters, on one line.": "Допустимо до 200 символов в одну строку.",
  "An ID has 1 to 256 bytes.": "ID занимает от 1 до 256 байт.",
  "Use text of up to 2,000 characters.": "Допустим текст до 2000 символов.",
  "Write Thread, User, Project or Organization.": "Укажите: Диалог, Пользователь, Проект или Организация.",
  "Write semantic, episodic or procedural.": "Укажите: факт, событие или правило.",
  "Write explicit, extracted, manual or system.": "Укажите: явный, извлечённый, вручную или система.",
  "Write text or json.": "Укажите: текст или json.",
  "Write a number from 0 to 1.": "Укажите число от 0 до 1.",
  "Write yes or no.": "Укажите: да или нет.",
  "Write a whole number, and give no date of expiry beside it.":
    "Укажите целое число и не задавайте рядом дату истечения.",
  "Leave it as the export wrote it, or skip this column.":
    "Оставьте поле таким, каким оно было в экспорте, или пропустите столбец.",
  "The same record is already in row {row} of the sheet “{sheet}”.":
    "Такая запись уже есть в строке {row} листа «{sheet}».",
  "“{name}” is not accepted.": "Поле «{name}» заполнено неверно.",
  "This is not valid JSON.": "Это некорректный JSON.",
  "A cell shows an error, a formula with no result, or a number of more than 15 digits. Type it as text.":
    "В ячейке ошибка, формула без результата или число длиннее 15 цифр. Введите значение как текст.",
  "Cells are merged across rows. Unmerge them, and fill in each row.":
    "Ячейки объединены по вертикали. Разъедините их и заполните каждую строку.",
  "A cell lies in a column that has no heading.": "Заполнена ячейка в столбце без заголовка.",
  "A cell starts with a double quote that is not closed in this row.":
    "Ячейка начинается с двойной кавычки, которая не закрыта в этой строке.",
  "The value is longer than 256 KB.": "Значение длиннее 256 КБ.",
  "It was exported by a later release. Upgrade factkeep.": "Строка выгружена из более новой версии. Обновите factkeep.",
  "It has no key.": "Не указан ключ.",
  "It names a user or a thread, and its scope has none.":
    "Указан пользователь или диалог, а в этой области их не бывает.",
  "It belongs to another project.": "Строка из другого проекта.",
  "The field “{name}” is not known. Map or skip it under “Columns”.":
    "Незнакомое поле «{name}». Сопоставьте или пропустите его в разделе «Столбцы».",
  "“{name}” lies in the future. A time with no zone is taken as UTC.":
    "В поле «{name}» время из будущего. Время без часового пояса считается в UTC.",
  "“{name}” has a space at its start or end.": "В поле «{name}» лишний пробел в начале или в конце.",
  "“{name}” is a long number that the spreadsheet has rounded. Enter it again as text.":
    "В поле «{name}» длинное число, округлённое таблицей. Введите его заново как текст.",
  "It is not clear whose this item is. Give its namespace under “More options”.":
    "Непонятно, чья это запись. Укажите её пространство имён в разделе «Дополнительно».",
  "This row is not accepted: {message}": "Строка не принята: {message}",
  Secrets: "Секреты",
  "Days to keep messages": "Срок хранения сообщений, дней",
  yes: "да",
  no: "нет",
  "The import stopped when you were signed out.": "Импорт остановлен: сеанс завершился.",
};
