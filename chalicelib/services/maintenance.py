"""The work that no request waits for: a thread runs it locally, and a schedule on AWS."""

from chalicelib.domain.clock import Clock, Deadline, iso
from chalicelib.services.erasure import Erasure
from chalicelib.services.recall import Recall
from chalicelib.services.writer import Origin, Writer
from chalicelib.storage import registry
from chalicelib.storage.due import due
from chalicelib.storage.facts import FactStore
from chalicelib.storage.layout import FACT, space_at


class Maintenance:
    def __init__(
        self, facts: FactStore, writer: Writer, erasure: Erasure, recall: Recall, clock: Clock
    ) -> None:
        self._table = facts.table
        self._journal = facts.journal
        self._writer = writer
        self._erasure = erasure
        self._recall = recall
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
        # Not before: an expired fact's history and vector are found through the fact.
        self._table.expire(self._clock())
        return True

    def _forget_expired(self, deadline: Deadline) -> bool:
        for keys in due(self._table, "expire", iso(self._clock())):
            for pk, sk in keys:
                if deadline.passed:
                    return False
                # Keeping only what is live removes what has expired.
                self._writer.change(space_at(pk), sk[len(FACT) :], lambda f: f.live, Origin())
        return True

    def _sweep_projects(self, deadline: Deadline) -> bool:
        for keys in due(self._table, "sweep", iso(self._clock())):
            for key in keys:
                if not self._erasure.sweep(key[1], deadline)["done"]:
                    return False
                self._table.remove([key])
        return True

    def _index(self, deadline: Deadline) -> bool:
        finished = True
        for keys in due(self._table, "index", iso(self._clock())):
            flagged: dict[str, list[int]] = {}
            for _, sk in keys:
                _, space, number = registry.describe(sk)
                flagged.setdefault(space.pk, []).append(int(number))
            # Read first: a head that moves during the work keeps its flag.
            for space, position in self._journal.positions(map(space_at, flagged)).items():
                if deadline.passed:
                    return False
                if not self._recall.catch_up(space, deadline):
                    finished = False
                    continue
                for lane in position.keys() & flagged[space.pk]:
                    self._journal.settle(space, lane, position[lane])
        return finished
