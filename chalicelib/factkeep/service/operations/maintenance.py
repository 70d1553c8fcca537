"""The work that no request waits for: a thread runs it locally, and a schedule on AWS."""

from factkeep.service.domain.clock import Clock, Deadline
from factkeep.service.operations.erasure import Erasure
from factkeep.service.search.searcher import Searcher
from factkeep.service.storage.facts import FactStore
from factkeep.service.storage.work_queue import WorkQueue
from factkeep.service.storage.writer import Origin, Writer


class Maintenance:
    def __init__(
        self, facts: FactStore, writer: Writer, erasure: Erasure, searcher: Searcher, clock: Clock
    ) -> None:
        self._queue = WorkQueue(facts.table)
        self._journal = facts.journal
        self._writer = writer
        self._erasure = erasure
        self._searcher = searcher
        self._clock = clock

    def run(self, budget: float) -> bool:
        """Returns whether all that was due is done. Any number of passes may run at once."""
        whole = Deadline(budget)
        # Neither kind of work may starve the other.
        forgotten = self.forget(budget / 2)
        return self._index(whole) and forgotten

    def forget(self, budget: float) -> bool:
        """The part of a pass that removes things. It never loads the search model."""
        deadline = Deadline(budget)
        if not (self._forget_expired(deadline) and self._sweep_projects(deadline)):
            return False
        # This comes last, because an expired fact's history and vector are found through the fact.
        self._queue.drop_past_ttl(self._clock())
        return True

    def _forget_expired(self, deadline: Deadline) -> bool:
        for address in self._queue.expired_facts(self._clock()):
            if deadline.passed:
                return False
            # Keeping only what is live removes what has expired.
            self._writer.change(*address, lambda found: found.live, Origin())
        return True

    def _sweep_projects(self, deadline: Deadline) -> bool:
        for project_uid in self._queue.deleted_projects(self._clock()):
            if not self._erasure.sweep(project_uid, deadline)["done"]:
                return False
            self._queue.swept(project_uid)
        return True

    def _index(self, deadline: Deadline) -> bool:
        finished = True
        for changed in self._queue.changed_spaces(self._clock()):
            # The positions are read first, so that a write made during the work stays queued.
            for space, position in self._journal.positions(changed).items():
                if deadline.passed:
                    return False
                if not self._searcher.catch_up(space, deadline):
                    finished = False
                    continue
                for shard in position.keys() & changed[space]:
                    self._journal.dequeue(space, shard, position[shard])
        return finished
