"""What admins send."""

from datetime import UTC
from typing import Annotated, Any, ClassVar, Self

from pydantic import Field, model_validator

from factkeep.service.domain import inputs, limits
from factkeep.service.domain.dates import stored_time
from factkeep.service.domain.errors import BadInput, FieldProblem
from factkeep.service.domain.facts import SHARED_SCOPES, Scope, expiry
from factkeep.service.domain.identity import Access, Role, Secrets
from factkeep.service.domain.inputs import Input, Paging
from factkeep.service.domain.values import make_value


class Nothing(Input):
    pass


class AgentChange(Input):
    nullable: ClassVar = frozenset({"thread_ttl_seconds", "writes_per_minute"})

    memory_enabled: bool | None = None
    scopes: dict[inputs.ScopeName, Annotated[Access, inputs.AnyCase]] | None = None
    thread_ttl_seconds: inputs.Ttl | None = None
    secrets: Annotated[Secrets, inputs.AnyCase] | None = None
    conversations: bool | None = None
    conversation_days: Annotated[int, Field(ge=1, le=36_500), inputs.Numeric] | None = None
    writes_per_minute: Annotated[int, Field(ge=0, le=1_000_000), inputs.Numeric] | None = None

    @model_validator(mode="after")
    def _propose_is_for_shared_scopes(self) -> Self:
        for scope, access in (self.scopes or {}).items():
            if access == "propose" and scope not in SHARED_SCOPES:
                raise ValueError(f"Only project and organization take `propose`, and not {scope}")
        return self


class NewKey(Input):
    role: Annotated[Role, inputs.AnyCase]
    project: inputs.Slug | None = None
    agent: inputs.Slug | None = None
    user: Annotated[inputs.RealOwnerId, inputs.NoStraySpace] | None = None
    name: Annotated[str, Field(max_length=200)] | None = None
    expires_at: inputs.Moment | None = None


class KeyFilter(Paging):
    project: inputs.Slug | None = None


class NewToken(Input):
    user: inputs.RealOwnerId
    thread: inputs.RealOwnerId | None = None
    ttl_seconds: Annotated[int, Field(ge=1, le=limits.TOKEN_SECONDS), inputs.Numeric] = 900


class FactContent(Input):
    nullable: ClassVar = frozenset({"description", "expires_at", "happened_at"})

    value: inputs.Value = None
    value_format: inputs.FormatName = "text"
    description: inputs.Description | None = None
    memory_type: inputs.TypeName | None = None
    source: inputs.SourceName | None = None
    confidence: inputs.Confidence | None = None
    expires_at: inputs.Moment | None = None
    ttl_seconds: inputs.Ttl | None = None
    locked: bool | None = None
    happened_at: inputs.DateOrTime | None = None

    @model_validator(mode="after")
    def _one_expiry(self) -> Self:
        if self.expires_at is not None and self.ttl_seconds is not None:
            raise ValueError("Give `expires_at` or `ttl_seconds`, not both")
        return self

    def content(self, now: float) -> dict[str, Any]:
        """The fields of a fact that were given."""
        given = self.model_fields_set
        plain = given & {"memory_type", "source", "confidence", "locked"}
        fields = {name: getattr(self, name) for name in plain}
        if "value" in given:
            fields["value"] = make_value(self.value, self.value_format)
        if "description" in given:
            fields["description"] = self.description or None
        if "expires_at" in given:
            fields["expires_at"] = inputs.iso_or_none(self.expires_at)
        if "happened_at" in given:
            fields["happened_at"] = self.happened_at and stored_time(self.happened_at, UTC)
        if "ttl_seconds" in given:
            fields["expires_at"] = expiry(self.ttl_seconds, now)
        if self.expires_at is not None and self.expires_at.timestamp() <= now:
            raise BadInput(
                "`expires_at` is in the past.",
                "Give a later time, or delete the fact.",
                at=FieldProblem("expires_at", "in_past"),
            )
        return fields


class NewFact(FactContent):
    scope: inputs.ScopeName
    key: inputs.Key
    value: inputs.Value
    user: Annotated[inputs.OwnerId, inputs.NoStraySpace] | None = None
    thread: Annotated[inputs.OwnerId, inputs.NoStraySpace] | None = None


class FactChange(FactContent):
    expected_version: inputs.Version | None = None
    # An editor may send these back, but cannot change them.
    scope: inputs.ScopeName | None = None
    key: inputs.Key | None = None


class FactDeletions(Input):
    ids: Annotated[list[Annotated[str, Field(max_length=200)]], Field(max_length=limits.PAGE_MAX)]
    expected_versions: dict[str, inputs.Version] = Field(default={}, max_length=limits.PAGE_MAX)

    @model_validator(mode="after")
    def _guards_listed_facts(self) -> Self:
        if not self.expected_versions.keys() <= set(self.ids):
            raise ValueError("`expected_versions` has an id that is not in `ids`")
        return self


class IfUnchanged(Input):
    expected_version: inputs.Version | None = None


class Deletion(IfUnchanged):
    purge: bool = False


class Restore(IfUnchanged):
    """A fact keeps its present lock and expiry, unless they are asked for."""

    version: inputs.Version
    with_lock: bool = False
    with_expiry: bool = False


class Erase(Input):
    user: inputs.OwnerId


def check_owner(scope: Scope, user: str | None, thread: str | None) -> None:
    """An id too many is refused too: dropping it would share what was meant to be private."""
    given = {"user": user, "thread": thread}
    if scope in given and given[scope] is None:
        raise BadInput(
            f"A {scope} fact needs a `{scope}`.",
            f"Say whose it is in `{scope}`.",
            code=f"{scope}_required",
            at=FieldProblem(scope, "required"),
        )
    allowed = {"thread": ("user", "thread"), "user": ("user",)}.get(scope, ())
    for name, value in given.items():
        if value is not None and name not in allowed:
            raise BadInput(
                f"A fact in the {scope} scope cannot have a `{name}`.",
                f"Leave `{name}` out, or choose the {name} scope.",
            )
