"""The field types that requests share, and the one way a request is parsed."""

from datetime import date, datetime
from typing import Annotated, Any, ClassVar, Literal, TypeVar, cast, get_args

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    ValidationError,
    WithJsonSchema,
)
from pydantic_core import ErrorDetails

from factkeep.service.domain import limits
from factkeep.service.domain.clock import iso
from factkeep.service.domain.dates import read_date_or_time
from factkeep.service.domain.errors import BadInput
from factkeep.service.domain.facts import MemoryType, Scope, Source
from factkeep.service.domain.keys import clean_key
from factkeep.service.domain.placeholders import check_real_id
from factkeep.service.domain.values import ValueFormat

SLUG_PATTERN = r"^[a-z0-9_-]{1,64}$"
_MOST_PROBLEMS = 5
_MOST_FIELDS = 50


def _lower(given: Any) -> Any:
    return given.strip().lower() if isinstance(given, str) else given


def _not_boolean(given: Any) -> Any:
    if isinstance(given, bool):
        raise ValueError("should be a number")
    return given


def _not_number(given: Any) -> Any:
    # pydantic would read a bare number as seconds since 1970.
    if not isinstance(given, datetime) and not (isinstance(given, str) and "-" in given[1:]):
        raise ValueError("should be a time such as 2030-01-31T12:00:00Z")
    return given


def _storable(moment: datetime) -> datetime:
    if not 1971 <= moment.year <= 9000:
        raise ValueError("should lie between the years 1971 and 9000")
    return moment


def check_owner_id(text: str) -> str:
    size = len(text.encode())
    if not 0 < size <= limits.ID_BYTES:
        raise ValueError(f"has {size:,} bytes; an id has 1 to {limits.ID_BYTES}")
    return text


AnyCase = BeforeValidator(_lower)
Numeric = BeforeValidator(_not_boolean)

Key = Annotated[
    str,
    AfterValidator(clean_key),
    WithJsonSchema({"type": "string", "minLength": 1, "maxLength": limits.KEY_CHARS}),
]
Value = Annotated[Any, WithJsonSchema({"type": ["string", "number", "boolean", "object", "array"]})]
ScopeName = Annotated[Scope, AnyCase]
FormatName = Annotated[ValueFormat, AnyCase]
TypeName = Annotated[MemoryType, AnyCase]
SourceName = Annotated[Source, AnyCase]
AgentSource = Annotated[Literal["explicit", "extracted"], AnyCase]
Description = Annotated[str, Field(max_length=limits.DESCRIPTION_CHARS)]
Confidence = Annotated[float, Field(ge=0, le=1), Numeric]
Ttl = Annotated[int, Field(ge=0, le=limits.TTL_SECONDS), Numeric]
Limit = Annotated[int, Field(ge=1), Numeric, AfterValidator(lambda n: min(n, limits.PAGE_MAX))]
Cursor = Annotated[str, Field(max_length=4_096)]
Version = Annotated[str, Field(max_length=200)]
Query = Annotated[str, Field(max_length=limits.QUERY_CHARS)]
OwnerId = Annotated[
    str,
    AfterValidator(check_owner_id),
    WithJsonSchema({"type": "string", "minLength": 1, "maxLength": limits.ID_BYTES}),
]
RealOwnerId = Annotated[OwnerId, AfterValidator(check_real_id)]
"""For what an agent will act as. Admins may name any id, to reach what is stored under it."""
Slug = Annotated[str, Field(pattern=SLUG_PATTERN)]
Moment = Annotated[AwareDatetime, BeforeValidator(_not_number), AfterValidator(_storable)]
DateOrTime = Annotated[
    date,
    PlainValidator(read_date_or_time),
    WithJsonSchema({"type": "string", "examples": ["2030-01-31", "2030-01-31T14:30:00+03:00"]}),
]


class Input(BaseModel):
    """A request. Null means omitted, unless the field is in `nullable`, where it clears."""

    # Building every model at import would slow each cold start.
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    nullable: ClassVar[frozenset[str]] = frozenset()
    # Models fill an optional argument with "" as readily as with null.
    blank_means_omitted: ClassVar[frozenset[str]] = frozenset(
        {"scope", "memory_type", "source", "value_format", "cursor", "query", "limit"}
    )


class Paging(Input):
    limit: Limit = limits.PAGE_DEFAULT
    cursor: Cursor | None = None


M = TypeVar("M", bound=Input)


def parse(model: type[M], given: Any) -> M:
    if not isinstance(given, dict):
        raise BadInput("The arguments must be a JSON object.", _usage(model))
    if len(given) > _MOST_FIELDS:
        raise BadInput(f"There are {len(given):,} arguments.", _usage(model))
    known = model.__pydantic_fields__
    if "namespace" in given and "scope" in known:
        given = _with_scope(given)
    fields = {
        name: value
        for name, value in given.items()
        if name not in known
        or not (
            (value is None and name not in model.nullable)
            or (value == "" and name in model.blank_means_omitted)
        )
    }
    try:
        return cast(M, model.__pydantic_validator__.validate_python(fields))
    except ValidationError as error:
        found = error.errors(include_url=False, include_input=False)[:_MOST_PROBLEMS]
        raise BadInput(" ".join(map(_explain, found)), _usage(model)) from None


def iso_or_none(moment: datetime | None) -> str | None:
    return iso(moment) if moment else None


def _with_scope(given: dict[str, Any]) -> dict[str, Any]:
    fields = dict(given)
    namespace, scope = fields.pop("namespace"), fields.get("scope")
    if namespace and scope and _lower(namespace) != _lower(scope):
        raise BadInput("`scope` and `namespace` differ.", "They mean the same: give only `scope`.")
    return {**fields, "scope": scope or namespace}


def _explain(problem: ErrorDetails) -> str:
    name = ".".join(str(part)[:100] for part in problem["loc"] if part != "[key]")
    if problem["type"] == "extra_forbidden":
        return f"Unknown argument `{name}`."
    if problem["type"] == "missing":
        return f"`{name}` is required."
    cause = problem["msg"]
    for prefix in ("Value error, ", "Input ", "String ", "List "):
        cause = cause.removeprefix(prefix)
    return f"`{name}` {cause}." if name else f"{cause}."


def _usage(model: type[Input]) -> str:
    def describe(name: str, annotation: Any, required: bool) -> str:
        notes = ["required"] if required else []
        if choices := choices_of(annotation):
            notes.append(" | ".join(choices))
        return f"{name} ({'; '.join(notes)})" if notes else name

    fields = [describe(n, f.annotation, f.is_required()) for n, f in model.model_fields.items()]
    return f"Accepted: {', '.join(fields)}." if fields else "Send an empty object: {}."


def choices_of(annotation: Any) -> list[str]:
    """The words that a field accepts, where it is one of a few."""
    if isinstance(annotation, str):
        return [annotation]
    if getattr(annotation, "__origin__", None) in (dict, list):
        return []
    return [word for part in get_args(annotation) for word in choices_of(part)]
