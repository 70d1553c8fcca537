"""A fact, and the rules of changing one."""

from typing import Any, Literal, get_args

from msgspec import Raw, Struct
from msgspec.structs import replace

from factkeep.service.domain.clock import iso
from factkeep.service.domain.dates import date_in_key
from factkeep.service.domain.errors import Conflict, Forbidden

Scope = Literal["thread", "user", "project", "organization"]
MemoryType = Literal["semantic", "episodic", "procedural"]
Source = Literal["explicit", "extracted", "manual", "system"]
Action = Literal["created", "updated", "deleted", "restored", "imported"]

SCOPES: tuple[Scope, ...] = get_args(Scope)
"""Narrowest first."""
SHARED_SCOPES: tuple[Scope, ...] = ("project", "organization")


class Approver(Struct, frozen=True, gc=False):
    key_id: str | None = None
    name: str | None = None


class Author(Struct, frozen=True, omit_defaults=True, gc=False):
    role: Literal["admin", "agent"]
    project: str | None = None
    agent: str | None = None
    user: str | None = None
    key_id: str | None = None
    name: str | None = None
    approved_by: Approver | None = None
    """Set where the agent proposed the change."""


class Fact(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    """One revision of a fact. It is stored as this JSON, so the defaults are part of the format."""

    scope: Scope
    key: str
    value: Raw
    description: str | None = None
    memory_type: MemoryType = "semantic"
    source: Source = "explicit"
    confidence: float = 1.0
    expires_at: str | None = None
    locked: bool = False
    happened_at: str | None = None
    """Only where a caller gave it. `event_time` has the default."""
    cites: tuple[str, ...] = ()
    """The handles of the messages that its values were extracted from, the latest first."""
    said_at: str | None = None
    """When the user said the present value, if that was extracted from a message."""
    user: str | None = None
    thread: str | None = None
    # The writer fills in the rest as it commits.
    version: str = ""
    created_at: str = ""
    updated_at: str = ""
    updated_by: Author | None = None
    action: Action = "created"

    @property
    def event_time(self) -> str:
        return self.happened_at or date_in_key(self.key) or self.created_at

    @property
    def is_event(self) -> bool:
        return self.memory_type == "episodic" or date_in_key(self.key) is not None

    @property
    def time(self) -> str:
        """What orders facts by time: when an event took place, or when another fact changed."""
        return self.event_time if self.happened_at or self.is_event else self.updated_at

    @property
    def is_private(self) -> bool:
        return self.scope not in SHARED_SCOPES

    @property
    def is_rule(self) -> bool:
        """The company's word, which no agent can change."""
        return self.locked and not self.is_private

    def expired(self, now: float) -> bool:
        """A deleted fact does not expire: it can be restored for its full 30 days."""
        return self.action != "deleted" and self.past_expiry(now)

    def past_expiry(self, now: float) -> bool:
        return self.expires_at is not None and self.expires_at <= iso(now)

    def live(self, now: float) -> bool:
        return self.action != "deleted" and not self.past_expiry(now)

    def edited(self, fields: dict[str, Any]) -> "Fact":
        """With these fields; the very same object where none of them differs."""
        if all(getattr(self, name) == value for name, value in fields.items()):
            return self
        if fields.get("value", self.value) != self.value:
            fields = {"said_at": None} | fields
        return replace(self, **fields)


CONTENT = (
    "value",
    "description",
    "memory_type",
    "source",
    "confidence",
    "expires_at",
    "locked",
    "happened_at",
)
"""The fields that a change may set."""


def expiry(ttl_seconds: int | None, now: float) -> str | None:
    return iso(now + ttl_seconds) if ttl_seconds else None


def check_version(current: Fact | None, expected: str | None) -> None:
    if expected is None or (current is not None and current.version == expected):
        return
    raise Conflict(
        "The fact has changed since that version was read."
        if current
        else "No fact with that version exists.",
        "Read the fact again and pass its current version, or leave expected_version out.",
    )


def check_unlocked(current: Fact | None) -> None:
    if current is not None and current.locked:
        raise Forbidden(
            "This fact is locked: only an admin can change or delete it.",
            "Leave it as it is. Save anything new under another key or in another scope.",
            code="fact_locked",
        )
