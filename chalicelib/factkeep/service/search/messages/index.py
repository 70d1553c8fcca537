"""One user's messages in memory: their terms, vectors and order. The caller does the locking."""

from array import array
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from factkeep.service.domain.clock import seconds
from factkeep.service.domain.messages import Message
from factkeep.service.search.identifiers import identifier_terms
from factkeep.service.search.meaning import ROUGH_SHARE, rough_cosines, unpack_vectors
from factkeep.service.search.messages import tuning
from factkeep.service.search.messages.passages import passages
from factkeep.service.search.model.embedder import Floats
from factkeep.service.search.text import folded, terms
from factkeep.service.storage.vectors import PassageVectors

Rows = NDArray[np.intp]
Mask = NDArray[np.bool_]

_ROW = np.dtype(
    [
        ("at", "f8"),
        ("recorded", "u8"),
        ("expires", "f8"),
        ("thread", "i4"),
        ("name", "i4"),
        ("chars", "i4"),
        ("length", "f4"),
        ("scale", "f4"),
        ("by_user", "?"),
        ("asks", "?"),
        ("ends_asking", "?"),
    ],
    align=True,
)
_MESSAGE_BYTES, _TERM_BYTES = 500, 220


class Entry(NamedTuple):
    """A message's place in the index. Its text is always read from the store."""

    handle: str
    sequence: str
    rows: range


class Neighbours(NamedTuple):
    """For each row, the one before and after it in its thread. At an end, it is the row -1."""

    before: Rows
    after: Rows
    place: Rows
    """Rows that follow one another in a thread have places that differ by one."""


class MessageIndex:
    """A row for each passage. Rows are only added; a removed one has expired."""

    def __init__(self, width: int) -> None:
        """`width` is the length of the model's vectors, or 0 with no model."""
        self.entries: dict[str, Entry] = {}
        self.owners: list[Entry] = []
        self.words: list[bytes] = []
        self.threads: dict[str, int] = {}
        self.names: dict[str, int] = {"": 0}
        self.size = 0
        self.removed_rows = 0
        self._table = np.zeros(0, _ROW)
        self._vectors = np.zeros((0, width), np.int8)
        self._signs = np.zeros((0, width // 64), np.uint64)
        self._postings: dict[str, array[int]] = {}
        self._neighbours: Neighbours | None = None

    def column(self, name: str) -> NDArray[Any]:
        return self._table[name][: len(self.owners)]

    def add(self, handle: str, message: Message) -> Entry:
        pieces, first = list(passages(message.text)), len(self.owners)
        entry = Entry(handle, message.sequence, range(first, first + len(pieces)))
        if entry.rows.stop > len(self._table):
            spare = entry.rows.stop * 3 // 2 + 8 - len(self._table)
            self._table = np.concatenate([self._table, np.zeros(spare, _ROW)])
            self._vectors = np.pad(self._vectors, ((0, spare), (0, 0)))
            self._signs = np.pad(self._signs, ((0, spare), (0, 0)))
        thread = self.threads.setdefault(message.thread, len(self.threads))
        name = self.names.setdefault(message.name or "", len(self.names))
        times = seconds(message.at), _recorded(message.sequence), seconds(message.expires_at)
        known, width = len(self._postings), self._vectors.shape[1]
        for row, text in zip(entry.rows, pieces, strict=True):
            listed = terms(text)
            for term in (*listed, *set(identifier_terms(folded(text))).difference(listed)):
                self._postings.setdefault(term, array("I")).append(row)
            form = message.role == "user", "?" in text, text.rstrip().endswith("?")
            self._table[row] = (*times, thread, name, len(text), len(listed) or 1, 0, *form)
            self.size += 2 * _ROW.itemsize + width * 7 // 4 + len(listed) * (5 + width // 16)
        self.size += _MESSAGE_BYTES + (len(self._postings) - known) * _TERM_BYTES
        self.entries[handle] = entry
        self.owners += [entry] * len(pieces)
        self.words += [b""] * len(pieces)
        self._neighbours = None
        return entry

    def remove(self, handle: str) -> None:
        for row in self.entries.pop(handle).rows:
            self._table["expires"][row] = self._table["scale"][row] = self._vectors[row] = 0
            self.words[row] = b""
            self.removed_rows += 1

    def attach(self, found: Sequence[tuple[Entry, Sequence[PassageVectors]]]) -> None:
        rows = [row for entry, _ in found for row in entry.rows]
        packed = [passage for _, all_passages in found for passage in all_passages]
        if not rows:
            return
        for row, (_, words) in zip(rows, packed, strict=True):
            self.words[row] = words
        data = np.frombuffer(b"".join(v for v, _ in packed), np.uint8).reshape(len(rows), -1)
        # Doubled, the numbers are whole.
        vectors = 2 * unpack_vectors(data)
        self._vectors[rows] = vectors
        self._signs[rows] = np.packbits(vectors > 0, axis=1).view(np.uint64)
        self._table["scale"][rows] = 1 / np.linalg.norm(vectors, axis=1)

    def counts(self, term: str) -> NDArray[np.intp]:
        """How often each row holds a term."""
        return np.bincount(
            np.array(self._postings.get(term, ()), np.intp), minlength=len(self.owners)
        )

    def cosines(self, vector: Floats) -> Floats:
        """0 for a row with no vector. Of many rows, only the nearest by their signs are exact."""
        count, scales = len(self.owners), self.column("scale")
        found: Floats = np.zeros(count, np.float32)
        rows: Any = slice(count)
        if count > 2 * tuning.EXACT_ROWS:
            found = rough_cosines(self._signs[:count], vector) * (scales > 0)
            rows = np.argpartition(found, -tuning.EXACT_ROWS)[-tuning.EXACT_ROWS :]
            found *= ROUGH_SHARE
        found[rows] = np.einsum("ij,j->i", self._vectors[rows], vector) * scales[rows]
        return found

    def vectors(self, rows: Rows) -> Floats:
        found: Floats = self._vectors[rows] * self._table["scale"][rows, None]
        return found

    @property
    def neighbours(self) -> Neighbours:
        if self._neighbours is None:
            thread = self.column("thread")
            order = np.lexsort((self.column("recorded"), self.column("at"), thread))
            joined = thread[order[1:]] == thread[order[:-1]]
            # One more row, which is its own neighbour, stands for "none".
            before, after = np.full((2, len(order) + 1), -1)
            before[order[1:][joined]] = order[:-1][joined]
            after[order[:-1][joined]] = order[1:][joined]
            self._neighbours = Neighbours(before, after, np.argsort(order))
        return self._neighbours


def _recorded(sequence: str) -> int:
    """A number that sorts as the sequence does: its microseconds, then its place in the turn."""
    return int(sequence[:14], 16) * 100 + int(sequence[-2:])
