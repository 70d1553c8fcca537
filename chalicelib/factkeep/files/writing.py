"""Writing a file in pieces, which give the whole when they are joined."""

import csv
import io
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from factkeep.files import columns, words
from factkeep.files.words import Language
from factkeep.files.xlsx import Archive, xlsx_piece
from factkeep.service.domain import jsontext

FileFormat = Literal["jsonl", "csv", "xlsx"]

CONTENT_TYPES: dict[FileFormat, str] = {
    "jsonl": "application/jsonl",
    "csv": "text/csv; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


class Layout(NamedTuple):
    format: FileFormat
    language: Language
    history: bool


def write_piece(
    layout: Layout, records: Sequence[dict[str, Any]], archive: Archive, *, first: bool, last: bool
) -> bytes:
    """`archive` is how far an XLSX file has come. It is moved on."""
    if layout.format == "jsonl":
        return b"".join(jsontext.encode(record) + b"\n" for record in records)
    names = [*columns.EXPORTED, *(columns.HISTORY if layout.history else ())]
    rows = [columns.cells_of(record, names, layout.language) for record in records]
    header = [words.COLUMNS.write(name, layout.language) for name in (*names, columns.CONTINUED)]
    if layout.format == "xlsx":
        return xlsx_piece(archive, header, rows, last=last)
    # Excel reads UTF-8 only after a BOM, and splits at the separator of the user's language.
    text = io.StringIO()
    writer = csv.writer(text, delimiter=";" if layout.language == "ru" else ",")
    if first:
        text.write("\ufeff")
        writer.writerow(header[:-1])
    writer.writerows(map(columns.guard, row) for row in rows)
    return text.getvalue().encode()
