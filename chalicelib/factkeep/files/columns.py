"""Records as the rows of a sheet, CSV or XLSX."""

import re
from collections.abc import Callable, Collection, Mapping
from typing import Any

import msgspec
from msgspec import Raw

from factkeep.files import words
from factkeep.files.records import Record, check_format, checked
from factkeep.files.words import Language
from factkeep.service.domain import jsontext, limits
from factkeep.service.domain.errors import BadInput, TooLarge
from factkeep.service.domain.facts import Author
from factkeep.service.domain.values import as_text, is_text

Cells = Mapping[int, str]
"""A row's cells that are not empty, by column."""
Header = dict[int, str]
"""The field that each column holds."""

HEADER_ROWS = 100
"""How far down a header is looked for."""
CONTINUED = "value_continued"
"""The last column. It and the cells to its right hold what one XLSX cell cannot."""
EXPORTED = (
    *("scope", "key", "value", "value_format", "description", "user", "thread", "memory_type"),
    *("source", "confidence", "locked", "expires_at", "created_at", "updated_at", "updated_by"),
    "export_format",
)
HISTORY = ("record", "action")

_IGNORED = "id"
_EXACT = ("value", "description")
_NULLABLE = ("description", "user", "thread", "expires_at", "updated_by")
_FORMULA = re.compile(r"[\t\r\n']|\s*[=+\-@＝＋－＠]")


class UnknownColumns(BadInput):
    code = "unknown_columns"

    def __init__(self, columns: list[str]) -> None:
        super().__init__(
            f"These columns are unknown: {', '.join(map(words.quoted, columns))}.",
            f"Rename or remove them, or leave them out with --ignore. Known columns: "
            f"{', '.join(EXPORTED[:12])}.",
        )
        self.columns = columns


def no_header() -> BadInput:
    return BadInput(
        f"None of the first {HEADER_ROWS} rows is a header with the columns `key` and `value` "
        "(or `Ключ` and `Значение`).",
        "Add one. The file must be CSV, XLSX, or JSON Lines with one object on each line.",
        code="no_header",
    )


def header_in(cells: Cells, ignore: Collection[str]) -> Header | None:
    """None where the row is no header. An unknown column is refused: it may name an owner."""
    ignored = set(map(words.plain, ignore))
    found = {
        column: _IGNORED if words.plain(text) in ignored else words.COLUMNS.find(text)
        for column, text in cells.items()
        if text.strip()
    }
    if not {"key", "value"} <= set(found.values()):
        return None
    if unknown := [cells[column].strip()[:100] for column, name in found.items() if name is None]:
        raise UnknownColumns(unknown[:100])
    header = {column: name for column, name in found.items() if name}
    names = [name for name in header.values() if name != _IGNORED]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise BadInput(f"Two columns hold `{twice}`.", "Remove one of them.", code="bad_file")
    return header


def is_data(cells: Cells, header: Header) -> bool:
    """Blank rows are not, nor is the header where it comes again."""
    repeats = 0
    for column, text in cells.items():
        if text.isspace():
            continue
        name = header.get(column)
        if name is None or (name != _IGNORED and words.COLUMNS.find(text) != name):
            return True
        repeats += name != _IGNORED
    return repeats == 1


def guard(text: str) -> str:
    """A CSV cell that no spreadsheet takes for a formula."""
    return "'" + text if _FORMULA.match(text) else text


def record_in(cells: Cells, header: Header, *, guarded: bool = False) -> Record:
    texts = _by_field(cells, header)
    fields: dict[str, Any] = {}
    if stamp := texts.pop("export_format", "").strip():
        check_format(checked("export_format", words.read_whole, stamp))
        # An exported cell is exact, and an empty one means that the fact has none.
        fields = {name: None for name in header.values() if name in _NULLABLE}
        if guarded:
            texts = {name: text.removeprefix("'") for name, text in texts.items()}
    else:
        texts = {n: t if n in _EXACT else t.strip() for n, t in texts.items() if not t.isspace()}
    for name, text in texts.items():
        fields[name] = checked(name, _READERS[name], text) if name in _READERS else text
    # A blank value is more often a slip than an empty text, unless its format is named.
    if "value" in texts or "value_format" in texts:
        fields["value"] = Raw(jsontext.encode(texts.get("value", "")))
    fields["type"] = fields.pop("record", "fact")
    return Record(**fields)


def _by_field(cells: Cells, header: Header) -> dict[str, str]:
    texts, rest = {}, []
    for column, text in cells.items():
        name = header.get(column)
        if name is None and column > max(header) and header[max(header)] == CONTINUED:
            name = CONTINUED
        if name == CONTINUED:
            rest.append(text)
        elif name is None and not text.isspace():
            raise BadInput(
                f"Column {column + 1} holds {words.quoted(text)}, and has no heading.",
                "Name the column. In CSV, put a cell that holds the separator in double quotes.",
            )
        elif name and name not in (_IGNORED, "action"):
            texts[name] = text
    if sum(map(len, rest)) > limits.VALUE_BYTES:
        raise TooLarge(f"The value is over the limit of {limits.VALUE_BYTES // 1024} KB.", "")
    if rest:
        texts["value"] = texts.get("value", "") + "".join(rest)
    return texts


def cells_of(record: dict[str, Any], names: Collection[str], language: Language) -> list[str]:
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


def _read_author(text: str) -> Author:
    try:
        return msgspec.json.decode(text, type=Author)
    except (msgspec.DecodeError, RecursionError):
        raise ValueError("should be JSON, as an export writes it") from None


_READERS: dict[str, Callable[[str], object]] = {
    "confidence": words.read_number,
    "locked": words.SWITCHES.read,
    "ttl_seconds": words.read_whole,
    "updated_by": _read_author,
}
