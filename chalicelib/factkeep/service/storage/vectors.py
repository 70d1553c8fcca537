"""Vectors as items. They are derived: any of them may be dropped and made again."""

from collections.abc import Sequence
from secrets import token_hex
from typing import NamedTuple

import msgspec

from factkeep.service.domain.clock import DAY, seconds
from factkeep.service.storage import registry
from factkeep.service.storage.addresses import Space
from factkeep.service.storage.facts import Stored
from factkeep.service.storage.journal import Position
from factkeep.service.storage.table import Check, Delete, Item, Put, Table, get_one, try_write
from factkeep.service.storage.vacated import retire
from factkeep.service.storage.work_queue import FINISH, REINDEX, enqueue

PassageVectors = tuple[bytes, bytes]
"""A passage's vector, and its words' vectors. The second is empty where there was no room."""

_REINDEX = "w#"
# DynamoDB takes 400 KB, and compression undoes nearly all that base64 adds.
ITEM_BYTES = 340_000

_decode = msgspec.json.Decoder(list[PassageVectors]).decode


class Made(NamedTuple):
    """A fact's vectors, ready to be stored."""

    stored: Stored
    passages: list[PassageVectors]
    complete: bool
    replaces: str | None
    """The `ver` of the fact's vector item, if it had one."""


def unpack(item: Item | None, version: str, model: str) -> list[PassageVectors]:
    """The passages embedded so far; none if the item is of another revision or model."""
    return _decode(item.body) if item and item.ver == f"{version}/{model}" else []


def fitted(passages: list[PassageVectors], total: int) -> list[PassageVectors]:
    """Drops the words' vectors if all `total` passages would not fit in an item with them."""
    size = sum(len(vector) + len(words) + 8 for vector, words in passages)
    if size * total <= ITEM_BYTES * len(passages):
        return passages
    return [(vector, b"") for vector, _ in passages]


def reindex_job(space: Space, shards: int, after: str = "") -> Item:
    """The job of embedding whatever lacks vectors in a space, from the ref `after` on."""
    return enqueue(Item(space.pk, _REINDEX, token_hex(8), after.encode()), REINDEX, shards)


class VectorStore:
    def __init__(self, table: Table) -> None:
        self._table = table

    def put(self, made: Sequence[Made], model: str) -> None:
        """Nothing is written for a fact that has been forgotten meanwhile."""
        items = [self._item(one, model) for one in made]
        # Deleting a fact deletes its vectors. So if the old vectors are there, a put will do,
        # at a quarter of the price of a transaction that checks the fact.
        plain = {
            index: [Put(items[index], one.replaces)]
            for index, one in enumerate(made)
            if one.replaces and one.replaces.partition("/")[0] <= one.stored.fact.version
        }
        written = dict(zip(plain, self._table.write_each([*plain.values()]), strict=True))
        self._table.write_each(
            [
                [Check(stored.space.fact_key(stored.ref), stored.ver), Put(items[index])]
                for index, (stored, *_) in enumerate(made)
                if not written.get(index)
            ]
        )

    def stop_finishing(self, unfinished: Item) -> None:
        """Ends a job that has written nothing, since its fact or the model is gone."""
        if get_one(self._table, unfinished.key) == unfinished:
            try_write(self._table, [Put(unfinished, unfinished.ver)])

    def request_reindex(self, space: Space, position: Position) -> None:
        """Does nothing if a reindex is under way, or the space has been erased."""
        shard, head = min(position.items(), key=lambda pair: pair[1].version)
        registered = Check(registry.head_key(space, shard), head.version)
        try_write(self._table, [registered, Put(reindex_job(space, self._table.shards), None)])

    def pause_reindex(self, space: Space, job: Item, after: str) -> None:
        try_write(self._table, [Put(reindex_job(space, self._table.shards, after), job.ver)])

    def end_reindex(self, space: Space, job: Item) -> None:
        # The job goes last, so that an interruption leaves no empty space on the registry.
        if not retire(self._table, [space], job.key):
            try_write(self._table, [Delete(job.key, job.ver)])

    def _item(self, made: Made, model: str) -> Item:
        space, fact = made.stored.space, made.stored.fact
        ttl = int(seconds(fact.expires_at)) + DAY if fact.expires_at else None
        body = msgspec.json.encode(made.passages)
        item = Item(*space.vector_key(made.stored.ref), f"{fact.version}/{model}", body, ttl)
        return item if made.complete else enqueue(item, FINISH, self._table.shards, fact.version)
