"""What a model reads of each `tool` and `tool.argument`. The rest speak for themselves."""

DESCRIPTIONS = {
    "en": {
        "save_memory": "Save a fact. The same key replaces it.",
        "retrieve_memory": "Get a fact by key.",
        "list_memories": "List facts, or search by meaning with query.",
        "delete_memory": "Forget a fact.",
        "save_memory.value_format": "json to parse value",
        "save_memory.append": "Add to the key's list",
        "save_memory.happened_at": "ISO date",
        "save_memory.source": "extracted if inferred",
        "save_memory.confidence": "0 to 1",
        "retrieve_memory.history": "Add earlier values",
        "list_memories.since": "ISO date",
        "delete_memory.message": "A message's handle",
    },
    "ru": {
        "save_memory": "Сохранить факт. Тот же ключ заменяет его.",
        "retrieve_memory": "Получить факт по ключу.",
        "list_memories": "Список фактов или поиск по смыслу через query.",
        "delete_memory": "Забыть факт.",
        "save_memory.value_format": "json, если value — JSON",
        "save_memory.append": "Добавить в список",
        "save_memory.happened_at": "Дата ISO",
        "save_memory.source": "extracted, если это вывод",
        "save_memory.confidence": "От 0 до 1",
        "retrieve_memory.history": "Прежние значения",
        "list_memories.since": "Дата ISO",
        "delete_memory.message": "handle сообщения",
    },
}
