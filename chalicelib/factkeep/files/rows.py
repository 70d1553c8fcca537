"""What reading a file gives, whatever the file's format."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from msgspec import Struct

from factkeep.service.domain.errors import BadInput

FORMAT = 2
"""On every exported record. It changes when an older release would misread one."""
ROW_BYTES = 2**21
BATCH_ROWS = 2_000
MOST_LISTED = 1_000
"""How many bad rows, or changes of one kind, a report lists."""


class ReadOptions(NamedTuple):
    encoding: str = "utf-8"
    sheet: str | None = None
    columns: Mapping[str, str] = {}
    """The field that a heading stands for."""
    ignore: Sequence[str] = ()
    namespaces: Sequence[str] = ()
    """Where a LangGraph namespace has its user, such as `memories/{user}`."""


class Row(NamedTuple):
    sheet: str | None
    number: int
    """As an editor or a spreadsheet shows it."""
    record: dict[str, Any] | BadInput
    """Or why the row cannot be read. The rows after it still can."""


class Batch(NamedTuple):
    sheet: str | None
    rows: list[int]
    records: bytes
    """A JSON array, with one record for each of `rows`."""
    ordered: bool = False
    """It has more than facts: say a project that later rows need, or a thread's messages."""


class RowProblem(Struct, frozen=True):
    row: int
    sheet: str | None
    code: str
    message: str


class Note(Struct, frozen=True):
    """Something that was left out, or that deserves a look, and is no error."""

    code: str
    sheet: str | None
    count: int
    message: str


class Column(Struct):
    heading: str
    field: str | None
    """None if it is unknown, and empty if it is left out."""
    sample: str = ""


class Position(Struct):
    """How far a file has been read. JSON Lines may come in parts, each after the last."""

    row: int = 0
    in_backup: bool = False
    """A full backup has begun, and its last line has not come yet."""


class Findings:
    """What a reader learns about a file besides its rows."""

    def __init__(self) -> None:
        self.notes: list[Note] = []
        self.columns: dict[str, Column] = {}


def row_too_long(number: int) -> BadInput:
    return BadInput(
        f"Row {number} is longer than {ROW_BYTES // 2**20} MB.",
        "Look there for a double quote that is never closed, or a value over 256 KB.",
        code="row_too_long",
    )
