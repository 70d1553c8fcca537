"""The whole service inside a program, on one data folder, and the client's transport to it."""

import os
import threading
import weakref
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from factkeep.client.errors import FactkeepError, Unavailable
from factkeep.client.plans import Call, Reply
from factkeep.local.gateway import invoke
from factkeep.local.maintenance_thread import MaintenanceThread
from factkeep.service.api.app import App
from factkeep.service.auth.keys import new_secret
from factkeep.service.bootstrap import Service
from factkeep.service.domain import errors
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
        service.flusher.start()
        self.app = App(settings, service)
        # A short script ends before the thread's first pass.
        with suppress(errors.FactkeepError):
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
    if threading.current_thread() in (maintenance, service.flusher.thread):
        # The garbage collector runs in any thread, and none can wait for itself.
        threading.Thread(target=_close, args=(service, maintenance, pid)).start()
        return
    maintenance.stop()
    service.close()


# One service a folder, so that clients share its search index and see a changed setting at once.
_open: weakref.WeakValueDictionary[Path, InProcessService] = weakref.WeakValueDictionary()
_opening = threading.Lock()
_FIRST_AGENT = {"x-project-id": "default", "x-agent-id": "assistant"}


class InProcessTransport:
    def __init__(self, data: str | os.PathLike[str]) -> None:
        self._folder = Path(data).expanduser().resolve()
        self.where = str(self._folder)
        self._service: InProcessService | None = None
        self._attach()

    def send(self, call: Call, headers: Mapping[str, str]) -> Reply:
        # No reply is ever lost here, so nothing is retried and no write needs a receipt.
        service = self._service or self._attach()
        if service.pid != os.getpid():
            raise Unavailable(
                "The data folder was opened before this process was forked.",
                "SQLite cannot share it so. Make the client after the fork, or use `spawn`.",
                "unavailable",
            )
        if "authorization" not in headers:
            headers = {"authorization": f"Bearer {service.owner_key}", **_FIRST_AGENT, **headers}
        lines = {**headers, **(call.headers or {})}.items()
        query = {name: [text] for name, text in (call.query or {}).items()}
        reply = invoke(service.app, call.method, call.path, query, lines, call.body)
        return Reply(reply["statusCode"], reply["body"].encode())

    async def asend(self, call: Call, headers: Mapping[str, str]) -> Reply:
        from asyncio import to_thread

        return await to_thread(self.send, call, headers)

    def close(self) -> None:
        """The service closes when its last client lets go."""
        self._service = None

    async def aclose(self) -> None:
        from asyncio import to_thread

        await to_thread(self.close)

    def _attach(self) -> InProcessService:
        with _opening:
            service = _open.get(self._folder)
            if service is None or service.moved:
                service = _open[self._folder] = self._start()
        self._service = service
        return service

    def _start(self) -> InProcessService:
        try:
            return InProcessService(self._folder)
        except errors.FactkeepError as error:
            raise FactkeepError(error.message, error.hint, error.code) from error
        except OSError as error:
            raise FactkeepError(
                f"Cannot open the data folder {self._folder}: {error.strerror}.", "Choose another."
            ) from error
