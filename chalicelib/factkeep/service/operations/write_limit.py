"""`writes_per_minute`: a limit for each user of an agent, shared between instances.

An instance lets a user make a quarter of the limit without asking the store, so ordinary users cost
no round trip. Past that, it takes further quarters from a counter that all instances share. Once
the counter is used up, it refuses from memory until the minute ends.
"""

import threading
from math import ceil

from factkeep.service.domain.clock import Clock, Deadline
from factkeep.service.domain.errors import Busy, RateLimited
from factkeep.service.domain.identity import AgentCaller
from factkeep.service.storage.counters import Counters, Window

_MINUTE = 60
_SHARES = 4
_PRUNE_FROM = 1_000


class _Allowance:
    """What this instance may still let one user write before `ends`."""

    def __init__(self, limit: int, now: float) -> None:
        self.limit = limit
        self.ends = now + _MINUTE
        self.left = self.unreported = self.share = ceil(limit / _SHARES)
        self.used_up = False
        self.lock = threading.Lock()


class WriteLimit:
    def __init__(self, counters: Counters, clock: Clock) -> None:
        self._counters = counters
        self._clock = clock
        self._allowances: dict[str, _Allowance] = {}
        self._prune_at = _PRUNE_FROM
        self._lock = threading.Lock()

    def take(self, caller: AgentCaller) -> None:
        """Counts one write, or refuses it. Calls with no user count together."""
        if not (limit := caller.agent.writes_per_minute):
            return
        writer, now = f"{caller.agent.uid}/{caller.user or ''}", self._clock()
        allowance = self._allowance(writer, limit, now)
        if not allowance.lock.acquire(timeout=Deadline().left):
            raise Busy
        try:
            if not allowance.left and not allowance.used_up:
                self._refill(writer, allowance, now)
            if not allowance.left:
                raise RateLimited(limit, max(1, ceil(allowance.ends - now)))
            allowance.left -= 1
        finally:
            allowance.lock.release()

    def _allowance(self, writer: str, limit: int, now: float) -> _Allowance:
        with self._lock:
            found = self._allowances.get(writer)
            if found is None or found.ends <= now or found.limit != limit:
                if len(self._allowances) >= self._prune_at:
                    self._allowances = {w: a for w, a in self._allowances.items() if a.ends > now}
                    self._prune_at = max(_PRUNE_FROM, 2 * len(self._allowances))
                found = self._allowances[writer] = _Allowance(limit, now)
            return found

    def _refill(self, writer: str, allowance: _Allowance, now: float) -> None:
        granted, ends = 0, allowance.ends

        def take_share(window: Window | None) -> Window:
            nonlocal granted, ends
            ends, used = window if window and window.ends > now else (allowance.ends, 0)
            used += allowance.unreported
            granted = max(0, min(allowance.share, allowance.limit - used))
            return Window(ends, used + granted)

        self._counters.update_window(writer, take_share, now)
        allowance.left, allowance.ends, allowance.unreported = granted, ends, 0
        allowance.used_up = not granted
