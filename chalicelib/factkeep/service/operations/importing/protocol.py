"""What an import's requests and replies hold."""

from typing import Annotated, Any, Literal, NotRequired, cast

from pydantic import Field, WithJsonSchema
from typing_extensions import TypedDict

from factkeep.files.rows import BATCH_ROWS
from factkeep.service.domain import inputs
from factkeep.service.domain.inputs import Input

Status = Literal["created", "updated", "unchanged", "skipped", "stale", "expired", "valid", "bad"]

# A record's faults are reported in its result, and do not fail the request.
_Record = Annotated[Any, WithJsonSchema({"type": "object", "additionalProperties": True})]


class ImportRequest(Input):
    records: Annotated[list[_Record], Field(max_length=BATCH_ROWS)]
    state: str | None = None
    """From the last reply, for every batch of a file after its first."""
    check_only: bool = False
    """Only finds the bad records, which is quicker than a dry run."""
    dry_run: bool = False
    overwrite: bool = False
    force: bool = False
    """Also writes exported records whose fact has changed or gone since the export."""
    scope: inputs.ScopeName | None = None
    user: inputs.OwnerId | None = None
    thread: inputs.OwnerId | None = None


class RestoreRequest(ImportRequest):
    project: inputs.Slug | None = None


class Counts(TypedDict):
    rows: int
    created: int
    updated: int
    unchanged: int
    skipped: int
    stale: int
    expired: int
    bad: int
    revisions: int
    projects: int
    agents: int
    agents_kept: int
    messages: int
    messages_left: int
    """Messages that are there already, have expired, or were forgotten since the export."""


def no_counts() -> Counts:
    return cast(Counts, dict.fromkeys(Counts.__annotations__, 0))


class Difference(TypedDict):
    field: str
    old: str | None
    new: str | None


class Preview(TypedDict):
    """What a record names, and how it differs from what is stored. Long texts are cut."""

    type: str
    project: str | None
    scope: str | None
    user: str | None
    thread: str | None
    key: str
    exists: bool
    differences: list[Difference]


class RecordProblem(TypedDict):
    code: str
    field: str | None
    message: str


class RecordResult(TypedDict):
    status: Status
    identity: NotRequired[str]
    """Before a write: the same for two records of one fact."""
    content: NotRequired[str]
    """Before a write: the same for two records that say the same."""
    preview: NotRequired[Preview]
    problem: NotRequired[RecordProblem]


class ImportReply(TypedDict):
    written: bool
    counts: Counts
    results: list[RecordResult]
    """One for each record, in their order."""
    state: str
