"""What every client has: a way to the service, a credential, and the bare request."""

import os
from collections.abc import Mapping
from datetime import date
from typing import Any, Literal, Self, TypeVar
from urllib.parse import quote

from factkeep.client.errors import BadInput, Unauthenticated, error_from, full_package_needed
from factkeep.client.exact import encode, not_unicode
from factkeep.client.plans import Call, Plan, Runner, Transport, operation

DEFAULT_URL = "http://127.0.0.1:8765"
C = TypeVar("C", bound="Client")


class Client(Runner):
    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        data: str | os.PathLike[str] | None = None,
        timeout: float = 30.0,
        retries: int = 3,
        transport: Transport | None = None,
    ) -> None:
        """`url` and `key` default to FACTKEEP_URL and FACTKEEP_KEY.

        With `data`, the service runs in this process on that folder, and needs no key.
        With `transport`, every call goes through that object.
        """
        if sum(way is not None for way in (url, data, transport)) > 1:
            raise BadInput("More than one of `url`, `data` and `transport` was given.", "Give one.")
        if key is None and data is None and transport is None:
            key = os.environ.get("FACTKEEP_KEY", "")
        self._headers = {} if key is None else {"authorization": _bearer(key)}
        self._owner = True
        # Neither way pays for the other's imports.
        if transport is not None:
            self._transport = transport
        elif data is not None:
            try:
                from factkeep.local.in_process import InProcessTransport
            except ModuleNotFoundError as error:
                raise full_package_needed(error) from None
            self._transport = InProcessTransport(data)
        else:
            from factkeep.client.http import HttpTransport

            url = url or os.environ.get("FACTKEEP_URL") or DEFAULT_URL
            self._transport = HttpTransport(url, timeout, retries)

    @operation
    def request(
        self,
        method: str,
        path: str,
        body: Any = None,
        *,
        query: Mapping[str, Any] | None = None,
        retry: bool | None = None,
        reply: Literal["json", "bytes"] = "json",
    ) -> Plan[Any]:
        """Call any route. A `body` of bytes is sent as it is, and any other as JSON.

        Once it may have arrived, a call is sent again only if `retry` is true, which is the
        default for GET and PUT. Every attempt then carries the same Idempotency-Key.
        """
        method = method.upper()
        repeatable = method in ("GET", "PUT") if retry is None else retry
        content = body if isinstance(body, bytes) else b"" if body is None else encode(body)
        path, keyed = "/" + path.lstrip("/"), repeatable and method != "GET"
        answer = yield Call(method, path, content, query_of(query or {}), repeatable, keyed)
        if answer.status != 200:
            raise error_from(answer.status, answer.body)
        return answer.body if reply == "bytes" else answer.read()

    def _share(self, kind: type[C]) -> C:
        """Another client on the same connections."""
        other = kind.__new__(kind)
        other.__dict__.update(self.__dict__, _owner=False, _headers=dict(self._headers))
        return other

    def __deepcopy__(self, memo: object) -> Self:
        # Frameworks copy their settings. Nothing here changes once it is made.
        return self

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._transport.where!r})"


def given(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def time_text(moment: date | str | None) -> str | None:
    return moment.isoformat() if isinstance(moment, date) else moment


def query_of(fields: Mapping[str, Any]) -> dict[str, str] | None:
    query = {name: str(value) for name, value in fields.items() if value is not None}
    encode(query)  # Refuses what is not Unicode.
    return query or None


def escape(what: str, text: str) -> str:
    """For a header or one segment of a path."""
    if not isinstance(text, str) or not text:
        raise BadInput(f"The {what} must be text, and not empty.", f"It was {text!r:.50}.")
    try:
        escaped = quote(text, safe="")
    except UnicodeError:
        raise not_unicode(f"The {what}") from None
    # A bare dot or two would be read as a step in the path.
    return escaped if escaped.strip(".") else escaped.replace(".", "%2E")


def _bearer(key: str) -> str:
    key = key.strip()
    if not key or not key.isprintable():
        raise Unauthenticated(
            "The key holds a control character." if key else "No key was given.",
            "Set FACTKEEP_KEY, or in Python pass `key`. `factkeep serve` shows the first keys.",
            "unauthenticated",
        )
    return f"Bearer {key}"
