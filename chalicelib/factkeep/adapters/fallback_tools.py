"""The tools for a graph that is built while the service is down, and so cannot ask for them.

They are those of an agent that may do everything. The service refuses what the real one may not.
"""

from typing import Any, get_args

from factkeep.client.results import Language, MemoryType, Scope, Toolkit
from factkeep.tool_descriptions import DESCRIPTIONS

_TEXT, _FLAG, _WHOLE = {"type": "string"}, {"type": "boolean"}, {"type": "integer"}


def _choice(*choices: str) -> dict[str, Any]:
    return {"type": "string", "enum": list(choices)}


_SCOPE, _MEMORY_TYPE = _choice(*get_args(Scope)), _choice(*get_args(MemoryType))
_ARGUMENTS: dict[str, dict[str, dict[str, Any]]] = {
    "save_memory": {
        "key": _TEXT,
        "value": _TEXT,
        "value_format": _choice("text", "json"),
        "append": _FLAG,
        "scope": _SCOPE,
        "description": _TEXT,
        "memory_type": _MEMORY_TYPE,
        "happened_at": _TEXT,
        "source": _choice("explicit", "extracted"),
        "confidence": {"type": "number"},
        "ttl_seconds": _WHOLE,
        "expected_version": _TEXT,
    },
    "retrieve_memory": {"key": _TEXT, "scope": _SCOPE, "history": _FLAG},
    "list_memories": {
        "limit": _WHOLE,
        "cursor": _TEXT,
        "scope": _SCOPE,
        "query": _TEXT,
        "memory_type": _MEMORY_TYPE,
        "since": _TEXT,
        "until": _TEXT,
        "order": _choice("newest"),
    },
    "delete_memory": {"key": _TEXT, "scope": _SCOPE, "everything": _FLAG, "message": _TEXT},
}
_REQUIRED = {"save_memory": ["key", "value"], "retrieve_memory": ["key"]}


def fallback_toolkit(language: Language) -> Toolkit:
    """In the format `anthropic`, with no instructions."""

    def described(name: str) -> dict[str, str]:
        text = DESCRIPTIONS[language].get(name)
        return {"description": text} if text else {}

    def schema(tool: str) -> dict[str, Any]:
        return {
            "type": "object",
            "properties": {
                name: field | described(f"{tool}.{name}")
                for name, field in _ARGUMENTS[tool].items()
            },
            "required": _REQUIRED.get(tool, []),
            "additionalProperties": False,
        }

    return Toolkit([{"name": t, **described(t), "input_schema": schema(t)} for t in _ARGUMENTS], "")
