"""Which facts of a space changed since a reader last looked: exactly, and with no clock.

A space's journal has several shards, so that parallel saves seldom conflict. Each shard has a head
item, with its last version and its number of entries. A write adds an entry and advances that head
in the same transaction as the fact. A head accepts only a greater version, so a shard's entries
commit in order, and the count tells a reader when some have expired.

A head is removed with its space, and a later one counts from zero again. So each has a random
epoch, kept in the high bits of its count.

An entry is also the job of embedding its facts. Its own count says how many of them still wait.
"""

import random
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
)
from factkeep.service.storage.versions import time_of
from factkeep.service.storage.work_queue import EMBED, enqueue

KEPT_SECONDS = DAY
SETTLE_SECONDS = 5.0
"""DynamoDB can show one item of a transaction before the others, but not for this long."""
JOURNAL_WRITES = 2
"""What a transaction spends on each space's journal: the head, and an entry."""

_EPOCH = 2**32
_EPOCHS = 2**30
# The stream's handler has embedded or queued an entry long before this.
_STREAM_SECONDS = 600

_decode_refs = msgspec.json.Decoder(list[str]).decode


class Head(NamedTuple):
    version: str
    entries: int
    epoch: int = 0


Position = dict[int, Head]
"""Where a space's shards stand. It is empty for a space that holds nothing."""


def shard_count(space: Space) -> int:
    return 1 if space.conversations else 8 if space.shared else 4


def journal_shard(space: Space, ref: str) -> int:
    return int(ref[-2:], 16) % shard_count(space)


@lru_cache(maxsize=4_096)
def head_keys(space: Space) -> tuple[ItemKey, ...]:
    return tuple(registry.head_key(space, shard) for shard in range(shard_count(space)))


def entry_key(space: Space, shard: int, version: str) -> ItemKey:
    return space.pk, f"{JOURNAL}{shard}#{version}"


def shard_of(entry: Item) -> int:
    return int(entry.sk.split("#")[1])


def refs_of(entry: Item) -> list[str]:
    return _decode_refs(entry.body)


def _head(item: Item) -> Head:
    epoch, entries = divmod(item.count, _EPOCH)
    return Head(item.ver, entries, epoch)


class Journal:
    def __init__(self, table: Table) -> None:
        self._table = table
        self._random = random.Random()

    def record(
        self, space: Space, refs: Sequence[str], version: str, now: float, queue: str = EMBED
    ) -> list[Write]:
        shard = journal_shard(space, refs[0])
        head = Item(*registry.head_key(space, shard), version, b"")
        head.count = _EPOCH * self._random.randrange(1, _EPOCHS)
        body = msgspec.json.encode(refs)
        entry = Item(*entry_key(space, shard, version), version, body, int(now) + KEPT_SECONDS)
        # Where a stream triggers embedding, not queueing the entry saves three write units.
        if queue != EMBED or not self._table.streamed:
            enqueue(entry, queue, self._table.shards, version).count = len(refs)
        return [Advance(head), Put(entry)]

    def positions(self, spaces: Iterable[Space]) -> dict[Space, Position]:
        """One round trip."""
        keys = {space: head_keys(space) for space in spaces}
        found = self._table.get([key for heads in keys.values() for key in heads])
        return {
            space: {shard: _head(found[key]) for shard, key in enumerate(heads) if key in found}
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
            old = since.get(shard, Head("", 0, head.epoch))
            if old.epoch != head.epoch:
                return None
            if old == head:
                continue
            low, high = (entry_key(space, shard, h.version)[1] + FIRST for h in (old, head))
            entries = list(scan(self._table, Range(space.pk, low, high)))
            if not entries or len(entries) != head.entries - old.entries:
                return None
            for entry in entries:
                for ref in refs_of(entry):
                    changed[ref] = max(entry.ver, changed.get(ref, ""))
        return changed

    def note_waiting(self, entries: Iterable[tuple[Item, int]]) -> None:
        """Records how many facts of each entry still lack vectors. With none, its job ends."""
        puts = []
        for entry, count in entries:
            item = Item(*entry.key, entry.ver, entry.body, entry.ttl, count)
            if count:
                enqueue(item, EMBED, self._table.shards, entry.ver)
            puts.append([Put(item, entry.ver)])
        self._table.write_each(puts)

    def hand_over(self, keys: Sequence[ItemKey]) -> None:
        """Queues entries that the stream's handler has failed on."""
        entries = self._table.get(keys).values()
        self.note_waiting((entry, len(refs_of(entry))) for entry in entries if not entry.count)

    def awaits_embedding(self, space: Space, version: str, now: float) -> bool:
        """Whether the facts of that write are still to be embedded by its job."""
        if self._table.streamed and now < time_of(version) + _STREAM_SECONDS:
            return True
        keys = [entry_key(space, shard, version) for shard in range(shard_count(space))]
        return any(entry.count for entry in self._table.get(keys).values())
