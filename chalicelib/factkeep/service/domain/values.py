"""A fact's value. It is kept as JSON text, so it comes back as it went in."""

from typing import Any, Literal
from unicodedata import normalize

from msgspec import Raw

from factkeep.service.domain import jsontext, limits
from factkeep.service.domain.errors import BadInput, FieldProblem, TooLarge
from factkeep.service.domain.keys import fold
from factkeep.service.domain.placeholders import is_blank

ValueFormat = Literal["text", "json"]


def make_value(given: Any, value_format: ValueFormat = "text") -> Raw:
    if value_format == "json" and isinstance(given, str):
        given = jsontext.decode_input(given, 'With value_format "json", the value', "value")
    if given is None:
        raise BadInput(
            "The value cannot be null.",
            "Give text or JSON, or delete the fact.",
            at=FieldProblem("value", "null"),
        )
    if isinstance(given, str):
        _check_size(len(given.encode()))
        return Raw(jsontext.encode(given))
    try:
        text = jsontext.encode(given)
    except RecursionError:
        raise jsontext.too_deep("The value", "value") from None
    _check_size(len(text))
    if text.count(b"[") + text.count(b"{") > limits.VALUE_DEPTH:
        _check_depth(given)
    return Raw(text)


def is_text(value: Raw) -> bool:
    return memoryview(value)[0] == ord('"')


def as_text(value: Raw) -> str:
    """A text value itself, and any other as its JSON."""
    return str(jsontext.decode(value)) if is_text(value) else str(value, "utf-8")


def is_blank_value(value: Raw) -> bool:
    return is_text(value) and is_blank(as_text(value))


def appended(current: Raw | None, added: Raw) -> Raw:
    """The list with the new items. Where all are there already, `current` as it is."""
    items = [] if current is None or is_blank_value(current) else _items(current)
    known = {_identity(item) for item in items}
    new: dict[object, Any] = {}
    for item in _items(added):
        if item is not None and not (isinstance(item, str) and is_blank(item)):
            new.setdefault(_identity(item), item)
    fresh = [item for identity, item in new.items() if identity not in known]
    return make_value(items + fresh) if fresh or current is None else current


def _items(value: Raw) -> list[Any]:
    decoded = jsontext.decode(value)
    return decoded if isinstance(decoded, list) else [decoded]


def _identity(item: Any) -> object:
    """Letter case and spacing make no text new, and the order of names makes no object new."""
    if isinstance(item, str):
        return " ".join(fold(normalize("NFC", item)).split())
    if isinstance(item, dict):
        return frozenset((name, _identity(part)) for name, part in item.items())
    return tuple(map(_identity, item)) if isinstance(item, list) else jsontext.encode(item)


def _check_size(size: int) -> None:
    if size > limits.VALUE_BYTES:
        raise TooLarge(
            f"The value is {size:,} bytes; the limit is {limits.VALUE_BYTES // 1024} KB.",
            "Shorten the value, or split it over several keys.",
            at=FieldProblem("value", "too_many_bytes", limits.VALUE_BYTES),
        )


def _check_depth(value: Any) -> None:
    level = [value]
    for _ in range(limits.VALUE_DEPTH):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
        if not level:
            return
    raise jsontext.too_deep("The value", "value")
