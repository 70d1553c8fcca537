"""Stands in for the schedule that runs the maintenance pass on AWS."""

import threading
from collections.abc import Callable

from factkeep.service.bootstrap import Service

_PASS_SECONDS = 2.0
_SQLITE_PAUSE = 2.0
# A look at DynamoDB's queues costs money even when they are empty.
_DYNAMODB_PAUSE = 60.0


class MaintenanceThread(threading.Thread):
    def __init__(self, service: Service, report: Callable[[str, Exception], None]) -> None:
        super().__init__(name="maintenance", daemon=True)
        self._service = service
        self._report = report
        self._stopping = threading.Event()

    def run(self) -> None:
        idle = _DYNAMODB_PAUSE if self._service.settings.table else _SQLITE_PAUSE
        pause = idle
        while not self._stopping.wait(pause):
            try:
                finished = self._service.maintenance.run(_PASS_SECONDS)
            except Exception as error:
                self._report("maintenance", error)
                finished = True
            pause = idle if finished else idle / 20

    def stop(self) -> None:
        self._stopping.set()
        self.join()
