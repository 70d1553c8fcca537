"""What the record types of one import request share."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from msgspec import Struct

from factkeep.service.domain.identity import AdminCaller
from factkeep.service.operations.importing.protocol import Counts, ImportRequest, RecordResult
from factkeep.service.operations.importing.targets import Targets


class State(Struct):
    """What one batch hands to the next. It grants nothing: each request is checked anew."""

    started: float
    declared: set[str] = set()
    """The projects that the file's own records create."""
    empty: dict[str, bool] = {}
    """Whether a project held no facts before the import wrote to it."""


class Run(NamedTuple):
    admin: AdminCaller
    request: ImportRequest
    targets: Targets
    counts: Counts
    started: float
    now: float


class RecordType(Protocol):
    """Imports the records of one `type`. It is made anew for each request."""

    def check(self, record: dict[str, Any]) -> Any:
        """Raises BadInput or Forbidden for a bad record. What it returns goes to `apply`."""

    def apply(self, checked: Sequence[Any], *, write: bool) -> list[RecordResult]:
        """Says what becomes of each record and counts it; with `write`, also stores it.

        By then the batch's projects exist. Applying a record twice must store it once.
        """
