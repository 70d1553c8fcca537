"""Every fact of a project or a user, found through the registry, which never lags."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from factkeep.service.storage import registry
from factkeep.service.storage.addresses import Space, space_of
from factkeep.service.storage.facts import FactStore, Stored, stored_from
from factkeep.service.storage.layout import FACT
from factkeep.service.storage.message_scan import holds_messages
from factkeep.service.storage.table import LAST, Item, Range, Table, scan

_REGISTRY_PAGE = 128
_FIRST_PAGE = 32


class ScanPosition(NamedTuple):
    """Read so far: each registry entry below `entry`, and that entry's facts up to `ref`."""

    part: int = 0
    entry: str = ""
    ref: str = ""


Step = tuple[Stored | None, ScanPosition]
"""A fact, or only progress, and the position after it."""


def private_facts(
    facts: FactStore, uid: str, user: str | None, scopes: Sequence[str], start: ScanPosition
) -> Iterator[Step]:
    """The user and thread facts of a project or of one of its users, expired ones too."""
    table = facts.table
    parts = [*registry.of_project(uid)] if user is None else [registry.of_user(uid, user)]
    for part, rows in _registry_pages(table, parts, start):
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
            for item in scan(table, span._replace(limit=1_000), page):
                stored = stored_from(space, item)
                yield stored, ScanPosition(part, entry, stored.ref)
        yield None, ScanPosition(part, _entry(rows[-1]) + LAST)


def holds_facts(facts: FactStore, uid: str | None, now: float) -> bool:
    """Whether a project, or with no uid the organization, has any live fact or message."""
    shared = facts.scan(space_of("project" if uid else "organization", uid or ""), page=_FIRST_PAGE)
    if any(stored.fact.live(now) for stored in shared):
        return True
    if uid and holds_messages(facts.table, uid, now):
        return True
    steps = private_facts(facts, uid, None, ("thread", "user"), ScanPosition()) if uid else ()
    return any(stored and stored.fact.live(now) for stored, _ in steps)


def authored_facts(
    facts: FactStore, uid: str, user: str, scopes: Collection[str], start: ScanPosition
) -> Iterator[Step]:
    """The shared facts that have the user as the author of some revision."""
    for row in scan(facts.table, registry.of_user(uid, user).after(start.entry + start.ref)):
        kind, space, ref = registry.describe(row.sk)
        if kind == registry.AUTHOR and space.scope in scopes:
            yield facts.get([(space, ref)])[0], ScanPosition(0, row.sk.removesuffix(ref), ref)


def fact_at(facts: FactStore, position: ScanPosition) -> Stored | None:
    return facts.get([(registry.describe(position.entry)[1], position.ref)])[0]


def _entry(row: Item) -> str:
    """What the heads of one space share. They lie side by side."""
    return row.sk[: row.sk.rindex("/") + 1]


def _registry_pages(
    table: Table, parts: Sequence[Range], start: ScanPosition
) -> Iterator[tuple[int, list[Item]]]:
    spans = [span._replace(limit=_REGISTRY_PAGE) for span in parts[start.part :]]
    if spans and start.entry:
        spans[0] = spans[0].after(start.entry)
    for part, (span, page) in enumerate(zip(spans, table.query(spans), strict=True), start.part):
        while page.rows:
            yield part, page.rows
            if not page.more:
                break
            [page] = table.query([span.after(_entry(page.rows[-1]) + LAST)])
