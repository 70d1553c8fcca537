"""Calls to the service in this process, on a data folder."""

import os
import threading
import weakref
from collections.abc import Mapping
from pathlib import Path

from chalicelib.domain import errors
from factkeep.client.embedded import Embedded
from factkeep.client.errors import FactkeepError
from factkeep.client.plans import Call, Reply

# One service a folder, so that clients share its search index and see a changed setting at once.
_open: weakref.WeakValueDictionary[Path, Embedded] = weakref.WeakValueDictionary()
_opening = threading.Lock()


class Local:
    def __init__(self, data: str | os.PathLike[str]) -> None:
        self._folder = Path(data).expanduser().resolve()
        self.where = str(self._folder)
        self._service: Embedded | None = None
        self._attach()

    def send(self, call: Call, headers: Mapping[str, str]) -> Reply:
        # No reply is ever lost here, so nothing is retried and no write needs a receipt.
        if call.headers:
            headers = {**headers, **call.headers}
        service = self._service or self._attach()
        return Reply(*service.answer(call.method, call.path, call.query, headers, call.body))

    async def asend(self, call: Call, headers: Mapping[str, str]) -> Reply:
        from asyncio import to_thread

        return await to_thread(self.send, call, headers)

    def close(self) -> None:
        """The service closes when its last client lets go."""
        self._service = None

    async def aclose(self) -> None:
        from asyncio import to_thread

        await to_thread(self.close)

    def _attach(self) -> Embedded:
        with _opening:
            service = _open.get(self._folder)
            if service is None or service.moved:
                service = _open[self._folder] = self._start()
        self._service = service
        return service

    def _start(self) -> Embedded:
        try:
            return Embedded(self._folder)
        except errors.FactkeepError as error:
            raise FactkeepError(error.message, error.hint, error.code) from error
        except OSError as error:
            raise FactkeepError(
                f"Cannot open the data folder {self._folder}: {error.strerror}.", "Choose another."
            ) from error
