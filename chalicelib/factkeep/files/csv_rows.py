"""The cells of a CSV file."""

import csv
import re
from collections.abc import Iterator
from itertools import chain, islice

from factkeep.files.columns import HEADER_ROWS, CellRow, fields_of, is_header
from factkeep.files.rows import ROW_BYTES, Findings, Note, ReadOptions, row_too_long
from factkeep.service.domain.errors import BadInput

csv.field_size_limit(max(csv.field_size_limit(), ROW_BYTES))

_SEPARATORS = ",;\t|"
_QUOTING = 'Put the whole cell in double quotes, and double those inside it: "a ""b"" c".'


def csv_cells(lines: Iterator[str], options: ReadOptions, found: Findings) -> Iterator[CellRow]:
    top = list(islice(lines, HEADER_ROWS))
    separator, header_row, header = _find_header(top, options)
    # A file with a space after each separator, as people type it.
    padded = len(header) > 1 and all(cell.startswith(" ") for cell in header[1:] if cell)
    exported = "export_format" in fields_of(dict(enumerate(header)), options).values()
    lines = chain(top, lines)
    # A title may hold stray quotes.
    lenient = csv.reader(lines, delimiter=separator)
    for number, row in enumerate(islice(lenient, header_row), 1):
        yield number, {column: cell for column, cell in enumerate(_bare(row)) if cell}
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=padded, strict=True)
    number, several_lines, first = header_row, 0, 0
    while True:
        number, lines_before = number + 1, reader.line_num
        try:
            row = next(reader)
        except StopIteration:
            break
        except csv.Error as error:
            if "field limit" in str(error):
                raise row_too_long(number) from None
            yield number, _open_quote("A cell starts with a double quote, and has none at its end.")
            continue
        if reader.line_num - lines_before > 1 and not exported:
            if _swallowed_rows(row, separator, padded):
                yield number, _open_quote("A cell's double quote is closed only in a later row.")
                continue
            several_lines, first = several_lines + 1, first or number
        cells = [cell.strip(" ") for cell in row] if padded else row
        yield number, {column: cell for column, cell in enumerate(cells) if cell}
    if several_lines:
        message = (
            f"Rows with a cell of several lines: {several_lines:,}, from row {first}. "
            "If that is a surprise, look there for a stray double quote."
        )
        found.notes.append(Note("several_lines", None, several_lines, message))


def _find_header(top: list[str], options: ReadOptions) -> tuple[str, int, list[str]]:
    """The separator, and the header with its number. Failing that, the widest row stands in."""
    rows = [
        (separator, number, row)
        for separator in _SEPARATORS
        for number, row in enumerate(
            csv.reader((line[: ROW_BYTES // HEADER_ROWS] for line in top), delimiter=separator), 1
        )
    ]
    headers = (r for r in rows if is_header(fields_of(dict(enumerate(_bare(r[2]))), options)))
    return next(headers, None) or max(rows, key=lambda r: (r[1] <= 5, sum(map(bool, r[2]))))


def _bare(row: list[str]) -> list[str]:
    return [cell.strip().strip('"') for cell in row]


def _swallowed_rows(row: list[str], separator: str, padded: bool) -> bool:
    """Whether a quote was left open until an inch mark, as in 27", closed it by chance.

    The cell then ends in a digit, and each of its later lines has the separators of a row.
    """
    between_cells = re.compile(re.escape(separator) + ("" if padded else "(?! )"))
    for column, cell in enumerate(row):
        later = [line for line in cell.splitlines()[1:] if line]
        like_rows = (len(between_cells.findall(line)) >= max(column, 1) for line in later)
        if later and cell[-1].isdigit() and all(like_rows):
            return True
    return False


def _open_quote(message: str) -> BadInput:
    return BadInput(message, _QUOTING, code="open_quote")
