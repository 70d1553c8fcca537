"""Versions order writes: every fact that a write changes gets that write's version."""

import random
import threading

_TIME_DIGITS = 14


def time_of(version: str) -> float:
    return int(version[:_TIME_DIGITS], 16) / 1_000_000


class VersionClock:
    """A hybrid logical clock: microseconds that only grow, then random bits that break ties."""

    def __init__(self) -> None:
        self._last = 0
        self._lock = threading.Lock()
        self._random = random.Random()

    def observe(self, version: str) -> None:
        """Every later version will sort after this one."""
        with self._lock:
            self._last = max(self._last, int(version[:_TIME_DIGITS], 16))

    def next(self, now: float) -> str:
        with self._lock:
            self._last = micros = max(self._last + 1, int(now * 1_000_000))
        return f"{micros:0{_TIME_DIGITS}x}{self._random.getrandbits(24):06x}"
