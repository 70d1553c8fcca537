"""Several indexes as one, for one search. Rows are numbered through them all, one after another."""

from bisect import bisect_right
from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from factkeep.service.domain.dates import Period
from factkeep.service.domain.facts import MemoryType
from factkeep.service.search.index import Index, Mask, Rows
from factkeep.service.search.summaries import FactSummary


class Filter(NamedTuple):
    """Which facts a search may return. `now` leaves out the expired."""

    now: float
    memory_type: MemoryType | None = None
    period: Period | None = None


class Place(NamedTuple):
    source: int
    """Which of the indexes."""
    summary: FactSummary
    passage: int


class Collection:
    def __init__(self, indexes: Sequence[Index], wanted: Filter) -> None:
        self.indexes = indexes
        self.starts = [0, *accumulate(index.rows for index in indexes)]
        self._masks = [index.open_rows(*wanted) for index in indexes]
        self.open: Mask = _joined(self._masks)
        self.total = int(np.count_nonzero(self.open))
        self.rows = len(self.open)

    def column(self, name: str) -> NDArray[Any]:
        """Not to be written to: it may be the index's own."""
        return _joined([getattr(index, name)[: index.rows] for index in self.indexes])

    def times(self, now: datetime) -> NDArray[Any]:
        """In seconds. A calendar day begins when it does in the zone of `now`."""
        offset = (now.utcoffset() or timedelta()).total_seconds()
        times = self.column("times")
        return times - offset * self.column("whole_days") if offset else times

    def within(self, period: Period) -> Mask:
        return _joined([index.within(period) for index in self.indexes])

    def holding(self, term: str) -> tuple[Rows, Rows]:
        """The open rows that hold a term, and how often each does."""
        rows, counts = [], []
        for index, mask, start in zip(self.indexes, self._masks, self.starts, strict=False):
            if term in index.terms:
                own, times = index.holding(term, mask)
                rows.append(own + start if start else own)
                counts.append(times)
        return (_joined(rows), _joined(counts)) if rows else (_NO_ROWS, _NO_ROWS)

    def place(self, row: int) -> Place:
        source = bisect_right(self.starts, row) - 1
        own = row - self.starts[source]
        summary = self.indexes[source].summaries[own]
        assert summary is not None, "only open rows are looked up"
        return Place(source, summary, own - summary.row)


_NO_ROWS = np.zeros(0, np.intp)


def best_rows(scores: NDArray[Any], count: int) -> Rows:
    """The places of the highest scores, highest first, without those of minus infinity."""
    rows = scores.argpartition(-count)[-count:] if count < len(scores) else np.arange(len(scores))
    rows = rows[scores[rows] > -np.inf]
    return rows[(-scores[rows]).argsort(kind="stable")]


def _joined(parts: list[NDArray[Any]]) -> NDArray[Any]:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
