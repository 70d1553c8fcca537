"""An agent's memory, for one user and thread."""

import builtins
import os
from collections.abc import Iterable
from typing import Any, Literal, Self
from uuid import UUID

from factkeep.client import providers
from factkeep.client.base import Client, escape, given
from factkeep.client.exact import encode
from factkeep.client.plans import (
    Async,
    Call,
    PagePlan,
    Plan,
    Sync,
    Transport,
    operation,
    paginated,
    until_done,
)
from factkeep.client.results import (
    Context,
    Deleted,
    Fact,
    Format,
    Language,
    Listed,
    MemoryType,
    Retrieved,
    Saved,
    Scope,
    Token,
    Toolkit,
)
from factkeep.client.toolcalls import ToolResult, run_tools, tool_call

Id = str | int | UUID
_SAME: Any = object()
_LARGEST_PAGE = 200


def id_text(given_id: Id) -> str:
    plain = isinstance(given_id, int | UUID) and not isinstance(given_id, bool)
    return str(given_id) if plain else given_id  # type: ignore[return-value]


class MemoryCalls(Client):
    user: str | None = None
    thread: str | None = None
    language: Language = "en"

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        user: Id | None = None,
        thread: Id | None = None,
        language: Language = "en",
        data: str | os.PathLike[str] | None = None,
        project: str | None = None,
        agent: str | None = None,
        timeout: float = 30.0,
        retries: int = 3,
        transport: Transport | None = None,
    ) -> None:
        """`url` and `key` default to FACTKEEP_URL and FACTKEEP_KEY.

        With `data`, the service runs in this process on that folder, and needs no key.
        `project` and `agent` name the agent to act as, with `data` or an admin key.
        """
        super().__init__(url, key, data=data, timeout=timeout, retries=retries, transport=transport)
        self.language = language
        self._name(user=user, thread=thread, project=project, agent=agent)

    def bind(self, user: Id | None = _SAME, thread: Id | None = None) -> Self:
        """The memory of this user and thread, on the same connections. It makes no call.

        With `user` left out, it is another thread of the same user.
        """
        bound = self._share(type(self))
        bound._name(user=self.user if user is _SAME else user, thread=thread)
        return bound

    def as_sync(self) -> "Memory":
        return self._share(Memory)

    def as_async(self) -> "AsyncMemory":
        return self._share(AsyncMemory)

    def _name(self, **ids: Id | None) -> None:
        for kind, given_id in ids.items():
            text = None if given_id is None else id_text(given_id)
            self._headers.pop(f"x-{kind}-id", None)
            if text is not None:
                self._headers[f"x-{kind}-id"] = escape(f"{kind} id", text)
            if kind in ("user", "thread"):
                setattr(self, kind, text)

    @operation
    def save(
        self,
        key: str,
        value: Any,
        *,
        scope: Scope | None = None,
        description: str | None = None,
        memory_type: MemoryType | None = None,
        source: Literal["explicit", "extracted"] | None = None,
        confidence: float | None = None,
        ttl_seconds: int | None = None,
        expected_version: str | None = None,
    ) -> Plan[Saved]:
        """Save text or any JSON value under a key, replacing what was there."""
        arguments = given(
            key=key,
            value=value,
            scope=scope,
            description=description,
            memory_type=memory_type,
            source=source,
            confidence=confidence,
            ttl_seconds=ttl_seconds,
            expected_version=expected_version,
        )
        saved: Saved = (yield tool_call("save_memory", encode(arguments))).read(Saved)
        return saved

    @operation
    def retrieve(self, key: str, *, scope: Scope | None = None) -> Plan[Retrieved]:
        """Read a fact by its key. A miss offers facts with near keys."""
        found: Retrieved = (yield _retrieve(key, scope)).read(Retrieved)
        return found

    @operation
    def get(self, key: str, default: Any = None, *, scope: Scope | None = None) -> Plan[Any]:
        """A fact's value, or `default`."""
        fact = (yield _retrieve(key, scope)).read(Retrieved).fact
        return default if fact is None else fact.value

    @operation
    def list(
        self,
        query: str | None = None,
        *,
        scope: Scope | None = None,
        memory_type: MemoryType | None = None,
        limit: int | None = None,
        cursor: str | None = None,
    ) -> Plan[Listed]:
        """One page of facts as a model sees it, with long values cut. A query ranks them."""
        return _list(query=query, scope=scope, memory_type=memory_type, limit=limit, cursor=cursor)

    @operation
    def search(
        self,
        query: str,
        *,
        scope: Scope | None = None,
        memory_type: MemoryType | None = None,
        limit: int = 10,
    ) -> Plan[builtins.list[Fact]]:
        """The facts that best match a query, best first, with their whole values."""
        page = yield from _list(query=query, scope=scope, memory_type=memory_type, limit=limit)
        return (yield from _whole(page.facts))

    @paginated
    def facts(
        self, *, scope: Scope | None = None, memory_type: MemoryType | None = None
    ) -> PagePlan[Fact]:
        """Every fact, with its whole value. Pages are fetched as they are needed."""

        def page(cursor: str | None) -> Plan[tuple[list[Fact], str | None]]:
            listed = yield from _list(
                scope=scope, memory_type=memory_type, limit=_LARGEST_PAGE, cursor=cursor
            )
            return (yield from _whole(listed.facts)), listed.next_cursor

        return page

    @operation
    def delete(self, key: str, *, scope: Scope | None = None) -> Plan[Deleted]:
        """Delete a fact from one scope: the default one, unless another is named."""
        call = tool_call("delete_memory", encode(given(key=key, scope=scope)))
        deleted: Deleted = (yield call).read(Deleted)
        return deleted

    @operation
    def forget_thread(self) -> Plan[int]:
        """Forget this conversation's facts. Returns how many there were."""
        return until_done(Call("DELETE", "/v1/thread"))

    @operation
    def context(self, query: str | None = None, *, max_chars: int | None = None) -> Plan[Context]:
        """The user's profile and the facts most relevant to a message, as a prompt block."""
        body = encode(given(query=query, max_chars=max_chars))
        context: Context = (yield Call("POST", "/v1/context", body)).read(Context)
        return context

    @operation
    def token(self, *, ttl_seconds: int | None = None) -> Plan[Token]:
        """Mint a short-lived credential that opens only this user and thread."""
        body = encode(given(user=self.user, thread=self.thread, ttl_seconds=ttl_seconds))
        token: Token = (yield Call("POST", "/v1/tokens", body)).read(Token)
        return token

    @operation
    def toolkit(self, format: Format = "openai") -> Plan[Toolkit]:
        """The tools and the instructions, in one call."""
        return self._toolkit(format)

    @operation
    def tools(self, format: Format = "openai") -> Plan[builtins.list[Any]]:
        """The tools that this caller can use, as the provider's `tools` parameter takes them."""
        return (yield from self._toolkit(format)).tools

    def _toolkit(self, format: Format) -> Plan[Toolkit]:
        query = {"format": format, "language": self.language}
        toolkit: Toolkit = (yield Call("GET", "/v1/tools", query=query)).read(Toolkit)
        return toolkit

    @operation
    def call_tool(self, name: str, arguments: Any) -> Plan[ToolResult]:
        """Run a tool on a model's arguments: a dict, or its JSON. A mistake is a result."""
        [result] = yield from run_tools([(name, arguments)])
        return result

    @operation
    def run(self, call: Any) -> Plan[Any]:
        """Run one provider's tool call, and return what to send back in that provider's form."""
        found = providers.require(call)
        [result] = yield from run_tools([(found.name, found.arguments)])
        return found.answer(result)

    @operation
    def run_all(self, calls: Iterable[Any] | None) -> Plan[builtins.list[Any]]:
        """Run each tool call among a reply's parts, and return what to send back, in order."""
        found = providers.calls_among(calls)
        results = yield from run_tools([(call.name, call.arguments) for call in found])
        return [call.answer(result) for call, result in zip(found, results, strict=True)]

    def handles(self, call: Any) -> bool:
        """Whether this is a call of a memory tool, and not of one of the application's own."""
        return providers.is_ours(call)

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}, user={self.user!r}, thread={self.thread!r})"


class Memory(MemoryCalls, Sync):
    """An agent's memory. One object is safe to share between threads."""

    @property
    def instructions(self) -> str:
        """What to add to the system prompt."""
        return self.toolkit().instructions


class AsyncMemory(MemoryCalls, Async):
    """`Memory`, with every call awaited."""

    @property
    async def instructions(self) -> str:
        """What to add to the system prompt."""
        return (await self.toolkit()).instructions


def _retrieve(key: str, scope: Scope | None) -> Call:
    return tool_call(
        "retrieve_memory", encode({"key": key, "scope": scope} if scope else {"key": key})
    )


def _list(**arguments: Any) -> Plan[Listed]:
    listed: Listed = (yield tool_call("list_memories", encode(given(**arguments)))).read(Listed)
    return listed


def _whole(facts: list[Fact]) -> Plan[list[Fact]]:
    cut = [_retrieve(fact.key, fact.scope) for fact in facts if fact.truncated]
    if not cut:
        return facts
    replies = iter((yield cut))
    again = (next(replies).read(Retrieved).fact if fact.truncated else fact for fact in facts)
    return [fact for fact in again if fact is not None]
