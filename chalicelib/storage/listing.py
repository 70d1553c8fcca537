"""Three ways to a project's facts, newest first: by time, by part of a key, and by user."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from chalicelib.domain.clock import Deadline
from chalicelib.storage import registry
from chalicelib.storage.facts import decode_fact
from chalicelib.storage.layout import (
    FACT,
    NAME_END,
    ORDER_CHARS,
    Space,
    index_name,
    order_token,
)
from chalicelib.storage.table import EDGE, FIRST, Entry, Page, Range, Table, scan

_LARGEST_PAGE = 1_000
_LARGEST_SIFT = 16_384
_SPACES_AT_ONCE = 64
_MOST_FACTS_SORTED = 10_000


class Pointer(NamedTuple):
    """Where a fact was when it was indexed. `order` sorts by time, with no ties."""

    order: str
    name: str
    pk: str
    sk: str


class Matches(NamedTuple):
    pointers: list[Pointer]
    reached: str | None
    """Where time ran out: keys from here up were covered, and `pointers` is of no use."""


def by_time(table: Table, shelves: Sequence[str], before: str, size: int) -> Iterator[Pointer]:
    """Reads the first page of every shelf at once, and further ones as they are needed."""

    def entries(span: Range, page: Page[Entry]) -> Iterator[Entry]:
        yield from page.rows
        while page.more:
            larger = min(2 * span.limit, _LARGEST_PAGE)
            span = span.after(page.rows[-1].sort)._replace(limit=larger)
            [page] = table.lookup("by_time", [span])
            yield from page.rows

    spans = [Range(shelf, FIRST, before, size, descending=True) for shelf in shelves]
    for sort, pk, sk in heapq.merge(
        *map(entries, spans, table.lookup("by_time", spans)), reverse=True
    ):
        yield Pointer(sort[:ORDER_CHARS], sort[ORDER_CHARS:], pk, sk)


def by_key(
    table: Table,
    shelves: Sequence[str],
    text: str,
    keys: tuple[str, str],
    before: str,
    count: int,
    deadline: Deadline | None,
) -> Matches:
    """The newest `count` facts before an order, of those whose key holds the text.

    It walks a range of `keys` downwards, and jumps over the rest of each key that it meets. So
    its cost grows with the number of distinct keys, however many facts have them.
    """
    best: list[Pointer] = []
    spans = [Range(shelf, *keys, EDGE, descending=True) for shelf in shelves]
    while spans:
        found: list[Entry] = []
        going_on, cut_short = [], []
        floor = best[-1].order if len(best) == count else ""
        for span, (rows, edge) in zip(spans, table.sift("by_key", spans, text), strict=True):
            found += rows
            if not edge:
                continue
            name, _, order = edge[-1].partition(NAME_END)
            start = name + NAME_END
            if text in name and order > floor:
                high = start + min(order, before)
                cut_short.append(Range(span.partition, start + floor, high, count, descending=True))
            # Among rare keys, reading on is cheaper than jumping.
            size = EDGE if edge[0].startswith(start) else min(2 * span.limit, _LARGEST_SIFT)
            going_on.append(span._replace(high=start, limit=size))
        found += _whole(table, cut_short)
        if found:
            pointers = (_from_key_index(entry) for entry in found)
            fresh = [p for p in pointers if floor < p.order < before and text in p.name]
            best = heapq.nlargest(count, best + fresh)
        spans = going_on
        if spans and deadline and deadline.passed:
            return Matches([], max(span.high for span in spans))
    return Matches(best, None)


def by_user(
    table: Table, project_uid: str, user: str, keep: Callable[[Space], bool], deadline: Deadline
) -> list[Pointer] | None:
    """From the table itself. None where the user has too many facts to sort."""
    spaces: dict[str, Space] = {}
    for row in scan(table, registry.of_user(project_uid, user)):
        kind, space, _ = registry.describe(row.sk)
        if kind == registry.HEAD and keep(space):
            spaces[space.pk] = space
        if len(spaces) > _MOST_FACTS_SORTED:
            return None
    pointers = []
    waiting = [Range.prefixed(pk, FACT) for pk in spaces]
    while waiting:
        spans, waiting = waiting[:_SPACES_AT_ONCE], waiting[_SPACES_AT_ONCE:]
        for span, page in zip(spans, table.query(spans), strict=True):
            for item in page.rows:
                fact = decode_fact(item.body)
                order = order_token(fact.updated_at, spaces[item.pk], item.sk[len(FACT) :])
                pointers.append(Pointer(order, index_name(fact.key), item.pk, item.sk))
            if page.more:
                waiting.append(span.after(page.rows[-1].sk))
        if waiting and (len(pointers) > _MOST_FACTS_SORTED or deadline.passed):
            return None
    return sorted(pointers, reverse=True)


def _from_key_index(entry: Entry) -> Pointer:
    name, _, order = entry.sort.partition(NAME_END)
    return Pointer(order, name, entry.pk, entry.sk)


def _whole(table: Table, spans: list[Range]) -> list[Entry]:
    """Each range up to its limit, even where pages come short."""
    entries: list[Entry] = []
    while spans:
        pages = list(zip(spans, table.lookup("by_key", spans), strict=True))
        entries += (entry for _, page in pages for entry in page.rows)
        spans = [
            span.after(page.rows[-1].sort)._replace(limit=span.limit - len(page.rows))
            for span, page in pages
            if page.more and len(page.rows) < span.limit
        ]
    return entries
