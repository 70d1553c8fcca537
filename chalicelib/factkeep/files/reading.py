"""A file of any format, as batches of the plain records that the import route takes."""

import codecs
import io
import re
from collections.abc import Iterator
from itertools import chain
from typing import IO, Any

from factkeep.files import words
from factkeep.files.columns import Table
from factkeep.files.csv_rows import csv_cells
from factkeep.files.json_rows import json_rows
from factkeep.files.rows import (
    BATCH_ROWS,
    ROW_BYTES,
    Batch,
    Findings,
    Position,
    ReadOptions,
    Row,
    RowProblem,
    row_too_long,
)
from factkeep.service.domain import jsontext
from factkeep.service.domain.errors import BadInput

BATCH_BYTES = 2**20
_ZIP = b"PK\x03\x04"
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_LONGEST_LINE = 2**28
# A chat model may say a sentence first. A double quote would open a CSV cell that holds the fence.
_FENCE = re.compile(r'(?:[^"\n]*\n){0,3}?(?:```|~~~).*\n')


class Reader(Findings):
    def __init__(self, options: ReadOptions, position: Position | None = None) -> None:
        super().__init__()
        for field in options.columns.values():
            if not words.COLUMNS.find(field):
                raise BadInput(
                    f"A column is mapped to {words.quoted(field)}, which is no field.",
                    "The usual fields are key, value, description, scope, user and thread.",
                )
        self.options = options
        self.position = position or Position()
        self.has_projects = False

    def batches(self, file: IO[bytes], *, last: bool = True) -> Iterator[Batch | RowProblem]:
        """Raises BadInput where the file as a whole cannot be read."""
        sheet, size, commas, ordered = None, 0, 0, False
        numbers: list[int] = []
        lines: list[bytes] = []
        for row in self._rows(file):
            if isinstance(line := self._encoded(row), BadInput):
                yield RowProblem(row.number, row.sheet, line.code, _sentence(line))
                continue
            # A request may hold only so many numbers, and there is a comma for each.
            commas += (own_commas := line.count(b",") + 1)
            full = (
                len(lines) == BATCH_ROWS or size > BATCH_BYTES or commas > jsontext.MOST_FRACTIONS
            )
            if lines and (full or row.sheet != sheet):
                yield Batch(sheet, numbers, b"[%b]" % b",".join(lines), ordered)
                numbers, lines, size, commas, ordered = [], [], 0, own_commas, False
            sheet, size = row.sheet, size + len(line)
            ordered = ordered or (isinstance(row.record, dict) and "type" in row.record)
            numbers.append(row.number)
            lines.append(line)
        if last and self.position.in_backup:
            raise BadInput(
                f"The backup is incomplete: it stops at line {self.position.row}, "
                'without its last line, {"format":2,"type":"end"}.',
                "Copy or export it again. To restore only what is there, add that line.",
                code="incomplete_backup",
            )
        if lines:
            yield Batch(sheet, numbers, b"[%b]" % b",".join(lines), ordered)

    def _encoded(self, row: Row) -> bytes | BadInput:
        if isinstance(row.record, BadInput):
            return row.record
        if "type" in row.record:
            self._follow_backup(row.record)
        line = jsontext.encode(row.record)
        return line if len(line) <= ROW_BYTES else row_too_long(row.number)

    def _follow_backup(self, record: dict[str, Any]) -> None:
        if record["type"] == "end":
            self.position.in_backup = False
        elif record["type"] == "project":
            self.has_projects = True
            # Backups of format 1 have no last line.
            self.position.in_backup |= record.get("format") not in (None, 1)

    def _rows(self, file: IO[bytes]) -> Iterator[Row]:
        """The content tells the format, since a file's name often does not."""
        head = file.read(2**16)
        file.seek(0)
        if head.startswith(_OLD_OFFICE):
            raise BadInput(
                "The file is an old XLS workbook, or one with a password.",
                "Save it as XLSX with no password, or as CSV UTF-8.",
                code="old_workbook",
            )
        if head.startswith(_ZIP):
            from factkeep.files.workbook import workbook_rows

            return workbook_rows(file, self.options, self)
        encoding = _checked_encoding(self.options.encoding, head)
        start = head.decode(encoding, "ignore").lstrip("\ufeff \t\r\n")
        lines = self._lines(file, encoding)
        if self.position.row or _is_json(start):
            return json_rows(lines, self.position, self.options, self)
        if not start:
            raise BadInput("The file is empty.", "Choose a file with facts.", code="empty_file")
        cells = csv_cells(lines, self.options, self)
        return Table(None, cells, self.options, self).rows()

    def _lines(self, file: IO[bytes], encoding: str) -> Iterator[str]:
        text = io.TextIOWrapper(file, encoding, newline="")
        try:
            first = text.readline(_LONGEST_LINE).lstrip("\ufeff")
            yield from chain([first], iter(lambda: text.readline(_LONGEST_LINE), ""))
        except UnicodeError:
            raise BadInput(
                f"The file is not {encoding.upper()} text.",
                'Save it as "CSV UTF-8", or name its encoding (--encoding): cp1251 for Russian '
                'Excel\'s "CSV", utf-16 for "Unicode text".',
                code="bad_encoding",
            ) from None
        finally:
            # The file is the caller's to close.
            if not file.closed:
                text.detach()


def _is_json(start: str) -> bool:
    """Even under a Markdown fence or a comment, which is then the line that is not JSON."""
    if fence := _FENCE.match(start):
        start = start[fence.end() :].lstrip()
    elif start.startswith(("#", "//")):
        start = start.partition("\n")[2].lstrip()
    return start.startswith("{") or (start[:1] == "[" and start[1:].lstrip()[:1] in ("{", "]"))


def _checked_encoding(name: str, head: bytes) -> str:
    try:
        "".encode(name)
    except (LookupError, ValueError):
        raise BadInput(
            "`encoding` should be utf-8, utf-16, or one such as cp1251, cp1252, koi8-r or cp866.",
            "Leave it out for UTF-8.",
        ) from None
    encoding = codecs.lookup(name).name
    try:
        is_utf8 = not codecs.getincrementaldecoder("utf-8")().decode(head).isascii()
    except UnicodeError:
        is_utf8 = False
    if is_utf8 and not encoding.startswith("utf"):
        raise BadInput(
            f"The file is UTF-8, and reading it as {encoding} would garble it.",
            "Leave the encoding out.",
            code="bad_encoding",
        )
    return encoding


def _sentence(error: BadInput) -> str:
    return f"{error.message} {error.hint}".strip()
