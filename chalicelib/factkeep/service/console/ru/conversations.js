export default {
  "{n} message|{n} messages": "{n} сообщение|{n} сообщения|{n} сообщений",
  "Delete the conversation": "Удалить разговор",
  "Delete the conversation “{thread}”?": "Удалить разговор «{thread}»?",
  "Deleting the record also deletes these messages.": "Вместе с записью удаляются и эти сообщения.",
  "Extracted from": "Извлечено из сообщений",
  "Keep new messages": "Хранить новые сообщения",
  "Nothing is recorded until the agent may write the User scope.":
    "Пока агенту не разрешена запись в область «Пользователь», ничего не сохраняется.",
  "Open the conversation": "Открыть разговор",
  "Past messages": "Прошлые сообщения",
  "Records that were extracted from it stay.": "Извлечённые из него записи останутся.",
  "Records what is said, so that the agent can find it in later conversations.":
    "Сохраняет переписку, чтобы агент мог найти сказанное в следующих разговорах.",
  "Remember conversations": "Запоминать разговоры",
  "The conversation is deleted.": "Разговор удалён.",
  "The messages have been deleted, or have expired.": "Сообщения удалены, или срок их хранения истёк.",
  "The messages that a record was extracted from are deleted with it.":
    "Сообщения, из которых извлечена запись, удаляются вместе с ней.",
};
