"""Reading JSON Lines and CSV, a slice at a time."""

import codecs
import csv
import io
import re
from collections.abc import Collection
from functools import partial
from itertools import islice
from typing import Literal

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import replace

from factkeep.files import columns
from factkeep.files.columns import Cells, Header
from factkeep.files.records import Record, Row, Slice, check_format
from factkeep.files.supply import SLICE_BYTES, Span, Supply
from factkeep.service.domain import jsontext
from factkeep.service.domain.errors import BadInput, TooLarge

csv.field_size_limit(max(csv.field_size_limit(), SLICE_BYTES))

# In these, a slice can start at any character.
_ENCODINGS = re.compile(r"utf-8|utf-16(-[lb]e)?|cp(125\d|866|437|85\d)|(koi8|iso8859|mac)-.+")
_SEPARATORS = ",;\t|"
_MALFORMED = "JSON is malformed: "
_BOM = "\ufeff"
_decode_record = msgspec.json.Decoder(Record, strict=False).decode
_decode_fields = msgspec.json.Decoder(dict[str, Raw]).decode


class TextPlace(Struct, frozen=True, tag=True):
    encoding: str
    kind: Literal["jsonl", "csv"]
    offset: int = 0
    rows: int = 0
    """How many lie before the offset."""
    separator: str = ","
    header: Header = {}
    header_row: int = 0
    padded: bool = False
    """Whether the header has spaces around its separators, and so the rows too."""

    def rewound(self) -> "TextPlace":
        return replace(self, offset=0, rows=0)

    def progress(self, size: int) -> float:
        return self.offset / size


def check_encoding(name: str) -> str:
    try:
        known = codecs.lookup(name).name.removesuffix("-sig")
    except (LookupError, ValueError):
        known = ""
    if not _ENCODINGS.fullmatch(known):
        raise ValueError("should be utf-8, utf-16, or one such as cp1251, cp1252, koi8-r or cp866")
    return known


def open_text(supply: Supply, head: bytes, encoding: str, ignore: Collection[str]) -> TextPlace:
    if encoding == "utf-16":
        encoding = "utf-16-be" if head.startswith(codecs.BOM_UTF16_BE) else "utf-16-le"
    place = TextPlace(encoding, "jsonl")
    text = _text(supply, place).lstrip(_BOM)
    first = text.lstrip()[:1]
    if not encoding.startswith("utf") and _is_utf8(text, encoding):
        raise BadInput(
            f"The file is UTF-8, and reading it as {encoding} would garble it.",
            "Leave the encoding out.",
            code="bad_encoding",
        )
    if not first and supply.size <= SLICE_BYTES:
        raise BadInput("The file is empty.", "Choose a file with facts.", code="empty_file")
    if first == "{":
        return place
    for separator in _SEPARATORS:
        rows = csv.reader(_lines(text), delimiter=separator)
        for number, row in enumerate(islice(rows, columns.HEADER_ROWS), 1):
            if header := columns.header_in(dict(enumerate(_unquoted(row))), ignore):
                padded = all(row[column].startswith(" ") for column in sorted(header)[1:])
                return TextPlace(encoding, "csv", 0, 0, separator, header, number, padded)
    if first == "[":
        raise BadInput(
            "The file is one JSON array, and JSON Lines has one object on each line.",
            "Convert it, for example with: jq -c '.[]'",
            code="bad_file",
        )
    raise columns.no_header()


def read_text(
    supply: Supply, place: TextPlace, ignore: Collection[str]
) -> tuple[Slice, TextPlace | None]:
    """The rows from a place on, and the place after them, or None at the end."""
    text = _text(supply, place)
    last = place.offset + SLICE_BYTES >= supply.size
    if not last:
        # A lone CR ends a line too, unless the slice may have cut it from its LF.
        text = text[: max(text.rfind("\n"), text.rfind("\r", 0, -1)) + 1]
    if place.kind == "jsonl":
        rows, count, used = _json_rows(text, place)
        piece = Slice(rows, partial(_json_record, ignore=ignore))
    else:
        rows, count, used = _csv_rows(text, place, last=last)
        piece = Slice(rows, partial(_csv_record, header=place.header))
    if last:
        return piece, None
    if not used:
        raise TooLarge(
            f"Row {place.rows + 1} is longer than {SLICE_BYTES // 2**20} MB.",
            "Look there for a double quote that is never closed, or a value over 256 KB.",
        )
    offset = place.offset + len(text[:used].encode(place.encoding))
    return piece, replace(place, offset=offset, rows=place.rows + count)


def _text(supply: Supply, place: TextPlace) -> str:
    length = min(SLICE_BYTES, supply.size - place.offset)
    data = supply.read(Span("file", place.offset, length))
    decoder = codecs.getincrementaldecoder(place.encoding)()
    try:
        return decoder.decode(data, final=place.offset + length == supply.size)
    except UnicodeDecodeError as error:
        line = place.rows + data.count(b"\n", 0, error.start) + 1
        raise BadInput(
            f"The file is not {place.encoding.upper()} text: see line {line}.",
            'Save it as "CSV UTF-8", or name its encoding (--encoding): cp1251 for Russian '
            'Excel\'s "CSV", utf-16 for "Unicode text".',
            code="bad_encoding",
        ) from None


def _is_utf8(text: str, encoding: str) -> bool:
    try:
        return not codecs.getincrementaldecoder("utf-8")().decode(text.encode(encoding)).isascii()
    except UnicodeError:
        return False


def _lines(text: str) -> io.StringIO:
    return io.StringIO(text, newline="")


def _unquoted(row: list[str]) -> list[str]:
    return [cell.strip().strip('"') for cell in row]


def _json_rows(text: str, place: TextPlace) -> tuple[list[Row], int, int]:
    lines = _lines(text.lstrip(_BOM)).readlines()
    numbered = enumerate(lines, place.rows + 1)
    return [row for row in numbered if not row[1].isspace()], len(lines), len(text)


def _json_record(line: str, ignore: Collection[str]) -> Record:
    try:
        if ignore:
            kept = {name: raw for name, raw in _decode_fields(line).items() if name not in ignore}
            line = jsontext.encode(kept).decode()
        record = _decode_record(line)
    except msgspec.ValidationError as error:
        # A later format may have fields that this release has not.
        if isinstance(given := jsontext.decode(line, "The line"), dict):
            check_format(given.get("format"))
        cause = str(error)[:200].replace(" - at `$.", " in `")
        unknown = cause.startswith("Object contains unknown field")
        hint = "Rename it, or leave it out with --ignore." if unknown else ""
        raise BadInput(f"{cause}.", hint) from None
    except msgspec.DecodeError as error:
        raise BadInput(
            f"The line is not valid JSON: {str(error).removeprefix(_MALFORMED)}.",
            "JSON Lines has one whole object on each line.",
            code="bad_json",
        ) from None
    except RecursionError:
        raise jsontext.too_deep("The line") from None
    check_format(record.format)
    return record


def _csv_rows(text: str, place: TextPlace, *, last: bool) -> tuple[list[Row], int, int]:
    """The data rows, how many rows of any kind were read, and how many characters."""
    lines = _lines(text)
    if not place.offset:
        lines.seek(len(text) - len(text.lstrip(_BOM)))
    # A title may hold stray quotes.
    lenient = csv.reader(lines, delimiter=place.separator)
    number = place.rows + sum(1 for _ in islice(lenient, max(0, place.header_row - place.rows)))
    reader = csv.reader(
        lines, delimiter=place.separator, skipinitialspace=place.padded, strict=True
    )
    rows: list[Row] = []
    while (used := lines.tell()) < len(text):
        try:
            row = next(reader)
        except csv.Error:
            if not last and lines.tell() == len(text):
                break
            rows.append((number := number + 1, None))
            continue
        number += 1
        if place.padded:
            row = [cell.strip(" ") for cell in row]
        cells = {column: cell for column, cell in enumerate(row) if cell}
        if columns.is_data(cells, place.header):
            rows.append((number, cells))
    return rows, number - place.rows, used


def _csv_record(cells: Cells | None, header: Header) -> Record:
    if cells is None:
        raise BadInput(
            "A cell starts with a double quote, and does not end with one.",
            'Put the whole cell in double quotes, and double those inside it: "a ""b"" c".',
        )
    return columns.record_in(cells, header, guarded=True)
