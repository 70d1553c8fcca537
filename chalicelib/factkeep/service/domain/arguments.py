"""The arguments of the four tools."""

from datetime import tzinfo
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import model_validator

from factkeep.service.domain import inputs, limits
from factkeep.service.domain.dates import Period
from factkeep.service.domain.inputs import Input, Paging

# What models write to mean "all of them".
_WILDCARDS = ("*", "**", ".*", "%")


class SaveMemory(Input):
    blank_means_omitted: ClassVar = Input.blank_means_omitted.union(
        ("confidence", "ttl_seconds", "expected_version", "happened_at", "append")
    )

    key: inputs.Key
    value: inputs.Value
    value_format: inputs.FormatName = "text"
    append: bool = False
    scope: inputs.ScopeName | None = None
    description: inputs.Description | None = None
    memory_type: inputs.TypeName | None = None
    happened_at: inputs.DateOrTime | None = None
    source: inputs.AgentSource = "explicit"
    confidence: inputs.Confidence = 1.0
    ttl_seconds: inputs.Ttl | None = None
    expected_version: inputs.Version | None = None
    check_similar: bool = True

    def kept_unless_given(self) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        if self.description is not None:
            fields["description"] = self.description or None
        if self.memory_type is not None:
            fields["memory_type"] = self.memory_type
        return fields


class RetrieveMemory(Input):
    blank_means_omitted: ClassVar = Input.blank_means_omitted | {"history"}

    key: inputs.Key
    scope: inputs.ScopeName | None = None
    history: bool = False


class ListMemories(Paging):
    blank_means_omitted: ClassVar = Input.blank_means_omitted | {"since", "until", "order"}

    scope: inputs.ScopeName | None = None
    query: inputs.Query | None = None
    memory_type: inputs.TypeName | None = None
    since: inputs.DateOrTime | None = None
    until: inputs.DateOrTime | None = None
    order: Annotated[Literal["newest"], inputs.AnyCase] | None = None

    @model_validator(mode="before")
    @classmethod
    def _search_or_list(cls, given: dict[str, Any]) -> dict[str, Any]:
        query = given.get("query")
        if not isinstance(query, str):
            return given
        if query.strip() in ("", *_WILDCARDS):
            return given | {"query": None}
        return {"limit": limits.SEARCH_DEFAULT} | given

    def period(self, zone: tzinfo) -> Period | None:
        return Period.between(self.since, self.until, zone) if self.since or self.until else None


class DeleteMemory(Input):
    blank_means_omitted: ClassVar = Input.blank_means_omitted | {"key", "everything", "message"}

    key: inputs.Key | None = None
    scope: inputs.ScopeName | None = None
    message: inputs.OwnerId | None = None
    """A past message's handle, or its id in the caller's thread."""
    everything: bool = False

    @model_validator(mode="after")
    def _one_target(self) -> Self:
        if self.message is not None and (self.everything or self.key is not None):
            raise ValueError("`message` forgets one message, and takes no key or `everything`")
        if not self.everything and self.key is None and self.message is None:
            raise ValueError("`key` is required")
        # Either could mean that less than everything was meant.
        if self.everything and (self.key is not None or self.scope not in (None, "user")):
            raise ValueError("`everything` forgets all about the user, and takes no key or scope")
        return self
