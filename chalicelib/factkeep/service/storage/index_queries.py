"""The queries behind a listing. Each gives pointers to facts, newest first."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from factkeep.service.domain.clock import Deadline
from factkeep.service.storage import registry
from factkeep.service.storage.addresses import Space
from factkeep.service.storage.facts import decode_fact
from factkeep.service.storage.index_keys import ORDER_CHARS, index_name, order_token
from factkeep.service.storage.layout import FACT
from factkeep.service.storage.table import FIRST, LAST, NAME_END, Entry, Page, Range, Table

_LARGEST_PAGE = 1_000
_SPACES_AT_ONCE = 64
_MOST_FACTS_SORTED = 10_000
# Once it has the keys that start with the text, a search reads this many pages of each partition.
_STEPS_AFTER_PREFIX = 5


class Pointer(NamedTuple):
    """Where a fact was when it was indexed. `order` sorts by time, with no ties."""

    order: str
    name: str
    pk: str
    sk: str


class Matches(NamedTuple):
    pointers: list[Pointer]
    reached: str | None
    """Where the run ends, if it stopped before the end that was asked for."""


class _Name(NamedTuple):
    order: str
    """Of its newest fact."""
    name: str
    """With its NAME_END."""
    partition: str


def by_time(table: Table, partitions: Sequence[str], before: str, size: int) -> Iterator[Pointer]:
    """Reads the first page of every partition at once, and further ones as they are needed."""

    def entries(span: Range, page: Page[Entry]) -> Iterator[Entry]:
        yield from page.rows
        while page.more:
            larger = min(2 * span.limit, _LARGEST_PAGE)
            span = span.after(page.rows[-1].sort)._replace(limit=larger)
            [page] = table.lookup("by_time", [span])
            yield from page.rows

    spans = [Range(partition, FIRST, before, size, descending=True) for partition in partitions]
    for sort, pk, sk in heapq.merge(
        *map(entries, spans, table.lookup("by_time", spans)), reverse=True
    ):
        yield Pointer(sort[:ORDER_CHARS], sort[ORDER_CHARS:], pk, sk)


def by_key(
    table: Table,
    partitions: Sequence[str],
    text: str,
    run: tuple[str, str],
    before: str,
    count: int,
    deadline: Deadline | None,
) -> Matches:
    """The newest `count` facts before an order, among a run of keys that hold the text."""
    newest, reached = _matching_names(table, partitions, text, run, deadline)
    # Only two kinds of key can have a fact on this page: those whose newest fact is among the
    # `count` newest, and those whose newest fact was on an earlier page.
    best = heapq.nlargest(count, (name for name in newest if name.order < before))
    floor = best[-1].order if len(best) == count else ""
    spans = [
        Range(partition, name + floor, name + before, count, descending=True)
        for _, name, partition in best + [name for name in newest if name.order >= before]
    ]
    return Matches(heapq.nlargest(count, map(_from_key_index, _whole(table, spans))), reached)


def _matching_names(
    table: Table,
    partitions: Sequence[str],
    text: str,
    run: tuple[str, str],
    deadline: Deadline | None,
) -> tuple[list[_Name], str | None]:
    """Scans the keys in two descending passes: from those that start with the text, then the rest.

    So a search that takes several requests gives its likeliest matches in the first, which costs
    the same however many facts there are. A position is the number of its pass, then a key.
    """
    names: list[_Name] = []
    steps_taken = 0
    for number, bottom, top in (("2", FIRST, text + LAST), ("1", text + LAST, LAST)):
        low, high = max(run[0], number + bottom), min(run[1], number + top)
        spans = [Range(s, low[1:], high[1:], 1, descending=True) for s in partitions if low < high]
        found: list[_Name] = []
        while spans:
            steps = table.names(spans, text)
            for span, step in zip(spans, steps, strict=True):
                found += (_Name(s[-ORDER_CHARS:], s[:-ORDER_CHARS], span[0]) for s in step.found)
            spans = [step.rest for step in steps if step.rest]
            steps_taken += 1
            if not (spans and deadline):
                continue
            reached = max(span.high for span in spans)
            past_prefix = steps_taken >= _STEPS_AFTER_PREFIX and not reached.startswith(text)
            answered = past_prefix and any(n.name.startswith(text) for n in (*names, *found))
            if answered or deadline.passed:
                return names + [name for name in found if name.name >= reached], number + reached
        names += found
    return names, None


def by_user(
    table: Table, project_uid: str, user: str, keep: Callable[[Space], bool], deadline: Deadline
) -> list[Pointer] | None:
    """From the table itself. None where the user has too many facts to sort."""
    spaces: dict[str, Space] = {}
    for space in filter(keep, registry.spaces_of_user(table, project_uid, user)):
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
