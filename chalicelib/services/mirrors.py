"""The mirrors that a process keeps."""

import threading
from collections import OrderedDict
from typing import TYPE_CHECKING

from chalicelib.domain.clock import Deadline
from chalicelib.services.mirror import Mirror, Stale
from chalicelib.storage.facts import FactStore
from chalicelib.storage.journal import Position
from chalicelib.storage.layout import Space

if TYPE_CHECKING:
    from chalicelib.search.embedder import Embedder

# What each space gets even after a larger one has used up the time.
_LEAST_SECONDS = 0.2


class Mirrors:
    """The mirrors used last, within a budget of bytes."""

    def __init__(self, facts: FactStore, budget: int) -> None:
        self._facts = facts
        self._budget = budget
        self._lock = threading.Lock()
        self._kept: OrderedDict[Space, tuple[Mirror, int]] = OrderedDict()
        self.size = 0

    def open(
        self,
        positions: dict[Space, Position],
        deadline: Deadline,
        *,
        searchable: bool,
        embedder: "Embedder | None" = None,
    ) -> tuple[list[Mirror], bool]:
        """Up-to-date mirrors of the spaces that hold anything, and whether all are whole."""
        mirrors, whole = [], True
        for space, position in positions.items():
            if not position:
                self._drop(space)
                continue
            while True:
                mirror = self._find(space, position, searchable, embedder)
                try:
                    whole &= mirror.sync(position, Deadline(max(deadline.left, _LEAST_SECONDS)))
                    break
                except Stale:
                    # Searches that already hold the old one finish with it.
                    self._drop(space, mirror)
                finally:
                    self._weigh(mirror)
            mirrors.append(mirror)
        return mirrors, whole

    def _find(
        self, space: Space, position: Position, searchable: bool, embedder: "Embedder | None"
    ) -> Mirror:
        model = embedder.id if embedder else None
        with self._lock:
            mirror, weight = self._kept.get(space, (None, 0))
            if mirror is None or (searchable and not (mirror.index and mirror.model == model)):
                index = None
                if searchable:
                    from chalicelib.search.index import Index

                    index = Index(embedder.width if embedder else 0)
                # A caller's two shared spaces must fit together, or each would evict the other.
                mirror = Mirror(self._facts, space, position, self._budget * 2 // 5, index, model)
                self._kept[space] = mirror, weight
            self._kept.move_to_end(space)
            return mirror

    def _weigh(self, mirror: Mirror) -> None:
        with self._lock:
            kept, weight = self._kept.get(mirror.space, (None, 0))
            if kept is mirror:
                self._kept[mirror.space] = mirror, (size := mirror.size)
                self.size += size - weight
            while self.size > self._budget:
                self.size -= self._kept.popitem(last=False)[1][1]

    def _drop(self, space: Space, only: Mirror | None = None) -> None:
        with self._lock:
            if space in self._kept and only in (None, self._kept[space][0]):
                self.size -= self._kept.pop(space)[1]
