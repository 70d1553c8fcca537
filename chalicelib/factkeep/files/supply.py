"""The bytes that one request of an import has at hand.

The service keeps nothing between requests. The client holds the file, and a scratch file that it
extends as it is told, and sends the ranges of either that the last reply asked for.
"""

import struct
import zlib
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from factkeep.service.domain.errors import BadInput, TooLarge

Source = Literal["file", "scratch"]

SLICE_BYTES = 2 * 1024 * 1024
"""Holds the longest line of a valid fact: a 256 KB value in which every byte is escaped."""
# In base64, with the state beside it, this fits in a request.
_MOST_ASKED = SLICE_BYTES + SLICE_BYTES // 4
_MOST_UNPACKED_HERE = 4 * SLICE_BYTES
_GZIP_HEADER = b"\x1f\x8b\x08\0\0\0\0\0\0\xff"


class Span(NamedTuple):
    source: Source
    offset: int
    length: int


class Unpack(NamedTuple):
    """A deflated range of the file. Between `before` and `after` it is a gzip stream."""

    before: bytes
    offset: int
    length: int
    after: bytes
    size: int


class Missing(Exception):
    """The step cannot go on in this request. It starts over once `Supply.asked` has come."""


def damaged(cause: str) -> BadInput:
    return BadInput(
        f"The file is not a readable XLSX workbook: {cause}.",
        "Open it in a spreadsheet program, and save it again as XLSX or CSV UTF-8.",
        code="bad_file",
    )


class Supply:
    def __init__(
        self, size: int, scratch_size: int, parts: Iterable[tuple[Source, int, bytes]]
    ) -> None:
        self.size = size
        self.scratch_size = scratch_size
        self.appended: list[bytes | Unpack] = []
        self.asked: dict[Span, None] = {}
        """What the current step has read, or tried to."""
        # Of two parts that start together, the longer stays.
        by_length = sorted(parts, key=lambda part: len(part[2]))
        self._parts = {(source, offset): data for source, offset, data in by_length}

    def read(self, span: Span) -> bytes:
        return self.read_all([span])[0]

    def read_all(self, spans: Sequence[Span]) -> list[bytes]:
        self.asked.update(dict.fromkeys(spans))
        if sum(span.length for span in self.asked) > _MOST_ASKED:
            raise TooLarge(
                "The workbook's styles, or the text of one row, take more than 2 MB.",
                "Copy the facts into a new workbook, or save them as CSV UTF-8.",
            )
        found = [self._held(span) for span in spans]
        held = [data for data in found if data is not None]
        if len(held) < len(found):
            raise Missing
        return held

    def drop_parts(self) -> None:
        self._parts.clear()

    def keep(self, data: bytes) -> int:
        """Adds to the scratch file, and returns where."""
        self.appended.append(data)
        self._parts["scratch", self.scratch_size] = data
        return self._grow(len(data))

    def unpack(self, offset: int, length: int, size: int, checksum: int) -> int:
        """Has the client inflate a range into the scratch file, and returns where."""
        order = Unpack(_GZIP_HEADER, offset, length, struct.pack("<II", checksum, size), size)
        self.appended.append(order)
        # A small workbook then takes one request.
        packed = self._held(Span("file", offset, length))
        if packed is not None and self.scratch_size + size <= _MOST_UNPACKED_HERE:
            self._parts["scratch", self.scratch_size] = _inflate(order, packed)
        return self._grow(size)

    def _grow(self, size: int) -> int:
        self.scratch_size += size
        return self.scratch_size - size

    def _held(self, span: Span) -> bytes | None:
        exact = self._parts.get((span.source, span.offset), b"")
        if len(exact) >= span.length:
            return exact[: span.length]
        for (source, offset), data in self._parts.items():
            start = span.offset - offset
            if source == span.source and 0 <= start <= len(data) - span.length:
                return data[start : start + span.length]
        return None


def _inflate(order: Unpack, packed: bytes) -> bytes:
    stream = zlib.decompressobj(16 + zlib.MAX_WBITS)
    try:
        data = stream.decompress(order.before + packed + order.after, order.size + 1)
    except zlib.error:
        raise damaged("its compressed data is damaged") from None
    if not stream.eof or len(data) != order.size:
        raise damaged("a part is not of the size that it declares")
    return data
