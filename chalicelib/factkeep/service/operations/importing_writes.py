"""Comparing a batch of imported facts with the store, and writing it in few transactions."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from factkeep.files.records import Draft
from factkeep.service.domain.clock import Clock, attempts, iso
from factkeep.service.domain.errors import Busy
from factkeep.service.domain.facts import CONTENT, Author, Fact
from factkeep.service.storage.addresses import Space, ref_of, space_of
from factkeep.service.storage.facts import Change, FactStore, Stored, revisions_of
from factkeep.service.storage.table import scan
from factkeep.service.storage.writer import Writer

Outcome = Literal["created", "updated", "unchanged", "skipped", "expired"]
WRITTEN = ("created", "updated")

_JOURNAL_WRITES = 2
# Above what a fact's item holds besides its value, with its share of the journal.
_OTHER_BYTES = 3_000


class Job(Struct, gc=False):
    draft: Draft
    project_uid: str
    author_project: str | None
    """The uid of the project in which erasure will look for the fact's author."""
    outcome: Outcome = "created"


class _Step(Struct, gc=False):
    job: Job
    space: Space
    ref: str
    stored: Stored | None = None
    live: Fact | None = None


class Loader:
    def __init__(
        self, facts: FactStore, writer: Writer, clock: Clock, admin: Author, *, overwrite: bool
    ) -> None:
        self._facts = facts
        self._table = facts.table
        self._writer = writer
        self._clock = clock
        self._admin = admin
        self._overwrite = overwrite

    @property
    def batch_rows(self) -> int:
        """About one transaction for each thread that writes."""
        return self._table.max_writes * self._table.shards // 2

    def compare(self, jobs: Sequence[Job]) -> None:
        """Sets each job's outcome, and writes nothing."""
        self._decide([_step(job) for job in jobs], self._clock())

    def write(self, jobs: Sequence[Job]) -> None:
        first: dict[tuple[str, str], _Step] = {}
        steps = [(s, first.setdefault((s.space.pk, s.ref), s)) for s in map(_step, jobs)]
        # A space's writes take turns at its journal, so each space stays with one thread.
        shares: dict[int, list[_Step]] = defaultdict(list)
        for step in first.values():
            shares[hash(step.space.pk) % self._table.shards].append(step)
        with ThreadPoolExecutor(self._table.shards, "import") as pool:
            work = [pool.submit(copy_context().run, self._write, s) for s in shares.values()]
        for share in work:
            share.result()
        for step, earlier in steps:
            if step is not earlier:
                outcome = earlier.job.outcome
                step.job.outcome = "unchanged" if outcome in WRITTEN else outcome

    def _write(self, steps: list[_Step]) -> None:
        most = self._table.max_writes
        for _ in attempts():
            now = self._clock()
            self._decide(steps, now)
            groups = self._transactions([s for s in steps if s.job.outcome in WRITTEN], most)
            steps = [step for group in groups if not self._commit(group, now) for step in group]
            if not steps:
                return
            # Agents are writing here too, and a smaller transaction is less likely to meet one.
            most //= 4
        raise Busy

    def _decide(self, steps: list[_Step], now: float) -> None:
        moment = iso(now)
        found = self._facts.get([(step.space, step.ref) for step in steps])
        for step, stored in zip(steps, found, strict=True):
            step.stored = stored
            step.live = stored.fact if stored and stored.fact.live(now) else None
            step.job.outcome = self._outcome(step, moment)

    def _outcome(self, step: _Step, moment: str) -> Outcome:
        fields, live = step.job.draft.fields, step.live
        if (expires_at := fields.get("expires_at")) and expires_at <= moment:
            return "expired"
        if live is None:
            return "created"
        differing = {name for name, value in _given(step).items() if getattr(live, name) != value}
        if self._overwrite:
            return "updated" if differing else "unchanged"
        return "unchanged" if differing.isdisjoint(CONTENT) else "skipped"

    def _transactions(self, steps: list[_Step], most: int) -> Iterator[list[_Step]]:
        group: list[_Step] = []
        writes = size = 0
        for step in sorted(steps, key=lambda step: step.space.pk):
            own, weight = _writes(step), _weight(step)
            full = writes + own + _JOURNAL_WRITES > most
            if group and (full or size + weight > self._table.max_write_bytes):
                yield group
                group, writes, size = [], 0, 0
            opens_space = not group or group[-1].space.pk != step.space.pk
            writes += own + _JOURNAL_WRITES * opens_space
            size += weight
            group.append(step)
        if group:
            yield group

    def _commit(self, steps: list[_Step], now: float) -> bool:
        expired = [s.stored for s in steps if s.stored and not s.live and not s.space.shared]
        for stored in expired:
            self._forget_history(stored)
        version, moment = self._writer.next_version(now, *(step.stored for step in steps)), iso(now)
        changes = [
            Change(s.space, s.ref, s.stored, self._fact(s, version, moment), s.job.author_project)
            for s in steps
        ]
        committed = self._writer.commit(changes, version, now)
        if expired:
            self._table.scrub()
        return committed

    def _forget_history(self, stored: Stored) -> None:
        if stored.fact.action != "created":
            span = revisions_of(stored.space, stored.ref)
            # Later revisions belong to a fact that another writer has made since.
            older = span.after(span.low + stored.fact.version)
            if keys := [item.key for item in scan(self._table, older)]:
                self._table.remove(keys)

    def _fact(self, step: _Step, version: str, moment: str) -> Fact:
        draft, live = step.job.draft, step.live
        fields: dict[str, Any] = {
            "version": version,
            "action": "imported",
            "updated_at": moment,
            "updated_by": self._admin,
            "locked": step.space.shared or (live is not None and live.locked),
            # These two describe the value, so a new value starts them afresh.
            "source": "system",
            "confidence": 1.0,
        }
        if live is None:
            fields["created_at"] = draft.fields.get("updated_at", moment)
            fields |= draft.fields
            owner, thread = draft.user, draft.thread
            return Fact(scope=draft.scope, key=draft.key, user=owner, thread=thread, **fields)
        if live.value == draft.fields["value"]:
            del fields["source"], fields["confidence"]
        return replace(live, **fields | _given(step))


def _step(job: Job) -> _Step:
    draft = job.draft
    space = space_of(draft.scope, job.project_uid, draft.user, draft.thread)
    return _Step(job, space, ref_of(draft.key))


def _given(step: _Step) -> dict[str, Any]:
    fields = step.job.draft.fields
    if step.live is None or step.space.shared:
        return fields
    # A private fact's history is tied to when it was made.
    return {name: value for name, value in fields.items() if name != "created_at"}


def _writes(step: _Step) -> int:
    """At most: the fact, an author link, the old revision, and the old vector's removal."""
    links = step.space.shared and "updated_by" in step.job.draft.fields
    return 1 + links + (0 if step.stored is None else 1 if step.live else 2)


def _weight(step: _Step) -> int:
    fields, stored = step.job.draft.fields, step.stored
    size = _OTHER_BYTES + len(fields["value"]) + 6 * len(fields.get("description") or "")
    if stored:
        size += _OTHER_BYTES + len(stored.fact.value) + 12 * len(stored.fact.description or "")
    return size
