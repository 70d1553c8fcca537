"""The cells of an XLSX workbook, each as the text that a person sees in it.

openpyxl reads the archive, the styles and the sheets. Its streaming mode drops merged ranges and
keeps every shared string in memory, so this module uses the parser that lies under that mode.
"""

import re
import struct
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from tempfile import TemporaryFile
from typing import IO, Any
from xml.etree.ElementTree import Element, ParseError, iterparse
from zipfile import BadZipFile, ZipFile

from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.stylesheet import apply_stylesheet
from openpyxl.utils.cell import column_index_from_string, get_column_letter
from openpyxl.utils.datetime import from_ISO8601, to_excel
from openpyxl.worksheet._reader import WorkSheetParser
from openpyxl.worksheet.worksheet import Worksheet
from openpyxl.xml.constants import REL_NS, SHARED_STRINGS, SHEET_MAIN_NS

from factkeep.files import words
from factkeep.files.columns import CellRow, NoHeader, Table, Unreadable
from factkeep.files.number_formats import shown
from factkeep.files.rows import Findings, Note, ReadOptions, Row
from factkeep.service.domain.errors import BadInput, TooLarge

# Real sheets pack 5 to 30 times. Deflate reaches 1,000 on a file made to fill a disk.
_BOMB_RATIO = 200
_BOMB_FROM = 2**25
_ROUNDED_FROM = 1e15
_STRING, _TEXT, _RUN, _VALUE, _FORMULA = (
    f"{{{SHEET_MAIN_NS}}}{name}" for name in ("si", "t", "r", "v", "f")
)
_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")
_DAMAGE = (BadZipFile, zlib.error, EOFError, ParseError, struct.error, OSError, RuntimeError)
_MISSING = (LookupError, ValueError, TypeError, AttributeError)
_STRICT_NAMESPACES = {
    b"http://purl.oclc.org/ooxml/spreadsheetml/main": SHEET_MAIN_NS.encode(),
    b"http://purl.oclc.org/ooxml/officeDocument/relationships": REL_NS.encode(),
}

# openpyxl warns of every feature that it would not write back, such as data validation.
warnings.filterwarnings("ignore", category=UserWarning, module=r"openpyxl\.(worksheet|styles)")


def workbook_rows(file: IO[bytes], options: ReadOptions, found: Findings) -> Iterator[Row]:
    with TemporaryFile() as texts, TemporaryFile() as offsets:
        with _reading("its archive"):
            book = _Book(file, _Strings(texts, offsets))
            sheets = [(s, link.target) for s, link in book.parser.find_sheets() if _is_sheet(link)]
        only = options.sheet and options.sheet.strip().casefold()
        if only and only not in (sheet.name.strip().casefold() for sheet, _ in sheets):
            raise BadInput(
                f"The workbook has no sheet {words.quoted(options.sheet or '')}.",
                f"Its sheets: {', '.join(words.quoted(sheet.name) for sheet, _ in sheets[:20])}.",
                code="no_sheet",
            )
        refusals: list[NoHeader] = []
        read = False
        for sheet, path in sheets:
            if only and only != sheet.name.strip().casefold():
                continue
            cells = _SheetCells(book, sheet.name, path)
            if sheet.state != "visible" and not only:
                _leave_out(cells, "hidden_sheet", "is hidden", found)
                continue
            try:
                table = Table(sheet.name, cells.rows, options, found)
            except NoHeader as refusal:
                refusals.append(refusal)
                _leave_out(cells, "no_header", "has no header with `key` and `value`", found)
                continue
            read = True
            yield from table.rows()
            yield from cells.merged_rows(table)
        if not read:
            raise refusals[0] if refusals else NoHeader([])


def _is_sheet(link: Any) -> bool:
    return bool(link.Type.endswith("/worksheet"))


def _leave_out(cells: "_SheetCells", code: str, reason: str, found: Findings) -> None:
    for _ in cells.rows:
        pass
    if cells.count:
        message = f"Left out this sheet, which {reason}. Rows in it: {cells.count:,}."
        found.notes.append(Note(code, cells.name, cells.count, message))


@contextmanager
def _reading(part: str) -> Iterator[None]:
    try:
        yield
    except (*_DAMAGE, *_MISSING):
        raise BadInput(
            f"The file is not a readable XLSX workbook: {part} is damaged or cut short.",
            "Open it in a spreadsheet program, and save it again as XLSX or CSV UTF-8.",
            code="bad_file",
        ) from None


class _Archive(ZipFile):
    """Finds a part as Excel does: in any letter case, and with either kind of slash."""

    def open(self, name: Any, *arguments: Any, **options: Any) -> IO[bytes]:
        parts = {part.filename.replace("\\", "/").lower(): part for part in self.infolist()}
        return _Part(super().open(parts[name.lower()], *arguments, **options))  # type: ignore[return-value]


class _Part:
    """A part of a "Strict Open XML" workbook differs in the namespaces that it opens with."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._begun = False

    def __enter__(self) -> "_Part":
        return self

    def __exit__(self, *_: object) -> None:
        self._stream.close()

    def read(self, size: int = -1) -> bytes:
        data = self._stream.read(size)
        if not self._begun:
            self._begun = True
            if b"<!DOCTYPE" in data:
                raise ValueError("No workbook declares entities.")
            for strict, usual in _STRICT_NAMESPACES.items():
                data = data.replace(b'="' + strict, b'="' + usual)
        return data


class _Strings:
    """The workbook's shared strings, on disk, since they are most of a large workbook."""

    _SPAN = struct.Struct("<QQ")

    def __init__(self, texts: IO[bytes], offsets: IO[bytes]) -> None:
        self._texts, self._offsets, self._size = texts, offsets, 0
        self.get = lru_cache(maxsize=1_024)(self._get)

    def add(self, text: str) -> None:
        length = self._texts.write(text.encode())
        self._offsets.write(self._SPAN.pack(self._size, length))
        self._size += length

    def _get(self, number: int) -> str:
        self._offsets.seek(number * self._SPAN.size)
        start, length = self._SPAN.unpack(self._offsets.read(self._SPAN.size))
        self._texts.seek(start)
        return _unescaped(self._texts.read(length).decode())


class _Book(ExcelReader):
    def __init__(self, file: IO[bytes], strings: _Strings) -> None:
        super().__init__(file, read_only=True, keep_links=False)
        self.archive = _Archive(file)
        self.strings = strings
        self._check_size(file.seek(0, 2))
        self.read_manifest()
        self.read_strings()
        self.read_workbook()
        apply_stylesheet(self.archive, self.wb)
        self.format_of = lru_cache(maxsize=None)(self._format_of)

    def _check_size(self, packed: int) -> None:
        size = sum(part.file_size for part in self.archive.infolist())
        if size > (most := max(_BOMB_FROM, _BOMB_RATIO * packed)):
            raise TooLarge(
                f"The workbook unpacks to {size >> 20:,} MB, and at most {most >> 20:,} is read.",
                "Copy the facts into a new workbook, or save them as CSV UTF-8.",
            )

    def read_strings(self) -> None:
        part = self.package.find(SHARED_STRINGS)  # type: ignore[no-untyped-call]
        try:
            source = self.archive.open(part.PartName[1:] if part else "")
        except KeyError:
            # Some writers list a table of strings that they leave out.
            return
        with source:
            events = iterparse(source, ("start", "end"))
            _, root = next(events)
            for event, element in events:
                if element.tag == _STRING and event == "end":
                    self.strings.add(_joined(element))
                    root.clear()

    def _format_of(self, style: str) -> str:
        return str(ReadOnlyCell(Worksheet(self.wb), 1, 1, None, style_id=int(style)).number_format)


class _SheetCells(WorkSheetParser):
    def __init__(self, book: _Book, name: str, path: str) -> None:
        super().__init__(path, [])
        self.name, self.count = name, 0
        self._book, self._path = book, path
        self.rows = self._rows()

    def _rows(self) -> Iterator[CellRow]:
        part = f"the sheet {words.quoted(self.name)}"
        with _reading(part), self._book.archive.open(self._path) as self.source:
            for number, cells in self.parse():
                self.row_dimensions.clear()
                if filled := {column: text for column, text in cells if text}:
                    self.count += 1
                    yield number, filled

    def parse_cell(self, element: Element) -> tuple[int, str]:  # type: ignore[override]
        letters = element.get("r", "").rstrip("0123456789")
        self.col_counter = column_index_from_string(letters) if letters else self.col_counter + 1
        return self.col_counter - 1, self._text(element) if len(element) else ""

    def _text(self, cell: Element) -> str:
        kind = cell.get("t", "n")
        if kind == "inlineStr":
            return _unescaped(_joined(cell[-1]))
        if not (text := cell.findtext(_VALUE)):
            unsaved = kind != "str" and cell.find(_FORMULA) is not None
            return self._unreadable("is a formula with no saved result") if unsaved else ""
        if kind == "s":
            return self._book.strings.get(int(text))
        if kind == "e":
            return self._unreadable(f"shows the error {text[:20]}")
        if kind == "b":
            return "true" if text in ("1", "true") else "false"
        if kind not in ("n", "d"):
            return _unescaped(text)
        epoch = self._book.wb.epoch
        try:
            number = float(text) if kind == "n" else to_excel(from_ISO8601(text), epoch)  # type: ignore[no-untyped-call]
            if not abs(number) < _ROUNDED_FROM:
                return self._unreadable("is a number, rounded to 15 digits")
            code = self._book.format_of(cell.get("s", "0"))
            return text if kind == "d" and code == "General" else shown(number, code, epoch)
        except (ValueError, ArithmeticError):
            return self._unreadable("is damaged, or is a date out of range")

    def _unreadable(self, cause: str) -> Unreadable:
        return Unreadable(f"Cell {get_column_letter(self.col_counter)}{self.row_counter} {cause}.")

    def merged_rows(self, table: Table) -> Iterator[Row]:
        """Only a merged cell's first row holds its text, so the others would lose their owner."""
        for merged in self.merged_cells.mergeCell if self.merged_cells else ():
            if merged.min_row < merged.max_row and table.reads(merged.min_row, merged.min_col - 1):
                message = f"Cells {merged.coord} are merged across rows."
                problem = BadInput(message, "Unmerge them, and fill in each row.", code="merged")
                yield Row(self.name, merged.min_row, problem)


def _joined(item: Element) -> str:
    """A string's runs joined, without its phonetic guide."""
    if len(item) == 1 and item[0].tag == _TEXT:
        return item[0].text or ""
    return "".join(run.findtext(_TEXT, "") for run in (item, *item.iterfind(_RUN)))


def _unescaped(text: str) -> str:
    if "_x" not in text:
        return text
    text = _ESCAPE.sub(lambda found: chr(int(found[1], 16)), text)
    try:
        # An emoji may be written as its two halves.
        return text.encode("utf-16", "surrogatepass").decode("utf-16")
    except UnicodeError:
        return Unreadable("A cell holds half of a character.")
