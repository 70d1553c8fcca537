export default {
  Welcome: "Добро пожаловать",
  "Start with a project": "Начните с проекта",
  "A project holds agents and what they remember.": "В проекте собраны агенты и всё, что они помнят.",
  "New project": "Новый проект",
  "Project created": "Проект создан",
  "Project not found": "Проект не найден",
  "It was deleted, or the link is wrong.": "Он удалён, или в ссылке ошибка.",
  "Go to projects": "Перейти к проектам",
  "Open now": "Открыт сейчас",
  "Partly deleted": "Удалён не до конца",
  "Delete the project “{id}”?": "Удалить проект «{id}»?",
  "Its agents, keys, records and history are all deleted. Organization records stay.":
    "Будут удалены его агенты, ключи, записи и история. Записи организации останутся.",
  "Project deleted": "Проект удалён",
  "Another project": "Другой проект",
  "Your key opens only the project “{id}”.": "Ваш ключ открывает только проект «{id}».",
  "Open it": "Открыть его",
};
