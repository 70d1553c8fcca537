export default {
  "Add a record": "Добавить запись",
  "Search by key": "Поиск по ключу",
  "All scopes": "Все области",
  Search: "Найти",
  Reset: "Сбросить",
  "Still searching…": "Поиск продолжается…",
  "Nothing found": "Ничего не найдено",
  "This search looks at keys only, and a user ID must match exactly.":
    "Поиск идёт только по ключам, а ID пользователя должен совпадать точно.",
  "Showing {n} so far": "Пока показано: {n}",
  "{n} record|{n} records": "{n} запись|{n} записи|{n} записей",
  Select: "Выбрать",
  "Select all shown": "Выбрать все показанные",
  "Selected records": "Выбранные записи",
  "Selected: {n}": "Выбрано: {n}",
  "Clear selection": "Снять выбор",
  "Delete selected": "Удалить выбранные",
  View: "Посмотреть",
  "Delete “{key}”?": "Удалить «{key}»?",
  "Delete {n} record?|Delete {n} records?": "Удалить {n} запись?|Удалить {n} записи?|Удалить {n} записей?",
  "Deleted {n} record|Deleted {n} records": "Удалена {n} запись|Удалены {n} записи|Удалено {n} записей",
  "Organization records disappear from every project.": "Записи организации исчезнут из всех проектов.",
  "Project and organization records can be restored from “Recently deleted” for 30 days.":
    "Записи проекта и организации можно в течение 30 дней восстановить в разделе «Недавно удалённые».",
  "The record is forgotten with its history. This cannot be undone.":
    "Запись будет удалена вместе с историей. Это действие нельзя отменить.",
  "User and thread records ({n}) are forgotten with their history. This cannot be undone.":
    "Записи пользователей и диалогов ({n}) будут удалены вместе с историей. Это действие нельзя отменить.",
  "Record added. Your filters hide it.": "Запись добавлена, но скрыта фильтрами.",
  "This record has just changed, so it was not deleted. Here it is as it is now.":
    "Запись только что изменилась, поэтому не удалена. Сейчас она такая.",
  "These records have just changed, so they were not deleted. Here they are as they are now.":
    "Эти записи только что изменились, поэтому не удалены. Сейчас они такие.",
  "Nothing was deleted: it had gone already.": "Удалять нечего: этого уже нет.",
};
