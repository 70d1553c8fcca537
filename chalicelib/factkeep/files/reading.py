"""A file of any format, from a place that a client can carry between requests."""

from collections.abc import Collection

from factkeep.files.records import Slice
from factkeep.files.sheets import SheetPlace, read_sheets
from factkeep.files.supply import Span, Supply
from factkeep.files.text import TextPlace, open_text, read_text
from factkeep.files.workbook import open_workbook
from factkeep.service.domain.errors import BadInput

Place = TextPlace | SheetPlace

_ZIP = b"PK\x03\x04"
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"


def open_file(supply: Supply, encoding: str, sheet: str | None, ignore: Collection[str]) -> Place:
    """The content tells the format, since a file's name often does not."""
    head = supply.read(Span("file", 0, min(supply.size, len(_ZIP))))
    if head == _OLD_OFFICE:
        raise BadInput(
            "The file is an old XLS workbook, or one with a password.",
            "Save it as XLSX with no password, or as CSV UTF-8.",
            code="bad_file",
        )
    if head == _ZIP:
        return SheetPlace(open_workbook(supply, sheet))
    return open_text(supply, head, encoding, ignore)


def read_slice(supply: Supply, place: Place, ignore: Collection[str]) -> tuple[Slice, Place | None]:
    """The rows from a place on, and the place after them, or None at the end."""
    if isinstance(place, TextPlace):
        return read_text(supply, place, ignore)
    return read_sheets(supply, place, ignore)


def sheet_names(place: Place | None) -> list[str]:
    return [sheet.name for sheet in place.book.sheets] if isinstance(place, SheetPlace) else []
