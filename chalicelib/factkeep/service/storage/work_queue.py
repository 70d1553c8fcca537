"""Work that waits for maintenance. A job is an item with keys in the sparse `by_due` index.

So a job commits with the write that causes it, and goes when its item is removed.
"""

from collections.abc import Iterator
from itertools import islice

from factkeep.service.domain.clock import iso
from factkeep.service.storage.layout import digest, spread
from factkeep.service.storage.table import LAST, Item, ItemKey, Range, Table

JobKey = ItemKey
"""It holds no text of a user's, so it may travel through a stream or a message queue."""

EXPIRE = "expire"
"""A fact, at its expiry."""
EMBED = "embed"
"""A journal entry whose facts need vectors."""
FINISH = "finish"
"""The vectors of a long fact, which are made in instalments."""
REINDEX = "reindex"
"""A whole space that may lack vectors."""
VACATE = "vacate"
"""A journal entry that removed facts, perhaps the last of their space."""
STORE_INDEX = "store-index"
"""A large space whose stored search index is behind."""
SWEEP = "sweep"
"""A deleted project."""
MIGRATE = "migrate"
"""What is left of an upgrade of the store's format."""

_UNSHARDED = (SWEEP, MIGRATE)
_MOST_AT_ONCE = 2_500


def enqueue(item: Item, queue: str, shards: int, when: str = "0") -> Item:
    """`when` is a time. Anything that starts with 0, as a version does, is due at once."""
    name = digest(item.pk + item.sk, 8)
    item.queue = f"{queue}#{spread(name, _width(queue, shards))}"
    item.due_key = when + name
    return item


class WorkQueue:
    """The index lags, so whoever takes work from it must check that it is still needed."""

    def __init__(self, table: Table) -> None:
        self._table = table

    def due(self, queue: str, now: float, shard: int | None = None) -> Iterator[list[JobKey]]:
        """Batches of jobs. The newest come first, so that a backlog holds up no new work."""
        spans = self._spans(queue, now, min(self._table.max_writes, _MOST_AT_ONCE))
        if shard is not None:
            spans = [spans[shard]._replace(limit=_MOST_AT_ONCE)]
        while spans:
            pages = self._table.lookup("by_due", spans)
            if entries := sorted((entry for page in pages for entry in page.rows), reverse=True):
                yield [(entry.pk, entry.sk) for entry in entries]
            spans = [s.after(p.rows[-1].sort) for s, p in zip(spans, pages, strict=True) if p.more]

    def busy_shards(self, queue: str, now: float) -> list[int]:
        pages = self._table.lookup("by_due", self._spans(queue, now, 1))
        return [shard for shard, page in enumerate(pages) if page.rows]

    def count(self, queue: str, now: float, most: int) -> int:
        jobs = (job for batch in self.due(queue, now) for job in batch)
        return len(list(islice(jobs, most)))

    def _spans(self, queue: str, now: float, limit: int) -> list[Range]:
        return [
            Range(f"{queue}#{shard}", high=iso(now) + LAST, limit=limit, descending=True)
            for shard in range(_width(queue, self._table.shards))
        ]


def _width(queue: str, shards: int) -> int:
    return 1 if queue in _UNSHARDED else shards
