"""One process's cache of a user's messages, which the journal keeps up to date."""

import threading
from contextlib import suppress
from itertools import islice
from time import monotonic

from factkeep.service.domain.clock import Deadline
from factkeep.service.domain.errors import Busy, Unavailable
from factkeep.service.search.messages.embedding import embed_messages
from factkeep.service.search.messages.index import Entry, MessageIndex
from factkeep.service.search.model.embedder import Embedder
from factkeep.service.storage.addresses import Space
from factkeep.service.storage.journal import SETTLE_SECONDS, Position
from factkeep.service.storage.message_vectors import MessageVectors
from factkeep.service.storage.messages import MessageStore, StoredMessage
from factkeep.service.storage.vectors import PassageVectors

_FIRST_BATCH, _LARGEST_BATCH = 64, 1_024
# With more passages than this to embed, a search leaves them to the background and does not wait.
_BACKLOG = 200
_REQUEST_PAUSE_SECONDS = 10.0


class MessageCache:
    """Hold `lock` to use it. It is one user's, so only that user's calls wait for each other."""

    def __init__(
        self, messages: MessageStore, space: Space, embedder: Embedder | None, budget: int
    ) -> None:
        self.lock = threading.Lock()
        self.used_at = monotonic()
        self.embedder = embedder
        self._messages, self._space, self._budget = messages, space, budget
        self._start_over({})

    def _start_over(self, position: Position) -> None:
        self.index = MessageIndex(self.embedder.width if self.embedder else 0)
        self._position = position
        self._unread_after: str | None = ""
        self._pending: dict[str, Entry] = {}
        """Messages that lack vectors, oldest first."""
        self._changed: dict[str, tuple[str, float]] = {}
        """Handles to read again, each with its write's version and when that was first seen."""
        self._looked_for_all = False
        self._next_request = 0.0

    @property
    def whole(self) -> bool:
        return self._unread_after is None

    def pending(self, now: float) -> int:
        expires = self.index.column("expires")
        return sum(bool(expires[entry.rows.start] > now) for entry in self._pending.values())

    def sync(self, position: Position, reading: Deadline) -> None:
        """What it cannot read in time, the next call reads."""
        if position != self._position:
            self._follow_journal(position)
        if self._changed:
            self._read_changed()
        if self._unread_after is not None and self.index.size < self._budget:
            for stored in self._messages.scan(self._space, self._unread_after):
                self._apply(stored.handle, stored)
                self._unread_after = stored.handle
                if reading.passed or self.index.size >= self._budget:
                    return
            self._unread_after = None
            self._pending = dict(sorted(self._pending.items(), key=lambda pair: pair[1].sequence))

    def fill(self, reading: Deadline, embedding_seconds: float, now: float) -> None:
        """Loads the vectors that others have made, newest first, and makes a few itself."""
        if self.embedder is None or not self._pending:
            return
        vectors = MessageVectors(self._messages.table, self.embedder.id)
        expires = self.index.column("expires")
        waiting = iter([e for e in reversed(self._pending.values()) if expires[e.rows.start] > now])
        lacking: list[Entry] = []
        count = _FIRST_BATCH
        while batch := list(islice(waiting, count)):
            found = vectors.get(self._space, [entry.handle for entry in batch])
            self._attach([(e, found[e.sequence]) for e in batch if e.sequence in found])
            lacking += [entry for entry in batch if entry.sequence not in found]
            if reading.passed or (not found and self._looked_for_all):
                break
            count = min(4 * count, _LARGEST_BATCH)
        else:
            self._looked_for_all = True
        if not lacking:
            return
        backlog = sum(len(entry.rows) for entry in lacking) > _BACKLOG
        seconds = embedding_seconds / 20 if backlog else embedding_seconds
        stored = self._messages.get(self._space, [entry.handle for entry in lacking[:_BACKLOG]])
        for entry in lacking[:_BACKLOG]:
            self._apply(entry.handle, stored.get(entry.handle))
        made = embed_messages(self.embedder, [*stored.values()], Deadline(seconds))
        self._attach([(self.index.entries[one.handle], packed) for one, packed in made])
        # A store that takes no writes still answers searches.
        with suppress(Busy, Unavailable):
            vectors.put(self._space, made)
            if backlog and monotonic() > self._next_request:
                self._next_request = monotonic() + _REQUEST_PAUSE_SECONDS
                self._messages.embed_again(self._space, [entry.sequence for entry in lacking])

    def _follow_journal(self, position: Position) -> None:
        journal, old = self._messages.journal, self._position
        if old and position[0].version < old[0].version:
            # Either the space was erased, or another thread has brought a later position.
            position = journal.positions([self._space])[self._space]
        wasteful = self.index.removed_rows > 50 + len(self.index.entries)
        changed = journal.changes(self._space, old, position) if old and not wasteful else None
        if changed is None:
            self._start_over(position)
            changed = self._messages.last_write(self._space, position)
        self._position = position
        self._changed |= {handle: (version, monotonic()) for handle, version in changed.items()}

    def _read_changed(self) -> None:
        found = self._messages.get(self._space, list(self._changed))
        settled = monotonic() - SETTLE_SECONDS
        last = {head.version for head in self._position.values()}
        for handle, (version, since) in list(self._changed.items()):
            self._apply(handle, stored := found.get(handle))
            if (stored and stored.ver >= version) or version not in last or since < settled:
                del self._changed[handle]

    def _apply(self, handle: str, stored: StoredMessage | None) -> None:
        old = self.index.entries.get(handle)
        if old and stored and old.sequence == stored.message.sequence:
            return
        if old:
            self.index.remove(handle)
            self._pending.pop(handle, None)
        if stored:
            entry = self.index.add(handle, stored.message)
            if self.embedder:
                self._pending[handle] = entry

    def _attach(self, found: list[tuple[Entry, list[PassageVectors]]]) -> None:
        self.index.attach(found)
        for entry, _ in found:
            self._pending.pop(entry.handle, None)
