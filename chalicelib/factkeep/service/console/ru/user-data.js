export default {
  "When a user asks for a copy of their data, or to be forgotten.":
    "Если пользователь просит выдать копию его данных или удалить их.",
  "Exactly as your application sends it": "Точно так, как его передаёт ваше приложение",
  "Records in this project: {n}.": "Записей в этом проекте: {n}.",
  "Records in this project: at least {n}.": "Записей в этом проекте: не меньше {n}.",
  "This project has no records of this user. The ID must match exactly.":
    "В этом проекте нет записей такого пользователя. ID должен совпадать точно.",
  "Show the records": "Показать записи",
  Erasure: "Полное удаление",
  Erase: "Стереть",
  "Erase this user": "Стереть данные пользователя",
  "Erase everything about “{user}”?": "Стереть все данные пользователя «{user}»?",
  "Their records, threads and history are deleted from this project, and their ID is removed from shared records.":
    "Его записи, диалоги и история будут удалены из этого проекта, а его ID — убран из общих записей.",
  "The user is erased. Records deleted: {n}.": "Данные пользователя стёрты. Удалено записей: {n}.",
  "Nothing was erased: this project holds nothing about this user. Check the ID.":
    "Ничего не стёрто: в проекте нет данных такого пользователя. Проверьте ID.",
  "The user is erased.": "Данные пользователя стёрты.",
  "Keys revoked: {n}.": "Отозвано ключей: {n}.",
  "Project: {id}": "Проект: {id}",
  "Keys that work only for this user are revoked.": "Ключи, выданные только для этого пользователя, будут отозваны.",
  "Keys that work only for this user: {n}.": "Ключей только для этого пользователя: {n}.",
  "This ID has a space at its start or end, so it is another user than":
    "В начале или в конце этого ID стоит пробел, поэтому это не тот же пользователь, что",
};
