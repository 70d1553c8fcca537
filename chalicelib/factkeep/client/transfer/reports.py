"""What an import tells its caller."""

from typing import Literal

from msgspec import Struct

from factkeep.files.rows import Note, RowProblem


class Counts(Struct, frozen=True):
    rows: int = 0
    created: int = 0
    updated: int = 0
    unchanged: int = 0
    skipped: int = 0
    """Facts that exist with other content, where `overwrite` is off."""
    stale: int = 0
    """Exported facts that have changed or gone since the export, where `force` is off."""
    expired: int = 0
    bad: int = 0
    revisions: int = 0
    """Rows of history, which are never imported."""
    projects: int = 0
    agents: int = 0
    agents_kept: int = 0
    """Agents whose settings differ from the file's, and stay as they are."""
    messages: int = 0
    messages_left: int = 0
    """Messages that are there already, have expired, or were forgotten since the export."""


class Difference(Struct, frozen=True):
    field: str
    old: str | None
    new: str | None


class RowChange(Struct, frozen=True):
    """A row beside what is stored. Long texts are cut."""

    row: int
    sheet: str | None
    status: Literal["created", "updated", "skipped", "stale"]
    type: str
    project: str | None
    scope: str | None
    user: str | None
    thread: str | None
    key: str
    exists: bool
    differences: list[Difference]


class ImportProgress(Struct, frozen=True):
    phase: Literal["check", "write"]
    progress: float
    counts: Counts


class ImportReport(Struct, frozen=True):
    written: bool
    counts: Counts
    problems: list[RowProblem]
    """The first thousand."""
    changes: list[RowChange]
    """The first 20 new facts, and the first thousand rows of each other status."""
    notes: list[Note]

    @property
    def ok(self) -> bool:
        return not self.counts.bad
