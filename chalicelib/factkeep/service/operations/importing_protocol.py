"""What an import's requests and replies hold. docs/import-export.md describes the exchange."""

from base64 import b64decode, b64encode
from typing import Annotated, Literal, NotRequired, cast

from msgspec import Struct, field
from pydantic import AfterValidator, BeforeValidator, Field, WithJsonSchema
from typing_extensions import TypedDict

from factkeep.files.reading import Place
from factkeep.files.repeats import Runs
from factkeep.files.supply import Source, Unpack
from factkeep.files.text import check_encoding
from factkeep.service.domain import inputs
from factkeep.service.domain.inputs import Input

Phase = Literal["check", "write"]
_Name = Annotated[str, Field(max_length=200)]


def _from_base64(given: object) -> bytes:
    if isinstance(given, str):
        try:
            return b64decode(given, validate=True)
        except ValueError:
            pass
    raise ValueError("should be base64, with no line breaks")


class Part(Input):
    source: Source = "file"
    offset: Annotated[int, Field(ge=0)] = 0
    data: Annotated[
        bytes,
        BeforeValidator(_from_base64),
        WithJsonSchema({"type": "string", "contentEncoding": "base64"}),
    ]


class ImportRequest(Input):
    size: Annotated[int, Field(ge=0, le=2**40), inputs.Numeric]
    parts: Annotated[list[Part], Field(max_length=100_000)] = []  # noqa: RUF012
    state: str | None = None
    dry_run: bool = False
    overwrite: bool = False
    scope: inputs.ScopeName | None = None
    user: inputs.OwnerId | None = None
    thread: inputs.OwnerId | None = None
    encoding: Annotated[_Name, AfterValidator(check_encoding)] = "utf-8"
    sheet: _Name | None = None
    ignore: Annotated[list[_Name], Field(max_length=200)] = []  # noqa: RUF012


class RestoreRequest(ImportRequest):
    project: inputs.Slug | None = None


class Counts(TypedDict):
    rows: int
    created: int
    updated: int
    unchanged: int
    skipped: int
    expired: int
    bad: int
    revisions: int
    projects: int
    agents: int


def no_counts() -> Counts:
    return cast(Counts, dict.fromkeys(Counts.__annotations__, 0))


class RowProblem(TypedDict):
    row: int
    sheet: str | None
    code: str
    message: str
    first_row: NotRequired[int]


class Need(TypedDict):
    source: Source
    offset: int
    length: int


class PassageVectors(TypedDict):
    before: str
    offset: int
    length: int
    after: str
    size: int


class Addition(TypedDict, total=False):
    data: str
    unpack: PassageVectors


class ImportReply(TypedDict):
    done: bool
    state: str | None
    need: list[Need]
    append: list[Addition]
    phase: Phase
    progress: float
    counts: Counts
    problems: list[RowProblem]
    written: bool


class State(Struct):
    """All that one request hands to the next. It grants nothing: each request is checked anew."""

    started: float
    stage: Literal["open", "check", "merge", "write", "done"] = "open"
    place: Place | None = None
    taken: int = 0
    """How many rows of the slice at that place are dealt with."""
    scratch_size: int = 0
    runs: Runs = field(default_factory=Runs)
    counts: Counts = field(default_factory=no_counts)
    planned: set[str] = field(default_factory=set)


def addition(added: bytes | Unpack) -> Addition:
    if isinstance(added, bytes):
        return {"data": b64encode(added).decode()}
    before, after = b64encode(added.before).decode(), b64encode(added.after).decode()
    offset, length, size = added.offset, added.length, added.size
    return {
        "unpack": PassageVectors(
            before=before, offset=offset, length=length, after=after, size=size
        )
    }
