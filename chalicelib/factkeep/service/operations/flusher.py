"""Stores what a process has counted, on a thread of its own, so that no call waits for it."""

import threading
from contextlib import suppress

from factkeep.service.auth.last_use import LastUse
from factkeep.service.domain.clock import Clock
from factkeep.service.domain.errors import FactkeepError
from factkeep.service.operations.usage import Usage

FLUSH_SECONDS = 10.0


class Flusher:
    def __init__(self, usage: Usage, last_use: LastUse, clock: Clock) -> None:
        self._usage = usage
        self._last_use = last_use
        self._clock = clock
        self._stopping = threading.Event()
        self.thread = threading.Thread(target=self._run, name="usage", daemon=True)

    def start(self) -> None:
        self.thread.start()

    def stop(self) -> None:
        """Stores what is left, if it was started."""
        self._stopping.set()
        if self.thread.is_alive():
            self.thread.join()

    def flush(self, *, last: bool = False) -> None:
        # What the store does not take now is tried again.
        with suppress(FactkeepError):
            self._usage.flush()
            self._last_use.flush(self._clock(), everything=last)

    def _run(self) -> None:
        while not self._stopping.wait(FLUSH_SECONDS):
            self.flush()
        self.flush(last=True)
