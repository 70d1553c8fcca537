"""Forgets expired facts, many to a transaction."""

from collections.abc import Iterator, Sequence

from factkeep.service.domain.clock import Clock, Deadline, attempts
from factkeep.service.storage.addresses import Space, space_at
from factkeep.service.storage.facts import Change, FactStore, Stored, revisions_of, stored_from
from factkeep.service.storage.journal import JOURNAL_WRITES
from factkeep.service.storage.table import Delete, Put, Write, try_write
from factkeep.service.storage.work_queue import JobKey
from factkeep.service.storage.writer import Origin, Writer

_KEYS_AT_ONCE = 128
_BYTES_AT_ONCE = 8 * 2**20
# A longer history, or a larger fact, goes the writer's usual way: one fact at a time.
_FEW_REVISIONS = 8
_SMALL_BYTES = 16_000
# The fact, its vector, and either its last revision or its segment of the stored index.
_WRITES_A_FACT = 3


_Expired = tuple[Stored, list[Write]]
"""A fact, and the removal of its history."""


class Expiry:
    def __init__(self, facts: FactStore, writer: Writer, clock: Clock) -> None:
        self._facts = facts
        self._table = facts.table
        self._writer = writer
        self._clock = clock

    def forget(self, jobs: Sequence[JobKey], deadline: Deadline) -> bool:
        """Handles the queue EXPIRE."""
        for _ in attempts(deadline):
            left: list[JobKey] = []
            for batch in self._still_expired(jobs):
                if deadline.passed:
                    return False
                left += self._forget(batch, deadline)
            if not (jobs := left):
                return True
        return False

    def _still_expired(self, jobs: Sequence[JobKey]) -> Iterator[list[Stored]]:
        batch, size, now = [], 0, self._clock()
        for start in range(0, len(jobs), _KEYS_AT_ONCE):
            for item in self._table.get(jobs[start : start + _KEYS_AT_ONCE]).values():
                if (stored := stored_from(space_at(item.pk), item)).fact.expired(now):
                    batch.append(stored)
                    size += len(item.body)
                elif stored.fact.action == "deleted":
                    # Format 1 queued deleted facts too. This takes one off the queue, and keeps it.
                    kept = self._facts.item(stored.space, stored.ref, stored.fact, stored.ver)
                    try_write(self._table, [Put(kept, stored.ver)])
            if size > _BYTES_AT_ONCE or len(batch) >= self._table.max_writes:
                yield batch
                batch, size = [], 0
        if batch:
            yield batch

    def _forget(self, batch: list[Stored], deadline: Deadline) -> list[JobKey]:
        """Returns what must be tried again."""
        revised = [s for s in batch if not s.space.shared and s.fact.action != "created"]
        pages = self._table.query([revisions_of(s.space, s.ref, _FEW_REVISIONS) for s in revised])
        histories = {(s.space, s.ref): page for s, page in zip(revised, pages, strict=True)}
        # One transaction a space, since two would meet at its journal.
        chosen: dict[Space, list[_Expired]] = {}
        room: dict[Space, int] = {}
        left = []
        for stored in batch:
            space, history = stored.space, histories.get((stored.space, stored.ref))
            rows = history.rows if history else []
            size = len(stored.fact.value) + sum(len(row.body) for row in rows)
            free = room.get(space, self._table.max_writes - JOURNAL_WRITES)
            if size > _SMALL_BYTES or (history and history.more):
                if deadline.passed:
                    left.append(stored)
                else:
                    # An expired fact is not `live`, so this deletes it, unless it was saved again.
                    self._writer.change(space, stored.ref, lambda found: found.live, Origin())
            elif free < _WRITES_A_FACT + len(rows):
                left.append(stored)
            else:
                room[space] = free - _WRITES_A_FACT - len(rows)
                chosen.setdefault(space, []).append((stored, [Delete(row.key) for row in rows]))
        return [s.space.fact_key(s.ref) for s in left + self._commit([*chosen.values()])]

    def _commit(self, groups: list[list[_Expired]]) -> list[Stored]:
        """Returns the facts of the transactions that met another writer."""
        transactions = [
            (
                [Change(stored.space, stored.ref, stored, None) for stored, _ in group],
                [write for _, history in group for write in history],
            )
            for group in groups
        ]
        written = self._writer.commit_each(transactions, self._clock())
        self._table.scrub()
        failed = (group for group, done in zip(groups, written, strict=True) if not done)
        return [stored for group in failed for stored, _ in group]
