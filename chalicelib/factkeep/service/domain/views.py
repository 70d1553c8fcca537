"""A fact as an agent sees it, and as an admin does."""

from typing import Any, Literal, NotRequired, cast

from msgspec.structs import asdict
from typing_extensions import TypedDict

from factkeep.service.domain import limits
from factkeep.service.domain.facts import Author, Fact, MemoryType, Scope, Source
from factkeep.service.domain.values import as_text, is_text


class FactView(TypedDict):
    scope: Scope
    key: str
    value: Any
    description: str | None
    memory_type: MemoryType
    source: Source
    confidence: float
    version: str
    created_at: str
    updated_at: str
    happened_at: str
    expires_at: str | None
    locked: bool
    truncated: NotRequired[bool]
    weak: NotRequired[bool]
    """In a search: it may have nothing to do with the query."""


class ApproverView(TypedDict):
    key_id: str | None
    name: str | None


class AuthorView(TypedDict):
    role: Literal["admin", "agent"]
    project: str | None
    agent: str | None
    user: str | None
    key_id: str | None
    name: str | None
    approved_by: NotRequired[ApproverView]
    """The admin who approved what this agent proposed."""


class AdminFactView(FactView):
    id: str
    user: str | None
    thread: str | None
    updated_by: AuthorView | None
    value_json: NotRequired[str]
    cites: NotRequired[list[str]]
    """The handles of the messages that it was extracted from. Deleting it forgets them."""


def fact_view(fact: Fact) -> FactView:
    return {
        "scope": fact.scope,
        "key": fact.key,
        "value": fact.value,
        "description": fact.description,
        "memory_type": fact.memory_type,
        "source": fact.source,
        "confidence": fact.confidence,
        "version": fact.version,
        "created_at": fact.created_at,
        "updated_at": fact.updated_at,
        "happened_at": fact.event_time,
        "expires_at": fact.expires_at,
        "locked": fact.locked,
    }


def brief_view(fact: Fact) -> FactView:
    """For a fact among many: a long value is cut to spare the model's context."""
    view = fact_view(fact)
    if len(fact.value) > limits.EXCERPT_CHARS:
        text = as_text(fact.value)
        if len(text) > limits.EXCERPT_CHARS:
            view["value"] = text[: limits.EXCERPT_CHARS]
            view["truncated"] = True
    return view


def author_view(author: Author) -> AuthorView:
    view = asdict(author)
    if approver := view.pop("approved_by"):
        view["approved_by"] = asdict(approver)
    return cast(AuthorView, view)


def admin_view(fact: Fact, fact_id: str, *, whole_organization: bool) -> AdminFactView:
    # An organization fact's author may be another project's user.
    author = fact.updated_by if whole_organization or fact.scope != "organization" else None
    view = cast(AdminFactView, fact_view(fact))
    view["id"], view["user"], view["thread"] = fact_id, fact.user, fact.thread
    view["updated_by"] = author_view(author) if author else None
    if fact.cites:
        view["cites"] = list(fact.cites)
    if not is_text(fact.value):
        # For readers such as browsers, whose JSON parser rounds long numbers.
        view["value_json"] = as_text(fact.value)
    return view
