"""Work that waits for the maintenance pass, found through the sparse `by_due` index."""

from collections.abc import Iterator
from typing import Literal

from chalicelib.storage.layout import digest, spread
from chalicelib.storage.table import LAST, Item, ItemKey, Range, Table

Queue = Literal["index", "expire", "sweep"]


def enqueue(item: Item, queue: Queue, shards: int, when: str = "0") -> Item:
    """With no time the keys never change, so flagging an item again costs no index write."""
    name = digest(item.pk + item.sk, 8)
    item.queue = f"{queue}#{spread(name, _width(queue, shards))}"
    item.due_key = when + name
    return item


def due(table: Table, queue: Queue, now: str, limit: int = 100) -> Iterator[list[ItemKey]]:
    """Batches of the items that are due. The index lags, so check each against the table."""
    shards = range(_width(queue, table.shards))
    spans = [Range(f"{queue}#{shard}", high=now + LAST, limit=limit) for shard in shards]
    while spans:
        pages = table.lookup("by_due", spans)
        if keys := [(entry.pk, entry.sk) for page in pages for entry in page.rows]:
            yield keys
        spans = [s.after(p.rows[-1].sort) for s, p in zip(spans, pages, strict=True) if p.more]


def _width(queue: Queue, shards: int) -> int:
    return 1 if queue == "sweep" else shards
