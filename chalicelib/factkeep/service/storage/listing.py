"""A project's facts, newest first: all of them, one user's, or those with some text in the key."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import msgspec

from factkeep.service.domain import limits
from factkeep.service.domain.clock import Deadline
from factkeep.service.domain.cursors import bad_cursor
from factkeep.service.domain.facts import SHARED_SCOPES, Scope
from factkeep.service.storage import index_queries
from factkeep.service.storage.addresses import space_at, space_of
from factkeep.service.storage.facts import FactStore, Stored
from factkeep.service.storage.index_keys import index_name, index_partition, index_partitions
from factkeep.service.storage.index_queries import Pointer
from factkeep.service.storage.layout import FACT
from factkeep.service.storage.table import FIRST, LAST

# A key that one fact in twenty matches is found sooner by time than through `by_key`.
_PAGES_BY_TIME = 20
_PASSED_AT_ONCE = 2_000


class Row(NamedTuple):
    stored: Stored | None
    """None for progress alone."""
    position: str
    ends_run: bool
    """Whether a search has further keys to look through, which may take long."""


class _Position(NamedTuple):
    """Facts older than `before` are still to come.

    A search that cannot look through all keys in one request takes them in runs, from `high`
    down to `low`, each run newest first from `start`.
    """

    before: str = LAST
    start: str | None = None
    low: str | None = None
    high: str = LAST


_Step = tuple[Pointer | None, _Position]
"""A fact to show, or only progress, and the position after it."""


class FactListing:
    def __init__(self, facts: FactStore) -> None:
        self._facts = facts
        self._table = facts.table

    def newest(
        self,
        uid: str,
        scopes: Sequence[Scope],
        user: str | None,
        in_key: str,
        after: str,
        size: int,
    ) -> Iterator[Row]:
        """Reads `size` facts at a time. Expired ones are among them."""
        text, at = index_name(in_key), _read_position(after)
        partitions = [p for s in scopes for p in index_partitions(s, uid, self._table.shards)]
        if user is not None:
            return self._load(self._of_user(uid, user, partitions, text, at, size), size)
        if text:
            return self._load(self._search(partitions, text, at, size), size)
        return self._by_time(partitions, at, size)

    def deleted(self, uid: str, after: str, size: int) -> Iterator[Row]:
        spaces = [space_of(scope, uid) for scope in SHARED_SCOPES]
        partitions = [index_partition(space, self._table.shards, deleted=True) for space in spaces]
        return self._by_time(partitions, _read_position(after), size)

    def _by_time(self, partitions: list[str], at: _Position, size: int) -> Iterator[Row]:
        pointers = index_queries.by_time(self._table, partitions, at.before, size)
        return self._load(_steps(pointers), size)

    def _load(self, steps: Iterable[_Step], size: int) -> Iterator[Row]:
        for batch in _batches(steps, size):
            addresses = [(space_at(p.pk), p.sk[len(FACT) :]) for p, _ in batch if p]
            facts = iter(self._facts.get(addresses))
            for pointer, at in batch:
                ends_run = pointer is None and at.low is None and at.high != LAST
                position = msgspec.json.encode(at).decode()
                yield Row(next(facts) if pointer else None, position, ends_run)

    def _search(
        self, partitions: list[str], text: str, at: _Position, size: int
    ) -> Iterator[_Step]:
        if at.start is None:
            newest = index_queries.by_time(self._table, partitions, at.before, size)
            for pointer in islice(newest, _PAGES_BY_TIME * size):
                at = _Position(pointer.order)
                if text in pointer.name:
                    yield pointer, at
            if next(newest, None) is None:
                return
            at = _Position(at.before, start=at.before)
        while True:
            # An earlier request found that this run of keys fits into one, so it needs no deadline.
            deadline = None if at.low else Deadline(patience())
            run = at.low or FIRST, at.high
            found = index_queries.by_key(
                self._table, partitions, text, run, at.before, size, deadline
            )
            at = at._replace(low=found.reached or at.low)
            for pointer in found.pointers:
                at = at._replace(before=pointer.order)
                yield pointer, at
            if len(found.pointers) < size:
                if at.low is None:
                    return
                at = _Position(at.start or LAST, at.start, None, at.low)
            yield None, at

    def _of_user(
        self, uid: str, user: str, partitions: list[str], text: str, at: _Position, size: int
    ) -> Iterable[_Step]:
        shards = self._table.shards
        own = [space_of("user", uid, user), space_of("thread", uid, user, "any")]
        partitions = [
            partition
            for space in own
            if (partition := index_partition(space, shards)) in partitions
        ]
        if at.start is None:
            deadline = Deadline(patience())
            found = index_queries.by_user(
                self._table,
                uid,
                user,
                lambda space: index_partition(space, shards) in partitions,
                deadline,
            )
            if found is not None:
                return _steps(p for p in found if p.order < at.before and text in p.name)
        # This user has too many facts to sort, so filter the index by time. `start` tells later
        # pages to do the same.
        return _steps(
            index_queries.by_time(self._table, partitions, at.before, size),
            lambda pointer: space_at(pointer.pk).user == own[0].user and text in pointer.name,
            start=LAST,
        )


def position_at(time: str) -> str:
    """Where a list goes on with the facts from before this time."""
    return msgspec.json.encode(_Position(time)).decode()


def patience() -> float:
    """How long a person waits for what has been found so far."""
    return limits.WORK_SECONDS / 3


def _steps(
    pointers: Iterable[Pointer],
    keep: Callable[[Pointer], bool] = lambda _: True,
    start: str | None = None,
) -> Iterator[_Step]:
    passed = 0
    for pointer in pointers:
        passed += 1
        if (kept := keep(pointer)) or passed == _PASSED_AT_ONCE:
            passed = 0
            yield (pointer if kept else None), _Position(pointer.order, start)


def _batches(steps: Iterable[_Step], size: int) -> Iterator[list[_Step]]:
    """A step with no fact ends its batch early, so that the caller can check its deadline."""
    batch: list[_Step] = []
    for step in steps:
        batch.append(step)
        if step[0] is None or len(batch) == size:
            yield batch
            batch = []
    yield batch


def _read_position(text: str) -> _Position:
    try:
        return msgspec.json.decode(text, type=_Position) if text else _Position()
    except msgspec.DecodeError:
        raise bad_cursor() from None
