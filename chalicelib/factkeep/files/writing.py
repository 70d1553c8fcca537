"""Writing a file in pieces, which give the whole when they are joined."""

import csv
import io
import re
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from factkeep.files import words
from factkeep.files.columns import CONTINUED
from factkeep.files.words import Language
from factkeep.files.xlsx import Archive, xlsx_piece
from factkeep.service.domain import jsontext
from factkeep.service.domain.values import as_text, is_text

FileFormat = Literal["jsonl", "csv", "xlsx"]

CONTENT_TYPES: dict[FileFormat, str] = {
    "jsonl": "application/jsonl",
    "csv": "text/csv; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
_EXPORTED = (
    *("scope", "key", "value", "value_format", "description", "user", "thread", "memory_type"),
    *("source", "confidence", "locked", "expires_at", "created_at", "updated_at", "updated_by"),
    *("export_format", "happened_at", "export_stamp"),
)
_HISTORY = ("record", "action")
MESSAGE_COLUMNS = {
    "key": "id",
    "value": "content",
    "source": "role",
    "description": "name",
    "happened_at": "at",
    "record": "type",
}
"""Which of a message's fields each column holds."""
_FORMULA = re.compile(r"[\t\r\n']|\s*[=+\-@＝＋－＠]")


class Layout(NamedTuple):
    format: FileFormat
    language: Language
    history: bool


def write_piece(
    layout: Layout, records: Sequence[dict[str, Any]], archive: Archive, *, first: bool, last: bool
) -> bytes:
    """`archive` is how far an XLSX file has come. It is moved on."""
    if layout.format == "jsonl":
        return jsontext.encode_lines(records)
    names = [*_EXPORTED, *(_HISTORY if layout.history else ())]
    rows = [_cells(record, names, layout.language) for record in records]
    header = [words.COLUMNS.write(name, layout.language) for name in (*names, CONTINUED)]
    if layout.format == "xlsx":
        return xlsx_piece(archive, header, rows, last=last)
    # Excel reads UTF-8 only after a BOM, and splits at the separator of the user's language.
    text = io.StringIO()
    writer = csv.writer(text, delimiter=";" if layout.language == "ru" else ",")
    if first:
        text.write("\ufeff")
        writer.writerow(header[:-1])
    writer.writerows(map(_guarded, row) for row in rows)
    return text.getvalue().encode()


def _guarded(text: str) -> str:
    """A CSV cell that no spreadsheet takes for a formula."""
    return "'" + text if _FORMULA.match(text) else text


def _cells(record: dict[str, Any], names: Sequence[str], language: Language) -> list[str]:
    if record.get("type") == "message":
        shown = record | {name: record[own] for name, own in MESSAGE_COLUMNS.items()}
        shown["export_format"] = str(record["format"])
        return [shown.get(name) or "" for name in names]
    value, author = record["value"], record["updated_by"]
    confidence = repr(record["confidence"])
    shown = record | {
        "scope": words.SCOPES.write(record["scope"], language),
        "value": as_text(value),
        "value_format": "text" if is_text(value) else "json",
        # A Russian spreadsheet takes 0.5 for text, and 1.1 for a date.
        "confidence": confidence.replace(".", ",") if language == "ru" else confidence,
        "locked": words.SWITCHES.write(record["locked"], language),
        "updated_by": author and jsontext.encode({k: v for k, v in author.items() if v}).decode(),
        "export_format": str(record["format"]),
        "record": record.get("type", "fact"),
    }
    return [shown.get(name) or "" for name in names]
