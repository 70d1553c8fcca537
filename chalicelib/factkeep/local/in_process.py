"""The whole service inside a program, on one data folder."""

import os
import threading
import weakref
from contextlib import suppress
from pathlib import Path

from factkeep.local.maintenance_thread import MaintenanceThread
from factkeep.service.api.app import App
from factkeep.service.auth.keys import new_secret
from factkeep.service.bootstrap import Service
from factkeep.service.domain.errors import FactkeepError
from factkeep.service.settings import Settings
from factkeep.service.storage.sqlite import FILE_NAME

_FORGETTING_SECONDS = 0.25


class InProcessService:
    def __init__(self, folder: Path) -> None:
        settings = Settings.from_environment(data=folder, table="", tenant="")
        # Whoever can open the folder can read its file, so they get an admin key, never stored.
        self.owner_key = new_secret("admin")
        service = Service(settings, owner_key=self.owner_key, fetch_model=True)
        service.credentials.set_up_without_keys()
        self.app = App(settings, service)
        # A short script ends before the thread's first pass.
        with suppress(FactkeepError):
            service.maintenance.forget(_FORGETTING_SECONDS)
        maintenance = MaintenanceThread(service, self.app.observer.failure)
        maintenance.start()
        self._file = folder / FILE_NAME
        self._inode = self._file.stat().st_ino
        self.pid = os.getpid()
        weakref.finalize(self, _close, service, maintenance, self.pid)

    @property
    def moved(self) -> bool:
        """Whether the folder was removed or replaced since it was opened."""
        return not self._file.exists() or self._file.stat().st_ino != self._inode


def _close(service: Service, maintenance: MaintenanceThread, pid: int) -> None:
    if os.getpid() != pid:
        return
    if threading.current_thread() is maintenance:
        # The garbage collector runs in any thread, and none can wait for itself.
        threading.Thread(target=_close, args=(service, maintenance, pid)).start()
        return
    maintenance.stop()
    service.close()
