"""The replies of the four tools, and of work that is repeated until it is done."""

from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

from factkeep.service.domain.facts import Scope
from factkeep.service.domain.messages import MessageView
from factkeep.service.domain.views import FactView


class PastValue(TypedDict):
    value: Any
    updated_at: str
    """When this value was saved."""
    replaced_at: NotRequired[str]
    truncated: NotRequired[bool]


class Saved(TypedDict):
    status: Literal["created", "updated", "unchanged", "proposed"]
    fact: NotRequired[FactView]
    """Absent where the save was only proposed."""
    previous: NotRequired[PastValue]
    similar: NotRequired[list[FactView]]
    hint: NotRequired[str]


class Retrieved(TypedDict):
    found: bool
    fact: NotRequired[FactView]
    also_in: NotRequired[list[Scope]]
    others: NotRequired[list[FactView]]
    earlier: NotRequired[list[PastValue]]
    similar: NotRequired[list[FactView]]
    hint: NotRequired[str]


class Listed(TypedDict):
    facts: list[FactView]
    next_cursor: str | None
    messages: NotRequired[list[MessageView]]
    """On a search's first page, with conversations on: past messages, in the order said."""
    pending: NotRequired[int]
    search: NotRequired[Literal["hybrid", "keywords"]]
    note: NotRequired[str]


class Deleted(TypedDict):
    deleted: bool | int
    """With `everything`, how many went."""
    status: NotRequired[Literal["proposed"]]
    also_in: NotRequired[list[Scope]]
    messages: NotRequired[list[MessageView]]
    """Past messages that seem to state the deleted fact, and are still there."""
    done: NotRequired[bool]
    locked: NotRequired[int]
    """With `everything`, how many locked facts stay."""
    hint: NotRequired[str]


class Progress(TypedDict):
    deleted: int
    done: bool


class Erased(Progress):
    revoked_keys: int
    found: bool
    """False where this call met nothing at all about the user: the id may be mistyped."""


class Removed(TypedDict):
    deleted: bool
