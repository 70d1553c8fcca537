"""Finding the parts of an XLSX workbook, from only the bytes that say where they are."""

import io
import posixpath
import struct
import zipfile
import zlib
from typing import Any
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from msgspec import Struct

from factkeep.files import words
from factkeep.files.supply import Span, Supply, damaged
from factkeep.service.domain.errors import BadInput, TooLarge

SHEET_BYTES = 2**31
STRINGS_BYTES = 2**28
_SMALL_PART_BYTES = 2**23
_MOST_SHEETS = 100
# Real sheets pack 5 to 30 times. Deflate reaches 1,000 on a file made to fill a disk.
_BOMB_RATIO = 200
_BOMB_FROM = 2**25
_BLOCK = 2**16
_LOCAL_HEADER = struct.Struct("<26xHH")


class Sheet(Struct, frozen=True):
    name: str
    xml: Span


class Workbook(Struct, frozen=True):
    sheets: list[Sheet]
    strings: Span
    formats: dict[str, str]
    """The number format of each style that changes how a number is shown."""
    from_1904: bool


class _Remote(io.RawIOBase):
    """The client's file. Whole blocks are asked for, since each miss costs a request."""

    def __init__(self, supply: Supply) -> None:
        self._supply = supply
        self._at = 0

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._at = max(0, offset + (0, self._at, self._supply.size)[whence])
        return self._at

    def read(self, size: int | None = -1) -> bytes:
        total = self._supply.size
        end = total if size is None or size < 0 else min(total, self._at + size)
        if end <= self._at:
            return b""
        starts = range(self._at - self._at % _BLOCK, end, _BLOCK)
        blocks = self._supply.read_all([Span("file", s, min(_BLOCK, total - s)) for s in starts])
        data = b"".join(blocks)[self._at - starts[0] : end - starts[0]]
        self._at = end
        return data


def parse_xml(data: bytes) -> Element:
    """Namespaces are left unresolved, so a slice parses apart from the root that declares them."""

    def refuse(*_: Any) -> None:
        raise damaged("its XML declares a document type")

    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.buffer_text = True
    parser.StartDoctypeDeclHandler = refuse
    parser.StartElementHandler = builder.start
    parser.EndElementHandler = builder.end
    parser.CharacterDataHandler = builder.data
    try:
        parser.Parse(data, True)
    except (expat.ExpatError, LookupError, ValueError):
        raise damaged("its XML is malformed") from None
    return builder.close()


def open_workbook(supply: Supply, only: str | None) -> Workbook:
    try:
        return _open(supply, only)
    except (zipfile.BadZipFile, zlib.error, struct.error, EOFError, RuntimeError, ValueError):
        raise damaged("its archive is damaged, cut short or encrypted") from None
    except KeyError:
        raise damaged("it lacks a workbook's parts") from None


def _open(supply: Supply, only: str | None) -> Workbook:
    file = _Remote(supply)
    archive = zipfile.ZipFile(file)
    path = _target(_links(archive, ""), "officeDocument") or ""
    book, links = _small_part(archive, path), _links(archive, path)
    sheets = {
        sheet.attrib["name"][:100]: (sheet.get("state", "visible"), links[_link_id(sheet)])
        for sheet in _named(book, "sheet")
    }
    chosen = {
        name: archive.getinfo(target)
        for name, (state, (kind, target)) in sheets.items()
        if kind == "worksheet"
        and (state == "visible" if only is None else name.casefold() == only.casefold())
    }
    if not 0 < len(chosen) <= _MOST_SHEETS:
        raise BadInput(
            f"The workbook has {len(chosen)} sheets to read, of 1 to {_MOST_SHEETS} allowed.",
            f"Name one with --sheet: {', '.join(map(words.quoted, [*sheets][:20]))}.",
            code="bad_file",
        )
    styles, strings = _target(links, "styles"), _target(links, "sharedStrings")
    formats = _formats(_small_part(archive, styles)) if styles else {}
    # Some writers link to a table of strings that they leave out.
    texts = [archive.getinfo(strings)] if strings and strings in archive.namelist() else []
    _check_size(texts, STRINGS_BYTES, supply.size)
    _check_size(parts := [*chosen.values(), *texts], SHEET_BYTES, supply.size)
    starts = [_start(file, part, supply.size) for part in parts]
    # Nothing is missing any more, so no order is given twice.
    spans = [_unpack(supply, part, start) for part, start in zip(parts, starts, strict=True)]
    return Workbook(
        [Sheet(name, span) for name, span in zip(chosen, spans, strict=False)],
        spans[-1] if texts else Span("file", 0, 0),
        formats,
        any(found.get("date1904") in ("1", "true") for found in _named(book, "workbookPr")),
    )


def _named(root: Element, name: str) -> list[Element]:
    return [element for element in root.iter() if element.tag.rpartition(":")[2] == name]


def _link_id(sheet: Element) -> str:
    return next((value for name, value in sheet.items() if name.endswith(":id")), "")


def _small_part(archive: zipfile.ZipFile, path: str) -> Element:
    part = archive.getinfo(path)
    _check_size([part], _SMALL_PART_BYTES, 0)
    with archive.open(part) as stream:
        return parse_xml(stream.read(part.file_size))


def _links(archive: zipfile.ZipFile, path: str) -> dict[str, tuple[str, str]]:
    """The kind and path of each part that a part refers to, by id."""
    folder, name = posixpath.split(path)
    root = _small_part(archive, posixpath.join(folder, "_rels", f"{name}.rels"))
    return {
        link.attrib["Id"]: (
            link.attrib["Type"].rpartition("/")[2],
            posixpath.normpath(posixpath.join(folder, link.attrib["Target"])).lstrip("/"),
        )
        for link in _named(root, "Relationship")
    }


def _target(links: dict[str, tuple[str, str]], kind: str) -> str | None:
    return next((target for found, target in links.values() if found == kind), None)


def _formats(styles: Element) -> dict[str, str]:
    from openpyxl.styles.numbers import BUILTIN_FORMATS

    codes = {str(number): code for number, code in BUILTIN_FORMATS.items()}
    for listing in _named(styles, "numFmts"):
        codes |= {own.attrib["numFmtId"]: own.attrib["formatCode"][:255] for own in listing}
    used = (style for listing in _named(styles, "cellXfs") for style in listing)
    found = {
        str(n): codes.get(style.get("numFmtId", ""), "General") for n, style in enumerate(used)
    }
    return {style: code for style, code in found.items() if code not in ("General", "@")}


def _check_size(parts: list[zipfile.ZipInfo], most: int, packed: int) -> None:
    if any(part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for part in parts):
        raise damaged("it is packed by an unusual method")
    size = sum(part.file_size for part in parts)
    most = min(most, max(_BOMB_FROM, _BOMB_RATIO * packed))
    if size > most:
        raise TooLarge(
            f"The workbook unpacks to {size >> 20:,} MB, where at most {most >> 20:,} MB is read.",
            "Copy the facts into a new workbook, or save them as CSV UTF-8.",
        )


def _start(file: _Remote, part: zipfile.ZipInfo, size: int) -> int:
    file.seek(part.header_offset)
    lengths: tuple[int, int] = _LOCAL_HEADER.unpack(file.read(_LOCAL_HEADER.size))
    start = part.header_offset + _LOCAL_HEADER.size + sum(lengths)
    if part.header_offset < 0 or start + part.compress_size > size:
        raise EOFError
    return start


def _unpack(supply: Supply, part: zipfile.ZipInfo, start: int) -> Span:
    if part.compress_type == zipfile.ZIP_STORED:
        return Span("file", start, part.compress_size)
    offset = supply.unpack(start, part.compress_size, part.file_size, part.CRC)
    return Span("scratch", offset, part.file_size)
