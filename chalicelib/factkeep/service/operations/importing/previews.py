"""Old beside new, short enough for a table."""

from collections.abc import Mapping
from itertools import takewhile
from typing import Any

from msgspec import Raw

from factkeep.service.domain import jsontext
from factkeep.service.domain.values import as_text
from factkeep.service.operations.importing.protocol import Difference

_CHARS = 200
_LEAD_CHARS = 40


def differences(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[Difference]:
    return [_difference(name, old.get(name), to) for name, to in new.items() if old.get(name) != to]


def _difference(field: str, old: Any, new: Any) -> Difference:
    before, after = _text(old), _text(new)
    if before == after:
        # The text "5" has become the number 5, or the other way round.
        before, after = jsontext.encode(old).decode(), jsontext.encode(new).decode()
    # A long text is shown from where it starts to differ.
    pairs = zip(before or "", after or "", strict=False)
    same = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
    start = same - _LEAD_CHARS if same > _CHARS - _LEAD_CHARS else 0
    return {"field": field, "old": _cut(before, start), "new": _cut(after, start)}


def _text(given: Any) -> str | None:
    if given is None or isinstance(given, str):
        return given
    return as_text(given) if isinstance(given, Raw) else jsontext.encode(given).decode()


def _cut(text: str | None, start: int) -> str | None:
    if text is None:
        return None
    return "…" * (start > 0) + text[start : start + _CHARS] + "…" * (len(text) > start + _CHARS)
