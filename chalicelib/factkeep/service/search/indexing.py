"""Gives a search the vectors that its facts lack, as far as that delays no one for long."""

import threading
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import takewhile
from time import monotonic

from factkeep.service.domain.clock import Clock, Deadline
from factkeep.service.domain.errors import Busy, Unavailable
from factkeep.service.search.embedding import Work, embed
from factkeep.service.search.model.embedder import Embedder
from factkeep.service.search.scope_cache import ScopeCache
from factkeep.service.search.summaries import FactSummary
from factkeep.service.storage.facts import FactStore, stored_from
from factkeep.service.storage.vectors import VectorStore

_FIRST_LOADED = 8
_MOST_LOADED = 2_048
_BATCH = 32
# A search embeds up to this many passages itself before it answers. A short fact is one passage.
_FEW_SHARED, _FEW_PRIVATE = 8, 32
# Up to this many are embedded by one search at a time. More are left to maintenance.
_MOST_PASSAGES = 200
# Everyone searches a shared scope, so its larger jobs get a small share of a process's time.
_SHARED_BURST_SECONDS = 2.0
_SHARED_SHARE = 0.01
# During a backlog, how often a search checks that the pending facts have a job.
_LOOK_PAUSE = 5.0


class Indexer:
    def __init__(self, facts: FactStore, embedder: Embedder, clock: Clock) -> None:
        self._facts = facts
        self._vectors = VectorStore(facts.table)
        self._embedder = embedder
        self._clock = clock
        self._larger_job = threading.Lock()
        self._shared_rested_at = 0.0
        self._next_look = Deadline(0)

    def fill(
        self, cache: ScopeCache, embedding: Deadline, reading: Deadline, *, backlogs: bool
    ) -> None:
        """With `backlogs` it embeds any number, as a process that runs no maintenance must."""
        self._load(cache, reading)
        while not embedding.passed and self._embed_some(cache, embedding, backlogs):
            self._load(cache, reading)
        self._leave_to_maintenance(cache)

    def _load(self, cache: ScopeCache, reading: Deadline) -> None:
        """Reads the vectors that other processes have stored, those of the newest facts first."""
        count = _FIRST_LOADED
        while summaries := cache.next_pending(count):
            cache.attach(zip(summaries, cache.read_vectors(summaries), strict=True))
            # Facts are embedded newest first, so older ones than this likely have no vectors.
            if reading.passed or summaries[-1].embedded < summaries[-1].passages:
                return
            count = min(4 * count, _MOST_LOADED)

    def _embed_some(self, cache: ScopeCache, deadline: Deadline, backlogs: bool) -> bool:
        """Returns whether it took its turn, so that there may be more to do."""
        pending = cache.next_pending(_MOST_PASSAGES + 1)
        few = _FEW_SHARED if cache.space.shared else _FEW_PRIVATE
        if backlogs or _passages(pending) <= few:
            return self._take_turn(cache, pending, deadline)
        if (fresh := _saved_singly(pending)) and _passages(fresh) <= few:
            return self._take_turn(cache, fresh, deadline)
        debt = self._shared_rested_at - monotonic() if cache.space.shared else 0
        affordable = debt * _SHARED_SHARE < _SHARED_BURST_SECONDS
        if _passages(pending) > _MOST_PASSAGES or not affordable:
            return False
        if not self._larger_job.acquire(blocking=False):
            return False
        began = monotonic()
        try:
            return self._take_turn(cache, pending, deadline, patient=False)
        finally:
            if cache.space.shared:
                rest = (monotonic() - began) / _SHARED_SHARE
                self._shared_rested_at = max(self._shared_rested_at, began) + rest
            self._larger_job.release()

    def _take_turn(
        self, cache: ScopeCache, wanted: list[FactSummary], deadline: Deadline, patient: bool = True
    ) -> bool:
        """Searches take turns, and so share the work instead of repeating it."""
        wait = max(deadline.left, 0.05) if patient else 0
        if not (wanted and cache.embedding.acquire(timeout=wait)):
            return False
        try:
            self._embed(cache, [s for s in wanted[:_BATCH] if s.embedded < s.passages], deadline)
        finally:
            cache.embedding.release()
        return True

    def _embed(self, cache: ScopeCache, summaries: list[FactSummary], deadline: Deadline) -> None:
        space, model, now = cache.space, self._embedder.id, self._clock()
        keys = [key for s in summaries for key in (space.fact_key(s.ref), space.vector_key(s.ref))]
        items = self._facts.table.get(keys) if keys else {}
        work = []
        for summary in summaries:
            item = items.get(space.fact_key(summary.ref))
            stored = stored_from(space, item) if item else None
            if stored and stored.fact.version == summary.version and stored.fact.live(now):
                vectors = items.get(space.vector_key(summary.ref))
                work.append((summary, Work.on(stored, vectors, model)))
            else:
                cache.skip(summary)
        made = embed(self._embedder, [job for _, job in work], deadline)
        # A store that takes no writes still answers searches.
        with suppress(Busy, Unavailable):
            self._vectors.put(made, model)
        cache.attach((summary, job.packed) for summary, job in work)

    def _leave_to_maintenance(self, cache: ScopeCache) -> None:
        """Facts that no job will embed were saved under another model, or under none."""
        unstarted = [summary for summary in cache.next_pending(1) if not summary.embedded]
        if not unstarted or cache.reindex_requested or not self._next_look.passed:
            return
        space, now = cache.space, self._clock()
        with suppress(Busy, Unavailable):
            if self._facts.journal.awaits_embedding(space, unstarted[0].version, now):
                self._next_look = Deadline(_LOOK_PAUSE)
            else:
                self._vectors.request_reindex(space, cache.position)
                cache.reindex_requested = True


def _passages(summaries: Sequence[FactSummary]) -> int:
    return sum(summary.passages - summary.embedded for summary in summaries)


def _saved_singly(newest_first: Sequence[FactSummary]) -> list[FactSummary]:
    """Those saved since the last import. The facts of one import share a version."""
    versions = Counter(summary.version for summary in newest_first)
    return list(takewhile(lambda summary: versions[summary.version] == 1, newest_first))
