"""Cutting a stream of records into pages."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from factkeep.service.domain import limits
from factkeep.service.domain.clock import Deadline
from factkeep.service.domain.cursors import make_cursor, read_cursor
from factkeep.service.domain.inputs import Paging

T = TypeVar("T")


def page_of(
    listing: str,
    paging: Paging,
    read: Callable[[str], Iterable[T]],
    position: Callable[[T], str],
    *,
    keep: Callable[[T], bool] = lambda _: True,
    size: Callable[[T], int] = lambda _: 0,
    pause: Callable[[T], bool] = lambda _: False,
    room: int = limits.PAGE_BYTES,
    budget: float | None = None,
) -> tuple[list[T], str | None]:
    """`read` yields what follows a position, or all for "". What is left gets a cursor.

    A page that holds anything also ends at a record that is not kept, where `pause` says so.
    """
    last = read_cursor(listing, paging.cursor, str) if paging.cursor else ""
    deadline = Deadline(budget)
    rows: list[T] = []
    used = 0
    for row in read(last):
        if keep(row):
            if len(rows) == paging.limit or used > room:
                return rows, make_cursor(listing, last)
            rows.append(row)
            used += size(row)
        elif deadline.passed or (rows and pause(row)):
            return rows, make_cursor(listing, position(row))
        last = position(row)
    return rows, None
