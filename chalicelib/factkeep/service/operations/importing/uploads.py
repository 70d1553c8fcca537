"""Reading a file for a caller that cannot, such as the console. Nothing is stored."""

import gzip
import zlib
from base64 import b64decode, b64encode
from io import BytesIO
from typing import Annotated

from msgspec import to_builtins
from pydantic import BeforeValidator, Field, WithJsonSchema
from typing_extensions import TypedDict

from factkeep.files.reading import Reader
from factkeep.files.rows import MOST_LISTED, Batch, Position, ReadOptions
from factkeep.service.domain import limits
from factkeep.service.domain.clock import Deadline
from factkeep.service.domain.cursors import make_cursor, read_cursor
from factkeep.service.domain.errors import BadInput, TooLarge
from factkeep.service.domain.inputs import Input

_UNPACKED_BYTES = 2**26
# Lambda caps a reply at 6 MB.
_REPLY_BYTES = 5_500_000
_ROW_NUMBER_BYTES = 8
_Name = Annotated[str, Field(max_length=200)]


def _from_base64(given: object) -> bytes:
    if isinstance(given, str):
        try:
            return b64decode(given, validate=True)
        except ValueError:
            pass
    raise ValueError("should be base64, with no line breaks")


class ReadRequest(Input):
    data: Annotated[
        bytes,
        BeforeValidator(_from_base64),
        WithJsonSchema({"type": "string", "contentEncoding": "base64"}),
    ]
    gzip: bool = False
    """Whether `data` is compressed, and the reply's `records` should be."""
    position: _Name | None = None
    """From the last reply, for each later part of a JSON Lines file."""
    last: bool = True
    encoding: _Name = "utf-8"
    sheet: _Name | None = None
    columns: Annotated[dict[_Name, _Name], Field(max_length=200)] = {}  # noqa: RUF012
    ignore: Annotated[list[_Name], Field(max_length=200)] = []  # noqa: RUF012
    namespaces: Annotated[list[_Name], Field(max_length=50)] = []  # noqa: RUF012


class ReadBatch(TypedDict):
    sheet: str | None
    rows: list[int]
    records: str
    """A JSON array as text, so that its numbers keep their digits; with `gzip`, as base64."""


class ReadProblem(TypedDict):
    row: int
    sheet: str | None
    code: str
    message: str


class ReadNote(TypedDict):
    code: str
    sheet: str | None
    count: int
    message: str


class ReadColumn(TypedDict):
    heading: str
    field: str | None
    sample: str


class ReadReply(TypedDict):
    batches: list[ReadBatch]
    bad: int
    problems: list[ReadProblem]
    notes: list[ReadNote]
    columns: list[ReadColumn]
    backup: bool
    """Whether the file creates projects."""
    position: str


class UnreadableFile(BadInput):
    """With the file's columns, so that a page can offer to map them."""

    def __init__(self, cause: BadInput, columns: list[ReadColumn]) -> None:
        super().__init__(cause.message, cause.hint, code=cause.code)
        self.columns = columns


def read_upload(request: ReadRequest) -> ReadReply:
    position = read_cursor("read", request.position, Position) if request.position else None
    options = ReadOptions(**request.model_dump(include=set(ReadOptions._fields)))
    reader, deadline = Reader(options, position), Deadline(limits.REQUEST_SECONDS)
    file = BytesIO(_unpacked(request.data) if request.gzip else request.data)
    batches: list[ReadBatch] = []
    problems: list[ReadProblem] = []
    bad = size = 0
    try:
        for item in reader.batches(file, last=request.last):
            if isinstance(item, Batch):
                text = b64encode(gzip.compress(item.records, 6)) if request.gzip else item.records
                batches.append({"sheet": item.sheet, "rows": item.rows, "records": text.decode()})
                # Plain JSON is escaped twice on its way out, which can make it four times as long.
                size += len(text) * (1 if request.gzip else 4) + _ROW_NUMBER_BYTES * len(item.rows)
            elif (bad := bad + 1) <= MOST_LISTED:
                problems.append(to_builtins(item))
                size += 2 * len(item.message)
            if size > _REPLY_BYTES or deadline.passed:
                raise _too_large()
    except TooLarge:
        raise
    except BadInput as error:
        raise UnreadableFile(error, to_builtins([*reader.columns.values()])) from None
    return {
        "batches": batches,
        "bad": bad,
        "problems": problems,
        "notes": to_builtins(reader.notes[:100]),
        "columns": to_builtins([*reader.columns.values()][:200]),
        "backup": reader.has_projects,
        "position": make_cursor("read", reader.position),
    }


def _unpacked(data: bytes) -> bytes:
    try:
        content = gzip.GzipFile(fileobj=BytesIO(data)).read(_UNPACKED_BYTES + 1)
    except (OSError, EOFError, zlib.error):
        raise BadInput("`data` is not gzip.", "Compress it, or leave `gzip` out.") from None
    if len(content) > _UNPACKED_BYTES:
        raise _too_large()
    return content


def _too_large() -> TooLarge:
    return TooLarge(
        "The file is too large to be read in one request.",
        "Use `factkeep import FILE --project PROJECT`, which takes any size.",
    )
