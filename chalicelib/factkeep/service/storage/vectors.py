"""Vectors as items. They are derived: any of them may be dropped and made again."""

from collections.abc import Iterable, Sequence
from itertools import islice

import msgspec

from factkeep.service.domain.clock import DAY, seconds
from factkeep.service.storage import registry
from factkeep.service.storage.addresses import Space
from factkeep.service.storage.facts import Stored
from factkeep.service.storage.journal import Position, entry_key
from factkeep.service.storage.table import Check, Delete, Item, Put, Table, Write, try_write
from factkeep.service.storage.work_queue import enqueue

PassageVectors = tuple[bytes, bytes]
"""A passage's vector, and its words' vectors. The second is empty where there was no room."""

_CHECKPOINT = "w#"
_CHECKPOINT_SECONDS = 90 * DAY
# DynamoDB takes 400 KB, and compression undoes nearly all that base64 adds.
ITEM_BYTES = 340_000
_SMALL_BYTES = 32_000
_FACTS_AT_ONCE = 40

_decode = msgspec.json.Decoder(list[PassageVectors]).decode
_decode_position = msgspec.json.Decoder(Position).decode


def unpack(item: Item | None, version: str, model: str) -> list[PassageVectors]:
    """The passages embedded so far; none if the item is of another revision or model."""
    return _decode(item.body) if item and item.ver == f"{version}/{model}" else []


def fitted(passages: list[PassageVectors], total: int) -> list[PassageVectors]:
    """Drops the words' vectors if all `total` passages would not fit in an item with them."""
    size = sum(len(vector) + len(words) + 8 for vector, words in passages)
    if size * total <= ITEM_BYTES * len(passages):
        return passages
    return [(vector, b"") for vector, _ in passages]


class VectorStore:
    def __init__(self, table: Table) -> None:
        self._table = table

    def put(self, made: Iterable[tuple[Stored, list[PassageVectors]]], model: str) -> None:
        """Each is written only if its fact is unchanged, so nothing forgotten comes back."""
        small: list[Sequence[Write]] = []
        for stored, passages in made:
            space, fact = stored.space, stored.fact
            body = msgspec.json.encode(passages)
            ttl = int(seconds(fact.expires_at)) + DAY if fact.expires_at else None
            item = Item(*space.vector_key(stored.ref), f"{fact.version}/{model}", body, ttl)
            pair: list[Write] = [Check(space.fact_key(stored.ref), stored.ver), Put(item)]
            if len(body) + len(fact.value) > _SMALL_BYTES:
                try_write(self._table, pair)
            else:
                small.append(pair)
        waiting = iter(small)
        while pairs := list(islice(waiting, _FACTS_AT_ONCE)):
            together = try_write(self._table, [write for both in pairs for write in both])
            if not together and len(pairs) > 1:
                for both in pairs:
                    try_write(self._table, both)

    def caught_up_to(self, space: Space, model: str) -> Position:
        """The position in the journal up to which every fact has this model's vectors."""
        item = self._table.get([(space.pk, _CHECKPOINT)]).get((space.pk, _CHECKPOINT))
        return _decode_position(item.body) if item and item.ver == model else {}

    def checkpoint(self, space: Space, model: str, position: Position, now: float) -> None:
        shard, head = max(position.items(), key=lambda pair: pair[1].version)
        body = msgspec.json.encode(position)
        item = Item(space.pk, _CHECKPOINT, model, body, int(now) + _CHECKPOINT_SECONDS)
        # An erased space has no journal entry left, so no checkpoint is left in it either.
        try_write(
            self._table, [Check(entry_key(space, shard, head.version), head.version), Put(item)]
        )

    def request_reindex(self, space: Space, position: Position) -> None:
        """Has the maintenance pass go over the whole space, as a change of model needs."""
        shard, head = min(position.items(), key=lambda pair: pair[1].version)
        item = Item(*registry.head_key(space, shard), head.version, b"", count=head.entries)
        flag = Put(enqueue(item, "index", self._table.shards), head.version)
        try_write(self._table, [flag, Delete((space.pk, _CHECKPOINT))])
