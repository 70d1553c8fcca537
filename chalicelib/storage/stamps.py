"""Stamps order writes. A fact's version is the stamp of the write that made it."""

import random
import threading

_TIME_DIGITS = 14
_random = random.SystemRandom()


class Stamps:
    """Microseconds that only grow, even beside a faster clock, then bits that avoid ties."""

    def __init__(self) -> None:
        self._last = 0
        self._lock = threading.Lock()

    def observe(self, stamp: str) -> None:
        """Every later stamp will sort after this one."""
        with self._lock:
            self._last = max(self._last, int(stamp[:_TIME_DIGITS], 16))

    def next(self, now: float) -> str:
        with self._lock:
            self._last = micros = max(self._last + 1, int(now * 1_000_000))
        return f"{micros:0{_TIME_DIGITS}x}{_random.getrandbits(24):06x}"
