"""Small items that many instances add to: usage for each day, and writes in the current minute."""

import random
from collections.abc import Callable, Iterator
from secrets import token_hex
from typing import NamedTuple

import msgspec

from factkeep.service.domain.clock import DAY, attempts, seconds
from factkeep.service.domain.errors import Busy
from factkeep.service.storage.layout import digest
from factkeep.service.storage.table import (
    LAST,
    Item,
    ItemKey,
    Put,
    Range,
    Table,
    get_one,
    scan,
    try_write,
)

USAGE_DAYS = 90
_WINDOW_TTL_SECONDS = 120

Counts = dict[str, list[int]]
"""For each tool, its counters."""


class Window(NamedTuple):
    ends: float
    used: int


class Counters:
    def __init__(self, table: Table) -> None:
        self._table = table

    def add_usage(self, project_uid: str, day: str, agent: str, counts: Counts) -> None:
        def added(body: bytes | None) -> bytes:
            total = msgspec.json.decode(body, type=Counts) if body else {}
            for tool, more in counts.items():
                old = total.get(tool, [0] * len(more))
                total[tool] = [a + b for a, b in zip(old, more, strict=True)]
            return msgspec.json.encode(total)

        # Several items for each agent, so that instances seldom meet.
        shard = random.randrange(max(1, self._table.shards // 4))
        ttl = int(seconds(f"{day}T00:00Z")) + (USAGE_DAYS + 1) * DAY
        self._update((_usage(project_uid), f"{day}#{agent}#{shard}"), added, ttl)

    def usage(self, project_uid: str, first: str, last: str) -> Iterator[tuple[str, str, Counts]]:
        """Day, agent and counts, oldest first. One day and agent may come several times."""
        for item in scan(self._table, Range(_usage(project_uid), first, last + LAST)):
            day, agent, _ = item.sk.split("#")
            yield day, agent, msgspec.json.decode(item.body, type=Counts)

    def remove_usage(self, project_uid: str) -> None:
        if keys := [item.key for item in scan(self._table, Range(_usage(project_uid)))]:
            self._table.remove(keys)

    def update_window(
        self, writer: str, change: Callable[[Window | None], Window], now: float
    ) -> None:
        """`writer` names an agent and a user. Only its digest is stored."""

        def changed(body: bytes | None) -> bytes:
            return msgspec.json.encode(
                change(msgspec.json.decode(body, type=Window) if body else None)
            )

        self._update((f"rate#{digest(writer)}", "window"), changed, int(now) + _WINDOW_TTL_SECONDS)

    def _update(self, key: ItemKey, change: Callable[[bytes | None], bytes], ttl: int) -> None:
        own = None
        for _ in attempts():
            old = get_one(self._table, key)
            # If the store's reply was lost and the write sent again, it conflicted with itself.
            if old and old.ver == own:
                return
            own = token_hex(8)
            item = Item(*key, own, change(old.body if old else None), ttl)
            if try_write(self._table, [Put(item, old.ver if old else None)]):
                return
        raise Busy


def _usage(project_uid: str) -> str:
    return f"usage#{project_uid}"
