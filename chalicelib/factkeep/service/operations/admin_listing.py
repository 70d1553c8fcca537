"""The admin's lists of facts: newest first, filtered, and the recently deleted."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Annotated
from unicodedata import normalize

from pydantic import Field
from typing_extensions import TypedDict

from factkeep.service.domain import inputs, limits
from factkeep.service.domain.clock import Clock
from factkeep.service.domain.facts import SCOPES
from factkeep.service.domain.identity import ProjectAdmin
from factkeep.service.domain.inputs import Paging
from factkeep.service.domain.views import AdminFactView
from factkeep.service.operations.admin_facts import view_for
from factkeep.service.operations.paging import page_of
from factkeep.service.storage.facts import FactStore, Stored
from factkeep.service.storage.listing import FactListing, Row, patience


class FactFilter(Paging):
    q: Annotated[str, Field(max_length=limits.KEY_CHARS)] | None = None
    scope: inputs.ScopeName | None = None
    user: inputs.OwnerId | None = None


class FactPage(TypedDict):
    facts: list[AdminFactView]
    next_cursor: str | None


class AdminListing:
    def __init__(self, facts: FactStore, clock: Clock) -> None:
        self._listing = FactListing(facts)
        self._clock = clock

    def facts(self, caller: ProjectAdmin, wanted: FactFilter) -> FactPage:
        scopes = [wanted.scope] if wanted.scope else SCOPES
        in_key = normalize("NFC", (wanted.q or "").strip())
        read = partial(self._listing.newest, caller.project.uid, scopes, wanted.user, in_key)
        return self._page(caller, wanted, read, lambda stored, now: stored.fact.live(now))

    def deleted(self, caller: ProjectAdmin, paging: Paging) -> FactPage:
        read = partial(self._listing.deleted, caller.project.uid)
        return self._page(caller, paging, read, Stored.restorable)

    def _page(
        self,
        caller: ProjectAdmin,
        paging: Paging,
        read: partial[Iterator[Row]],
        shown: Callable[[Stored, float], bool],
    ) -> FactPage:
        now = self._clock()
        rows, cursor = page_of(
            repr(read.args),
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
