"""The replies of the four tools, and of work that is repeated until it is done."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict

from factkeep.service.domain.facts import Scope
from factkeep.service.domain.views import FactView


class Saved(TypedDict):
    status: Literal["created", "updated", "unchanged"]
    fact: FactView
    similar: NotRequired[list[FactView]]


class Retrieved(TypedDict):
    found: bool
    fact: NotRequired[FactView]
    also_in: NotRequired[list[Scope]]
    similar: NotRequired[list[FactView]]


class Listed(TypedDict):
    facts: list[FactView]
    next_cursor: str | None
    pending: NotRequired[int]
    search: NotRequired[Literal["hybrid", "keywords"]]
    note: NotRequired[str]


class Deleted(TypedDict):
    deleted: bool
    also_in: NotRequired[list[Scope]]


class Progress(TypedDict):
    deleted: int
    done: bool


class Removed(TypedDict):
    deleted: bool
