export default {
  "Nothing is remembered yet": "В памяти пока пусто",
  "What your agents save will appear here.": "Здесь появится всё, что сохранят ваши агенты.",
  "Create an agent": "Создайте агента",
  "Turn its memory on, and choose its scopes": "Включите ему память и выберите области",
  "Give it a key, and paste the configuration into your client": "Выдайте ему ключ и вставьте настройки в свой клиент",
  "Let it talk to users, or fill its memory yourself": "Запустите агента или заполните память сами",
  "Go to agents": "Перейти к агентам",
  "Open the agent": "Открыть агента",
  "Create a key": "Создать ключ",
  "Import a file": "Импортировать файл",
  "This project has no records of its own yet": "Своих записей у проекта пока нет",
};
