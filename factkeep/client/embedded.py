"""The whole service inside a program: the server's routes and rules, with no socket."""

import logging
import os
import threading
import weakref
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING

from chalicelib.auth import tokens
from chalicelib.auth.authenticator import CACHE_SECONDS, Authenticator, Headers, _Grant
from chalicelib.bootstrap import Service
from chalicelib.domain import jsontext, limits
from chalicelib.domain.errors import FactkeepError, Unavailable
from chalicelib.domain.identity import AgentCaller, ApiKey
from chalicelib.settings import Settings
from chalicelib.storage.sqlite import FILE_NAME
from chalicelib.tools.catalog import TOOLS, call_tool
from factkeep.model.background import allow_preparing
from factkeep.server.upkeep import Upkeep

if TYPE_CHECKING:
    from chalicelib.api.handler import Api

_TOOL_PATHS = {f"/v1/tools/{name}": tool for name, tool in TOOLS.items()}
_OWNER = ApiKey(id="local", role="admin", digest="", created_at="", name="in process")
_FIRST_AGENT = {"x-project-id": "default", "x-agent-id": "assistant"}
_MOST_CALLERS = 10_000
_FORGETTING_SECONDS = 0.25

_pid = os.getpid()


def _note_fork() -> None:
    # Asking the system on each call would slow every read.
    global _pid
    _pid = os.getpid()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_fork)


class _OwnerAuthenticator(Authenticator):
    """Whoever can open the folder can read its file, so a call with no key is an admin's."""

    def agent(self, headers: Headers) -> AgentCaller:
        return super().agent(headers if "authorization" in headers else {**_FIRST_AGENT, **headers})

    def _credential(self, headers: Headers) -> tuple[_Grant, tokens.Claims | None]:
        if "authorization" in headers:
            return super()._credential(headers)
        return _Grant(_OWNER, None, None, 0), None


class Embedded:
    def __init__(self, folder: Path) -> None:
        self._service = service = Service(
            Settings.from_environment(data=folder, table="", tenant="")
        )
        service.auth = _OwnerAuthenticator(service.directory, service.clock)
        service.credentials.set_up_without_keys()
        allow_preparing(service)
        # A short script ends before the first pass of the upkeep.
        with suppress(FactkeepError):
            service.maintenance.forget(_FORGETTING_SECONDS)
        upkeep = Upkeep(service, _report)
        upkeep.start()
        self._file = folder / FILE_NAME
        self._inode = self._file.stat().st_ino
        self._pid = os.getpid()
        self._callers: dict[tuple[tuple[str, str], ...], tuple[AgentCaller, float]] = {}
        weakref.finalize(self, _close, service, upkeep, self._pid)

    @property
    def moved(self) -> bool:
        """Whether the folder was removed or replaced since it was opened."""
        return not self._file.exists() or self._file.stat().st_ino != self._inode

    def answer(
        self, method: str, path: str, query: Mapping[str, str] | None, headers: Headers, body: bytes
    ) -> tuple[int, bytes]:
        tool = _TOOL_PATHS.get(path)
        try:
            if self._pid != _pid:
                raise _forked()
            if not (tool and method == "POST" and 0 < len(body) <= limits.REQUEST_BYTES):
                return self._route(method, path, query or {}, headers, body)
            # What the tools' route does. With no router or log, it starts and runs faster.
            caller = self._caller(headers)
            return 200, jsontext.encode(
                call_tool(self._service.memory, caller, tool, jsontext.decode(body))
            )
        except FactkeepError as error:
            from chalicelib.api.errors import error_response

            response = error_response(error)
            return response.status, response.body

    def _caller(self, headers: Headers) -> AgentCaller:
        if "authorization" in headers:
            return self._service.auth.agent(headers)
        # The owner's agent is kept as long as a key's would be.
        callers, identity, now = self._callers, tuple(headers.items()), monotonic()
        known = callers.get(identity)
        if known is None or now >= known[1]:
            if len(callers) >= _MOST_CALLERS:
                callers.clear()
            callers[identity] = known = self._service.auth.agent(headers), now + CACHE_SECONDS
        return known[0]

    def _route(
        self, method: str, path: str, query: Mapping[str, str], headers: Headers, body: bytes
    ) -> tuple[int, bytes]:
        from chalicelib.api.messages import Request
        from chalicelib.api.routing import match

        api = self._api
        route, params = match(path)
        response = api.handle(Request(method, route, params, query, headers, body, path))
        if method != "GET" and path.startswith("/v1/admin/"):
            self._service.auth.forget()
            self._callers = {}
        return response.status, response.body

    @cached_property
    def _api(self) -> "Api":
        from chalicelib.api.handler import Api

        return Api(self._service.settings, self._service)


def _report(where: str, error: Exception) -> None:
    # The error's message may quote a value.
    logging.getLogger("factkeep").warning("The %s failed: %s.", where, type(error).__name__)


def _forked() -> Unavailable:
    error = Unavailable("The data folder was opened before this process was forked.")
    error.hint = "SQLite cannot share it so. Make the client after the fork, or use `spawn`."
    return error


def _close(service: Service, upkeep: Upkeep, pid: int) -> None:
    if os.getpid() != pid:
        return
    if threading.current_thread() is upkeep:
        # The garbage collector runs in any thread, and none can wait for itself.
        threading.Thread(target=partial(_close, service, upkeep, pid)).start()
        return
    upkeep.stop()
    service.close()
