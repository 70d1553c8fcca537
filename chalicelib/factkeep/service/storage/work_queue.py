"""Work that waits for the maintenance pass, found through the sparse `by_due` index."""

from collections.abc import Iterator
from typing import Literal

from factkeep.service.domain.clock import iso
from factkeep.service.storage import registry
from factkeep.service.storage.addresses import Address, Space, space_at
from factkeep.service.storage.layout import FACT, digest, spread
from factkeep.service.storage.table import LAST, Item, ItemKey, Put, Range, Table

Queue = Literal["index", "expire", "sweep"]
_GONE = "gone"


def enqueue(item: Item, queue: Queue, shards: int, when: str = "0") -> Item:
    """Without `when` the index keys are constant, so queueing an item again costs no write."""
    name = digest(item.pk + item.sk, 8)
    item.queue = f"{queue}#{spread(name, _width(queue, shards))}"
    item.due_key = when + name
    return item


def sweep_later(project_uid: str, when: str) -> Put:
    return Put(enqueue(Item(_GONE, project_uid, project_uid, b""), "sweep", 1, when))


class WorkQueue:
    """The index lags, so whoever takes work from it must check that it is still needed."""

    def __init__(self, table: Table) -> None:
        self._table = table

    def expired_facts(self, now: float) -> Iterator[Address]:
        return ((space_at(pk), sk[len(FACT) :]) for b in self._due("expire", now) for pk, sk in b)

    def deleted_projects(self, now: float) -> Iterator[str]:
        return (uid for batch in self._due("sweep", now) for _, uid in batch)

    def swept(self, project_uid: str) -> None:
        self._table.remove([(_GONE, project_uid)])

    def changed_spaces(self, now: float) -> Iterator[dict[Space, set[int]]]:
        """Batches of spaces, each with the shards of its journal that have new entries."""
        for batch in self._due("index", now):
            shards: dict[Space, set[int]] = {}
            for _, space, shard in (registry.describe(sk) for _, sk in batch):
                shards.setdefault(space, set()).add(int(shard))
            yield shards

    def drop_past_ttl(self, now: float) -> None:
        self._table.expire(now)

    def _due(self, queue: Queue, now: float) -> Iterator[list[ItemKey]]:
        shards = range(_width(queue, self._table.shards))
        spans = [Range(f"{queue}#{shard}", high=iso(now) + LAST, limit=100) for shard in shards]
        while spans:
            pages = self._table.lookup("by_due", spans)
            if keys := [(entry.pk, entry.sk) for page in pages for entry in page.rows]:
                yield keys
            spans = [s.after(p.rows[-1].sort) for s, p in zip(spans, pages, strict=True) if p.more]


def _width(queue: Queue, shards: int) -> int:
    return 1 if queue == "sweep" else shards
