"""The audit log as items.

Each action's events lie in one partition, by time, and `by_time` lists those of each project. An
event that names a user also has a link under that user, through which erasure finds it.
"""

import heapq
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import get_args

import msgspec
from msgspec.structs import replace

from factkeep.service.domain.audit import AuditAction, Event
from factkeep.service.domain.clock import DAY, Deadline, seconds
from factkeep.service.domain.time_filter import Bounds
from factkeep.service.storage import index_queries, registry
from factkeep.service.storage.layout import digest
from factkeep.service.storage.table import (
    FIRST,
    LAST,
    Delete,
    Item,
    Put,
    Range,
    Table,
    Write,
    scan,
    try_write,
)

# The TTL removes items in no order, and an event must not outlast its link.
_LINK_OUTLASTS_SECONDS = 30 * DAY
_BLANKED_AT_ONCE = 40

_decode = msgspec.json.Decoder(Event).decode


def project_digest(project_uid: str) -> str:
    return digest(project_uid, 8)


class AuditStore:
    def __init__(self, table: Table, kept_seconds: int) -> None:
        self._table = table
        self.kept_seconds = kept_seconds

    def writes(self, event: Event, project_uid: str | None) -> list[Write]:
        ttl = int(seconds(event.at)) + self.kept_seconds + 1
        writes: list[Write] = [Put(_item(event, ttl))]
        if event.user is not None and project_uid is not None:
            sk = f"{digest(event.user)}#{event.id}"
            writes.append(
                Put(Item(_links(project_uid), sk, event.action, b"", ttl + _LINK_OUTLASTS_SECONDS))
            )
        return writes

    def commit(self, writes: list[Write]) -> bool:
        return try_write(self._table, writes)

    def knows_user(self, project_uid: str, user: str) -> bool:
        return registry.has_user(self._table, project_uid, user)

    def newest(
        self, project: str | None, action: AuditAction | None, period: Bounds, size: int
    ) -> Iterator[Event]:
        """With an action, other projects' events are among them."""
        if project is None or action is not None:
            yield from self._of_actions([action] if action else get_args(AuditAction), period, size)
            return
        pointers = index_queries.by_time(self._table, [_index(project)], period.end or LAST, size)
        while keys := [(p.pk, p.sk) for p in islice(pointers, size) if p.sk >= period.start]:
            found = self._table.get(keys)
            yield from (_decode(found[key].body) for key in keys if key in found)

    def _of_actions(self, actions: Sequence[str], period: Bounds, size: int) -> Iterator[Event]:
        low, high = period.start or FIRST, period.end or LAST
        spans = [Range(_events(action), low, high, size, descending=True) for action in actions]
        pages = zip(spans, self._table.query(spans), strict=True)
        each = (scan(self._table, span, first) for span, first in pages)
        return (_decode(i.body) for i in heapq.merge(*each, key=lambda i: i.sk, reverse=True))


def blank_user(table: Table, project_uid: str, user: str | None, deadline: Deadline) -> bool:
    """Takes one user's id, or every user's, out of a project's events. True once done."""
    span = Range.prefixed(_links(project_uid), digest(user) if user else "", _BLANKED_AT_ONCE)
    while True:
        [page] = table.query([span])
        if not page.rows:
            return True
        found = table.get([(_events(row.ver), row.sk.partition("#")[2]) for row in page.rows])
        writes: list[Write] = [Delete(row.key) for row in page.rows]
        writes += (Put(_item(replace(_decode(i.body), user=None), i.ttl)) for i in found.values())
        if try_write(table, writes) and not page.more:
            return True
        if deadline.passed:
            return False


def _item(event: Event, ttl: int | None) -> Item:
    item = Item(_events(event.action), event.id, "1", msgspec.json.encode(event), ttl)
    if event.project is not None:
        item.index_partition, item.time_key = _index(event.project), event.id
    return item


def _events(action: str) -> str:
    return f"audit#{action}"


def _index(project: str) -> str:
    return f"audit#{project}"


def _links(project_uid: str) -> str:
    return f"audit-users#{project_uid}"
