"""An agent's memory, for one user and thread."""

import builtins
import os
from collections.abc import Iterable
from datetime import UTC, date, datetime, tzinfo
from typing import Any, Literal, Self, TypedDict, Unpack
from uuid import UUID
from zoneinfo import ZoneInfo

from msgspec.structs import replace

from factkeep.client import providers
from factkeep.client.base import escape, given, time_text
from factkeep.client.conversations import AsyncLearning, ConversationCalls, SyncLearning
from factkeep.client.errors import BadInput
from factkeep.client.exact import encode
from factkeep.client.plans import (
    Call,
    PagePlan,
    Plan,
    Transport,
    operation,
    paginated,
    until_done,
)
from factkeep.client.results import (
    Context,
    Deleted,
    Fact,
    Forgotten,
    Format,
    Language,
    Listed,
    Matches,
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


class When(TypedDict, total=False):
    since: date | str | None
    until: date | str | None
    order: Literal["newest"] | None


def id_text(given_id: Id) -> str:
    plain = isinstance(given_id, int | UUID) and not isinstance(given_id, bool)
    return str(given_id) if plain else given_id  # type: ignore[return-value]


class MemoryCalls(ConversationCalls):
    user: str | None = None
    thread: str | None = None
    language: Language = "en"
    time_zone: tzinfo = UTC

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        user: Id | None = None,
        thread: Id | None = None,
        language: Language = "en",
        time_zone: str | ZoneInfo | None = None,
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
        self._set_time_zone(time_zone)
        self._name(user=user, thread=thread, project=project, agent=agent)

    def bind(
        self,
        user: Id | None = _SAME,
        thread: Id | None = None,
        *,
        time_zone: str | ZoneInfo | None = None,
    ) -> Self:
        """The memory of this user and thread, on the same connections. It makes no call.

        With `user` left out, it is another thread of the same user.
        """
        bound = self._share(type(self))
        bound._name(user=self.user if user is _SAME else user, thread=thread)
        bound._set_time_zone(time_zone)
        return bound

    def as_sync(self) -> "Memory":
        return self._share(Memory)

    def as_async(self) -> "AsyncMemory":
        return self._share(AsyncMemory)

    def _set_time_zone(self, name: str | ZoneInfo | None) -> None:
        if name is not None:
            try:
                self.time_zone = ZoneInfo(str(name))
            except (ValueError, LookupError, OSError):
                hint = "Give an IANA name, such as Europe/Moscow."
                raise BadInput(
                    f"There is no time zone {name!r:.60}.", hint, "bad_time_zone"
                ) from None
            self._headers["x-time-zone"] = str(name)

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
        append: bool = False,
        happened_at: date | str | None = None,
        check_similar: bool = False,
    ) -> Plan[Saved]:
        """Save text or any JSON value under a key, replacing what was there or appending."""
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
            append=append or None,
            happened_at=time_text(happened_at),
            check_similar=check_similar,
        )
        saved: Saved = (yield tool_call("save_memory", encode(arguments))).read(Saved)
        return saved

    @operation
    def retrieve(
        self, key: str, *, scope: Scope | None = None, history: bool = False
    ) -> Plan[Retrieved]:
        """Read a fact by its key. A miss offers facts with near keys."""
        found: Retrieved = (yield _retrieve(key, scope, history)).read(Retrieved)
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
        **when: Unpack[When],
    ) -> Plan[Listed]:
        """One page of facts as a model sees it, with long values cut. A query ranks them."""
        return _list(
            query=query, scope=scope, memory_type=memory_type, limit=limit, cursor=cursor, **when
        )

    @operation
    def search(
        self,
        query: str,
        *,
        scope: Scope | None = None,
        memory_type: MemoryType | None = None,
        limit: int = 10,
        **when: Unpack[When],
    ) -> Plan[Matches]:
        """The facts that best match a query, best first, with their whole values.

        A doubtful one is marked `weak`, and the list's `note` says if the search was partial.
        """
        page = yield from _list(
            query=query, scope=scope, memory_type=memory_type, limit=limit, **when
        )
        return Matches((yield from _whole(page.facts)), page)

    @paginated
    def facts(
        self,
        *,
        scope: Scope | None = None,
        memory_type: MemoryType | None = None,
        **when: Unpack[When],
    ) -> PagePlan[Fact]:
        """Every fact, with its whole value. Pages are fetched as they are needed."""

        def page(cursor: str | None) -> Plan[tuple[list[Fact], str | None]]:
            listed = yield from _list(
                scope=scope, memory_type=memory_type, limit=_LARGEST_PAGE, cursor=cursor, **when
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
    def forget_everything(self) -> Plan[Forgotten]:
        """Forget all about this user, in every thread, except what an admin has locked."""
        deleted = 0
        while True:
            step = (yield tool_call("delete_memory", b'{"everything":true}')).read(Forgotten)
            deleted += step.deleted
            if step.done:
                return Forgotten(deleted, True, step.locked)

    @operation
    def context(
        self,
        query: str | None = None,
        *,
        max_chars: int | None = None,
        now: datetime | str | None = None,
    ) -> Plan[Context]:
        """The user's profile and the facts most relevant to a message, as a prompt block."""
        body = encode(given(query=query, max_chars=max_chars, now=time_text(now), parts=True))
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
        [result] = yield from run_tools([(name, arguments)], self.time_zone)
        return result

    @operation
    def run(self, call: Any) -> Plan[Any]:
        """Run one provider's tool call, and return what to send back in that provider's form."""
        found = providers.require(call)
        [result] = yield from run_tools([(found.name, found.arguments)], self.time_zone)
        return found.answer(result)

    @operation
    def run_all(self, calls: Iterable[Any] | None) -> Plan[builtins.list[Any]]:
        """Run each tool call among a reply's parts, and return what to send back, in order."""
        found = providers.calls_among(calls)
        results = yield from run_tools(
            [(call.name, call.arguments) for call in found], self.time_zone
        )
        return [call.answer(result) for call, result in zip(found, results, strict=True)]

    def handles(self, call: Any) -> bool:
        """Whether this is a call of a memory tool, and not of one of the application's own."""
        return providers.is_ours(call)

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}, user={self.user!r}, thread={self.thread!r})"


class Memory(MemoryCalls, SyncLearning):
    """An agent's memory. One object is safe to share between threads."""

    @property
    def instructions(self) -> str:
        """What to add to the system prompt."""
        return self.toolkit().instructions


class AsyncMemory(MemoryCalls, AsyncLearning):
    """`Memory`, with every call awaited."""

    @property
    async def instructions(self) -> str:
        """What to add to the system prompt."""
        return (await self.toolkit()).instructions


def _retrieve(key: str, scope: Scope | None, history: bool = False) -> Call:
    arguments = given(key=key, scope=scope, history=history or None)
    return tool_call("retrieve_memory", encode(arguments))


def _list(**arguments: Any) -> Plan[Listed]:
    arguments |= {name: time_text(arguments.get(name)) for name in ("since", "until")}
    listed: Listed = (yield tool_call("list_memories", encode(given(**arguments)))).read(Listed)
    return listed


def _whole(facts: list[Fact]) -> Plan[list[Fact]]:
    cut = [_retrieve(fact.key, fact.scope) for fact in facts if fact.truncated]
    if not cut:
        return facts
    replies = iter((yield cut))
    again = [next(replies).read(Retrieved).fact if fact.truncated else fact for fact in facts]
    return [replace(new, weak=old.weak) for old, new in zip(facts, again, strict=True) if new]
