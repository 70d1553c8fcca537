"""Runs the maintenance handlers, as the schedule and the workers do on AWS."""

import threading
from collections.abc import Callable

from factkeep.service.bootstrap import Service
from factkeep.service.domain.clock import Deadline

_PASS_SECONDS = 2.0
_SQLITE_PAUSE = 2.0
# A look at DynamoDB's queues costs money even when they are empty.
_DYNAMODB_PAUSE = 60.0
_REPORT_PAUSE = 60.0


class MaintenanceThread(threading.Thread):
    def __init__(self, service: Service, report: Callable[[str, Exception], None]) -> None:
        super().__init__(name="maintenance", daemon=True)
        self._service = service
        self._report = report
        self._stopping = threading.Event()
        self._quiet: dict[str, Deadline] = {}

    def run(self) -> None:
        idle = _DYNAMODB_PAUSE if self._service.settings.table else _SQLITE_PAUSE
        pause = idle
        while not self._stopping.wait(pause):
            self._service.searcher.leave_backlogs()
            maintenance = self._service.maintenance
            # Indexing would take half of Python's time from an import or export, and each batch of
            # an import outdates the whole stored index again.
            work = maintenance.forget if maintenance.transferring else maintenance.run
            outcome = work(_PASS_SECONDS)
            for kind, error in outcome.failures.items():
                # A job that fails does so in every pass.
                if kind not in self._quiet or self._quiet[kind].passed:
                    self._quiet[kind] = Deadline(_REPORT_PAUSE)
                    self._report(f"maintenance: {kind}", error)
            pause = 0 if outcome.out_of_time else idle

    def stop(self) -> None:
        self._stopping.set()
        self.join()
