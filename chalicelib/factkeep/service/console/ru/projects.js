export default {
  Welcome: "Добро пожаловать",
  "Start with a project": "Начните с проекта",
  "A project holds agents and what they remember.": "В проекте собраны агенты и всё, что они помнят.",
  "New project": "Новый проект",
  "Project created": "Проект создан",
  "Project not found": "Проект не найден",
  "It was deleted, or your key does not open it.": "Он удалён, или ваш ключ не даёт к нему доступа.",
  "Go to projects": "Перейти к проектам",
  "Open now": "Открыт сейчас",
  "Partly deleted": "Удалён не до конца",
  "Delete the project “{id}”?": "Удалить проект «{id}»?",
  "Its agents, keys, records and history are all deleted. Organization records stay.":
    "Будут удалены его агенты, ключи, записи и история. Записи организации останутся.",
  "Project deleted": "Проект удалён",
};
