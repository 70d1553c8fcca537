"""Removes expired messages, which the store's TTL could leave for days, and then their space.

Each user with messages has one job. It is due when their oldest journal entry expires.
"""

from collections.abc import Sequence
from itertools import takewhile

from factkeep.service.domain.clock import Clock, Deadline, iso
from factkeep.service.storage.addresses import Space, space_at
from factkeep.service.storage.journal import refs_of
from factkeep.service.storage.layout import JOURNAL
from factkeep.service.storage.table import Check, Delete, Item, Put, Range, Table, Write, try_write
from factkeep.service.storage.vacated import retire
from factkeep.service.storage.work_queue import JobKey, enqueue

EXPIRE_MESSAGES = "expire_messages"
_JOB = "z#"
_ENTRIES_AT_ONCE = 25


class MessageExpiry:
    def __init__(self, table: Table, clock: Clock) -> None:
        self._table = table
        self._clock = clock

    def watch(self, space: Space) -> None:
        """Background work calls it after a recording, so that the recording pays nothing for it."""
        if not self._table.get([(space.pk, _JOB)]) and (entries := self._oldest_entries(space, 1)):
            self._schedule(space, entries[0])

    def forget(self, jobs: Sequence[JobKey], deadline: Deadline) -> bool:
        """Handles the queue EXPIRE_MESSAGES."""
        try:
            return all(self._forget(space_at(pk), deadline) for pk, _ in jobs)
        finally:
            self._table.scrub()

    def _forget(self, space: Space, deadline: Deadline) -> bool:
        while not deadline.passed:
            entries = self._oldest_entries(space, _ENTRIES_AT_ONCE)
            if expired := list(takewhile(self._expired, entries)):
                keys = [space.record_key(handle) for entry in expired for handle in refs_of(entry)]
                self._remove(space, [*self._table.get(keys).values()])
                self._table.remove([entry.key for entry in expired])
            elif entries:
                self._schedule(space, entries[0])
                return True
            elif not self._remove(space, self._table.query([Range(space.pk)])[0].rows):
                retire(self._table, [space], (space.pk, _JOB))
                return True
        return False

    def _remove(self, space: Space, items: Sequence[Item]) -> bool:
        """Each on condition of its version, since a new message may take an expired one's id."""
        removals: list[list[Write]] = []
        for item in filter(self._expired, items):
            vector = space.vector_key(item.sk[2:])
            own = item.key == space.record_key(item.sk[2:])
            removals.append([Delete(item.key, item.ver), *([Delete(vector)] if own else [])])
        self._table.write_each(removals)
        return bool(removals)

    def _expired(self, item: Item) -> bool:
        return item.ttl is not None and item.ttl <= self._clock()

    def _oldest_entries(self, space: Space, count: int) -> list[Item]:
        return self._table.query([Range.prefixed(space.pk, JOURNAL, count)])[0].rows

    def _schedule(self, space: Space, entry: Item) -> None:
        job = Item(space.pk, _JOB, entry.ver, b"")
        enqueue(job, EXPIRE_MESSAGES, self._table.shards, iso(entry.ttl or 0))
        # An erased space has no entry left, so no job is left in it either.
        try_write(self._table, [Check(entry.key, entry.ver), Put(job)])
