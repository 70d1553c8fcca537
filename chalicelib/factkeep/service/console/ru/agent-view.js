export default {
  "Pick an agent, a user and a thread to see memory exactly as the agent does.":
    "Выберите агента, пользователя и диалог, чтобы увидеть память глазами агента.",
  "Search by content": "Поиск по содержанию",
  "A user's message, such as “where do I live?”": "Сообщение пользователя, например «где я живу?»",
  Show: "Показать",
  "This agent gets no memory tools, instructions or facts.":
    "Агент не получает ни инструментов памяти, ни инструкций, ни фактов.",
  Facts: "Факты",
  "The most relevant first.": "Сначала самые подходящие.",
  "The agent sees no facts here.": "Здесь агент не видит ни одного факта.",
  "Search by meaning is not available now, so this matched words only.":
    "Поиск по смыслу сейчас недоступен, поэтому искали только по словам.",
  "Not yet searchable by meaning: {n}. These are matched by words.":
    "Ещё не готовы к поиску по смыслу: {n}. Их пока ищем по словам.",
  "Context block": "Блок контекста",
  "What your application can put in the prompt before each turn.":
    "Его ваше приложение может добавлять в промпт перед каждым ответом.",
  Tools: "Инструменты",
  Tool: "Инструмент",
  "Try a call as this agent. It is real: saving and deleting change its memory.":
    "Вызовите инструмент от имени агента. Вызов настоящий: сохранение и удаление меняют память.",
  "The agent gets no tools here.": "Здесь агент не получает инструментов.",
  "Call the tool": "Вызвать",
  Reply: "Ответ",
  Schema: "Схема",
  Instructions: "Инструкции",
  "What the agent is told about its memory.": "Что агенту сообщается о его памяти.",
  "Press Show to see memory for these IDs.": "Нажмите «Показать», чтобы увидеть память для этих ID.",
  "Weak match": "Слабое совпадение",
  "It may have nothing to do with the message, and the agent is told so.":
    "Факт может не относиться к сообщению, и агент об этом предупреждён.",
  "Open the record": "Открыть запись",
  "Forget everything about “{user}”?": "Забыть всё о пользователе «{user}»?",
  "Their user records, all of their threads and their messages are forgotten. Locked records stay.":
    "Будут удалены его записи, все его диалоги и сообщения. Защищённые записи останутся.",
  "Forget this message?": "Забыть это сообщение?",
};
