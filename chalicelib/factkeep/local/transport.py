"""Calls to the service in this process, on a data folder."""

import os
import threading
import weakref
from collections.abc import Mapping
from pathlib import Path

from factkeep.client.errors import FactkeepError, Unavailable
from factkeep.client.plans import Call, Reply
from factkeep.local.gateway import invoke
from factkeep.local.in_process import InProcessService
from factkeep.service.domain import errors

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
