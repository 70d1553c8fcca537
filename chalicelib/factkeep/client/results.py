"""What calls return. Fields that a later service adds are passed over."""

from datetime import datetime
from typing import Any, Literal

from msgspec import Struct, field

Scope = Literal["thread", "user", "project", "organization"]
MemoryType = Literal["semantic", "episodic", "procedural"]
Source = Literal["explicit", "extracted", "manual", "system"]
Access = Literal["read", "propose", "write"]
Role = Literal["admin", "viewer", "agent"]
Format = Literal[
    "openai", "openai-responses", "anthropic", "bedrock", "gemini", "gemini-interactions"
]
Language = Literal["en", "ru"]


class Fact(Struct, frozen=True, kw_only=True):
    scope: Scope
    key: str
    value: Any
    description: str | None
    memory_type: MemoryType
    source: Source
    confidence: float
    version: str
    created_at: datetime
    updated_at: datetime
    expires_at: datetime | None
    locked: bool
    happened_at: datetime | None = None
    weak: bool = False
    """In a search: it may have nothing to do with the query."""
    truncated: bool = False
    """The value is only the start of a long one, as text."""


class PastValue(Struct, frozen=True):
    value: Any
    updated_at: datetime
    replaced_at: datetime | None = None
    truncated: bool = False


class Saved(Struct, frozen=True):
    status: Literal["created", "updated", "unchanged", "proposed"]
    fact: Fact | None = None
    """None where the save is only proposed, and waits for an admin."""
    similar: tuple[Fact, ...] = ()
    """Facts of the scope that may be about the same thing."""
    previous: PastValue | None = None


class Retrieved(Struct, frozen=True):
    found: bool
    fact: Fact | None = None
    also_in: tuple[Scope, ...] = ()
    similar: tuple[Fact, ...] = ()
    """On a miss, facts with near keys."""
    others: tuple[Fact, ...] = ()
    """The same key's facts in other scopes."""
    earlier: tuple[PastValue, ...] = ()

    def __bool__(self) -> bool:
        return self.found


class Message(Struct, frozen=True):
    id: str
    thread: str
    role: Literal["user", "assistant"]
    name: str | None
    at: datetime
    text: str
    handle: str
    """What `forget_message` takes."""
    truncated: bool = False


class Conversation(Struct, frozen=True):
    thread: str
    messages: int
    started_at: datetime
    last_at: datetime
    opening: str
    """How its first message begins."""


class Extraction(Struct, frozen=True):
    """A prompt for your model; or `done`, where every message has been covered."""

    done: bool
    prompt: str = ""
    schema: dict[str, Any] = field(default_factory=dict)
    ticket: str = ""
    messages: int = 0


class Learned(Struct, frozen=True):
    key: str
    status: Literal["created", "updated", "unchanged", "rejected"]
    value: Any = None
    reason: str | None = None
    """Why it was rejected."""


class Applied(Struct, frozen=True):
    results: list[Learned]


class Listed(Struct, frozen=True):
    facts: list[Fact]
    next_cursor: str | None
    pending: int = 0
    """With a query, how many facts cannot yet be found by meaning."""
    search: Literal["hybrid", "keywords"] | None = None
    note: str | None = None
    messages: tuple[Message, ...] = ()
    """With a query and conversations on: past messages, in the order said."""


class Matches(list[Fact]):
    """A search's facts, best first, with what the service said about the search as a whole."""

    def __init__(self, facts: list[Fact], page: Listed) -> None:
        super().__init__(facts)
        self.messages = page.messages
        self.pending = page.pending
        self.search = page.search
        self.note = page.note
        """Set if the search was partial, was by keywords only, or found no close match."""

    def __repr__(self) -> str:
        return super().__repr__() + (f" ({self.note})" if self.note else "")


class Forgotten(Struct, frozen=True):
    deleted: int
    done: bool
    locked: int = 0
    """How many facts stay because an admin has locked them."""


class Deleted(Struct, frozen=True):
    deleted: bool
    also_in: tuple[Scope, ...] = ()
    messages: tuple[Message, ...] = ()
    """Past messages that seem to state the deleted fact, and are still there."""
    status: Literal["proposed"] | None = None

    def __bool__(self) -> bool:
        return self.deleted


class Context(Struct, frozen=True):
    text: str
    facts: list[Fact]
    pending: int = 0
    note: str | None = None
    steady: str = ""
    """The user's profile as a block of its own. It is the same for every message."""
    changing: str = ""
    """The rest of `text`, as a block of its own."""
    messages: tuple[Message, ...] = ()
    """The past messages in `text`."""

    def __str__(self) -> str:
        return self.text


class Toolkit(Struct, frozen=True):
    tools: list[Any]
    instructions: str
    conversations: bool = False
    """Whether to `record` each turn."""


class Token(Struct, frozen=True):
    token: str
    expires_at: datetime

    def __repr__(self) -> str:
        return f"Token(token='***', expires_at={self.expires_at!r})"


class Project(Struct, frozen=True):
    id: str
    created_at: datetime
    deleting: bool


class Agent(Struct, frozen=True):
    id: str
    memory_enabled: bool
    scopes: dict[Scope, Access]
    thread_ttl_seconds: int | None
    secrets: Literal["refuse", "allow"] = "refuse"
    conversations: bool = False
    conversation_days: int = 365
    writes_per_minute: int | None = None


class Key(Struct, frozen=True):
    id: str | None
    role: Role
    project: str | None
    name: str | None
    agent: str | None = None
    user: str | None = None
    created_at: datetime | None = None
    expires_at: datetime | None = None
    last_used_at: datetime | None = None


class IssuedKey(Key, frozen=True, kw_only=True):
    id: str
    key: str
    """The secret. No later call shows it."""

    def __repr__(self) -> str:
        return f"IssuedKey(id={self.id!r}, role={self.role!r}, key='***')"


class Actor(Struct, frozen=True):
    """An admin's key."""

    key_id: str | None
    name: str | None


class Author(Struct, frozen=True):
    role: Role
    project: str | None
    agent: str | None
    user: str | None
    key_id: str | None
    name: str | None
    approved_by: Actor | None = None
    """Set where the agent proposed the change."""


class AdminFact(Fact, frozen=True, kw_only=True):
    id: str
    user: str | None
    thread: str | None
    updated_by: Author | None
    cites: tuple[str, ...] = ()
    """The handles of the messages that it was extracted from."""


class Revision(AdminFact, frozen=True, kw_only=True):
    action: Literal["created", "updated", "deleted", "restored", "imported"]


class Erased(int):
    """The number of facts and messages that an erasure removed."""

    found: bool
    """False if the project held nothing about the user, as with a mistyped id."""
    revoked_keys: int


class DeleteResult(Struct, frozen=True):
    id: str
    deleted: bool
    error: dict[str, str] | None = None
