"""One turn of a conversation: what memory adds to its prompt, and how it outlasts an outage.

A turn is one user message and every model call that answers it. Memory is read once, at its
start, so that each of those calls repeats the last one's prompt, which the provider has cached.
"""

import asyncio
import logging
import re
import time
import uuid
import weakref
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any, Literal, TypeVar

from factkeep.adapters.wording import WORDING
from factkeep.client.errors import BadInput, Busy, ConnectionFailed, FactkeepError, Unavailable
from factkeep.client.exact import encode
from factkeep.client.memory import AsyncMemory, MemoryCalls
from factkeep.client.results import Context, Format, Toolkit
from factkeep.client.toolcalls import ToolResult

T = TypeVar("T")
OnOutage = Literal["continue", "raise"]

CONTEXT_CHARS = 4_000
# Long enough for a first search in a new process, and short enough for a person who waits.
TIMEOUT = 5.0
# A run that paused for longer, such as for an approval, reads memory again.
_LONGEST_TURN = 600.0
_BLOCK_TAG = re.compile(r"[<\ufe64\uff1c](?=\s*+/?\s*+memory)", re.IGNORECASE)
_LONGEST_MESSAGE = 20_000
_NO_TOOLS = Toolkit([], "")

log = logging.getLogger("factkeep")


@dataclass(frozen=True)
class Options:
    context_chars: int = CONTEXT_CHARS
    timeout: float = TIMEOUT
    on_outage: OnOutage = "continue"
    record: bool = True

    def __post_init__(self) -> None:
        if self.on_outage not in ("continue", "raise"):
            raise BadInput(f"`on_outage` was {self.on_outage!r}.", 'Give "continue" or "raise".')


@dataclass
class Turn:
    memory: AsyncMemory
    options: Options
    message: str | None = None
    toolkit: Toolkit = _NO_TOOLS
    profile: str = ""
    changing: str = ""
    """Today's date and the facts for this message, or the notice of an outage."""
    down: bool = False
    """Whether the service has failed in this turn. Later calls do not wait for it again."""
    recordable: bool = True
    """False once it is recorded, or has deleted something, which its own words may repeat."""
    started: float = field(default_factory=time.monotonic)

    @property
    def steady(self) -> str:
        """What stays the same between turns, while the user's profile does."""
        return joined(self.toolkit.instructions, self.profile)

    @property
    def steady_before_late_block(self) -> str:
        """`steady`, for an adapter that puts `changing` into the user's message."""
        if not self.toolkit.instructions:
            return self.steady
        return joined(
            self.toolkit.instructions, WORDING[self.memory.language].late_block, self.profile
        )

    async def call_tool(self, name: str, arguments: Any) -> ToolResult:
        self.recordable &= name != "delete_memory"
        outcome = await self.attempt(name, lambda: self.memory.call_tool(name, arguments))
        if isinstance(outcome, ToolResult):
            return outcome
        words = WORDING[self.memory.language]
        problem = {"code": "unavailable", "message": words.unavailable, "hint": words.call_failed}
        if isinstance(outcome, Busy):
            # A limit on writes says what it is, and leaves reading open.
            problem |= {"code": outcome.code, "message": outcome.message}
        else:
            self.down = True
        return ToolResult(encode({"error": problem}).decode(), True)

    async def record(self, reply: str) -> None:
        """Records the user's message and the final reply, if the agent has conversations on."""
        wanted = self.options.record and self.toolkit.conversations and self.recordable
        if not wanted:
            return
        self.recordable = False
        # The message is older than the facts that the model saved from it.
        asked = datetime.now(UTC) - timedelta(seconds=time.monotonic() - self.started)
        messages = [
            {"role": "user", "content": (self.message or "")[:_LONGEST_MESSAGE], "at": asked},
            {"role": "assistant", "content": reply[:_LONGEST_MESSAGE], "at": datetime.now(UTC)},
        ]

        async def send() -> None:
            try:
                await self.memory.record(messages)
            except BadInput as error:
                # A run may name no user. One that names no thread is a conversation of its own.
                if error.code == "thread_required":
                    await self.memory.bind(thread=uuid.uuid4()).record(messages)
                elif error.code != "user_required":
                    raise

        await self.attempt("recording", send)

    async def attempt(self, what: str, call: Callable[[], Awaitable[T]]) -> T | FactkeepError:
        """The call's result, or the outage that it met, logged. Any other error is raised."""
        if self.options.on_outage == "raise":
            return await call()
        if self.down:
            failure: FactkeepError = Unavailable("It failed earlier in this turn.")
        else:
            try:
                return await asyncio.wait_for(call(), self.options.timeout)
            except TimeoutError:
                failure = ConnectionFailed(f"No reply came within {self.options.timeout:g} s.")
            except (Busy, Unavailable) as error:
                if error.status is None and not isinstance(error, ConnectionFailed):
                    # The program's own mistake, such as a data folder used after a fork.
                    raise
                failure = error
        log.warning("Memory is unavailable, so the agent goes on without %s. %s", what, failure)
        return failure


class Turns:
    """Starts an adapter's turns, and finds each again for its later model calls."""

    def __init__(self, format: Format, options: Options) -> None:
        self.options = options
        self._format = format
        # A model that has used the tools may call them in an outage too, so they stay on offer.
        # They depend on which ids a run has, and not on what the ids are.
        self._last_toolkits: dict[tuple[bool, bool], Toolkit] = {}
        self._open: dict[int, dict[Hashable, Turn]] = {}

    async def start(self, memory: MemoryCalls, message: str | None) -> Turn:
        client, chars = memory.as_async(), self.options.context_chars
        turn = Turn(client, self.options, message)
        toolkit, context = await asyncio.gather(
            turn.attempt("its tools", lambda: client.toolkit(self._format)),
            turn.attempt("its facts", lambda: client.context(message, max_chars=chars))
            if chars
            else asyncio.sleep(0),
        )
        kind = (client.user is None, client.thread is None)
        if isinstance(toolkit, Toolkit):
            self._last_toolkits[kind] = toolkit
        turn.toolkit = self._last_toolkits.get(kind, _NO_TOOLS)
        # If only the search for facts was too slow, the tools may still work.
        turn.down = not isinstance(toolkit, Toolkit)
        if isinstance(context, Context):
            turn.profile, turn.changing = context.steady, context.changing
        if turn.down or isinstance(context, FactkeepError):
            turn.changing = joined(turn.changing, WORDING[client.language].outage)
        return turn

    def find(self, owner: object, memory: MemoryCalls) -> Turn | None:
        turn = self._open.get(id(owner), {}).get((memory.user, memory.thread))
        return turn if turn and time.monotonic() - turn.started < _LONGEST_TURN else None

    def keep(self, owner: object, turn: Turn) -> Turn:
        """Holds the turn for as long as `owner`, an object of the framework's run, lives."""
        if id(owner) not in self._open:
            weakref.finalize(owner, self._open.pop, id(owner), None)
        # One message object may be sent for several users at once.
        self._open.setdefault(id(owner), {})[turn.memory.user, turn.memory.thread] = turn
        return turn

    def __deepcopy__(self, memo: object) -> "Turns":
        return self


def joined(*parts: str | None) -> str:
    return "\n\n".join(filter(None, parts))


def as_users_words(text: str) -> str:
    """With the block inside a user's message, nothing that the user types may pass for one."""
    return _BLOCK_TAG.sub("&lt;", text)


def rewritten(content: Any, block: str = "", text_type: str = "text") -> Any:
    """A user's message, as text or as a list of parts, made safe and with `block` in front."""
    if isinstance(content, str):
        return joined(block, as_users_words(content))
    parts: list[Any] = [{"type": text_type, "text": block}] if block else []
    for part in content:
        if isinstance(part, dict) and part.get("type") == text_type:
            part = part | {"text": as_users_words(part["text"])}
        parts.append(as_users_words(part) if isinstance(part, str) else part)
    return parts
