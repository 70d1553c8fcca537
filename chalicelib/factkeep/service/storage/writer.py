"""The one way a fact changes: read it, decide, and commit on condition that it is unchanged."""

import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from factkeep.service.domain.clock import Clock, Deadline, attempts, iso
from factkeep.service.domain.errors import Busy, FactkeepError
from factkeep.service.domain.facts import Action, Author, Fact
from factkeep.service.storage.addresses import Space
from factkeep.service.storage.facts import Change, FactStore, Stored, revisions_of
from factkeep.service.storage.journal import entry_key, head_keys, journal_shard
from factkeep.service.storage.parallel import for_each
from factkeep.service.storage.receipts import Receipt, find_receipt, keep_receipt
from factkeep.service.storage.table import Delete, Write, WriteConflict, try_write
from factkeep.service.storage.transactions import cut_to_fit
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
"""Returns the fact to store: `live` itself for no change, or None to delete."""


class Origin(NamedTuple):
    """Who makes a change. Calls with the same `call_id` are retries of one another."""

    author: Author | None = None
    project_uid: str | None = None
    call_id: str | None = None
    also: Sequence[Write] = ()
    """What commits with the change, such as its audit event. With no change, it is not written."""
    at: str | None = None
    """When it was made, if not now."""


class Edit(Struct, gc=False):
    """One change of a batch. Its `decide` does not delete, and may be asked more than once."""

    space: Space
    ref: str
    decide: Decide
    origin: Origin
    first_origin: Origin
    """Used for a fact that is new to this store, so that it keeps its author and time."""

    def origin_for(self, found: Found) -> Origin:
        has_past = found.live or (found.stored and self.space.shared)
        return self.origin if has_past else self.first_origin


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
        """`draft` is the fact as the call gives it. A retry returns it if the fact has changed.

        With `purge`, a delete takes a shared fact and its history for good, even a deleted one.
        """
        deadline = Deadline()
        lock = self._locks[hash((space.pk, journal_shard(space, ref))) % _LOCKS]
        if not lock.acquire(timeout=deadline.left):
            raise Busy
        try:
            for _ in attempts(deadline):
                stored, variants = self._facts.get_with_variants(space, ref)
                found = _found(stored, now := self._clock())
                attempt = _Attempt(self, space, ref, found, origin, draft, purge)
                if outcome := attempt.run(decide, action, deadline):
                    return outcome._replace(variants=[t.fact for t in variants if t.fact.live(now)])
        finally:
            lock.release()
        raise Busy

    def find(self, edits: Sequence[Edit]) -> list[Found]:
        now = self._clock()
        return [_found(each, now) for each in self._facts.get([(e.space, e.ref) for e in edits])]

    def change_many(self, edits: Sequence[Edit], action: Action) -> None:
        """As `change` for each, in few transactions, and not atomically as a whole."""
        # A space's writes take turns at its journal, so each space stays with one thread.
        shares: dict[int, list[Edit]] = defaultdict(list)
        for edit in sorted(edits, key=lambda edit: edit.space.pk):
            shares[hash(edit.space.pk) % self.table.shards].append(edit)
        for_each(self.table, lambda share: self._change_share(share, action), shares.values())

    def _change_share(self, edits: list[Edit], action: Action) -> None:
        most, pauses = self.table.max_writes, attempts()
        while edits:
            # A transaction takes an item once, so a fact's second edit waits for its first.
            firsts: dict[tuple[str, str], Edit] = {}
            later = [e for e in edits if firsts.setdefault((e.space.pk, e.ref), e) is not e]
            if lost := self._try_edits([*firsts.values()], action, most):
                if next(pauses, Busy) is Busy:
                    raise Busy
                # Others are writing here too, and a smaller transaction meets fewer of them.
                most //= 4
            edits = lost + later

    def _try_edits(self, edits: list[Edit], action: Action, most_writes: int) -> list[Edit]:
        """Returns those that met another writer."""
        planned: list[tuple[Edit, Found, Fact, Origin]] = []
        for edit, found in zip(edits, self.find(edits), strict=True):
            if (wanted := edit.decide(found)) is None or wanted is found.live:
                continue
            origin = edit.origin_for(found)
            if found.stored and not found.live and not edit.space.shared:
                # An expired fact's history must go with it, which `change` sees to.
                self.change(edit.space, edit.ref, edit.decide, origin, action=action)
            else:
                planned.append((edit, found, wanted, origin))
        changes = [Change(e.space, e.ref, f.stored, w, o.project_uid) for e, f, w, o in planned]
        lost: list[Edit] = []
        for part in cut_to_fit(changes, most_writes, self.table.max_write_bytes):
            now = self._clock()
            version, moment = self.next_version(now, *(c.before for c in changes[part])), iso(now)
            stamped = [
                Change(
                    e.space, e.ref, f.stored, _stamped(w, action, version, moment, o), o.project_uid
                )
                for e, f, w, o in planned[part]
            ]
            if not self.commit(stamped, version, now):
                lost += (edit for edit, *_ in planned[part])
        return lost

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
        if wanted is not None:
            status: Action = "updated" if live else "created"
            after = _stamped(wanted, action or status, version, iso(now), self.origin)
            return WriteResult(status, after), after
        if self.purge:
            return WriteResult("deleted", None), None
        if live is None:
            return WriteResult("unchanged", None), None
        kept = _stamped(live, "deleted", version, iso(now), self.origin)
        return WriteResult("deleted", None), kept if self.space.shared else None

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


def _found(stored: Stored | None, now: float) -> Found:
    return Found(stored.fact if stored and stored.fact.live(now) else None, stored, now)


def _stamped(fact: Fact, action: Action, version: str, now: str, origin: Origin) -> Fact:
    return replace(
        fact,
        action=action,
        version=version,
        created_at=fact.created_at or now,
        updated_at=origin.at or now,
        updated_by=origin.author,
    )


def _receipt(outcome: WriteResult, version: str) -> Receipt:
    if (fact := outcome.fact) is None:
        return Receipt(outcome.status, version)
    return Receipt(outcome.status, version, fact.created_at, fact.updated_at, fact.expires_at)
