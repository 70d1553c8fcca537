"""A user's messages as items, in a space of their own.

That space's journal has one shard, and its entries last as long as the messages. So the journal
is also the list of the messages in the order of their recording, which embedding and extraction
each work through.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from factkeep.service.domain.clock import Clock, attempts, seconds
from factkeep.service.domain.errors import Busy
from factkeep.service.domain.messages import Message
from factkeep.service.storage.addresses import Space
from factkeep.service.storage.journal import Journal, Position, entry_key, refs_of
from factkeep.service.storage.layout import MESSAGE, digest
from factkeep.service.storage.receipts import Receipt, find_receipt, keep_receipt
from factkeep.service.storage.table import (
    LAST,
    Delete,
    Item,
    Put,
    Range,
    Table,
    Write,
    scan,
    try_write,
)
from factkeep.service.storage.versions import VersionClock

# One DynamoDB transaction holds this many of the longest messages, or removes them with vectors.
AT_ONCE = 40
_MOST_QUEUED = 200
_THREAD_BYTES, _ID_BYTES = 5, 7

_decode = msgspec.json.Decoder(Message).decode


class StoredMessage(NamedTuple):
    handle: str
    message: Message
    ver: str


class LastEntry(NamedTuple):
    version: str
    ttl: int
    """No message that was recorded so far outlasts it."""


def handle_of(thread: str, message_id: str) -> str:
    """A message's address in its space. Those of one thread start alike."""
    return digest(thread, _THREAD_BYTES) + digest(f"{len(thread)}:{thread}{message_id}", _ID_BYTES)


def thread_part(handle: str) -> str:
    return handle[: 2 * _THREAD_BYTES]


def is_handle(text: str) -> bool:
    return len(text) == 2 * (_THREAD_BYTES + _ID_BYTES) and not text.strip("0123456789abcdef")


class MessageStore:
    def __init__(self, table: Table, clock: Clock) -> None:
        self.table = table
        self.journal = Journal(table)
        self._clock = clock
        self._versions = VersionClock()

    def add(self, space: Space, messages: Sequence[Message], call_id: str | None = None) -> int:
        """Returns how many were new. The first of two with one id stays."""
        by_handle: dict[str, Message] = {}
        for message in messages:
            by_handle.setdefault(handle_of(message.thread, message.id), message)
        waiting, added, part = iter(by_handle.items()), 0, 0
        while some := dict(islice(waiting, AT_ONCE)):
            added += self._add(space, some, call_id and f"{call_id}-{part}")
            part += 1
        return added

    def get(self, space: Space, handles: Sequence[str]) -> dict[str, StoredMessage]:
        """Those that are live, in the order asked."""
        keys = [space.record_key(handle) for handle in handles]
        found = self.table.get(keys) if keys else {}
        live = self._live(found[key] for key in keys if key in found)
        return {stored.handle: stored for stored in live}

    def scan(self, space: Space, after: str = "", page: int = 1_000) -> Iterator[StoredMessage]:
        """Every live message by handle, so those of one thread come together."""
        span = Range.prefixed(space.pk, MESSAGE, page).after(MESSAGE + after)
        return self._live(scan(self.table, span))

    def of_thread(self, space: Space, thread: str) -> Iterator[StoredMessage]:
        found = self._live(scan(self.table, _thread_range(space, thread)))
        return (stored for stored in found if stored.message.thread == thread)

    def recorded(
        self, space: Space, start: str = "", *, backwards: bool = False
    ) -> Iterator[StoredMessage]:
        """The messages after the sequence `start`; or `backwards`, from that one to the first."""
        prefix = entry_key(space, 0, "")[1]
        edge = prefix + start.partition(".")[0]
        low, high = (prefix, edge + LAST) if backwards else (edge, prefix + LAST)
        entries = scan(self.table, Range(space.pk, low, high, AT_ONCE, backwards))
        while some := list(islice(entries, AT_ONCE // 4)):
            versions = {entry.ver for entry in some}
            handles = {handle for entry in some for handle in refs_of(entry)}
            found = self.get(space, list(handles)).values()
            for stored in sorted(found, key=lambda s: s.message.sequence, reverse=backwards):
                sequence = stored.message.sequence
                # An entry also names the messages that its write changed or removed.
                if sequence.partition(".")[0] in versions and (sequence > start) != backwards:
                    yield stored

    def last_entry(self, space: Space) -> LastEntry | None:
        """None for a user who has no messages."""
        span = Range.prefixed(space.pk, entry_key(space, 0, "")[1], 1, descending=True)
        [page] = self.table.query([span])
        return next((LastEntry(row.ver, row.ttl or 0) for row in page.rows), None)

    def begin(self, space: Space, until: float) -> None:
        """Registers a space with no messages yet, so that erasure and expiry find its markers."""
        nothing = handle_of("", "")
        removal = [Delete(space.record_key(nothing))]
        self._commit(space, [nothing], self.next_version(None), int(until), removal)

    def last_write(self, space: Space, position: Position) -> dict[str, str]:
        """The handles that the write at a position changed, each with its version."""
        entries = self.table.get([entry_key(space, 0, head.version) for head in position.values()])
        return {handle: entry.ver for entry in entries.values() for handle in refs_of(entry)}

    def embed_again(self, space: Space, sequences: Sequence[str]) -> None:
        """Queues these messages for the background, as a new model needs."""
        versions = dict.fromkeys(sequence.partition(".")[0] for sequence in sequences)
        self.journal.hand_over([entry_key(space, 0, v) for v in islice(versions, _MOST_QUEUED)])

    def forget(self, space: Space, handles: Sequence[str]) -> int:
        """Each leaves an empty item until it would have expired, so its id stays taken."""
        batches = (handles[start : start + AT_ONCE] for start in range(0, len(handles), AT_ONCE))
        if forgotten := sum(self._forget(space, batch) for batch in batches):
            self.table.scrub()
        return forgotten

    def withhold(self, space: Space, handles: Sequence[str]) -> None:
        """From now on, extraction passes these messages over. Search sees no change."""
        for _ in attempts():
            writes = []
            for handle, message, ver in self.get(space, handles).values():
                if message.learnable:
                    item = _item(space, handle, replace(message, learnable=False), f"{ver}w")
                    writes.append([Put(item, ver)])
            if all(self.table.write_each(writes)):
                return
        raise Busy

    def forget_thread(self, space: Space, thread: str) -> Iterator[int]:
        """Yields how many each step removed. The thread's ids are free again afterwards."""
        items = scan(self.table, _thread_range(space, thread))
        own = (item for item in items if not item.body or _decode(item.body).thread == thread)
        while some := list(islice(own, AT_ONCE)):
            handles = [item.sk[len(MESSAGE) :] for item in some]
            keys = [key for h in handles for key in (space.record_key(h), space.vector_key(h))]
            for _ in attempts():
                # With no journal, the space has been erased, and must not be made again.
                if (last := self.last_entry(space)) is None:
                    self.table.remove(keys)
                    break
                writes = [*map(Delete, keys)]
                if self._commit(space, handles, self.next_version(last), last.ttl, writes):
                    break
            else:
                raise Busy
            yield sum(1 for _ in self._live(some))

    def next_version(self, last: LastEntry | None) -> str:
        if last:
            self._versions.observe(last.version)
        return self._versions.next(self._clock())

    def _add(self, space: Space, messages: dict[str, Message], call_id: str | None) -> int:
        # The first try takes every id to be new, which saves a read in the usual case.
        new: dict[str, str | None] = dict.fromkeys(messages)
        for _ in attempts():
            last = self.last_entry(space)
            version = self.next_version(last)
            ttl = last.ttl if last else 0
            writes: list[Write] = []
            for index, (handle, expected) in enumerate(new.items()):
                message = replace(messages[handle], sequence=f"{version}.{index:02}")
                item = _item(space, handle, message, version)
                writes.append(Put(item, expected))
                ttl = max(ttl, item.ttl or 0)
            if call_id:
                writes.append(keep_receipt(call_id, Receipt(str(len(new)), version), self._clock()))
            if self._commit(space, list(new), version, ttl, writes):
                return len(new)
            if call_id and (repeated := find_receipt(self.table, call_id)):
                return int(repeated.status)
            if not (new := self.free(space, list(messages))):
                return 0
        raise Busy

    def free(self, space: Space, handles: Sequence[str]) -> dict[str, str | None]:
        """The handles that no message has, each with the `ver` of an expired one, if any."""
        found, now = self.table.get([space.record_key(h) for h in handles]), self._clock()
        items = ((handle, found.get(space.record_key(handle))) for handle in handles)
        return {h: i.ver if i else None for h, i in items if i is None or (i.ttl or 0) <= now}

    def _forget(self, space: Space, handles: Sequence[str]) -> int:
        for _ in attempts():
            if not (found := self.get(space, handles)):
                return 0
            last = self.last_entry(space)
            version = self.next_version(last)
            writes: list[Write] = []
            for handle, message, ver in found.values():
                blank = replace(_item(space, handle, message, version), body=b"")
                writes += Put(blank, ver), Delete(space.vector_key(handle))
            if self._commit(space, list(found), version, last.ttl if last else 0, writes):
                return len(found)
        raise Busy

    def _commit(
        self, space: Space, handles: Sequence[str], version: str, ttl: int, writes: Sequence[Write]
    ) -> bool:
        now = self._clock()
        logged = self.journal.record(space, handles, version, now)
        for entry in (write.item for write in logged if isinstance(write, Put)):
            entry.ttl = max(ttl, entry.ttl or 0)
        if try_write(self.table, [*writes, *logged]):
            return True
        # If the store's reply was lost and the write sent again, it conflicts with itself.
        if self.table.get([entry_key(space, 0, version)]):
            return True
        for head in self.journal.positions([space])[space].values():
            self._versions.observe(head.version)
        return False

    def _live(self, items: Iterable[Item]) -> Iterator[StoredMessage]:
        now = self._clock()
        for item in items:
            if item.body and (item.ttl or 0) > now:
                yield StoredMessage(item.sk[len(MESSAGE) :], _decode(item.body), item.ver)


def _item(space: Space, handle: str, message: Message, version: str) -> Item:
    body = msgspec.json.encode(message)
    return Item(*space.record_key(handle), version, body, int(seconds(message.expires_at)))


def _thread_range(space: Space, thread: str) -> Range:
    return Range.prefixed(space.pk, MESSAGE + digest(thread, _THREAD_BYTES))
