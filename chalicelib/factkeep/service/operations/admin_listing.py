"""The admin's lists of facts: newest first, filtered, and the recently deleted."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import takewhile
from typing import Annotated
from unicodedata import normalize

from pydantic import Field
from typing_extensions import TypedDict

from factkeep.service.domain import inputs, limits
from factkeep.service.domain.admin_inputs import check_owner
from factkeep.service.domain.clock import Clock
from factkeep.service.domain.errors import BadInput
from factkeep.service.domain.facts import SCOPES, SHARED_SCOPES, Fact, Scope
from factkeep.service.domain.identity import ProjectAdmin
from factkeep.service.domain.inputs import Paging
from factkeep.service.domain.keys import fold
from factkeep.service.domain.time_filter import TimeFilter
from factkeep.service.domain.values import as_text
from factkeep.service.domain.views import AdminFactView
from factkeep.service.operations.admin_facts import view_for
from factkeep.service.operations.audit import Audit
from factkeep.service.operations.paging import page_of
from factkeep.service.storage.addresses import ref_of, space_of
from factkeep.service.storage.facts import FactStore, Stored
from factkeep.service.storage.listing import FactListing, Row, patience, position_at

_FILTERED_AT_ONCE = 250


class FactFilter(Paging, TimeFilter):
    q: Annotated[str, Field(max_length=limits.KEY_CHARS)] | None = None
    scope: inputs.ScopeName | None = None
    user: inputs.OwnerId | None = None
    key: inputs.Key | None = None
    thread: inputs.OwnerId | None = None
    agent: inputs.Slug | None = None
    source: inputs.SourceName | None = None
    memory_type: inputs.TypeName | None = None
    contains: Annotated[str, Field(max_length=limits.KEY_CHARS)] | None = None


class FactPage(TypedDict):
    facts: list[AdminFactView]
    next_cursor: str | None


class AdminListing:
    def __init__(self, facts: FactStore, audit: Audit, clock: Clock) -> None:
        self._audit = audit
        self._facts = facts
        self._listing = FactListing(facts)
        self._clock = clock

    def facts(self, caller: ProjectAdmin, wanted: FactFilter) -> FactPage:
        if wanted.key is not None or wanted.thread is not None:
            return self._by_key(caller, wanted)
        scopes, (start, end) = _scopes(wanted), wanted.bounds()
        in_key = normalize("NFC", (wanted.q or "").strip())
        tests = _tests(caller, wanted)
        self._audit.read_user(caller, wanted.user)

        def read(after: str, size: int) -> Iterator[Row]:
            rows = self._listing.newest(
                caller.project.uid,
                scopes,
                wanted.user,
                in_key,
                after or (end and position_at(end)),
                max(size, _FILTERED_AT_ONCE) if tests else size,
            )
            # A key search goes through time again for each run of keys, so it cannot stop early.
            return (
                rows
                if in_key
                else takewhile(lambda r: not r.stored or r.stored.fact.updated_at >= start, rows)
            )

        def shown(stored: Stored, now: float) -> bool:
            fact = stored.fact
            in_time = start <= fact.updated_at and (not end or fact.updated_at < end)
            return fact.live(now) and in_time and all(test(fact) for test in tests)

        listing = repr((caller.project.uid, dict(wanted) | {"limit": None, "cursor": None}))
        return self._page(caller, listing, wanted, read, shown)

    def deleted(self, caller: ProjectAdmin, paging: Paging) -> FactPage:
        read = partial(self._listing.deleted, caller.project.uid)
        return self._page(caller, caller.project.uid, paging, read, Stored.restorable)

    def _by_key(self, caller: ProjectAdmin, wanted: FactFilter) -> FactPage:
        """The one fact with that scope, owner and key. It reads no index, so it never lags."""
        others = wanted.model_fields_set - {"scope", "key", "user", "thread", "limit"}
        if wanted.key is None or wanted.scope is None or others:
            raise BadInput(
                "`key` and `thread` look up one fact, and take no other filter.",
                "Give `key` and `scope`, with the `user` and `thread` that the scope needs.",
            )
        check_owner(wanted.scope, wanted.user, wanted.thread)
        self._audit.read_user(caller, wanted.user)
        space = space_of(wanted.scope, caller.project.uid, wanted.user, wanted.thread)
        ref = ref_of(wanted.key)
        found = self._facts.live([space], ref, self._clock())
        return {"facts": [view_for(caller, (space, ref), f) for f in found], "next_cursor": None}

    def _page(
        self,
        caller: ProjectAdmin,
        listing: str,
        paging: Paging,
        read: Callable[[str, int], Iterator[Row]],
        shown: Callable[[Stored, float], bool],
    ) -> FactPage:
        now = self._clock()
        rows, cursor = page_of(
            listing,
            paging,
            lambda after: read(after, paging.limit + 1),
            lambda row: row.position,
            keep=lambda row: row.stored is not None and shown(row.stored, now),
            size=lambda row: 2 * len(row.stored.fact.value) if row.stored else 0,
            pause=lambda row: row.ends_run,
            budget=patience(),
        )
        # An index that lags may hold a fact twice, or at its old time.
        found = {(stored.space, stored.ref): stored.fact for stored, *_ in rows if stored}
        newest = sorted(found.items(), key=lambda pair: pair[1].updated_at, reverse=True)
        return {"facts": [view_for(caller, *pair) for pair in newest], "next_cursor": cursor}


def _scopes(wanted: FactFilter) -> Sequence[Scope]:
    """Values are searched where that reads a bounded part of the project."""
    if not (wanted.contains or "").strip() or wanted.user is not None:
        return [wanted.scope] if wanted.scope else SCOPES
    if wanted.scope not in (None, *SHARED_SCOPES):
        raise BadInput(
            f"Searching inside the values of {wanted.scope} facts needs a user.",
            "Give `user`, or choose a shared scope.",
            code="user_required",
        )
    return [wanted.scope] if wanted.scope else SHARED_SCOPES


def _tests(caller: ProjectAdmin, wanted: FactFilter) -> list[Callable[[Fact], bool]]:
    """The filters that no index serves."""
    text = fold(normalize("NFC", (wanted.contains or "").strip()))

    def by_agent(fact: Fact) -> bool:
        author = fact.updated_by
        if author is None or author.agent != wanted.agent:
            return False
        # A project's admin is not told who wrote an organization fact.
        whole = caller.admin.project is None
        return fact.scope != "organization" or (whole and author.project == caller.project.id)

    tests: list[tuple[object, Callable[[Fact], bool]]] = [
        (wanted.agent, by_agent),
        (wanted.source, lambda fact: fact.source == wanted.source),
        (wanted.memory_type, lambda fact: fact.memory_type == wanted.memory_type),
        (text, lambda fact: text in fold(normalize("NFC", as_text(fact.value)))),
    ]
    return [test for given, test in tests if given]
