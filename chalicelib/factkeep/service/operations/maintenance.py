"""The work that no request waits for. Each queue of jobs has one handler.

Locally a thread runs the handlers. On AWS the due jobs are also sent through SQS, and many Lambda
instances run them at once.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from factkeep.service.domain.clock import Clock, Deadline
from factkeep.service.domain.errors import DiskFull
from factkeep.service.storage.work_queue import JobKey, WorkQueue

Handler = Callable[[Sequence[JobKey], Deadline], bool]
"""Does a batch of jobs and takes them off their queue. False where it could not finish for now.

A job may be done already, or be running elsewhere at the same time.
"""
Chore = Callable[[Deadline], bool]
"""Work that has no queue. False where it could not finish for now."""

_MOST_COUNTED = 10_000
_LEAST_SECONDS = 0.01
# Longer than a client takes between two requests of one import or export.
_TRANSFER_GAP_SECONDS = 2.0


@dataclass
class Outcome:
    """True where all that was due is done."""

    finished: bool = True
    out_of_time: bool = False
    """Whether going on at once would get more done."""
    failures: dict[str, Exception] = field(default_factory=dict)
    """The first of each kind of work. A job that failed stays in its queue."""

    def __bool__(self) -> bool:
        return self.finished and not self.failures


class Maintenance:
    def __init__(self, queue: WorkQueue, clock: Clock) -> None:
        self._queue = queue
        self._clock = clock
        self._handlers: dict[str, Handler] = {}
        self._chores: dict[str, Chore] = {}
        self._forgetting: set[str] = set()
        self._transfer_ends = Deadline(0)

    def register(self, queue: str, handler: Handler, *, forgets: bool = False) -> None:
        """`forgets` marks a handler that removes things, and needs no search model."""
        self._handlers[queue] = handler
        if forgets:
            self._forgetting.add(queue)

    def register_chore(self, name: str, chore: Chore) -> None:
        """It runs after the queues in every pass, and must need no search model."""
        self._chores[name] = chore
        self._forgetting.add(name)

    def run(self, budget: float) -> Outcome:
        """One pass over all kinds of work. Any number of passes may run at once."""
        return self._pass([*self._handlers, *self._chores], Deadline(budget))

    def forget(self, budget: float) -> Outcome:
        """The part of a pass that removes things."""
        kinds = [name for name in (*self._handlers, *self._chores) if name in self._forgetting]
        return self._pass(kinds, Deadline(budget))

    @contextmanager
    def transfer(self) -> Iterator[None]:
        """Goes around each request of an import or an export."""
        self._transfer_ends = Deadline()
        try:
            yield
        finally:
            self._transfer_ends = Deadline(_TRANSFER_GAP_SECONDS)

    @property
    def transferring(self) -> bool:
        return not self._transfer_ends.passed

    def handle(self, queue: str, jobs: Sequence[JobKey], deadline: Deadline) -> Outcome:
        """Does jobs that were handed over, with no look at the queue."""
        outcome = Outcome()
        outcome.finished = isolating(queue, self._handlers[queue], jobs, deadline, outcome)
        return outcome

    def busy_shards(self) -> list[tuple[str, int]]:
        """The parts of each queue that have due jobs."""
        now = self._clock()
        return [(q, shard) for q in self._handlers for shard in self._queue.busy_shards(q, now)]

    def due(self, queue: str, shard: int) -> Iterator[list[JobKey]]:
        return self._queue.due(queue, self._clock(), shard)

    def backlog(self) -> dict[str, int]:
        """How many jobs are due in each queue, counted up to 10,000."""
        now = self._clock()
        return {queue: self._queue.count(queue, now, _MOST_COUNTED) for queue in self._handlers}

    def _pass(self, kinds: list[str], deadline: Deadline) -> Outcome:
        outcome = Outcome()
        while True:
            # One kind of work makes jobs for another, so each round goes over all of them.
            outcome.finished, outcome.out_of_time = True, False
            for name in kinds:
                # No kind may use more than half of the time that is left, so none starves another.
                share = Deadline(max(deadline.left / 2, _LEAST_SECONDS))
                if not self._work(name, share, outcome):
                    outcome.finished = False
                    outcome.out_of_time |= share.passed
            if deadline.passed or not outcome.out_of_time:
                return outcome

    def _work(self, name: str, share: Deadline, outcome: Outcome) -> bool:
        with _noting_failure(name, outcome):
            if (handler := self._handlers.get(name)) is None:
                return self._chores[name](share)
            for number, jobs in enumerate(self._queue.due(name, self._clock())):
                if (number and share.passed) or not isolating(name, handler, jobs, share, outcome):
                    return False
        return True


def isolating(
    name: str, handler: Handler, jobs: Sequence[JobKey], deadline: Deadline, outcome: Outcome
) -> bool:
    """Halves a batch that fails, until only the jobs that fail by themselves are left."""
    with _noting_failure(name, outcome):
        return handler(jobs, deadline)
    if isinstance(outcome.failures[name], DiskFull):
        return False
    half = len(jobs) // 2
    parts = (jobs[:half], jobs[half:]) if half else ()
    return all(
        not deadline.passed and isolating(name, handler, p, deadline, outcome) for p in parts
    )


@contextmanager
def _noting_failure(name: str, outcome: Outcome) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        outcome.failures.setdefault(name, error)
