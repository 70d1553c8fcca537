"""Makes the vectors that facts lack: for a search that waits, and for the maintenance pass."""

import threading
from collections import OrderedDict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

from factkeep.service.domain.clock import Clock, Deadline
from factkeep.service.domain.errors import Busy, Unavailable
from factkeep.service.search.meaning import embed_passage
from factkeep.service.search.model.embedder import Embedder
from factkeep.service.search.scope_cache import ScopeCache, entries_between
from factkeep.service.search.text import Passage, passages
from factkeep.service.storage.addresses import Space
from factkeep.service.storage.facts import FactStore, Stored, stored_from
from factkeep.service.storage.journal import Position
from factkeep.service.storage.vectors import PassageVectors, VectorStore, fitted, unpack

_BATCH = 32
_MOST_LOADED = 2_048
_MOST_ENTRIES = 20_000
_MOST_BACKLOGS = 32
# Looking over fewer facts again costs less than recording that they are done.
_CHECKPOINT_FROM = 4


@dataclass
class _Backlog:
    """What the maintenance pass has left to do in a space, as of `position`."""

    position: Position
    refs: list[str] = field(default_factory=list)
    """The last is embedded first."""
    scan_after: str | None = None
    looked_at: int = 0


@dataclass
class _Work:
    stored: Stored
    passages: list[Passage]
    packed: list[PassageVectors]

    @property
    def done(self) -> bool:
        return len(self.packed) >= len(self.passages)


class Indexer:
    def __init__(self, facts: FactStore, embedder: Embedder, clock: Clock) -> None:
        self._facts = facts
        self._vectors = VectorStore(facts.table)
        self._embedder = embedder
        self._clock = clock
        self._backlogs: OrderedDict[Space, _Backlog] = OrderedDict()
        self._lock = threading.Lock()

    def fill(self, cache: ScopeCache, embedding: Deadline, reading: Deadline) -> None:
        """Newest first. Vectors that others have made are loaded even after `embedding` ends."""
        count, may_embed = _BATCH, not embedding.passed
        while cache.next_pending(1) and (may_embed or not reading.passed):
            # Searches take turns, and so share the work instead of repeating it.
            if not cache.embedding.acquire(timeout=max(embedding.left, 0.05)):
                return
            try:
                all_stored = self._fill_some(cache, count, embedding if may_embed else None)
            finally:
                cache.embedding.release()
            count = min(4 * count, _MOST_LOADED) if all_stored else _BATCH
            may_embed = not embedding.passed
            if not (may_embed or all_stored):
                self._leave_to_maintenance(cache)
                return

    def catch_up(self, space: Space, deadline: Deadline) -> bool:
        position = self._facts.journal.positions([space])[space]
        with self._lock:
            backlog = self._backlogs.pop(space, None)
        if not position:
            return True
        model = self._embedder.id
        backlog = backlog or _Backlog(self._vectors.caught_up_to(space, model))
        self._extend(space, backlog, position)
        while backlog.refs or backlog.scan_after is not None:
            if deadline.passed:
                with self._lock:
                    self._backlogs[space] = backlog
                    if len(self._backlogs) > _MOST_BACKLOGS:
                        self._backlogs.popitem(last=False)
                return False
            self._embed_batch(space, backlog, deadline)
        if backlog.looked_at >= _CHECKPOINT_FROM:
            self._vectors.checkpoint(space, model, position, self._clock())
        return True

    def _leave_to_maintenance(self, cache: ScopeCache) -> None:
        if cache.next_pending(1) and not cache.reindex_requested:
            cache.reindex_requested = True
            with suppress(Busy, Unavailable):
                self._vectors.request_reindex(cache.space, cache.position)

    def _fill_some(self, cache: ScopeCache, count: int, deadline: Deadline | None) -> bool:
        """Returns whether every fact that it looked at had its vectors in the store."""
        space, model = cache.space, self._embedder.id
        summaries = cache.next_pending(count)
        items = self._facts.table.get([space.vector_key(summary.ref) for summary in summaries])
        known = {
            c.ref: unpack(items.get(space.vector_key(c.ref)), c.version, model) for c in summaries
        }
        cache.attach((summary, known[summary.ref]) for summary in summaries)
        lacking = [summary for summary in summaries if summary.embedded < summary.passages][:_BATCH]
        if not lacking or deadline is None:
            return not lacking
        work = []
        now = self._clock()
        for summary, stored in zip(
            lacking, self._facts.get([(space, summary.ref) for summary in lacking]), strict=True
        ):
            if stored and stored.fact.version == summary.version and stored.fact.live(now):
                work.append((summary, _work_on(stored, known[summary.ref])))
            else:
                cache.skip(summary)
        # A store that takes no writes still answers searches.
        with suppress(Busy, Unavailable):
            self._embed([job for _, job in work], deadline)
        cache.attach((summary, job.packed) for summary, job in work)
        return False

    def _extend(self, space: Space, backlog: _Backlog, position: Position) -> None:
        changed = None
        if entries_between(backlog.position, position) <= _MOST_ENTRIES:
            changed = self._facts.journal.changes(space, backlog.position, position)
        backlog.position = position
        if changed is None:
            backlog.refs, backlog.scan_after = [], ""
        elif changed:
            older = [ref for ref in backlog.refs if ref not in changed]
            backlog.refs = older + sorted(changed, key=lambda ref: (changed[ref], ref))

    def _embed_batch(self, space: Space, backlog: _Backlog, deadline: Deadline) -> None:
        if not backlog.refs:
            found = self._facts.scan(space, backlog.scan_after or "", 8 * _BATCH)
            backlog.refs = [stored.ref for stored in islice(found, 8 * _BATCH)]
            backlog.scan_after = backlog.refs[-1] if backlog.refs else None
            return
        refs = backlog.refs[: -_BATCH - 1 : -1]
        backlog.looked_at += len(refs)
        keys = [key for ref in refs for key in (space.fact_key(ref), space.vector_key(ref))]
        items = self._facts.table.get(keys)
        now, work = self._clock(), []
        for ref in refs:
            item = items.get(space.fact_key(ref))
            if item and (stored := stored_from(space, item)).fact.live(now):
                vectors = items.get(space.vector_key(ref))
                work.append(
                    _work_on(stored, unpack(vectors, stored.fact.version, self._embedder.id))
                )
        self._embed(work, deadline)
        backlog.refs[-len(refs) :] = [job.stored.ref for job in reversed(work) if not job.done]

    def _embed(self, work: Sequence[_Work], deadline: Deadline) -> None:
        """A long fact is stored as far as it got, and goes on from there next time."""
        advanced: list[tuple[Stored, list[PassageVectors]]] = []
        for job in work:
            before = len(job.packed)
            # One passage is always made, so that even a slow store lets the work advance.
            while not job.done and not (deadline.passed and (advanced or len(job.packed) > before)):
                job.packed.append(embed_passage(self._embedder, job.passages[len(job.packed)]))
            if len(job.packed) > before:
                job.packed = fitted(job.packed, len(job.passages))
                advanced.append((job.stored, job.packed))
        self._vectors.put(advanced, self._embedder.id)


def _work_on(stored: Stored, packed: list[PassageVectors]) -> _Work:
    return _Work(stored, passages(stored.fact), packed)
