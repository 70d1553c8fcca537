"""Calls over HTTP, with timeouts and the retries that are safe."""

import os
import random
import secrets
import ssl
import time
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

import httpx

from factkeep.client.errors import BadInput, ConnectionFailed
from factkeep.client.plans import Call, Reply

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop, Semaphore

C = TypeVar("C", httpx.Client, httpx.AsyncClient)

_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)
_PASSING = (429, 500, 502, 503, 504)
_CONNECT_SECONDS = 5.0
_LONGEST_PAUSE = 8.0
_MOST_AT_ONCE = 100
# A connection stays open while a model thinks, so the next call needs no handshake.
_KEPT_OPEN = httpx.Limits(keepalive_expiry=60)


class HttpTransport:
    def __init__(self, url: str, timeout: float = 30.0, retries: int = 3) -> None:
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
        self._secure = parts.scheme == "https"
        # A proxy has no business with a call to this machine, or with its key.
        self._remote = parts.host not in ("localhost", "127.0.0.1", "::1")
        # Each call borrows an idle client, and so its connection. httpx's own pool does work that
        # grows with the square of the calls in flight, and stalls at a thousand.
        # A forked process that shared a connection could read another's reply.
        self._by_process: dict[int, list[httpx.Client]] = {}
        self._by_loop: dict[AbstractEventLoop, tuple[Semaphore, list[httpx.AsyncClient]]] = {}

    def send(self, call: Call, headers: Mapping[str, str]) -> Reply:
        idle = self._by_process.setdefault(os.getpid(), [])
        request, attempt = self._request(call, headers), 0
        while True:
            client = self._borrow(idle, httpx.Client)
            try:
                outcome: httpx.Response | httpx.RequestError = client.send(request)
            except httpx.RequestError as error:
                outcome = error
            finally:
                idle.append(client)
            if isinstance(verdict := self._judge(call, outcome, attempt), Reply):
                return verdict
            time.sleep(verdict)
            attempt += 1

    async def asend(self, call: Call, headers: Mapping[str, str]) -> Reply:
        import asyncio

        # A connection belongs to one event loop, and a program may run many in turn.
        if (loop := asyncio.get_running_loop()) not in self._by_loop:
            for ended in [known for known in list(self._by_loop) if known.is_closed()]:
                self._by_loop.pop(ended, None)
            self._by_loop[loop] = asyncio.Semaphore(_MOST_AT_ONCE), []
        room, idle = self._by_loop[loop]
        request, attempt = self._request(call, headers), 0
        while True:
            async with room:
                client = self._borrow(idle, httpx.AsyncClient)
                try:
                    outcome: httpx.Response | httpx.RequestError = await client.send(request)
                except httpx.RequestError as error:
                    outcome = error
                finally:
                    idle.append(client)
            if isinstance(verdict := self._judge(call, outcome, attempt), Reply):
                return verdict
            await asyncio.sleep(verdict)
            attempt += 1

    def close(self) -> None:
        idle = self._by_process.pop(os.getpid(), [])
        while idle:
            idle.pop().close()

    async def aclose(self) -> None:
        import asyncio

        self.close()
        _, idle = self._by_loop.pop(asyncio.get_running_loop(), (None, []))
        while idle:
            await idle.pop().aclose()

    def _borrow(self, idle: list[C], kind: type[C]) -> C:
        try:
            return idle.pop()
        except IndexError:
            return kind(verify=self._tls, trust_env=self._remote, limits=_KEPT_OPEN)

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        # Loading certificates takes longer than most commands.
        trusting_none = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        return httpx.create_ssl_context() if self._secure else trusting_none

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
            if outcome.status_code == 429 and b'"rate_limited"' in outcome.content:
                # The agent's own limit: waiting it out would only hold up its turn.
                return Reply(outcome.status_code, outcome.content)
            asked = outcome.headers.get("retry-after", "")
            return min(int(asked), _LONGEST_PAUSE) + pause if asked.isdecimal() else pause
        unsent = isinstance(outcome, _NEVER_SENT)
        if may_retry and (call.repeatable or unsent):
            return pause
        cause = str(outcome).rstrip(".") or type(outcome).__name__
        raise ConnectionFailed(
            f"No reply came from {self.where}: {cause}.",
            "Check that the service runs at that URL."
            if unsent
            else "The call may have taken effect. Check before you repeat it.",
            "connection_failed",
        ) from outcome
