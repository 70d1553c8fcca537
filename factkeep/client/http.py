"""Calls over HTTP, with timeouts and the retries that are safe."""

import os
import random
import secrets
import ssl
import time
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import httpx

from factkeep.client.errors import BadInput, ConnectionFailed
from factkeep.client.plans import Call, Reply

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)
_PASSING = (429, 500, 502, 503, 504)
_CONNECT_SECONDS = 5.0
_LONGEST_PAUSE = 8.0


class Http:
    def __init__(self, url: str, timeout: float, retries: int) -> None:
        try:
            parts = httpx.URL(url.strip())
        except httpx.InvalidURL:
            parts = httpx.URL()
        if parts.scheme not in ("http", "https") or not parts.host:
            raise BadInput(
                "The service's URL is not an http:// or https:// address.",
                "Give it as `factkeep serve` shows it, such as http://127.0.0.1:8765.",
            )
        self.where = str(httpx.URL(scheme=parts.scheme, netloc=parts.netloc, path=parts.path))
        self.where = self.where.rstrip("/")
        self._retries = retries
        self._timeouts = httpx.Timeout(timeout, connect=min(timeout, _CONNECT_SECONDS)).as_dict()
        self._options: dict[str, Any] = {
            # Loading certificates takes longer than most commands.
            "verify": parts.scheme == "https" or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
            # A proxy has no business with a call to this machine, or with its key.
            "trust_env": parts.host not in ("localhost", "127.0.0.1", "::1"),
        }
        # A forked process that shared a connection could read another's reply.
        self._by_process: dict[int, httpx.Client] = {}
        self._by_loop: dict[AbstractEventLoop, httpx.AsyncClient] = {}

    def send(self, call: Call, headers: Mapping[str, str]) -> Reply:
        client = self._by_process.get(pid := os.getpid()) or self._by_process.setdefault(
            pid, httpx.Client(**self._options)
        )
        request, attempt = self._request(call, headers), 0
        while True:
            try:
                outcome: httpx.Response | httpx.RequestError = client.send(request)
            except httpx.RequestError as error:
                outcome = error
            if isinstance(verdict := self._judge(call, outcome, attempt), Reply):
                return verdict
            time.sleep(verdict)
            attempt += 1

    async def asend(self, call: Call, headers: Mapping[str, str]) -> Reply:
        import asyncio

        client = self._client_for(asyncio.get_running_loop())
        request, attempt = self._request(call, headers), 0
        while True:
            try:
                outcome: httpx.Response | httpx.RequestError = await client.send(request)
            except httpx.RequestError as error:
                outcome = error
            if isinstance(verdict := self._judge(call, outcome, attempt), Reply):
                return verdict
            await asyncio.sleep(verdict)
            attempt += 1

    def close(self) -> None:
        if client := self._by_process.pop(os.getpid(), None):
            client.close()

    async def aclose(self) -> None:
        import asyncio

        self.close()
        if client := self._by_loop.pop(asyncio.get_running_loop(), None):
            await client.aclose()

    def _client_for(self, loop: "AbstractEventLoop") -> httpx.AsyncClient:
        """A connection belongs to one event loop, and a program may run many in turn."""
        if loop not in self._by_loop:
            for ended in [known for known in list(self._by_loop) if known.is_closed()]:
                self._by_loop.pop(ended, None)
            self._by_loop[loop] = httpx.AsyncClient(**self._options)
        return self._by_loop[loop]

    def _request(self, call: Call, identity: Mapping[str, str]) -> httpx.Request:
        headers = {"content-type": "application/json", "user-agent": "factkeep", **identity}
        if call.keyed:
            headers["idempotency-key"] = secrets.token_hex(16)
        return httpx.Request(
            call.method,
            self.where + call.path,
            params=call.query,
            headers=httpx.Headers({**headers, **(call.headers or {})}, encoding="utf-8"),
            content=call.body,
            extensions={"timeout": self._timeouts},
        )

    def _judge(
        self, call: Call, outcome: httpx.Response | httpx.RequestError, attempt: int
    ) -> Reply | float:
        """The reply, or how long to pause before the next attempt."""
        may_retry = attempt < self._retries
        pause = min(0.25 * 2.0**attempt, _LONGEST_PAUSE) * random.uniform(0.5, 1)
        if isinstance(outcome, httpx.Response):
            if not (may_retry and call.repeatable and outcome.status_code in _PASSING):
                return Reply(outcome.status_code, outcome.content)
            asked = outcome.headers.get("retry-after", "")
            return min(int(asked), _LONGEST_PAUSE) + pause if asked.isdecimal() else pause
        unsent = isinstance(outcome, _NEVER_SENT)
        if may_retry and (call.repeatable or unsent):
            return pause
        raise ConnectionFailed(
            f"No reply came from {self.where}: {str(outcome).rstrip('.') or 'timed out'}.",
            "Check that the service runs at that URL."
            if unsent
            else "The call may have taken effect. Check before you repeat it.",
            "connection_failed",
        ) from outcome
