"""Finding rows that name the same fact, in a file of any size and in constant memory.

Each row leaves a print. The prints of a slice go, sorted, into the client's scratch file, and
when the file has been read those runs are merged, a request's worth at a time.
"""

import struct
from bisect import bisect_right
from hashlib import blake2b
from typing import NamedTuple

from msgspec import Struct

from factkeep.files.supply import SLICE_BYTES, Span, Supply
from factkeep.service.domain import jsontext

_PLACE_BYTES = 12
_PRINT = struct.Struct(f">{_PLACE_BYTES}sBIB8s")


class Print(NamedTuple):
    place: bytes
    sheet: int
    row: int
    outcome: int
    content: bytes


def print_of(place: object, sheet: int, row: int, outcome: int, content: object) -> bytes:
    return _PRINT.pack(_digest(place), sheet, row, outcome, _digest(content))


def _digest(what: object) -> bytes:
    """Packing cuts it to length."""
    return blake2b(jsontext.encode(what)).digest()


class Runs(Struct):
    spans: list[Span] = []
    first: bytes = b""
    """The earliest print of the last fact that was merged."""

    def add(self, supply: Supply, prints: list[bytes]) -> None:
        if data := b"".join(sorted(prints)):
            self.spans.append(Span("scratch", supply.keep(data), len(data)))

    def merge_some(self, supply: Supply) -> list[tuple[Print, Print]]:
        """Rows that repeat an earlier one, each after that one. Call until `spans` is empty."""
        size = _PRINT.size
        share = max(1, SLICE_BYTES // size // len(self.spans)) * size
        heads = supply.read_all([s._replace(length=min(share, s.length)) for s in self.spans])
        runs = [[data[at : at + size] for at in range(0, len(data), size)] for data in heads]
        # Past the least of the last prints, an unread part of some run may come first.
        ends = [run[-1] for run, span in zip(runs, self.spans, strict=True) if span.length > share]
        if bound := min(ends, default=None):
            runs = [run[: bisect_right(run, bound)] for run in runs]
        self.spans = [
            Span(span.source, span.offset + size * len(run), span.length - size * len(run))
            for run, span in zip(runs, self.spans, strict=True)
            if span.length > size * len(run)
        ]
        repeats = []
        for found in sorted(each for run in runs for each in run):
            if found[:_PLACE_BYTES] == self.first[:_PLACE_BYTES]:
                repeats.append((Print(*_PRINT.unpack(self.first)), Print(*_PRINT.unpack(found))))
            else:
                self.first = found
        return repeats
