"""Which facts of a space changed since a reader last looked: exactly, and with no clock.

Each write advances one of the space's heads and adds an entry, in its own transaction. A head
takes only a greater stamp, so a lane's entries commit in order; it also counts them, so a reader
can tell when some are gone. Several lanes let parallel saves pass each other.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import msgspec

from chalicelib.domain.clock import DAY
from chalicelib.storage import registry
from chalicelib.storage.due import enqueue
from chalicelib.storage.layout import JOURNAL, Space
from chalicelib.storage.table import (
    FIRST,
    Advance,
    Item,
    ItemKey,
    Put,
    Range,
    Table,
    Write,
    scan,
    try_write,
)

KEPT_SECONDS = DAY


class Head(NamedTuple):
    stamp: str
    entries: int


Position = dict[int, Head]
"""Where a space's lanes stand. It is empty for a space that holds nothing."""


def lanes(space: Space) -> int:
    return 8 if space.shared else 4


def lane_of(space: Space, ref: str) -> int:
    return int(ref[-2:], 16) % lanes(space)


@lru_cache(maxsize=4_096)
def head_keys(space: Space) -> tuple[ItemKey, ...]:
    return tuple(registry.head_key(space, lane) for lane in range(lanes(space)))


def entry_key(space: Space, lane: int, stamp: str) -> ItemKey:
    return space.pk, f"{JOURNAL}{lane}#{stamp}"


class Journal:
    def __init__(self, table: Table) -> None:
        self._table = table

    def record(self, space: Space, refs: Sequence[str], stamp: str, now: float) -> list[Write]:
        lane = lane_of(space, refs[0])
        head = Item(*registry.head_key(space, lane), stamp, b"")
        body = msgspec.json.encode(refs)
        entry = Item(*entry_key(space, lane, stamp), stamp, body, int(now) + KEPT_SECONDS)
        return [Advance(enqueue(head, "index", self._table.shards)), Put(entry)]

    def positions(self, spaces: Iterable[Space]) -> dict[Space, Position]:
        """One round trip."""
        keys = {space: head_keys(space) for space in spaces}
        found = self._table.get([key for heads in keys.values() for key in heads])
        return {
            space: {
                lane: Head(found[key].ver, found[key].count)
                for lane, key in enumerate(heads)
                if key in found
            }
            for space, heads in keys.items()
        }

    def changes(self, space: Space, since: Position, until: Position) -> dict[str, str] | None:
        """The refs written between two positions, each with its last stamp.

        None where the journal cannot tell, since the space was erased or entries have expired:
        the reader must load the space again.
        """
        if since.keys() - until.keys():
            return None
        changed: dict[str, str] = {}
        for lane, head in until.items():
            old = since.get(lane, Head("", 0))
            if old == head:
                continue
            low, high = (entry_key(space, lane, h.stamp)[1] + FIRST for h in (old, head))
            entries = list(scan(self._table, Range(space.pk, low, high)))
            if not entries or len(entries) != head.entries - old.entries:
                return None
            for entry in entries:
                for ref in msgspec.json.decode(entry.body):
                    changed[ref] = max(entry.ver, changed.get(ref, ""))
        return changed

    def settle(self, space: Space, lane: int, head: Head) -> None:
        """Takes a head off the `index` queue, unless it has moved since."""
        item = Item(*registry.head_key(space, lane), head.stamp, b"", count=head.entries)
        try_write(self._table, [Put(item, head.stamp)])
