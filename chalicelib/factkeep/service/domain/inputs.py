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
from factkeep.service.domain.errors import BadField, BadInput, FieldProblem
from factkeep.service.domain.facts import MemoryType, Scope, Source
from factkeep.service.domain.keys import clean_key
from factkeep.service.domain.placeholders import check_real_id
from factkeep.service.domain.values import ValueFormat

SLUG_PATTERN = r"^[a-z0-9_-]{1,64}$"
_MOST_PROBLEMS = 5
_MOST_FIELDS = 50
# pydantic's types of error, as the reasons that docs/api.md lists.
_REASONS = {
    "missing": "required",
    "string_too_long": "too_long",
    "string_pattern_mismatch": "not_id",
    "greater_than_equal": "too_small",
    "less_than_equal": "too_big",
    "float_parsing": "not_number",
    "int_parsing": "not_whole",
    "int_from_float": "not_whole",
    "datetime_from_date_parsing": "not_time",
    "timezone_aware": "not_time",
}


def _lower(given: Any) -> Any:
    return given.strip().lower() if isinstance(given, str) else given


def _not_boolean(given: Any) -> Any:
    if isinstance(given, bool):
        raise BadField("should be a number", "not_number")
    return given


def _not_number(given: Any) -> Any:
    # pydantic would read a bare number as seconds since 1970.
    if not isinstance(given, datetime) and not (isinstance(given, str) and "-" in given[1:]):
        raise BadField("should be a time such as 2030-01-31T12:00:00Z", "not_time")
    return given


def _storable(moment: datetime) -> datetime:
    if not 1971 <= moment.year <= 9000:
        raise BadField("should lie between the years 1971 and 9000", "not_time")
    return moment


def check_owner_id(text: str) -> str:
    size = len(text.encode())
    if not 0 < size <= limits.ID_BYTES:
        words = f"has {size:,} bytes; an id has 1 to {limits.ID_BYTES}"
        raise BadField(words, "too_many_bytes" if size else "required", limits.ID_BYTES)
    return text


def trimmed_id(text: str) -> str:
    return text.strip().strip("\u200b\ufeff")


def _no_stray_space(text: str) -> str:
    if text != trimmed_id(text):
        raise BadField("starts or ends with a space, so it would name someone else", "stray_space")
    return text


def _real_id(text: str) -> str:
    try:
        return check_real_id(text)
    except ValueError as error:
        raise BadField(str(error), "placeholder") from None


def _date_or_time(given: object) -> date:
    try:
        return read_date_or_time(given)
    except ValueError as error:
        raise BadField(str(error), "not_time") from None


AnyCase = BeforeValidator(_lower)
Numeric = BeforeValidator(_not_boolean)
NoStraySpace = AfterValidator(_no_stray_space)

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
RealOwnerId = Annotated[OwnerId, AfterValidator(_real_id)]
"""For what an agent will act as. Admins may name any id, to reach what is stored under it."""
Slug = Annotated[str, Field(pattern=SLUG_PATTERN)]
Moment = Annotated[AwareDatetime, BeforeValidator(_not_number), AfterValidator(_storable)]
DateOrTime = Annotated[
    date,
    PlainValidator(_date_or_time),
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
        message = " ".join(map(_explain, found))
        raise BadInput(message, _usage(model), at=_field_problem(found[0])) from None


def iso_or_none(moment: datetime | None) -> str | None:
    return iso(moment) if moment else None


def _with_scope(given: dict[str, Any]) -> dict[str, Any]:
    fields = dict(given)
    namespace, scope = fields.pop("namespace"), fields.get("scope")
    if namespace and scope and _lower(namespace) != _lower(scope):
        raise BadInput("`scope` and `namespace` differ.", "They mean the same: give only `scope`.")
    return {**fields, "scope": scope or namespace}


def _field_problem(problem: ErrorDetails) -> FieldProblem | None:
    if not problem["loc"] or problem["type"] == "extra_forbidden":
        return None
    field, context = str(problem["loc"][0]), problem.get("ctx", {})
    if isinstance(cause := context.get("error"), BadField):
        return FieldProblem(field, cause.reason, cause.limit)
    limit = next((context[name] for name in ("max_length", "ge", "le") if name in context), None)
    return FieldProblem(field, _REASONS.get(problem["type"], "invalid"), limit)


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
