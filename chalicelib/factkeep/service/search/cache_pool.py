"""The caches that a process keeps."""

import threading
from collections import OrderedDict
from itertools import takewhile
from time import monotonic
from typing import TYPE_CHECKING

from factkeep.service.domain.clock import Deadline
from factkeep.service.search.scope_cache import ScopeCache, Stale
from factkeep.service.storage.addresses import Space
from factkeep.service.storage.facts import FactStore
from factkeep.service.storage.journal import Position

if TYPE_CHECKING:
    from factkeep.service.search.model.embedder import Embedder

# What each space gets even after a larger one has used up the time.
_LEAST_SECONDS = 0.2
IDLE_SECONDS = 900


class CachePool:
    """The caches used last, within a budget of bytes."""

    def __init__(self, facts: FactStore, budget: int) -> None:
        self._facts = facts
        self._budget = budget
        self._lock = threading.Lock()
        self._kept: OrderedDict[Space, tuple[ScopeCache, int]] = OrderedDict()
        self.size = 0

    def open(
        self,
        positions: dict[Space, Position],
        deadline: Deadline,
        *,
        searchable: bool,
        embedder: "Embedder | None" = None,
    ) -> tuple[list[ScopeCache], bool]:
        """Up-to-date caches of the spaces that hold anything, and whether all are whole."""
        self.drop_idle()
        caches, whole = [], True
        for space, position in positions.items():
            if not position:
                self.drop(space)
                continue
            while True:
                cache = self._find(space, position, searchable, embedder)
                try:
                    whole &= cache.sync(position, Deadline(max(deadline.left, _LEAST_SECONDS)))
                    break
                except Stale:
                    # Searches that already hold the old one finish with it.
                    self.drop(space, cache)
                finally:
                    self._account(cache)
            caches.append(cache)
        return caches, whole

    def cached(self, space: Space) -> ScopeCache | None:
        """What this process has of the space, if perhaps a little behind."""
        with self._lock:
            return self._kept[space][0] if space in self._kept else None

    def drop_idle(self) -> None:
        """Another process may have erased a user, whose words must not stay here for long."""
        now = monotonic()
        with self._lock:
            caches = (cache for cache, _ in self._kept.values())
            idle = list(takewhile(lambda cache: now - cache.used_at > IDLE_SECONDS, caches))
        for cache in idle:
            if not cache.space.shared:
                self.drop(cache.space, cache)

    def _find(
        self, space: Space, position: Position, searchable: bool, embedder: "Embedder | None"
    ) -> ScopeCache:
        model = embedder.id if embedder else None
        with self._lock:
            cache, counted = self._kept.get(space, (None, 0))
            if cache is None or (searchable and not (cache.index and cache.model == model)):
                index = None
                if searchable:
                    from factkeep.service.search.index import Index

                    index = Index(embedder.width if embedder else 0)
                # A caller's two shared spaces must fit together, or each would evict the other.
                cache = ScopeCache(
                    self._facts, space, position, self._budget * 2 // 5, index, model
                )
                self._kept[space] = cache, counted
            self._kept.move_to_end(space)
            cache.used_at = monotonic()
            return cache

    def _account(self, cache: ScopeCache) -> None:
        with self._lock:
            kept, counted = self._kept.get(cache.space, (None, 0))
            if kept is cache:
                self._kept[cache.space] = cache, (size := cache.size)
                self.size += size - counted
            while self.size > self._budget:
                self.size -= self._kept.popitem(last=False)[1][1]

    def drop(self, space: Space, only: ScopeCache | None = None) -> None:
        with self._lock:
            if space in self._kept and only in (None, self._kept[space][0]):
                self.size -= self._kept.pop(space)[1]
