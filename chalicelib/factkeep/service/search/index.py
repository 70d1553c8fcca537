"""One space's passages in memory: their terms and their vectors. The caller does the locking."""

from array import array
from collections import Counter
from collections.abc import Callable, KeysView, Sequence
from datetime import datetime
from itertools import chain, count
from math import isfinite
from typing import Any, get_args
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from factkeep.service.domain.clock import DAY, seconds
from factkeep.service.domain.dates import Period
from factkeep.service.domain.facts import Fact, MemoryType
from factkeep.service.search import tuning
from factkeep.service.search.meaning import (
    ROUGH_SHARE,
    SIGN_FIDELITY,
    rough_cosines,
    unpack_vectors,
)
from factkeep.service.search.model.embedder import Floats
from factkeep.service.search.segments import Segment
from factkeep.service.search.summaries import FactSummary
from factkeep.service.search.text import cyrillic_share, further_terms, key_subject, passages, terms
from factkeep.service.search.vocabulary import Vocabulary
from factkeep.service.storage.vectors import ITEM_BYTES, PassageVectors
from factkeep.times import WHOLE_DAY

Rows = NDArray[np.intp]
Mask = NDArray[np.bool_]

_TYPES = {name: code for code, name in enumerate(get_args(MemoryType))}
# A posting is a row number, with the term's count in its low bits.
_COUNT_BITS = 3
_MOST_COUNT = (1 << _COUNT_BITS) - 1
_TERM_BYTES = 280
_ROW_BYTES = 150
_STORED_COLUMNS = (
    *("expires", "types", "lengths", "cyrillic", "times", "whole_days", "dated", "series"),
    *("order", "scales", "_signs"),
)

ReadVectors = Callable[[list[FactSummary]], list[list[PassageVectors]]]


class Index:
    """Rows are only added. A removed one is blanked, and `rows` against `live_rows` shows waste."""

    def __init__(self, width: int) -> None:
        """`width` is the length of the model's vectors, or 0 with no model."""
        self.width = width
        self.summaries: list[FactSummary | None] = []
        self.words: list[bytes] = []
        self.live_rows = 0
        self.size = 0
        """Bytes, with room counted for the vectors still to come."""
        self._postings: dict[str, array[int] | int] = {}
        """A number stands for a term whose postings are still in `_loaded_postings`."""
        self._loaded_postings = np.zeros(0, np.uint32), np.zeros(0, np.uint32)
        """Each posting's term, and the posting."""
        self._read_vectors: ReadVectors | None = None
        self.terms: KeysView[str] = self._postings.keys()
        self.vocabulary = Vocabulary(self.terms)
        self.expires = np.zeros(0)
        self.types = np.zeros(0, np.uint8)
        self.lengths = np.zeros(0, np.float32)
        self.cyrillic = np.zeros(0, np.float32)
        self.times = np.zeros(0)
        """`Fact.time`, in seconds."""
        self.whole_days = np.zeros(0, np.bool_)
        """Whether the time is a calendar day, the same in every time zone."""
        self.dated = np.zeros(0, np.bool_)
        """Whether the time is an event's, and not just that of the last change."""
        self.series = np.zeros(0, np.uint32)
        """The same for keys that differ only in their numbers."""
        self.order = np.zeros(0)
        """Settles ties the same way in every process."""
        self.scales = np.zeros(0, np.float32)
        """What brings a vector to length 1. It is 0 where there is none yet."""
        self._vectors = np.zeros((0, width // 2), np.uint8)
        self._signs = np.zeros((0, width // 64), np.uint64, order="F")
        self._signs_only = np.zeros(0, np.bool_)
        """Rows from a stored index, whose whole vectors have not been needed yet."""

    @property
    def rows(self) -> int:
        return len(self.summaries)

    def add(self, summary: FactSummary, fact: Fact) -> None:
        found = passages(fact)
        summary.row, summary.passages = self.rows, len(found)
        if self.rows + len(found) > len(self.expires):
            self._grow((self.rows + len(found)) * 3 // 2 + 8)
        of_key = terms(fact.key) + further_terms(fact.key)
        rows, time = slice(self.rows, self.rows + len(found)), fact.time
        self.expires[rows] = summary.expires
        self.types[rows] = _TYPES[summary.memory_type]
        self.times[rows] = seconds(time)
        self.whole_days[rows] = time.endswith(WHOLE_DAY)
        self.dated[rows] = summary.is_event or fact.happened_at is not None
        self.series[rows] = crc32((key_subject(fact.key) or fact.key).encode())
        self.order[rows] = int(summary.ref[-10:], 16) / 16**10
        postings, known, word_bytes = self._postings, len(self._postings), 0
        for row, (text, *_) in enumerate(found, self.rows):
            listed = terms(text)
            counts = Counter(listed)
            for term in of_key + further_terms(text):
                counts.setdefault(term, 1)
            for term, times in counts.items():
                if not isinstance(own := postings.get(term), array):
                    own = self._postings_of(term)
                own.append(row << _COUNT_BITS | min(times, _MOST_COUNT))
            self.lengths[row] = len(listed) or 1
            self.cyrillic[row] = min(1, cyrillic_share(text))
            self.size += _ROW_BYTES + 5 * len(counts) + self.width * 5 // 8
            word_bytes += (len(listed) + 2) * self.width // 16
        self.size += (len(postings) - known) * _TERM_BYTES + min(word_bytes, ITEM_BYTES)
        # Room for `FactSummary.layout`.
        self.size += 2 * summary.chars if len(found) > 1 else 0
        self.summaries += [summary] * len(found)
        self.words += [b""] * len(found)
        self.live_rows += len(found)

    def remove(self, summary: FactSummary) -> None:
        self._detach(summary)
        rows = slice(summary.row, summary.row + summary.passages)
        self.expires[rows] = 0
        self.summaries[rows] = [None] * summary.passages
        self.live_rows -= summary.passages

    def attach(self, found: Sequence[tuple[FactSummary, list[PassageVectors]]]) -> None:
        """Gives facts the vectors of their first passages, or of all."""
        rows: list[int] = []
        data: list[bytes] = []
        for summary, packed in found:
            self._detach(summary)
            summary.embedded = min(len(packed), summary.passages)
            for row, (vector, words) in enumerate(packed[: summary.embedded], summary.row):
                self.words[row] = words
                rows.append(row)
                data.append(vector)
        if not rows:
            return
        self._vectors[rows] = np.frombuffer(b"".join(data), np.uint8).reshape(len(rows), -1)
        vectors = unpack_vectors(self._vectors[rows])
        self.scales[rows] = 1 / np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
        self._signs[rows] = np.packbits(vectors > 0, axis=1).view(np.uint64)

    def dump(self) -> Segment:
        """The facts that have not been removed, without their whole vectors."""
        kept = np.array([summary is not None for summary in self.summaries])
        columns = {name: getattr(self, name)[: self.rows][kept] for name in _STORED_COLUMNS}
        lists = [self._postings_of(term) for term in self.terms]
        postings = np.array([*chain.from_iterable(lists)], np.uint32)
        of_term = np.repeat(np.arange(len(lists)), [*map(len, lists)])
        rows = postings >> _COUNT_BITS
        renumbered = (kept.cumsum() - 1)[rows] << _COUNT_BITS | postings & _MOST_COUNT
        used, counts = np.unique(of_term[kept[rows]], return_counts=True)
        columns["postings"] = renumbered[kept[rows]].astype(np.uint32)
        columns["postings_a_term"] = counts.astype(np.uint32)
        names = list(self.terms)
        return Segment(
            list({s.ref: s for s in self.summaries if s}.values()),
            terms="\n".join(names[number] for number in used),
            columns={name: column.tobytes() for name, column in columns.items()},
            size=self.size - len(names) * _TERM_BYTES,
        )

    def load(self, segments: Sequence[Segment], read_vectors: ReadVectors) -> None:
        """Fills an empty index. It does little in Python for a fact, and nothing for a posting."""
        segments = [segment for segment in segments if segment.summaries]

        def joined(name: str, kind: Any) -> NDArray[Any]:
            return np.frombuffer(b"".join(segment.columns[name] for segment in segments), kind)

        starts = []
        for segment in segments:
            starts.append(self.rows)
            for summary in segment.summaries:
                summary.row = len(self.summaries)
                self.summaries += [summary] * summary.passages
                summary.embedded *= bool(self.width)
        rows = self.live_rows = self.rows
        self.words += [b""] * rows
        self._grow(rows * 9 // 8)
        for name in _STORED_COLUMNS[: None if self.width else -2]:
            column = getattr(self, name)
            column[:rows] = joined(name, column.dtype).reshape(column[:rows].shape)
        self._signs_only[:rows], self._read_vectors = bool(self.width), read_vectors

        listed = "\n".join(segment.terms for segment in segments if segment.terms).splitlines()
        self._postings.update(zip(dict.fromkeys(listed), count()))
        numbers = np.fromiter(map(self._postings.__getitem__, listed), np.uint32, len(listed))
        sizes = [len(segment.columns["postings"]) // 4 for segment in segments]
        shifts = np.repeat(np.array(starts, np.uint32) << _COUNT_BITS, sizes)
        self._loaded_postings = (
            np.repeat(numbers, joined("postings_a_term", np.uint32)),
            joined("postings", np.uint32) + shifts,
        )
        self.size = sum(segment.size for segment in segments) + len(self.terms) * _TERM_BYTES

    def open_rows(
        self, now: float, memory_type: MemoryType | None = None, period: Period | None = None
    ) -> Mask:
        mask = self.expires[: self.rows] > now
        if memory_type:
            mask &= self.types[: self.rows] == _TYPES[memory_type]
        return mask & self.within(period) if period else mask

    def within(self, period: Period) -> Mask:
        """`Period.holds`, for every row."""
        times = self.times[: self.rows]
        start, end = (_as_if_utc(bound, period) for bound in (period.start, period.end))
        days = (times + DAY > start) & (times < end)
        moments = (times >= period.start) & (times < period.end)
        return np.where(self.whole_days[: self.rows], days, moments)

    def holding(self, term: str, mask: Mask) -> tuple[Rows, Rows]:
        """The open rows that hold a term, and how often each does."""
        postings = np.array(self._postings_of(term) if term in self.terms else (), np.intp)
        postings = postings[mask[postings >> _COUNT_BITS]]
        return postings >> _COUNT_BITS, postings & _MOST_COUNT

    def vectors(self, rows: Any) -> Floats:
        self._complete(rows)
        found: Floats = unpack_vectors(self._vectors[rows]) * self.scales[rows, None]
        return found

    def cosines(self, vector: Floats, rows: Any) -> Floats:
        dots = np.einsum("ij,j->i", unpack_vectors(self._vectors[rows]), vector)
        found: Floats = dots * self.scales[rows]
        return found

    def cosines_for_ranking(self, vector: Floats, lead: NDArray[Any]) -> Floats:
        """For every row, but in a large index exact only for those that may rank high.

        `lead` is what each row scores by other means, and minus infinity where it is not wanted.
        """
        if self.rows <= tuning.EXACT_ROWS and not self._read_vectors:
            return self.cosines(vector, slice(self.rows))
        cosines = rough_cosines(self._signs[: self.rows], vector)
        most = min(self.rows, tuning.EXACT_ROWS // 2 + self.rows // 100)
        rows = (cosines + lead).argpartition(-most)[-most:]
        cosines *= ROUGH_SHARE
        if self._read_vectors:
            # Each exact cosine may cost a read, so the signs choose fewer, by a finer measure.
            signs = np.unpackbits(np.ascontiguousarray(self._signs[rows]).view(np.uint8), axis=1)
            finer = (2 * np.einsum("ij,j->i", signs, vector) - vector.sum()) / self.width**0.5
            rows = rows[(-finer / SIGN_FIDELITY - lead[rows]).argsort()[: tuning.READ_ROWS]]
            self._complete(rows := rows[lead[rows] > -np.inf])
        cosines[rows] = self.cosines(vector, rows)
        return cosines

    def _postings_of(self, term: str) -> "array[int]":
        if (found := self._postings.get(term)) is None:
            found = self._postings[term] = array("I")
        elif isinstance(found, int):
            terms, postings = self._loaded_postings
            found = self._postings[term] = array("I", postings[terms == found].tobytes())
        return found

    def _complete(self, rows: Any) -> None:
        """Reads the whole vectors of those rows that have only signs."""
        if self._read_vectors and (lacking := self._signs_only[rows]).any():
            numbers = np.arange(self.rows)[rows][lacking].ravel().tolist()
            summaries = list({s.ref: s for n in numbers if (s := self.summaries[n])}.values())
            self.attach(list(zip(summaries, self._read_vectors(summaries), strict=True)))

    def _detach(self, summary: FactSummary) -> None:
        if summary.embedded:
            rows = slice(summary.row, summary.row + summary.embedded)
            self.scales[rows] = self._vectors[rows] = self._signs[rows] = 0
            self._signs_only[rows] = False
            self.words[rows] = [b""] * summary.embedded
            summary.embedded = 0

    def _grow(self, capacity: int) -> None:
        for name, old in list(vars(self).items()):
            if isinstance(old, np.ndarray):
                new = np.zeros(
                    (capacity, *old.shape[1:]), old.dtype, "F" if old is self._signs else "C"
                )
                new[: len(old)] = old
                setattr(self, name, new)


def _as_if_utc(moment: float, period: Period) -> float:
    """When UTC's clocks show what the period's zone shows at this moment."""
    offset = datetime.fromtimestamp(moment, period.zone).utcoffset() if isfinite(moment) else None
    return moment + (offset.total_seconds() if offset else 0)
