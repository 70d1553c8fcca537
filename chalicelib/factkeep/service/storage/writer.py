"""The one way a fact changes: read it, decide, and commit on condition that it is unchanged."""

import threading
from collections.abc import Callable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from factkeep.service.domain.clock import Clock, Deadline, attempts, iso
from factkeep.service.domain.errors import Busy, FactkeepError
from factkeep.service.domain.facts import Action, Author, Fact
from factkeep.service.storage.addresses import Space
from factkeep.service.storage.facts import Change, FactStore, Stored, revisions_of
from factkeep.service.storage.journal import entry_key, head_keys, journal_shard
from factkeep.service.storage.receipts import Receipt, find_receipt, keep_receipt
from factkeep.service.storage.table import Delete, Write, WriteConflict, try_write
from factkeep.service.storage.versions import VersionClock

# What fits in a DynamoDB transaction beside the fact's own writes.
_REVISIONS_AT_ONCE = 80
_REVISION_BYTES_AT_ONCE = 2_000_000
_LOCKS = 512


class Found(NamedTuple):
    live: Fact | None
    stored: Stored | None
    now: float


Decide = Callable[[Found], Fact | None]
"""Returns what should stand there: `live` itself for no change, or None to delete."""


class Origin(NamedTuple):
    """Who makes a change. Calls with the same `call_id` are retries of one another."""

    author: Author | None = None
    project_uid: str | None = None
    call_id: str | None = None
    also: Sequence[Write] = ()
    """What commits with the change, such as its audit event. With no change, it is not written."""


class WriteResult(NamedTuple):
    status: str
    """created, updated, unchanged or deleted."""
    fact: Fact | None
    variants: Sequence[Fact] = ()


class Writer:
    def __init__(self, facts: FactStore, clock: Clock) -> None:
        self._facts = facts
        self.table = facts.table
        self._clock = clock
        self.versions = VersionClock()
        # Writers of one process take turns at a journal shard. That only spares them conflicts.
        self._locks = [threading.Lock() for _ in range(_LOCKS)]

    def change(
        self,
        space: Space,
        ref: str,
        decide: Decide,
        origin: Origin,
        *,
        action: Action | None = None,
        draft: Fact | None = None,
        purge: bool = False,
    ) -> WriteResult:
        """`draft` is the fact as the call gives it: a retry's reply, if it has changed since.

        With `purge`, a delete takes a shared fact and its history for good, even a deleted one.
        """
        deadline = Deadline()
        lock = self._locks[hash((space.pk, journal_shard(space, ref))) % _LOCKS]
        if not lock.acquire(timeout=deadline.left):
            raise Busy
        try:
            for _ in attempts(deadline):
                stored, variants = self._facts.get_with_variants(space, ref)
                now = self._clock()
                found = Found(
                    stored.fact if stored and stored.fact.live(now) else None, stored, now
                )
                attempt = _Attempt(self, space, ref, found, origin, draft, purge)
                if outcome := attempt.run(decide, action, deadline):
                    return outcome._replace(variants=[t.fact for t in variants if t.fact.live(now)])
        finally:
            lock.release()
        raise Busy

    def commit(
        self, changes: Sequence[Change], version: str, now: float, also: Sequence[Write] = ()
    ) -> bool:
        """False where another writer came first, and nothing was written."""
        try:
            self.table.write([*self._facts.writes(changes, version, now), *also])
        except WriteConflict:
            first = changes[0]
            own = entry_key(first.space, journal_shard(first.space, first.ref), version)
            spaces = {change.space for change in changes}
            found = self.table.get([own, *(key for space in spaces for key in head_keys(space))])
            for item in found.values():
                self.versions.observe(item.ver)
            # If the store's reply was lost and the write sent again, it conflicts with itself.
            return own in found
        return True

    def commit_each(
        self, transactions: Sequence[tuple[Sequence[Change], Sequence[Write]]], now: float
    ) -> list[bool]:
        """Removals in different spaces, side by side. False for each that met another writer."""
        version = self.next_version(
            now, *(c.before for changes, _ in transactions for c in changes)
        )
        written = self.table.write_each(
            [[*self._facts.writes(changes, version, now), *also] for changes, also in transactions]
        )
        lost = (t[0][0].space for t, done in zip(transactions, written, strict=True) if not done)
        for head in self.table.get([key for space in lost for key in head_keys(space)]).values():
            self.versions.observe(head.ver)
        return written

    def next_version(self, now: float, *replaced: Stored | None) -> str:
        for stored in replaced:
            if stored is not None:
                self.versions.observe(stored.fact.version)
        return self.versions.next(now)


class _Attempt(NamedTuple):
    writer: Writer
    space: Space
    ref: str
    found: Found
    origin: Origin
    draft: Fact | None
    purge: bool

    def run(self, decide: Decide, action: Action | None, deadline: Deadline) -> WriteResult | None:
        """None where it must be tried again."""
        live, stored, now = self.found
        try:
            wanted = decide(self.found)
        except FactkeepError:
            if repeated := self._repeated():
                return repeated
            raise
        expired = stored is not None and stored.fact.expired(now)
        if wanted is live and not expired and not (self.purge and stored):
            return self._repeated() or self._leave_alone()

        version = self.writer.next_version(now, stored)
        outcome, after = self._result(wanted, action, version)
        also = [*self.origin.also]
        private = stored is not None and not self.space.shared
        forgets = self.purge or (private and (expired or after is None))
        # A shared fact that was made again has the history of the one before it.
        if forgets and stored is not None and (self.purge or stored.fact.action != "created"):
            if repeated := self._repeated():
                return repeated
            also += self._forget_history(deadline)
        if self.origin.call_id:
            also.append(keep_receipt(self.origin.call_id, _receipt(outcome, version), now))
        change = Change(self.space, self.ref, stored, after, self.origin.project_uid, self.purge)
        if not self.writer.commit([change], version, now, also):
            return self._repeated()
        if forgets:
            self.writer.table.scrub()
        return outcome

    def _leave_alone(self) -> WriteResult | None:
        live, _, now = self.found
        outcome = WriteResult("unchanged", live)
        if live is None and self.origin.call_id:
            # A delete that found nothing: its retry must not take a fact that was saved since.
            receipt = keep_receipt(self.origin.call_id, _receipt(outcome, "none"), now)
            return outcome if try_write(self.writer.table, [receipt]) else None
        return outcome

    def _result(
        self, wanted: Fact | None, action: Action | None, version: str
    ) -> tuple[WriteResult, Fact | None]:
        """The reply, and what will be stored."""
        live, _, now = self.found
        written = {"version": version, "updated_at": iso(now), "updated_by": self.origin.author}
        if wanted is not None:
            status: Action = "updated" if live else "created"
            created_at = wanted.created_at or iso(now)
            after = replace(wanted, created_at=created_at, action=action or status, **written)
            return WriteResult(status, after), after
        if self.purge:
            return WriteResult("deleted", None), None
        if live is None:
            return WriteResult("unchanged", None), None
        kept = replace(live, action="deleted", **written) if self.space.shared else None
        return WriteResult("deleted", None), kept

    def _forget_history(self, deadline: Deadline) -> list[Write]:
        """A long history goes before its fact, so that a crash leaves no history without one."""
        table = self.writer.table
        while not deadline.passed:
            [page] = table.query([revisions_of(self.space, self.ref, _REVISIONS_AT_ONCE)])
            if not page.more and sum(len(row.body) for row in page.rows) < _REVISION_BYTES_AT_ONCE:
                return [Delete(row.key) for row in page.rows]
            table.remove([row.key for row in page.rows])
        raise Busy("The fact's long history is still being removed.")

    def _repeated(self) -> WriteResult | None:
        """What this call did the first time, if it is a retry."""
        call_id, fact = self.origin.call_id, self.found.live
        if not call_id or (receipt := find_receipt(self.writer.table, call_id)) is None:
            return None
        if self.draft and (fact is None or fact.version != receipt.version):
            fact = replace(
                self.draft,
                version=receipt.version,
                created_at=receipt.created_at,
                updated_at=receipt.updated_at,
                expires_at=receipt.expires_at,
            )
        return WriteResult(receipt.status, fact)


def _receipt(outcome: WriteResult, version: str) -> Receipt:
    if (fact := outcome.fact) is None:
        return Receipt(outcome.status, version, "", "", None)
    return Receipt(outcome.status, version, fact.created_at, fact.updated_at, fact.expires_at)
