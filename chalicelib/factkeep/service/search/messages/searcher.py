"""Finding past messages. numpy and the model load at first use, as they do for facts."""

import threading
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from time import monotonic
from typing import TYPE_CHECKING, NamedTuple

from factkeep.service.domain.clock import Clock, Deadline
from factkeep.service.domain.dates import Period
from factkeep.service.domain.errors import Busy
from factkeep.service.domain.facts import Fact
from factkeep.service.domain.limits import EXCERPT_CHARS
from factkeep.service.domain.messages import Message, MessageView, message_view
from factkeep.service.search.cache_pool import IDLE_SECONDS
from factkeep.service.search.messages.passages import passages
from factkeep.service.search.model.loader import ModelLoader
from factkeep.service.storage.addresses import Space
from factkeep.service.storage.messages import MessageStore

if TYPE_CHECKING:
    from factkeep.service.search.messages.cache import MessageCache
    from factkeep.service.search.messages.ranking import Hit

READING_SECONDS = 6.0
EMBEDDING_SECONDS = 1.0
_MOST_STATING = 120
_CACHE_BYTES = 8_000
_IN_PART = "Only part of the past conversations was searched."


class FoundMessage(NamedTuple):
    handle: str
    message: Message
    passage: int
    """The one that matched best."""
    places: range
    """Messages that follow one another in a thread have ranges that do."""


class FoundMessages(NamedTuple):
    found: Sequence[FoundMessage] = ()
    """Best first."""
    pending: int = 0
    note: str = ""


class MessageSearcher:
    def __init__(
        self, messages: MessageStore, model: ModelLoader, memory: int, clock: Clock
    ) -> None:
        self._messages = messages
        self._model = model
        self._memory = memory
        self._clock = clock
        self._lock = threading.Lock()
        self._caches: OrderedDict[Space, tuple[MessageCache, int]] = OrderedDict()
        self.size = 0

    def search(
        self,
        space: Space,
        text: str,
        now: datetime,
        *,
        count: int,
        room: int | None = None,
        within: Period | None = None,
        without_thread: str | None = None,
    ) -> FoundMessages:
        """Up to `count` messages, and no more than about fit in `room` characters."""
        with self._open(space) as cache:
            if cache is None:
                return FoundMessages()
            from factkeep.service.search.messages.query import for_messages
            from factkeep.service.search.messages.ranking import rank
            from factkeep.service.search.messages.small_talk import is_small_talk
            from factkeep.service.search.query import read_query

            hits: list[Hit] = []
            if not is_small_talk(text):
                query = for_messages(read_query(text, cache.embedder, now), now)
                query = query._replace(within=within, without_thread=without_thread)
                hits = rank(cache.index, query, self._clock(), count)
            pending, note = cache.pending(self._clock()), "" if cache.whole else _IN_PART
        if room is not None:
            hits = list(_within(hits, room))
        return FoundMessages(self._fetch(space, hits), pending, note)

    def stating(self, space: Space, fact: Fact) -> list[FoundMessage]:
        """The messages that seem to say what a fact says, likeliest first."""
        with self._open(space) as cache:
            if cache is None:
                return []
            from factkeep.service.search.messages.statements import stating

            hits = stating(cache.index, fact, cache.embedder, self._clock(), _MOST_STATING)
        return self._fetch(space, hits)

    def drop(self, space: Space) -> None:
        with self._lock:
            self.size -= self._caches.pop(space, (None, 0))[1]

    @contextmanager
    def _open(self, space: Space) -> "Iterator[MessageCache | None]":
        """The user's cache, locked and as fresh as time allows; None if they have no messages."""
        self._evict()
        position = self._messages.journal.positions([space])[space]
        if not position:
            self.drop(space)
            yield None
            return
        from factkeep.service.search.messages.cache import MessageCache

        embedder, reading = self._model.get(), Deadline(READING_SECONDS)
        with self._lock:
            cache, counted = self._caches.get(space, (None, 0))
            if cache is None or cache.embedder is not embedder:
                cache = MessageCache(self._messages, space, embedder, self._memory)
                self._caches[space] = cache, counted
        if not cache.lock.acquire(timeout=Deadline().left):
            raise Busy("This user's conversations are still being read.")
        try:
            cache.sync(position, reading)
            cache.fill(reading, EMBEDDING_SECONDS, self._clock())
            yield cache
        finally:
            cache.lock.release()
            self._account(space, cache)

    def _account(self, space: Space, cache: "MessageCache") -> None:
        with self._lock:
            cache.used_at = monotonic()
            self.size -= self._caches.pop(space, (None, 0))[1]
            self._caches[space] = cache, (size := _CACHE_BYTES + cache.index.size)
            self.size += size
        self._evict()

    def _evict(self) -> None:
        """Keeps to the budget. Idle caches go too: another process may have erased their users."""
        with self._lock:
            while self._caches:
                oldest, _ = next(iter(self._caches.values()))
                too_many = self.size > self._memory and len(self._caches) > 1
                if not too_many and monotonic() - oldest.used_at <= IDLE_SECONDS:
                    return
                self.size -= self._caches.popitem(last=False)[1][1]

    def _fetch(self, space: Space, hits: "Sequence[Hit]") -> list[FoundMessage]:
        """Reads the hits from the store. Those that are gone or have expired drop out."""
        stored = self._messages.get(space, [hit.entry.handle for hit in hits])
        found = []
        for (handle, sequence, rows), passage, _, place in hits:
            if (one := stored.get(handle)) and one.message.sequence == sequence:
                places = range(place - passage, place - passage + len(rows))
                found.append(FoundMessage(handle, one.message, passage, places))
        return found


def found_view(found: FoundMessage, longest: int = EXCERPT_CHARS) -> MessageView:
    """A long message is cut to the passage that matched, and what follows it."""
    view, text = message_view(found.message, found.handle), found.message.text
    if len(text) > longest:
        start = sum(map(len, list(passages(text))[: found.passage]))
        start = min(start, len(text) - longest)
        end = start + longest
        view["text"] = f"{'…' if start else ''}{text[start:end]}{'…' if end < len(text) else ''}"
        view["truncated"] = True
    return view


def _within(hits: "Sequence[Hit]", room: int) -> "Iterator[Hit]":
    """Lines take more room than their texts, so this is more than will fit."""
    for hit in hits:
        yield hit
        if (room := room - min(hit.chars, EXCERPT_CHARS)) < 0:
            return
