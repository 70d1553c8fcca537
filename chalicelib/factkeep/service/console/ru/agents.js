export default {
  Agent: "Агент",
  Scopes: "Области",
  "New agent": "Новый агент",
  "No agents yet": "Агентов пока нет",
  "Create one, then choose what it may remember.": "Создайте агента и выберите, что ему можно запоминать.",
  "Memory is on": "Память включена",
  "Memory is off": "Память выключена",
  Read: "Чтение",
  Write: "Запись",
  "Agent settings": "Настройки агента",
  "Long-term memory": "Долгосрочная память",
  "Enable memory": "Включить память",
  "Gives the agent tools to save, find and forget facts.": "Агент сможет сохранять, находить и забывать факты.",
  "Access: {scope}": "Доступ: {scope}",
  "Keep new thread records": "Хранить новые записи диалога",
  "Until deleted": "Пока не удалят",
  "{n} day|{n} days": "{n} день|{n} дня|{n} дней",
  "{n} hour|{n} hours": "{n} час|{n} часа|{n} часов",
  "{n} second|{n} seconds": "{n} секунду|{n} секунды|{n} секунд",
  "Changes are saved as you make them.": "Изменения сохраняются сразу.",
  "Your application calls the memory tools with one of these.": "С одним из них ваше приложение обращается к памяти.",
  "This agent has no key yet.": "У агента пока нет ключа.",
  "Delete the agent": "Удаление агента",
  "Delete the agent “{id}”?": "Удалить агента «{id}»?",
  "Its keys stop working. The records that it saved stay.":
    "Его ключи перестанут работать. Сохранённые им записи останутся.",
  "Agent deleted": "Агент удалён",
  "No scope is on, so this agent has no memory tools.":
    "Не включена ни одна область, поэтому у агента нет инструментов памяти.",
  "There is no user ID, so the User scope is out of reach.":
    "Не указан ID пользователя, поэтому область «Пользователь» недоступна.",
  "There is no thread ID, so the Thread scope is out of reach.":
    "Не указан ID диалога, поэтому область «Диалог» недоступна.",
  "Your application must send a user ID and a thread ID with each call.":
    "Приложение должно передавать в каждом вызове ID пользователя и ID диалога.",
  "Your application must send a thread ID with each call.": "Приложение должно передавать в каждом вызове ID диалога.",
  "Your application must send a user ID with each call.":
    "Приложение должно передавать в каждом вызове ID пользователя.",
  "To remember a person from one conversation to the next, tick User.":
    "Чтобы агент помнил человека в следующих разговорах, отметьте область «Пользователь».",
  "A save that names no scope is refused, because its default scope is read-only.":
    "Сохранение без указания области будет отклонено: область по умолчанию доступна только для чтения.",
  "Refuse secrets": "Не сохранять секреты",
  "Passwords, keys and card numbers are refused in facts, and masked in messages.":
    "Пароли, ключи и номера карт не попадут в факты, а в сообщениях будут скрыты.",
  "Settings of the agent “{id}”": "Настройки агента «{id}»",
  "This agent had been deleted already.": "Этот агент уже был удалён.",
};
