"""The handlers that embed facts in the background."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby, islice, takewhile

from factkeep.service.domain.clock import Clock, Deadline
from factkeep.service.domain.errors import FactkeepError
from factkeep.service.search.messages.jobs import MessageJobs
from factkeep.service.search.model.loader import ModelLoader
from factkeep.service.storage.addresses import Address, Space, space_at
from factkeep.service.storage.facts import FactStore, stored_from
from factkeep.service.storage.journal import refs_of
from factkeep.service.storage.layout import FACT, VECTOR
from factkeep.service.storage.stored_index import StoredIndexes
from factkeep.service.storage.table import Item, Range, get_one, scan
from factkeep.service.storage.vectors import VectorStore
from factkeep.service.storage.work_queue import JobKey

_FACTS_AT_ONCE = 64
# The rest of a longer fact waits in the queue FINISH, where it holds up no short one.
_FIRST_PASSAGES = 8


class EmbeddingJobs:
    """With no model, jobs are dropped: once there is one, the first search asks for a REINDEX."""

    def __init__(
        self, facts: FactStore, messages: MessageJobs, model: ModelLoader, clock: Clock
    ) -> None:
        self._messages = messages
        self._facts = facts
        self._table = facts.table
        self._vectors = VectorStore(facts.table)
        self._indexes = StoredIndexes(facts.table)
        self._model = model
        self._clock = clock

    def embed(self, jobs: Sequence[JobKey], deadline: Deadline) -> bool:
        """Handles the queue EMBED."""
        if self._model.is_coming():
            return False
        found = self._table.get(jobs)
        entries = [found[job] for job in jobs if job in found and found[job].count]
        with _raising_later() as failures:
            left = self._embed_entries(entries, deadline, failures)
            moved = (pair for pair in zip(entries, left, strict=True) if pair[0].count != pair[1])
            self._facts.journal.note_waiting(moved)
        return not any(left)

    def follow(self, keys: Sequence[JobKey], deadline: Deadline) -> bool:
        """Takes new journal entries from DynamoDB's stream. What it cannot do now, it queues."""
        # A stack's model is in its package, so it is there or never comes.
        self._model.get()
        found = self._table.get(keys).values()
        entries = sorted((entry for entry in found if not entry.count), key=lambda e: len(e.body))
        with _raising_later() as failures:
            left = self._embed_entries(entries, deadline, failures)
            self._facts.journal.note_waiting(p for p in zip(entries, left, strict=True) if p[1])
        return True

    def finish(self, jobs: Sequence[JobKey], deadline: Deadline) -> bool:
        """Handles the queue FINISH."""
        if self._model.is_coming():
            return False
        for job in jobs:
            if unfinished := get_one(self._table, job):
                address = space_at(unfinished.pk), unfinished.sk[len(VECTOR) :]
                if not self._embed_facts([address], deadline, None):
                    return False
                self._indexes.note_embedded(address[0])
                self._vectors.stop_finishing(unfinished)
        return True

    def reindex(self, jobs: Sequence[JobKey], deadline: Deadline) -> bool:
        """Handles the queue REINDEX."""
        if self._model.is_coming():
            return False
        for start in range(0, len(jobs), _FACTS_AT_ONCE):
            for job in self._table.get(jobs[start : start + _FACTS_AT_ONCE]).values():
                with _raising_later() as failures:
                    if not self._reindex(space_at(job.pk), job, deadline, failures):
                        return False
        return True

    def _embed_entries(
        self, entries: Sequence[Item], deadline: Deadline, failures: list[Exception]
    ) -> list[int]:
        """Returns how many refs of each are left. It starts with the last, as a search does."""
        refs = [sorted(refs_of(entry))[: entry.count or None] for entry in entries]
        left = [len(own) for own in refs]
        waiting = (
            (index, (space_at(entry.pk), ref))
            for index, entry in enumerate(entries)
            for ref in reversed(refs[index])
        )
        while batch := list(islice(waiting, _FACTS_AT_ONCE)):
            done = self._embed_or_skip([address for _, address in batch], deadline, failures)
            for index, _ in batch[:done]:
                left[index] -= 1
            if deadline.passed:
                break
        self._indexes.note_changes(e for e, n in zip(entries, left, strict=True) if not n)
        return left

    def _embed_records(self, addresses: Sequence[Address], deadline: Deadline) -> int:
        """Embeds facts and messages in order, and returns how many are done."""
        done = 0
        for space, group in groupby(addresses, lambda at: at[0] if at[0].conversations else None):
            run = list(group)
            if space:
                made = self._messages.embed(space, [handle for _, handle in run], deadline)
            else:
                made = self._embed_facts(run, deadline)
            done += made
            if made < len(run) or deadline.passed:
                break
        return done

    def _reindex(
        self, space: Space, job: Item, deadline: Deadline, failures: list[Exception]
    ) -> bool:
        after = job.body.decode()
        span = Range.prefixed(space.pk, FACT, _FACTS_AT_ONCE).after(FACT + after)
        found = scan(self._table, span) if self._model.loaded else iter(())
        while refs := [item.sk[len(FACT) :] for item in islice(found, _FACTS_AT_ONCE)]:
            done = self._embed_or_skip([(space, ref) for ref in refs], deadline, failures)
            after = refs[done - 1] if done else after
            if deadline.passed:
                self._vectors.pause_reindex(space, job, after)
                return False
        self._indexes.note_embedded(space)
        self._vectors.end_reindex(space, job)
        return not deadline.passed

    def _embed_or_skip(
        self, addresses: Sequence[Address], deadline: Deadline, failures: list[Exception]
    ) -> int:
        """Passes over a fact that cannot be embedded, so that the rest of its job goes on."""
        try:
            return self._embed_records(addresses, deadline)
        except FactkeepError:
            raise
        except Exception as error:
            if len(addresses) == 1:
                failures.append(error)
                return 1
        one_by_one = (self._embed_or_skip([address], deadline, failures) for address in addresses)
        return sum(takewhile(bool, one_by_one))

    def _embed_facts(
        self, addresses: Sequence[Address], deadline: Deadline, most: int | None = _FIRST_PASSAGES
    ) -> int:
        """Embeds up to `most` passages of each fact, in order. Returns how many facts are done."""
        embedder = self._model.loaded
        if embedder is None:
            return len(addresses)
        from factkeep.service.search.embedding import Work, embed

        keys = [key for s, ref in addresses for key in (s.fact_key(ref), s.vector_key(ref))]
        items, now = self._table.get(keys), self._clock()
        work: dict[Address, Work] = {}
        for space, ref in dict.fromkeys(addresses):
            item = items.get(space.fact_key(ref))
            if item and (stored := stored_from(space, item)).fact.live(now):
                job = Work.on(stored, items.get(space.vector_key(ref)), embedder.id)
                if not (job.packed and most):
                    work[space, ref] = job
        made = embed(embedder, [*work.values()], deadline, most=most, idle_cores=True)
        self._vectors.put(made, embedder.id)
        behind = {at for at, job in work.items() if not (job.done or (job.packed and most))}
        return next((n for n, address in enumerate(addresses) if address in behind), len(addresses))


@contextmanager
def _raising_later() -> Iterator[list[Exception]]:
    """The first failure is raised at the end, once the progress has been recorded."""
    failures: list[Exception] = []
    yield failures
    if failures:
        raise failures[0]
