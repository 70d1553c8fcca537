"""Which facts of a space changed since a reader last looked: exactly, and with no clock.

A space's journal has several shards, so that parallel saves seldom conflict. Each shard has a head
item, with its last version and its number of entries. A write adds an entry and advances that head
in the same transaction as the fact. A head accepts only a greater version, so a shard's entries
commit in order, and the count tells a reader when some have expired.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import msgspec

from factkeep.service.domain.clock import DAY
from factkeep.service.storage import registry
from factkeep.service.storage.addresses import Space
from factkeep.service.storage.layout import JOURNAL
from factkeep.service.storage.table import (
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
from factkeep.service.storage.work_queue import enqueue

KEPT_SECONDS = DAY


class Head(NamedTuple):
    version: str
    entries: int


Position = dict[int, Head]
"""Where a space's shards stand. It is empty for a space that holds nothing."""


def shard_count(space: Space) -> int:
    return 8 if space.shared else 4


def journal_shard(space: Space, ref: str) -> int:
    return int(ref[-2:], 16) % shard_count(space)


@lru_cache(maxsize=4_096)
def head_keys(space: Space) -> tuple[ItemKey, ...]:
    return tuple(registry.head_key(space, shard) for shard in range(shard_count(space)))


def entry_key(space: Space, shard: int, version: str) -> ItemKey:
    return space.pk, f"{JOURNAL}{shard}#{version}"


class Journal:
    def __init__(self, table: Table) -> None:
        self._table = table

    def record(self, space: Space, refs: Sequence[str], version: str, now: float) -> list[Write]:
        shard = journal_shard(space, refs[0])
        head = Item(*registry.head_key(space, shard), version, b"")
        body = msgspec.json.encode(refs)
        entry = Item(*entry_key(space, shard, version), version, body, int(now) + KEPT_SECONDS)
        return [Advance(enqueue(head, "index", self._table.shards)), Put(entry)]

    def positions(self, spaces: Iterable[Space]) -> dict[Space, Position]:
        """One round trip."""
        keys = {space: head_keys(space) for space in spaces}
        found = self._table.get([key for heads in keys.values() for key in heads])
        return {
            space: {
                shard: Head(found[key].ver, found[key].count)
                for shard, key in enumerate(heads)
                if key in found
            }
            for space, heads in keys.items()
        }

    def changes(self, space: Space, since: Position, until: Position) -> dict[str, str] | None:
        """The refs written between two positions, each with its last version.

        None where the journal cannot tell, since the space was erased or entries have expired:
        the reader must load the space again.
        """
        if since.keys() - until.keys():
            return None
        changed: dict[str, str] = {}
        for shard, head in until.items():
            old = since.get(shard, Head("", 0))
            if old == head:
                continue
            low, high = (entry_key(space, shard, h.version)[1] + FIRST for h in (old, head))
            entries = list(scan(self._table, Range(space.pk, low, high)))
            if not entries or len(entries) != head.entries - old.entries:
                return None
            for entry in entries:
                for ref in msgspec.json.decode(entry.body):
                    changed[ref] = max(entry.ver, changed.get(ref, ""))
        return changed

    def dequeue(self, space: Space, shard: int, head: Head) -> None:
        """Takes a head off the `index` queue, unless a write has advanced it since."""
        item = Item(*registry.head_key(space, shard), head.version, b"", count=head.entries)
        try_write(self._table, [Put(item, head.version)])
