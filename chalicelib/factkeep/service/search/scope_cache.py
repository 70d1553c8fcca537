"""One process's cache of a space, which the journal keeps up to date."""

import threading
from bisect import bisect_left, insort
from collections.abc import Iterable, Sequence
from itertools import islice, pairwise
from time import monotonic
from typing import TYPE_CHECKING

from factkeep.service.domain.clock import Deadline
from factkeep.service.search.segments import decode_segment
from factkeep.service.search.spelling import spelled
from factkeep.service.search.summaries import FactSummary, summarize
from factkeep.service.storage.addresses import Space, variant_prefix
from factkeep.service.storage.facts import FactStore, Stored, stored_from
from factkeep.service.storage.journal import SETTLE_SECONDS, Position, entry_key, refs_of
from factkeep.service.storage.layout import FACT, VECTOR
from factkeep.service.storage.stored_index import SEGMENTS, StoredIndexes
from factkeep.service.storage.table import LAST, Item, ItemKey, Range
from factkeep.service.storage.vectors import PassageVectors, unpack

if TYPE_CHECKING:
    from factkeep.service.search.index import Index

_SUMMARY_BYTES = 640
_CACHE_BYTES = 8_000
_MOST_ENTRIES = 5_000
_FACTS_AT_ONCE = 500
_CHANGES_AT_ONCE = 200
_LONG_PASSAGES = 8


def entries_between(since: Position, until: Position) -> int:
    return sum(h.entries for h in until.values()) - sum(h.entries for h in since.values())


class Stale(Exception):
    """The cache cannot be brought up to date, or is not worth it. A new one must be read."""


class ScopeCache:
    """With no `index` it knows keys alone, which is all that a missed retrieve needs.

    `lock` guards what it holds. It is held over no read of the store but that of a few vectors.
    """

    def __init__(
        self,
        facts: FactStore,
        space: Space,
        position: Position,
        budget: int,
        index: "Index | None",
        model: str | None,
    ) -> None:
        self.space = space
        self.index = index
        self.model = model
        self.lock = threading.Lock()
        self.embedding = threading.Lock()
        self.reindex_requested = False
        self.used_at = monotonic()
        self.position = position
        self.summaries: dict[str, FactSummary] = {}
        self._facts = facts
        self._budget = budget
        self._syncing = threading.Lock()
        self._forms: dict[str, str] | None = None
        self._refs: list[str] | None = None
        # Facts that lack vectors, oldest first. Long ones wait apart, so that they delay no other.
        self._pending: tuple[dict[str, FactSummary], dict[str, FactSummary]] = ({}, {})
        self._unread = self._ranges([""])
        self._looked_for_index = False
        self._changed: dict[str, str] = {}
        self._unconfirmed: dict[ItemKey, float] = {}

    @property
    def size(self) -> int:
        return (
            _CACHE_BYTES
            + len(self.summaries) * _SUMMARY_BYTES
            + (self.index.size if self.index else 0)
        )

    @property
    def passages(self) -> int:
        return self.index.live_rows if self.index else len(self.summaries)

    @property
    def too_large(self) -> bool:
        return bool(self._unread) and self.size > self._budget

    @property
    def forms(self) -> dict[str, str]:
        """Each ref's key, as spelling compares it. Hold the lock."""
        if self._forms is None:
            self._forms = {ref: spelled(summary.key) for ref, summary in self.summaries.items()}
        return self._forms

    def variants(self, ref: str) -> list[str]:
        """The refs of its facts under this ref's key, in any letter case and separators."""
        prefix = variant_prefix(ref)
        with self.lock:
            if self._refs is None:
                self._refs = sorted(self.summaries)
            start, end = (bisect_left(self._refs, edge) for edge in (prefix, prefix + LAST))
            return self._refs[start:end]

    def pending(self, now: float) -> int:
        with self.lock:
            waiting = sum(map(len, self._pending))
            # In a large backlog, a few expired facts are not worth looking for at every search.
            if waiting > _FACTS_AT_ONCE:
                return waiting
            return sum(summary.expires > now for part in self._pending for summary in part.values())

    def next_pending(self, count: int) -> list[FactSummary]:
        with self.lock:
            short, long = self._pending
            return list(islice(reversed((short or long).values()), count))

    def sync(self, position: Position, deadline: Deadline) -> bool:
        """Returns whether it now holds the whole space. If not, the next call goes on."""
        if not self._syncing.acquire(timeout=deadline.left):
            return False
        try:
            if not self._looked_for_index:
                position = self._load_stored_index() or position
                self._looked_for_index = True
            if not self._changed:
                self._recheck()
            if position != self.position:
                self._read_journal(position)
            while self._changed and not deadline.passed:
                self._read_changed(deadline)
            while self._unread and not deadline.passed and not self.too_large:
                self._read_page(deadline)
            return not self._unread and not self._changed
        finally:
            self._syncing.release()

    def attach(self, found: Iterable[tuple[FactSummary, list[PassageVectors]]]) -> None:
        with self.lock:
            current = [
                (summary, packed)
                for summary, packed in found
                if self.summaries.get(summary.ref) is summary and len(packed) > summary.embedded
            ]
            if self.index:
                self.index.attach(current)
            for summary, _ in current:
                if summary.embedded == summary.passages:
                    self._drop_pending(summary)

    def skip(self, summary: FactSummary) -> None:
        """For a pending fact that the store no longer holds in this version."""
        with self.lock:
            if self.summaries.get(summary.ref) is summary:
                self._drop_pending(summary)

    def _ranges(self, prefixes: Sequence[str]) -> list[Range]:
        kinds = (FACT, VECTOR) if self.model else (FACT,)
        return [
            Range.prefixed(self.space.pk, k + p, _FACTS_AT_ONCE) for k in kinds for p in prefixes
        ]

    def _load_stored_index(self) -> Position | None:
        """Returns the position that it has then caught up with. None where there is no index."""
        indexes, journal = StoredIndexes(self._facts.table), self._facts.journal
        manifest = indexes.manifest(self.space)
        if not (manifest and manifest.position) or self.model not in (None, manifest.model):
            return None
        position = self.position
        if position != manifest.position:
            position = journal.positions([self.space])[self.space]
        changed = None
        if entries_between(manifest.position, position) <= _MOST_ENTRIES:
            changed = journal.changes(self.space, manifest.position, position)
        if changed is None or len(changed) > _MOST_ENTRIES:
            return None
        segments, size = {}, 0
        for name, body in indexes.segments(self.space):
            segment = decode_segment(body)
            if segment.summaries and self.model not in (None, segment.model):
                continue
            segments[name] = segment
            size += len(segment.summaries) * _SUMMARY_BYTES + segment.size * bool(self.index)
            if size > self._budget:
                break
        with self.lock:
            self.summaries = {s.ref: s for seg in segments.values() for s in seg.summaries}
            self._forms = self._refs = None
            if self.index:
                self.index.load([*segments.values()], self.read_vectors)
        self._unread = self._ranges([name for name in SEGMENTS if name not in segments])
        self._changed = {ref: "" for segment in segments.values() for ref in segment.unfinished}
        self._changed |= dict(sorted(changed.items(), key=lambda pair: pair[::-1]))
        self.position = position
        return position

    def read_vectors(self, summaries: list[FactSummary]) -> list[list[PassageVectors]]:
        keys = [self.space.vector_key(summary.ref) for summary in summaries]
        found, model = self._facts.table.get(keys), self.model or ""
        return [
            unpack(found.get(k), s.version, model) for k, s in zip(keys, summaries, strict=True)
        ]

    def _read_journal(self, position: Position) -> None:
        journal, old = self._facts.journal, self.position
        if any(shard not in position or position[shard] < head for shard, head in old.items()):
            # Either the space was erased, or another thread has brought a later position.
            position = journal.positions([self.space])[self.space]
        changed = None
        if not self._worth_rebuilding() and entries_between(old, position) <= _MOST_ENTRIES:
            changed = journal.changes(self.space, old, position)
        if changed is None:
            raise Stale
        self.position = position
        self._changed |= dict(sorted(changed.items(), key=lambda pair: pair[::-1]))

    def _worth_rebuilding(self) -> bool:
        live = self.index.live_rows if self.index else 0
        dead = self.index.rows - live if self.index else 0
        return dead > 50 + live or self.size > self._budget * 1.1

    def _read_page(self, deadline: Deadline) -> None:
        """All facts come first, so that keyword search works before the vectors are read."""
        spans = [span for span in self._unread if span.low[0] == self._unread[0].low[0]]
        left = []
        for span, page in zip(spans, self._facts.table.query(spans), strict=True):
            if span.low.startswith(VECTOR):
                self._load_vectors(page.rows)
                taken = len(page.rows)
            else:
                taken = self._take(page.rows, deadline)
            if page.more or taken < len(page.rows):
                left.append(span.after(page.rows[taken - 1].sk) if taken else span)
        if len(left) == 1 and self._facts.table.shards > 1:
            left = _divided(left[0])
        self._unread[: len(spans)] = left
        if not self._unread:
            with self.lock:
                short, long = (sorted(p.values(), key=_age) for p in self._pending)
                self._pending = ({c.ref: c for c in short}, {c.ref: c for c in long})
            self._recheck_later()
            self._recheck()

    def _take(self, items: Sequence[Item], deadline: Deadline) -> int:
        for taken, item in enumerate(items):
            if self.too_large or (taken and deadline.passed):
                return taken
            stored = stored_from(self.space, item)
            self._apply(stored.ref, stored)
        return len(items)

    def _read_changed(self, deadline: Deadline) -> None:
        refs = list(islice(self._changed, _CHANGES_AT_ONCE))
        for ref, stored in self._read(refs):
            self._apply(ref, stored)
            if not _has_reached(stored, self._changed.pop(ref)):
                self._recheck_later()
            if deadline.passed:
                return

    def _read(self, refs: Sequence[str]) -> list[tuple[str, Stored | None]]:
        found = self._facts.get([(self.space, ref) for ref in refs]) if refs else []
        return list(zip(refs, found, strict=True))

    def _last_writes(self) -> list[ItemKey]:
        """Only a shard's last write can be under way."""
        return [entry_key(self.space, shard, head.version) for shard, head in self.position.items()]

    def _recheck_later(self) -> None:
        for key in self._last_writes():
            self._unconfirmed.setdefault(key, monotonic())

    def _recheck(self) -> None:
        """Reads again the facts of writes that DynamoDB may have shown only in part."""
        if not self._unconfirmed:
            return
        settled, last = monotonic() - SETTLE_SECONDS, self._last_writes()
        entries = self._facts.table.get(list(self._unconfirmed))
        unseen = [
            (key, ref, entry.ver)
            for key, entry in entries.items()
            for ref in refs_of(entry)
            if ref not in self.summaries or self.summaries[ref].version < entry.ver
        ]
        found = dict(self._read([ref for _, ref, _ in unseen]))
        for ref, stored in found.items():
            self._apply(ref, stored)
        behind = {key for key, ref, version in unseen if not _has_reached(found[ref], version)}
        self._unconfirmed = {
            key: since
            for key, since in self._unconfirmed.items()
            if (key in behind or key not in entries) and key in last and since >= settled
        }

    def _apply(self, ref: str, stored: Stored | None) -> None:
        with self.lock:
            old = self.summaries.get(ref)
            if old and stored and old.version == stored.fact.version:
                return
            if old:
                self._remove(old)
            if stored and stored.fact.action != "deleted":
                self._add(stored)

    def _add(self, stored: Stored) -> None:
        summary = self.summaries[stored.ref] = summarize(stored.ref, stored.fact)
        if self._forms is not None:
            self._forms[summary.ref] = spelled(summary.key)
        if self._refs is not None:
            insort(self._refs, summary.ref)
        if self.index:
            self.index.add(summary, stored.fact)
        if self.model:
            self._pending[summary.passages > _LONG_PASSAGES][summary.ref] = summary

    def _remove(self, summary: FactSummary) -> None:
        del self.summaries[summary.ref]
        self._drop_pending(summary)
        if self._forms is not None:
            del self._forms[summary.ref]
        if self._refs is not None:
            del self._refs[bisect_left(self._refs, summary.ref)]
        if self.index:
            self.index.remove(summary)

    def _drop_pending(self, summary: FactSummary) -> None:
        for part in self._pending:
            part.pop(summary.ref, None)

    def _load_vectors(self, items: Iterable[Item]) -> None:
        self.attach(
            [
                (summary, unpack(item, summary.version, self.model or ""))
                for item in items
                if (summary := self.summaries.get(item.sk[len(VECTOR) :]))
            ]
        )


def _divided(span: Range) -> list[Range]:
    """Refs are digests, so a range divides evenly, and its parts can be read side by side."""
    cuts = [cut for digit in "2468ace" if span.low < (cut := span.low[:2] + digit) < span.high]
    edges = pairwise([span.low, *cuts, span.high])
    return [span._replace(low=low, high=high) for low, high in edges]


def _has_reached(stored: Stored | None, version: str) -> bool:
    return stored is not None and stored.fact.version >= version


def _age(summary: FactSummary) -> tuple[str, str]:
    return summary.version, summary.ref
