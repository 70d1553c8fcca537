"""Writing an XLSX workbook across requests.

No library can put a half-written archive aside and take it up in another process. Here each
piece is deflated by itself and ends on a byte, and only sizes and checksums are carried over.
openpyxl writes every part but the sheets.
"""

import re
import struct
import zlib
from collections.abc import Iterator, Sequence
from html import escape as escape_xml
from io import BytesIO
from zipfile import ZipFile

from msgspec import Struct

from factkeep.service.domain.errors import TooLarge

SHEET_ROWS = 1_048_576
# A cell holds 32,767 UTF-16 units, and a character takes up to two.
_CELL_UNITS = 32_767
_CELL_CHARS = _CELL_UNITS // 2
_MOST_BYTES = 2**31
_VALUE = 2
"""The value's column."""
_PLAIN = re.compile(r"[A-Za-zА-я0-9.:,+-]*")
# What XML cannot hold or would change, and an underscore that would start an escape.
_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")

# Every column has the text format, so that what is typed there later stays text too.
_SHEET_START = (
    '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
    '<worksheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main">'
    '<sheetViews><sheetView workbookViewId="0">'
    '<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/>'
    "</sheetView></sheetViews><cols>"
    '<col min="1" max="1" width="16" style="1" customWidth="1"/>'
    '<col min="2" max="3" width="40" style="1" customWidth="1"/>'
    '<col min="4" max="21" width="20" style="1" customWidth="1"/></cols><sheetData>'
)
_SHEET_END = "</sheetData></worksheet>"
# Version 2.0, sizes after the data, deflated, dated 1980-01-01.
_ENTRY = struct.pack("<5H", 20, 8, 8, 0, 33)


class Member(Struct, array_like=True):
    name: str
    offset: int
    checksum: int = 0
    packed: int = 0
    size: int = 0

    def sizes(self) -> bytes:
        return struct.pack("<3I", self.checksum, self.packed, self.size)


class Archive(Struct, array_like=True):
    members: list[Member] = []
    size: int = 0
    rows: int = 0
    """In the open sheet."""

    def open(self, name: str) -> bytes:
        self.members.append(Member(name, self.size))
        lengths = struct.pack("<12xHH", len(name), 0)
        return self._counted(b"PK\x03\x04" + _ENTRY + lengths + name.encode())

    def write(self, text: str, *, close: bool = False) -> bytes:
        member, data = self.members[-1], text.encode()
        packer = zlib.compressobj(wbits=-zlib.MAX_WBITS)
        packed = packer.compress(data) + packer.flush(zlib.Z_FINISH if close else zlib.Z_SYNC_FLUSH)
        member.checksum = zlib.crc32(data, member.checksum)
        member.packed += len(packed)
        member.size += len(data)
        if max(member.size, self.size) > _MOST_BYTES:
            raise TooLarge("The workbook would be over 2 GB.", "Export JSON Lines or CSV.")
        return self._counted(packed + b"PK\x07\x08" + member.sizes() if close else packed)

    def directory(self) -> bytes:
        listing = b"".join(
            b"PK\x01\x02\x14\0"
            + _ENTRY
            + member.sizes()
            + struct.pack("<H12xI", len(member.name), member.offset)
            + member.name.encode()
            for member in self.members
        )
        count = len(self.members)
        end = struct.pack("<4xHHII2x", count, count, len(listing), self.size)
        return listing + b"PK\x05\x06" + end

    def _counted(self, data: bytes) -> bytes:
        self.size += len(data)
        return data


def xlsx_piece(
    archive: Archive, header: Sequence[str], rows: Sequence[list[str]], *, last: bool
) -> bytes:
    pieces = []
    while rows or not archive.members:
        if archive.rows == SHEET_ROWS:
            pieces.append(archive.write(_SHEET_END, close=True))
        if archive.rows in (0, SHEET_ROWS):
            pieces.append(archive.open(f"xl/worksheets/sheet{len(archive.members) + 1}.xml"))
            pieces.append(archive.write(_SHEET_START + _row(1, header, style=2)))
            archive.rows = 1
        fitting, rows = rows[: SHEET_ROWS - archive.rows], rows[SHEET_ROWS - archive.rows :]
        numbered = enumerate(map(_spread, fitting), archive.rows + 1)
        pieces.append(archive.write("".join(_row(number, row) for number, row in numbered)))
        archive.rows += len(fitting)
    if last:
        pieces.append(archive.write(_SHEET_END, close=True))
        for name, xml in _other_parts(len(archive.members)):
            pieces += [archive.open(name), archive.write(xml, close=True)]
        pieces.append(archive.directory())
    return b"".join(pieces)


def _spread(row: list[str]) -> list[str]:
    """A value too long for its cell goes on in cells at the end of the row."""
    value = row[_VALUE]
    if len(value) <= _CELL_CHARS or len(value.encode("utf-16-le")) <= 2 * _CELL_UNITS:
        return row
    first, *rest = (value[at : at + _CELL_CHARS] for at in range(0, len(value), _CELL_CHARS))
    return [*row[:_VALUE], first, *row[_VALUE + 1 :], *rest]


def _row(number: int, texts: Sequence[str], style: int = 1) -> str:
    # Cells are placed by their order. Their addresses would make the file three times as large.
    written = "".join(
        f'<c s="{style}" t="inlineStr"><is>{_text(text)}</is></c>' if text else f'<c s="{style}"/>'
        for text in texts
    )
    return f'<row r="{number}">{written}</row>'


def _text(text: str) -> str:
    if _PLAIN.fullmatch(text):
        return f"<t>{text}</t>"
    return f'<t xml:space="preserve">{escape_xml(_escape(text), quote=False)}</t>'


def _escape(text: str) -> str:
    return _NEEDS_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", text)


def _other_parts(sheets: int) -> Iterator[tuple[str, str]]:
    """All but the sheets, from an empty workbook that has as many."""
    from openpyxl import Workbook
    from openpyxl.styles import Font

    book = Workbook()
    book.remove(book.worksheets[0])
    for number in range(1, sheets + 1):
        book.create_sheet(f"factkeep {number}")
    # Styles are numbered as they are met: 1 is text, and 2 a heading.
    text, heading = (book.worksheets[0].cell(1, column, "") for column in (1, 2))
    text.number_format = heading.number_format = "@"
    heading.font = Font("Calibri", 11, bold=True)
    book.save(saved := BytesIO())
    with ZipFile(saved) as parts:
        for name in parts.namelist():
            if not name.startswith("xl/worksheets/"):
                yield name, parts.read(name).decode()
