"""Reading the rows of an XLSX workbook, a slice of its XML at a time."""

import re
from bisect import bisect_right
from collections.abc import Collection, Iterator
from functools import partial
from itertools import pairwise
from xml.etree.ElementTree import Element

from msgspec import Struct
from msgspec.structs import replace

from factkeep.files import columns
from factkeep.files.cells import CellReader, Unreadable, column_of, rich_text
from factkeep.files.columns import Cells, Header
from factkeep.files.records import Record, Row, Slice
from factkeep.files.supply import SLICE_BYTES, Span, Supply, damaged
from factkeep.files.workbook import Workbook, parse_xml
from factkeep.service.domain.errors import BadInput

# Half of a request is a sheet's rows, and the other half the shared strings that they use.
_HALF = SLICE_BYTES // 2
_SMALLEST_BLOCK = 4_096
_MOST_BLOCKS = 4_096
_TAG_BYTES = 200
_ROWS_AT_ONCE = 32

_PREFIX = rb"(?:\w{1,20}+:)?"
_STRING = re.compile(rb"<%bsi[\s>/]" % _PREFIX)
_STRINGS_END = re.compile(rb"</%bsst\s*>" % _PREFIX)
_ROW = re.compile(rb"<(%b)row[\s>/]" % _PREFIX)
_ROWS_END = re.compile(rb"</%bsheetData\s*>|<%bsheetData\s*/>" % (_PREFIX, _PREFIX))
_SHARED = re.compile(rb"""t=["']s["'][^<>]{0,200}>\s*<%bv>\s*(\d{1,10})""" % _PREFIX)
_MERGE = re.compile(rb"""mergeCell\s+ref=["']([A-Z]{1,3})(\d{1,9}):[A-Z]{1,3}(\d{1,9})["']""")


class SheetPlace(Struct, frozen=True, tag=True):
    book: Workbook
    blocks: list[tuple[int, int]] = []
    """The number of the first shared string in each block, and its offset; then their end."""
    indexed: bool = False
    sheet: int = 0
    offset: int = 0
    row: int = 0
    """The number of the last row before the offset."""
    past_rows: bool = False
    header: Header | None = None
    header_row: int = 0
    any_header: bool = False

    def rewound(self) -> "SheetPlace":
        return SheetPlace(self.book, self.blocks, self.indexed)

    def progress(self, size: int) -> float:
        sizes = [sheet.xml.length for sheet in self.book.sheets]
        return (sum(sizes[: self.sheet]) + self.offset) / max(1, sum(sizes))


def read_sheets(
    supply: Supply, place: SheetPlace, ignore: Collection[str]
) -> tuple[Slice, SheetPlace | None]:
    """The rows from a place on, and the place after them, or None at the end."""
    if not place.indexed:
        return Slice([], _record), _index_strings(supply, place)
    rows, after = _merges(supply, place) if place.past_rows else _rows(supply, place, ignore)
    piece = Slice(rows, partial(_record, header=after.header), place.sheet)
    # A sheet with no header is notes, or a list for a drop-down.
    is_notes = after.header is None and (after.past_rows or after.row >= columns.HEADER_ROWS)
    if not is_notes and after.offset < place.book.sheets[place.sheet].xml.length:
        return piece, after
    any_header = after.any_header or not is_notes
    if place.sheet + 1 < len(place.book.sheets):
        return piece, replace(place.rewound(), sheet=place.sheet + 1, any_header=any_header)
    if not any_header:
        raise columns.no_header()
    return piece, None


def _read(supply: Supply, part: Span, offset: int, most: int) -> tuple[bytes, bool]:
    """Some of a part, and whether that is the last of it."""
    length = min(most, part.length - offset)
    data = supply.read(Span(part.source, part.offset + offset, length))
    return data, offset + length == part.length


def _index_strings(supply: Supply, place: SheetPlace) -> SheetPlace:
    *blocks, (number, offset) = place.blocks or [(0, 0)]
    data, last = _read(supply, place.book.strings, offset, SLICE_BYTES)
    starts = [offset + found.start() for found in _STRING.finditer(data)]
    if last and starts:
        if not (end := _STRINGS_END.search(data)):
            raise damaged("its shared strings are cut short")
        starts.append(offset + end.start())
    elif not last and len(starts) < 2:
        raise damaged("it holds a text of more than 2 MB")
    size = max(_SMALLEST_BLOCK, place.book.strings.length // _MOST_BLOCKS)
    for count, start in enumerate(starts, number):
        if not blocks or start - blocks[-1][1] >= size or start == starts[-1]:
            blocks.append((count, start))
    return replace(place, blocks=blocks, indexed=last)


def _rows(
    supply: Supply, place: SheetPlace, ignore: Collection[str]
) -> tuple[list[Row], SheetPlace]:
    most = _HALF if place.book.strings.length else SLICE_BYTES
    data, last = _read(supply, place.book.sheets[place.sheet].xml, place.offset, most)
    end = _ROWS_END.search(data) if b"sheetData" in data else None
    found = list(_ROW.finditer(data, 0, end.start() if end else len(data)))
    edges = [row.start() for row in found] + ([end.start()] if end else [])
    if end is None and (last or not edges or edges == [0]):
        raise damaged("a sheet is cut short, or has a row that is too long")
    strings, taken = _strings(supply, place, data, edges)
    prefix = found[0][1].decode() if found else ""
    reader = CellReader(prefix, strings, place.book.formats, place.book.from_1904)
    rows: list[Row] = []
    number, header, header_row = place.row, place.header, place.header_row
    for element in _elements(data, taken):
        given = element.get("r", "")
        number = int(given) if given.isdecimal() and len(given) < 10 else number + 1
        cells = reader.row(element)
        if header is not None:
            if columns.is_data(cells, header):
                rows.append((number, cells))
        elif number <= columns.HEADER_ROWS:
            header, header_row = columns.header_in(cells, ignore), number
    return rows, replace(
        place,
        offset=place.offset + taken[-1],
        row=number,
        past_rows=end is not None and taken == edges,
        header=header,
        header_row=header_row,
    )


def _strings(
    supply: Supply, place: SheetPlace, data: bytes, edges: list[int]
) -> tuple[dict[int, str], list[int]]:
    """The shared strings of as many rows as a request can carry, and those rows' edges."""
    blocks, part = place.blocks, place.book.strings
    firsts = [first for first, _ in blocks]

    def spans_until(stop: int) -> dict[int, Span]:
        numbers = map(int, set(_SHARED.findall(data, edges[0], stop) if part.length else ()))
        used = {bisect_right(firsts, number) for number in numbers}
        if not used.isdisjoint((0, len(blocks))):
            raise damaged("a cell refers to a text that is not there")
        pairs = (blocks[after - 1 : after + 1] for after in sorted(used))
        return {
            first: Span(part.source, part.offset + start, end - start)
            for (first, start), (_, end) in pairs
        }

    count = len(edges) - 1
    while True:
        spans = spans_until(edges[count])
        if count <= 1 or sum(span.length for span in spans.values()) <= _HALF:
            break
        count //= 2
    strings: dict[int, str] = {}
    for first, xml in zip(spans, supply.read_all([*spans.values()]), strict=True):
        strings.update(enumerate(map(rich_text, parse_xml(b"<all>%b</all>" % xml)), first))
    return strings, edges[: count + 1]


def _elements(data: bytes, edges: list[int]) -> Iterator[Element]:
    """Few at a time: a large tree would live long enough to keep the garbage collector busy."""
    for start, end in pairwise([*edges[:-1:_ROWS_AT_ONCE], edges[-1]]):
        yield from parse_xml(b"<all>%b</all>" % data[start:end])


def _merges(supply: Supply, place: SheetPlace) -> tuple[list[Row], SheetPlace]:
    """Only a merged cell's first row holds its text, so the others would lose their owner."""
    data, last = _read(supply, place.book.sheets[place.sheet].xml, place.offset, _HALF)
    used = len(data) if last else len(data) - _TAG_BYTES
    rows = [
        (int(found[2]), Unreadable(f"Cells {found[0][15:-1].decode()} are merged across rows."))
        for found in _MERGE.finditer(data)
        if found.start() < used
        and place.header_row < int(found[2]) < int(found[3])
        and (place.header or {}).get(column_of(found[1].decode()), "id") != "id"
    ]
    return rows, replace(place, offset=place.offset + used)


def _record(cells: Cells | Unreadable, header: Header | None = None) -> Record:
    if isinstance(cells, Unreadable):
        raise BadInput(cells, "Unmerge them, and fill in each row.")
    for column, text in cells.items():
        if isinstance(text, Unreadable) and (header or {}).get(column) != "id":
            raise BadInput(text, "Give the cell the Text format, and type what it should hold.")
    return columns.record_in(cells, header or {})
