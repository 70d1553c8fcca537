"""One space's passages in memory: their terms and their vectors. The caller does the locking."""

from array import array
from collections import Counter
from collections.abc import Sequence
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from factkeep.service.domain.facts import Fact, MemoryType
from factkeep.service.search.model.embedder import Floats
from factkeep.service.search.summaries import FactSummary
from factkeep.service.search.text import cyrillic_share, key_words, passages, stem, terms
from factkeep.service.storage.vectors import ITEM_BYTES, PassageVectors

Rows = NDArray[np.intp]
Mask = NDArray[np.bool_]

_TYPES = {name: code for code, name in enumerate(get_args(MemoryType))}
# A posting is a row number, with the term's count in its low bits.
_COUNT_BITS = 3
_MOST_COUNT = (1 << _COUNT_BITS) - 1
_TERM_BYTES = 220
_ROW_BYTES = 130
_LEAST_START = 3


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
        self.vector_sum = np.zeros(width)
        self.vector_count = 0
        self._postings: dict[str, array[int]] = {}
        self._key_words: dict[str, set[str]] = {}
        """By their first letters."""
        self.expires = np.zeros(0)
        self.types = np.zeros(0, np.uint8)
        self.lengths = np.zeros(0, np.float32)
        self.cyrillic = np.zeros(0, np.float32)
        self.order = np.zeros(0)
        """Settles ties the same way in every process."""
        self.scales = np.zeros(0, np.float32)
        """What brings a vector to length 1. It is 0 where there is none yet."""
        self._vectors = np.zeros((0, width), np.int8)
        self._signs = np.zeros((0, width // 64), np.uint64)

    @property
    def rows(self) -> int:
        return len(self.summaries)

    def add(self, summary: FactSummary, fact: Fact) -> None:
        found = passages(fact)
        summary.row, summary.passages = self.rows, len(found)
        if self.rows + len(found) > len(self.expires):
            self._grow((self.rows + len(found)) * 3 // 2 + 8)
        in_key = key_words(fact.key)
        of_key = [*map(stem, in_key)]
        for word in filter(str.isalpha, in_key):
            alike = self._key_words.setdefault(word[:_LEAST_START], set())
            self.size += _TERM_BYTES * (word not in alike)
            alike.add(word)
        postings, known, word_bytes = self._postings, len(self._postings), 0
        for row, (text, *_) in enumerate(found, self.rows):
            listed = terms(text)
            counts = Counter(listed)
            for term in of_key:
                counts.setdefault(term, 1)
            for term, count in counts.items():
                if term not in postings:
                    postings[term] = array("I")
                postings[term].append(row << _COUNT_BITS | min(count, _MOST_COUNT))
            self.expires[row] = summary.expires
            self.types[row] = _TYPES[summary.memory_type]
            self.lengths[row] = len(listed) or 1
            self.cyrillic[row] = cyrillic_share(text)
            self.order[row] = int(summary.ref[-10:], 16) / 16**10
            self.size += _ROW_BYTES + 5 * len(counts) + self.width * 9 // 8
            word_bytes += (len(listed) + 2) * self.width // 8
        self.size += (len(postings) - known) * _TERM_BYTES + min(word_bytes, ITEM_BYTES)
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
        vectors = np.frombuffer(b"".join(data), np.int8).reshape(len(rows), self.width)
        floats = vectors.astype(np.float32)
        scales = 1 / np.sqrt(np.einsum("ij,ij->i", floats, floats))
        self._vectors[rows], self.scales[rows] = vectors, scales
        self._signs[rows] = np.packbits(vectors > 0, axis=1).view(np.uint64)
        self.vector_sum += np.einsum("i,ij->j", scales, floats)
        self.vector_count += len(rows)

    def open_rows(self, now: float, memory_type: MemoryType | None) -> Mask:
        mask = self.expires[: self.rows] > now
        if memory_type:
            mask &= self.types[: self.rows] == _TYPES[memory_type]
        return mask

    def holding(self, term: str, mask: Mask) -> tuple[Rows, Rows]:
        """The open rows that hold a term, and how often each does."""
        postings = np.array(self._postings.get(term, ()), np.intp)
        postings = postings[mask[postings >> _COUNT_BITS]]
        return postings >> _COUNT_BITS, postings & _MOST_COUNT

    def completions(self, start: str) -> set[str]:
        """The terms of the keys' words that begin so."""
        alike = self._key_words.get(start[:_LEAST_START], ())
        return {stem(word) for word in alike if word.startswith(start)}

    def vectors(self, rows: Any) -> Floats:
        found: Floats = self._vectors[rows] * self.scales[rows, None]
        return found

    def cosines(self, vector: Floats, rows: Any) -> Floats:
        dots = np.einsum("ij,j->i", self._vectors[rows].astype(np.float32), vector)
        found: Floats = dots * self.scales[rows]
        return found

    def rough_cosines(self, vector: Floats) -> Floats:
        """From the signs alone, which is many times faster. It is off by about 0.07."""
        differing = np.zeros(self.rows, np.uint16)
        for column, word in enumerate(np.packbits(vector > 0).view(np.uint64)):
            differing += np.bitwise_count(self._signs[: self.rows, column] ^ word)
        found: Floats = np.cos(differing * np.float32(np.pi / self.width))
        return found

    def _detach(self, summary: FactSummary) -> None:
        if summary.embedded:
            rows = slice(summary.row, summary.row + summary.embedded)
            self.vector_sum -= self.vectors(rows).sum(0)
            self.vector_count -= summary.embedded
            self.scales[rows] = self._vectors[rows] = self._signs[rows] = 0
            self.words[rows] = [b""] * summary.embedded
            summary.embedded = 0

    def _grow(self, capacity: int) -> None:
        for name, old in list(vars(self).items()):
            if isinstance(old, np.ndarray) and old is not self.vector_sum:
                new = np.zeros((capacity, *old.shape[1:]), old.dtype)
                new[: len(old)] = old
                setattr(self, name, new)
