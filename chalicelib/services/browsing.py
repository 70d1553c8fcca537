"""The admin's lists of facts: newest first, filtered, and the recently deleted."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Annotated, NamedTuple
from unicodedata import normalize

import msgspec
from pydantic import Field
from typing_extensions import TypedDict

from chalicelib.domain import inputs, limits
from chalicelib.domain.clock import Clock, Deadline
from chalicelib.domain.cursors import bad_cursor
from chalicelib.domain.facts import SCOPES, SHARED_SCOPES
from chalicelib.domain.identity import ProjectAdmin
from chalicelib.domain.inputs import Paging
from chalicelib.domain.views import AdminFactView
from chalicelib.services.curation import view_for
from chalicelib.services.paging import page_of
from chalicelib.storage import listing
from chalicelib.storage.facts import FactStore, Stored
from chalicelib.storage.layout import FACT, index_name, shelf_of, shelves_of, space_at, space_of
from chalicelib.storage.listing import Pointer
from chalicelib.storage.table import FIRST, LAST

# A key that one fact in twenty matches is found sooner by time than through `by_key`.
_WALKED_PAGES = 20
_PASSED_AT_ONCE = 2_000


class FactFilter(Paging):
    q: Annotated[str, Field(max_length=limits.KEY_CHARS)] | None = None
    scope: inputs.ScopeName | None = None
    user: inputs.OwnerId | None = None


class FactPage(TypedDict):
    facts: list[AdminFactView]
    next_cursor: str | None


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


class Browsing:
    def __init__(self, facts: FactStore, clock: Clock) -> None:
        self._facts = facts
        self._table = facts.table
        self._clock = clock

    def facts(self, caller: ProjectAdmin, wanted: FactFilter) -> FactPage:
        uid, size = caller.project.uid, wanted.limit + 1
        scopes = [wanted.scope] if wanted.scope else SCOPES
        text = index_name(normalize("NFC", (wanted.q or "").strip()))
        shelves = [s for scope in scopes for s in shelves_of(scope, uid, self._table.shards)]

        def steps(position: _Position) -> Iterable[_Step]:
            if wanted.user is not None:
                return self._of_user(uid, wanted.user, shelves, text, position, size)
            if text:
                return self._search(shelves, text, position, size)
            return _walk(listing.by_time(self._table, shelves, position.before, size))

        name = repr((uid, text, wanted.scope, wanted.user))
        return self._page(caller, name, wanted, steps, lambda stored, now: stored.fact.live(now))

    def deleted(self, caller: ProjectAdmin, paging: Paging) -> FactPage:
        spaces = [space_of(scope, caller.project.uid) for scope in SHARED_SCOPES]
        shelves = [shelf_of(space, self._table.shards, deleted=True) for space in spaces]

        def steps(position: _Position) -> Iterable[_Step]:
            return _walk(listing.by_time(self._table, shelves, position.before, paging.limit + 1))

        return self._page(caller, shelves[0], paging, steps, Stored.restorable)

    def _page(
        self,
        caller: ProjectAdmin,
        name: str,
        paging: Paging,
        steps: Callable[[_Position], Iterable[_Step]],
        shown: Callable[[Stored, float], bool],
    ) -> FactPage:
        now = self._clock()
        rows, cursor = page_of(
            name,
            paging,
            lambda after: self._load(steps(_read_position(after)), paging.limit + 1),
            lambda row: msgspec.json.encode(row[1]).decode(),
            keep=lambda row: row[0] is not None and shown(row[0], now),
            size=lambda row: 2 * len(row[0].fact.value) if row[0] else 0,
            budget=_patience(),
        )
        # An index that lags may hold a fact twice, or at its old time.
        found = {(stored.space, stored.ref): stored.fact for stored, _ in rows if stored}
        newest = sorted(found.items(), key=lambda pair: pair[1].updated_at, reverse=True)
        return {"facts": [view_for(caller, *pair) for pair in newest], "next_cursor": cursor}

    def _load(self, steps: Iterable[_Step], size: int) -> Iterator[tuple[Stored | None, _Position]]:
        for batch in _batches(steps, size):
            places = [(space_at(p.pk), p.sk[len(FACT) :]) for p, _ in batch if p]
            facts = iter(self._facts.get(places))
            yield from ((next(facts) if pointer else None, at) for pointer, at in batch)

    def _search(self, shelves: list[str], text: str, at: _Position, size: int) -> Iterator[_Step]:
        if at.start is None:
            newest = listing.by_time(self._table, shelves, at.before, size)
            for pointer in islice(newest, _WALKED_PAGES * size):
                at = _Position(pointer.order)
                if text in pointer.name:
                    yield pointer, at
            if next(newest, None) is None:
                return
            at = _Position(at.before, start=at.before)
        while True:
            # A run that is known to fit into a request needs no deadline.
            deadline = None if at.low else Deadline(_patience())
            run = at.low or FIRST, at.high
            found = listing.by_key(self._table, shelves, text, run, at.before, size, deadline)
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
        self, uid: str, user: str, shelves: list[str], text: str, at: _Position, size: int
    ) -> Iterable[_Step]:
        shards = self._table.shards
        own = [space_of("user", uid, user), space_of("thread", uid, user, "any")]
        shelves = [shelf for space in own if (shelf := shelf_of(space, shards)) in shelves]
        if at.start is None:
            deadline = Deadline(_patience())
            found = listing.by_user(
                self._table, uid, user, lambda space: shelf_of(space, shards) in shelves, deadline
            )
            if found is not None:
                return _walk(p for p in found if p.order < at.before and text in p.name)
        # A user with so many facts is met often enough by time. `start` keeps to that way.
        return _walk(
            listing.by_time(self._table, shelves, at.before, size),
            lambda pointer: space_at(pointer.pk).user == own[0].user and text in pointer.name,
            start=LAST,
        )


def _patience() -> float:
    """How long a person waits for what has been found so far."""
    return limits.WORK_SECONDS / 3


def _walk(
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
    """Progress ends a batch, so that the page can look at its deadline."""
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
