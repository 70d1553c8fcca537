"""What the user and the assistant said, out of each provider's and framework's message objects."""

from collections.abc import Iterable, Mapping
from datetime import date
from typing import Any

from factkeep.client.base import given
from factkeep.client.errors import BadInput

Json = dict[str, Any]

_SPEAKERS = {
    **dict.fromkeys(("user", "human", "user_input", "request"), "user"),
    **dict.fromkeys(("assistant", "ai", "model", "model_output", "response"), "assistant"),
}
_SILENT_ROLES = ("system", "developer", "tool", "function")
_TEXT_PARTS = (None, "text", "input_text", "output_text", "user-prompt")


def spoken(messages: Iterable[Any]) -> list[Json]:
    """Instructions, tool calls and their results, reasoning and pictures are left out."""
    if isinstance(messages, Mapping | str) or hasattr(messages, "model_dump"):
        raise BadInput(
            f"record takes a list of messages, not a {type(messages).__name__}.",
            "Put one message in a list.",
        )
    return [found for message in messages if (found := _spoken(message))]


def _spoken(message: Any) -> Json | None:
    role = _field(message, "role")
    label = role or _field(message, "type") or _field(message, "kind")
    speaker = _SPEAKERS.get(str(label).lower())
    if speaker is None:
        # An item with a type and no role is a call, a result or reasoning.
        if label and (role is None or role in _SILENT_ROLES):
            return None
        raise BadInput(
            f"This {type(message).__name__} is no message of the user or the assistant.",
            'Pass a provider\'s message, or {"role": "user", "content": "..."}.',
        )
    content = _field(message, "content") or _field(message, "parts")
    if content is None and isinstance(message, Mapping):
        content = message.get("text")
    if not (text := _text(content)).strip():
        return None
    at, known_id = _field(message, "at"), _field(message, "id")
    return given(
        role=speaker,
        content=text,
        id=None if known_id in (None, "") else str(known_id),
        name=_field(message, "name"),
        at=at.isoformat() if isinstance(at, date) else at,
    )


def _text(content: Any) -> str:
    if isinstance(content, str):
        return content
    if isinstance(content, list | tuple):
        return "\n".join(filter(None, map(_text, content)))
    kind = _field(content, "type") or _field(content, "part_kind")
    if content is None or kind not in _TEXT_PARTS or _field(content, "thought"):
        return ""
    return _text(_field(content, "text") or (kind and _field(content, "content")))


def _field(part: Any, name: str) -> Any:
    return part.get(name) if isinstance(part, Mapping) else getattr(part, name, None)
