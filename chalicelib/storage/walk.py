"""Every fact of a project or a user, by way of the roll and so with no index that may lag."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from chalicelib.storage import registry
from chalicelib.storage.facts import Stored, stored_from
from chalicelib.storage.layout import FACT, Space
from chalicelib.storage.table import LAST, Item, Range, Table, scan

_ROLL_PAGE = 128
_FIRST_PAGE = 32


class Mark(NamedTuple):
    """How far a walk has come: every roll entry below `entry`, and that one's facts to `ref`."""

    part: int = 0
    entry: str = ""
    ref: str = ""


Step = tuple[Stored | None, Mark]
"""A fact, or only progress, and the mark after it."""


def private_facts(
    table: Table, roll: Sequence[Range], scopes: Sequence[str], start: Mark
) -> Iterator[Step]:
    """The user and thread facts of some parts of the roll, expired ones too."""
    for part, rows in _roll_pages(table, roll, start):
        spaces: dict[str, Space] = {}
        for row in rows:
            kind, space, _ = registry.describe(row.sk)
            if kind == registry.HEAD and not space.shared and space.scope in scopes:
                spaces[_entry(row)] = space
        # Most spaces are small, so their first pages are read together.
        spans = [
            Range.prefixed(space.pk, FACT, _FIRST_PAGE).after(
                FACT + (start.ref if (part, entry) == start[:2] else "")
            )
            for entry, space in spaces.items()
        ]
        for (entry, space), span, page in zip(
            spaces.items(), spans, table.query(spans), strict=True
        ):
            rest = span.after(page.rows[-1].sk)._replace(limit=1_000) if page.more else None
            for items in (page.rows, scan(table, rest) if rest else ()):
                for item in items:
                    stored = stored_from(space, item)
                    yield stored, Mark(part, entry, stored.ref)
        yield None, Mark(part, _entry(rows[-1]) + LAST)


def _entry(row: Item) -> str:
    """What the heads of one space share. They lie side by side."""
    return row.sk[: row.sk.rindex("/") + 1]


def _roll_pages(
    table: Table, roll: Sequence[Range], start: Mark
) -> Iterator[tuple[int, list[Item]]]:
    spans = [span._replace(limit=_ROLL_PAGE) for span in roll[start.part :]]
    if spans and start.entry:
        spans[0] = spans[0].after(start.entry)
    for part, (span, page) in enumerate(zip(spans, table.query(spans), strict=True), start.part):
        while page.rows:
            yield part, page.rows
            if not page.more:
                break
            [page] = table.query([span.after(_entry(page.rows[-1]) + LAST)])
