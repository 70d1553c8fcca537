"""The rows of a sheet, CSV or XLSX, as records."""

from collections.abc import Iterator, Mapping
from itertools import chain, islice, takewhile
from typing import Any

from factkeep.files import words
from factkeep.files.rows import Column, Findings, Note, ReadOptions, Row
from factkeep.service.domain.errors import BadInput

Cells = Mapping[int, str]
"""A row's cells that are not empty, by column."""
CellRow = tuple[int, Cells | BadInput]
Fields = dict[int, str | None]
"""The field of each column that has a heading: None if unknown, and empty if left out."""

HEADER_ROWS = 100
"""How far down a header is looked for."""
CONTINUED = "value_continued"
"""The last column. It and the cells to its right hold what one XLSX cell cannot."""

_EXACT = ("value", "description")
_NULLABLE = ("description", "user", "thread", "expires_at", "happened_at", "updated_by")
_RENAMED = {"export_format": "format", "record": "type"}
_SAMPLE_CHARS = 100
_SAMPLE_ROWS = 20
_MOST_COLUMNS = 100


class Unreadable(str):
    """Stands for a cell that has no text to give, and says why."""


class NoHeader(BadInput):
    code = "no_header"

    def __init__(self, headings: list[str]) -> None:
        seen = f" Its headings seem to be {', '.join(map(words.quoted, headings[:10]))}."
        super().__init__(
            f"None of the first {HEADER_ROWS} rows is a header with the columns `key` and `value` "
            f"(or `Ключ` and `Значение`).{seen if headings else ''}",
            "Add one, or say what each column holds with --column HEADING=FIELD.",
        )


def fields_of(cells: Cells, options: ReadOptions) -> Fields:
    chosen = {words.plain(name): words.COLUMNS.find(to) for name, to in options.columns.items()}
    chosen |= dict.fromkeys(map(words.plain, options.ignore), "")
    headings = {column: text for column, text in cells.items() if text.strip()}
    known = {column: words.COLUMNS.find(text) for column, text in headings.items()}
    for column, field in known.items():
        if field in ("id", "action"):
            known[column] = ""
        # Outside an export, "Автор" is more likely a book's author than a fact's.
        if field == "updated_by" and not headings[column].isascii():
            known[column] = field if "export_format" in known.values() else None
    return {c: chosen.get(words.plain(text), known[c]) for c, text in headings.items()}


def is_header(fields: Fields) -> bool:
    return {"key", "value"} <= set(fields.values())


class Table:
    """The rows under a header. Making one reads as far as the header, or raises NoHeader."""

    def __init__(
        self, sheet: str | None, rows: Iterator[CellRow], options: ReadOptions, found: Findings
    ) -> None:
        above: list[Cells] = []
        for number, cells in takewhile(lambda row: row[0] <= HEADER_ROWS, rows):
            if isinstance(cells, BadInput) or not (fields := fields_of(cells, options)):
                continue
            if is_header(fields):
                self._header_row = number
                break
            above.append(cells)
        else:
            raise NoHeader(_likely_header(above, options, found))
        if above:
            message = f"Left out the rows above the header: {len(above)}."
            found.notes.append(Note("above_header", sheet, len(above), message))
        self._sheet, self._header, self._fields = sheet, cells, fields
        self._options = options
        key = next(cells[column] for column, field in fields.items() if field == "key")
        # Few enough to look for in every row.
        self._key_headings = {
            mark + case(heading)
            for heading in (key, key.strip(), "key", "ключ")
            for case in (str, str.lower, str.upper, str.capitalize)
            for mark in ("", "\ufeff")
        }
        self._values = [column for column, field in fields.items() if field == "value"]
        self._last = max(fields)
        # An exported cell that is empty means that the fact has none.
        self._empty = {field: None for field in fields.values() if field in _NULLABLE}
        top = list(islice(rows, _SAMPLE_ROWS))
        _note_columns(cells, fields, [c for _, c in top if not isinstance(c, BadInput)], found)
        self._rows = chain(top, rows)
        self._check(options)

    def rows(self) -> Iterator[Row]:
        for number, cells in self._rows:
            if isinstance(cells, BadInput):
                yield Row(self._sheet, number, cells)
            elif not self._is_header(cells):
                if any(self._fields.get(c) != "" and not t.isspace() for c, t in cells.items()):
                    yield Row(self._sheet, number, self._record(cells))
            elif fields_of(cells, self._options) != self._fields:
                message = "This row is a second header, with other columns than the first."
                hint = "Put each table in a sheet or file of its own."
                yield Row(self._sheet, number, BadInput(message, hint, code="second_header"))

    def reads(self, row: int, column: int) -> bool:
        return row > self._header_row and bool(self._fields.get(column))

    def _check(self, options: ReadOptions) -> None:
        """An unknown column is refused, since it may name an owner or an expiry."""
        where = f" of the sheet {words.quoted(self._sheet)}" if self._sheet else ""
        if unknown := [self._header[c].strip() for c, f in self._fields.items() if f is None]:
            raise BadInput(
                f"These columns{where} are unknown: {', '.join(map(words.quoted, unknown[:20]))}.",
                "Map each with --column HEADING=FIELD, or leave it out with --ignore HEADING. "
                "The usual fields are key, value, description, scope, user and thread.",
                code="unknown_columns",
            )
        mapped = set(map(words.plain, options.columns))
        on_purpose = any(words.plain(self._header[column]) in mapped for column in self._values)
        names = [f for f in self._fields.values() if f and not (f == "value" and on_purpose)]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise BadInput(
                f"Two columns{where} hold `{twice}`.", "Leave one out.", code="repeated_column"
            )

    def _is_header(self, cells: Cells) -> bool:
        """Joined files have several. In a fact such as key=value, some cell is no heading."""
        if self._key_headings.isdisjoint(cells.values()):
            return False
        fields = fields_of(cells, self._options)
        return is_header(fields) and None not in fields.values()

    def _record(self, cells: Cells) -> dict[str, Any] | BadInput:
        texts: dict[str, Any] = {}
        rest = ""
        for column, text in cells.items():
            field = self._fields.get(column)
            if field == "":
                continue
            if isinstance(text, Unreadable):
                hint = "Give the cell the Text format, and type what it should hold."
                return BadInput(str(text), hint, code="bad_cell")
            if field == CONTINUED or (
                column > self._last and self._fields[self._last] == CONTINUED
            ):
                rest += text
            elif field:
                texts[_RENAMED.get(field, field)] = text
            elif not text.isspace():
                return BadInput(
                    f"Column {column + 1} holds {words.quoted(text)}, and has no heading.",
                    "Name the column. In CSV, quote a cell that holds the separator.",
                    code="no_heading",
                )
        if rest:
            texts["value"] = texts.get("value", "") + rest
        if "format" not in texts:
            texts = {n: t if n in _EXACT else t.strip() for n, t in texts.items() if t.strip()}
        elif self._sheet is None:
            # A CSV export puts an apostrophe before what could start a formula.
            texts = self._empty | {name: text.removeprefix("'") for name, text in texts.items()}
        else:
            texts = self._empty | texts
        # A blank value is more often a slip than an empty text, unless its format is named.
        if "value_format" in texts:
            texts.setdefault("value", "")
        if len(self._values) > 1:
            parts = {self._header[c].strip(): cells[c] for c in self._values if c in cells}
            texts["value"] = parts or None
        return texts


def _likely_header(rows: list[Cells], options: ReadOptions, found: Findings) -> list[str]:
    """The widest of the first rows, whose cells a person can then map to fields."""
    if not rows:
        return []
    widest = max(rows[:5], key=len)
    _note_columns(widest, fields_of(widest, options), rows[rows.index(widest) + 1 :], found)
    return [text.strip() for text in widest.values()]


def _note_columns(header: Cells, fields: Fields, rows: list[Cells], found: Findings) -> None:
    for column, field in islice(fields.items(), _MOST_COLUMNS):
        heading = header[column].strip()[:_SAMPLE_CHARS]
        sample = next((cells[column] for cells in rows if column in cells), "")
        found.columns.setdefault(heading, Column(heading, field, str(sample)[:_SAMPLE_CHARS]))
