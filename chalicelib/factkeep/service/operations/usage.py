"""Usage: calls are counted in memory, and added to the store's totals apart from any call."""

import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from typing_extensions import TypedDict

from factkeep.service.domain.clock import DAY, Clock, iso, seconds
from factkeep.service.domain.errors import FactkeepError
from factkeep.service.domain.identity import AgentCaller, ProjectAdmin
from factkeep.service.domain.time_filter import TimeFilter
from factkeep.service.storage.counters import USAGE_DAYS, Counters, Counts

_DEFAULT_DAYS = 30


class Tally(NamedTuple):
    """The counters, in the order in which they are stored."""

    calls: int = 1
    lookups: int = 0
    """Retrieves, searches and context blocks that were answered."""
    misses: int = 0
    """The lookups that found nothing."""
    errors: int = 0


class UsageRow(TypedDict):
    day: str
    agent: str
    tool: str
    calls: int
    lookups: int
    misses: int
    errors: int


class UsageReport(TypedDict):
    since: str
    until: str
    usage: list[UsageRow]
    backlog: dict[str, int]
    """For each kind of background work, how much is due in the whole store."""


class Usage:
    def __init__(
        self, counters: Counters, backlog: Callable[[], dict[str, int]], clock: Clock
    ) -> None:
        self._counters = counters
        self.backlog = backlog
        self._clock = clock
        self._pending: dict[tuple[str, int, str], Counts] = defaultdict(dict)
        self._lock = threading.Lock()
        self._flushing = threading.Lock()

    def count(self, caller: AgentCaller, tool: str, tally: Tally) -> None:
        self._add((caller.project.uid, int(self._clock() // DAY), caller.agent.id), tool, tally)

    def flush(self) -> None:
        """What the store does not take is kept for the next time."""
        with self._flushing:
            with self._lock:
                waiting, self._pending = self._pending, defaultdict(dict)
            try:
                for (project_uid, day, agent), counts in list(waiting.items()):
                    self._counters.add_usage(project_uid, _date(day * DAY), agent, counts)
                    del waiting[project_uid, day, agent]
            finally:
                for where, counts in waiting.items():
                    for tool, counters in counts.items():
                        self._add(where, tool, Tally(*counters))

    def report(self, caller: ProjectAdmin, wanted: TimeFilter) -> UsageReport:
        # A store that takes no writes can still show what it has.
        with suppress(FactkeepError):
            self.flush()
        now, (start, end) = self._clock(), wanted.bounds()
        first = max(
            start[:10] or _date(now - (_DEFAULT_DAYS - 1) * DAY), _date(now - USAGE_DAYS * DAY)
        )
        last = _date(now)
        totals: dict[tuple[str, str, str], list[int]] = defaultdict(
            lambda: [0] * len(Tally._fields)
        )
        if end:
            last = min(last, _date(seconds(end) - 0.001))
        for day, agent, counts in self._counters.usage(caller.project.uid, first, last):
            for tool, counters in counts.items():
                _add_to(totals[day, agent, tool], counters)
        rows = [
            UsageRow(day=day, agent=agent, tool=tool, calls=c, lookups=lo, misses=m, errors=e)
            for (day, agent, tool), (c, lo, m, e) in sorted(totals.items())
        ]
        return {"since": first, "until": last, "usage": rows, "backlog": self.backlog()}

    def remove(self, project_uid: str) -> None:
        with self._flushing, self._lock:
            for where in [where for where in self._pending if where[0] == project_uid]:
                del self._pending[where]
        self._counters.remove_usage(project_uid)

    def _add(self, where: tuple[str, int, str], tool: str, tally: Tally) -> None:
        with self._lock:
            _add_to(self._pending[where].setdefault(tool, [0] * len(tally)), tally)


def _add_to(total: list[int], more: Sequence[int]) -> None:
    for index, count in enumerate(more):
        total[index] += count


def _date(moment: float) -> str:
    return iso(moment)[:10]
