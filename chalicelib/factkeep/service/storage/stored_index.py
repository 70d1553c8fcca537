"""A large space's search index as items, so that a new process need not read all of its facts.

The index has 256 segments, one for each first two characters of a ref. Its manifest has the journal
position that all of them have reached. Any segment may be missing, and its facts are then read
instead. So forgetting a fact simply deletes its segment, in the same transaction.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from secrets import token_hex

import msgspec
from msgspec import Struct, field

from factkeep.service.domain.clock import iso
from factkeep.service.storage import registry
from factkeep.service.storage.addresses import Space, space_at
from factkeep.service.storage.journal import Position, refs_of
from factkeep.service.storage.layout import FACT, SEGMENT, SEGMENT_CHARS
from factkeep.service.storage.table import (
    LAST,
    Check,
    Delete,
    Item,
    Put,
    Range,
    Table,
    Write,
    get_one,
    try_write,
)
from factkeep.service.storage.work_queue import STORE_INDEX, enqueue

SEGMENTS = [f"{number:02x}" for number in range(16**SEGMENT_CHARS)]
LARGE_PASSAGES = 1_024
"""From about this size on, reading a space whole takes a noticeable time."""

# Refs are digests, so those that start with 0 are a fair sample of a sixteenth.
_SAMPLE, _SAMPLE_SHARE = "0", 16
_PASSAGE_BYTES = 600
_MANIFEST, _JOB = "x!manifest", "x!job"
# DynamoDB takes 400 KB, and compression undoes nearly all that base64 adds.
_LARGEST_SEGMENT = 450_000
_RESERVED_SECONDS = 3_600


class Manifest(Struct):
    model: str | None
    position: Position = field(default_factory=dict)
    """Empty until every segment has been written once."""
    target: Position = field(default_factory=dict)
    """The position that the segments in `outdated` have yet to reach."""
    outdated: list[str] = field(default_factory=list)
    unfinished: set[str] = field(default_factory=set)
    """Segments that leave out facts with no vectors yet. The next update writes them again."""
    ver: str | None = None


class StoredIndexes:
    def __init__(self, table: Table) -> None:
        self._table = table

    def estimate_size(self, space: Space) -> int:
        """In passages, of which a short fact has one. It stops counting at a large space."""
        span = Range.prefixed(space.pk, FACT + _SAMPLE, LARGE_PASSAGES // _SAMPLE_SHARE)
        [page] = self._table.query([span])
        return _SAMPLE_SHARE * sum(1 + len(row.body) // _PASSAGE_BYTES for row in page.rows)

    def manifest(self, space: Space) -> Manifest | None:
        item = get_one(self._table, (space.pk, _MANIFEST)) if space.may_be_indexed else None
        if item is None:
            return None
        return msgspec.structs.replace(msgspec.json.decode(item.body, type=Manifest), ver=item.ver)

    def segments(self, space: Space) -> Iterator[tuple[str, bytes]]:
        """Read the manifest first. Then no segment is older than the position that it gives."""
        edges = [f"{SEGMENT}{digit:x}" for digit in range(0, 16, 16 // self._table.shards)]
        spans = [Range(space.pk, *pair) for pair in pairwise([*edges, SEGMENT + LAST])]
        while spans:
            pages = self._table.query(spans)
            rows = (row for page in pages for row in page.rows if row.body)
            yield from ((row.sk[len(SEGMENT) :], row.body) for row in rows)
            spans = [s.after(p.rows[-1].sk) for s, p in zip(spans, pages, strict=True) if p.more]

    def note_changes(self, entries: Iterable[Item]) -> None:
        """Queues an update for each of these journal entries' spaces that is large."""
        sampled: dict[Space, bool] = {}
        for entry in entries:
            if (space := space_at(entry.pk)).may_be_indexed:
                grew = any(ref.startswith(_SAMPLE) for ref in refs_of(entry))
                sampled[space] = sampled.get(space, False) or grew
        keys = [(space.pk, _MANIFEST) for space in sampled]
        indexed = {pk for pk, _ in self._table.get(keys)} if keys else set()
        for space, grew in sampled.items():
            if space.pk in indexed or (grew and self.estimate_size(space) >= LARGE_PASSAGES):
                self.request_update(space)

    def note_embedded(self, space: Space) -> None:
        if space.may_be_indexed and self.estimate_size(space) >= LARGE_PASSAGES:
            self.request_update(space)

    def request_update(self, space: Space, when: float | None = None) -> None:
        job = Item(space.pk, _JOB, token_hex(8), b"")
        due = iso(when) if when else "0"
        self._table.write([Put(enqueue(job, STORE_INDEX, self._table.shards, due))])

    def end_update(self, job: Item) -> None:
        """Removes the job, unless another update has been requested since it was read."""
        try_write(self._table, [Delete(job.key, job.ver)])

    def save(self, space: Space, manifest: Manifest, position: Position) -> bool:
        """False where another process has saved one, or the space has been erased."""
        replaced, manifest.ver = manifest.ver, token_hex(8)
        item = Item(space.pk, _MANIFEST, manifest.ver, msgspec.json.encode(manifest))
        writes: list[Write] = [Put(item, replaced)]
        if replaced is None:
            shard, head = min(position.items(), key=lambda pair: pair[1].version)
            writes.append(Check(registry.head_key(space, shard), head.version))
        return try_write(self._table, writes)

    def reserve(self, space: Space, names: Sequence[str], now: float) -> dict[str, str]:
        """The segments' versions. Take them before reading the facts, and give them to `put`.

        A missing segment gets an empty item, which forgetting a fact meanwhile would delete.
        """
        keys = {name: space.segment_key(name) for name in names}
        found = self._table.get([*keys.values()])
        ttl = int(now) + _RESERVED_SECONDS
        new = [Item(*key, token_hex(8), b"", ttl) for key in keys.values() if key not in found]
        self._table.write_each([[Put(item, None)] for item in new])
        found |= {item.key: item for item in new}
        return {name: found[key].ver for name, key in keys.items()}

    def put(self, space: Space, bodies: dict[str, bytes], reserved: dict[str, str]) -> list[str]:
        """Returns the segments that changed meanwhile, and so were not written."""
        writes: list[list[Write]] = []
        for name, body in bodies.items():
            key, ver = space.segment_key(name), reserved[name]
            fits = 0 < len(body) <= _LARGEST_SEGMENT
            writes.append([Put(Item(*key, token_hex(8), body), ver) if fits else Delete(key, ver)])
        written = self._table.write_each(writes)
        return [name for name, done in zip(bodies, written, strict=True) if not done]

    def remove(self, space: Space) -> None:
        self._table.remove([*map(space.segment_key, SEGMENTS)])
        self._table.remove([(space.pk, _MANIFEST)])
