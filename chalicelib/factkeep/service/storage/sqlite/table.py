"""The table interface's calls."""

import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import cache
from itertools import starmap
from pathlib import Path

from factkeep.service.domain.clock import Deadline, iso, request_is_late
from factkeep.service.domain.errors import Unavailable
from factkeep.service.storage.sqlite import rows
from factkeep.service.storage.sqlite.database import Database, transaction, unavailable
from factkeep.service.storage.sqlite.disk import Disk
from factkeep.service.storage.sqlite.group_commit import GroupCommit
from factkeep.service.storage.sqlite.scrubber import Scrubber
from factkeep.service.storage.table import (
    INDEXES,
    LAST,
    Entry,
    IndexName,
    Item,
    ItemKey,
    Names,
    Page,
    Range,
    Write,
    WriteConflict,
)

_PAGE_BYTES = 4 * 1024 * 1024
_NAMES_AT_ONCE = 5_000
_NAMES = """SELECT name, (
        SELECT max(name_key) FROM items
        WHERE items.shelf = ?1 AND name_key > name AND name_key < name || ?5)
    FROM names WHERE shelf = ?1 AND name >= ?2 AND name < ?3
        AND instr(name, ?4) BETWEEN 1 AND length(name) - length(?4)
    ORDER BY name DESC LIMIT ?6"""
# An item whose job is due waits for that job: an expired fact's history is found through the fact.
_PAST_TTL = "ttl <= ?1 AND (queue IS NULL OR due_key > ?2)"
_EXPIRED_AT_ONCE = 1_000


class SqliteTable:
    shards = 1
    max_writes = 20_000
    max_write_bytes = 32_000_000
    streamed = False

    def __init__(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._disk = Disk(folder)
        self._database = Database(folder)
        self.path = self._database.path
        self._scrubber = Scrubber(self._database, self._disk)
        self._commits = GroupCommit(self._database, self._disk)
        self._transact(lambda db: [*map(db.execute, rows.SCHEMA)])

    def get(self, keys: Sequence[ItemKey]) -> dict[ItemKey, Item]:
        found = {}
        for statement in rows.statements(rows.SELECT_ITEMS, keys):
            for row in self._database.read(*statement):
                found[row[:2]] = Item(*row)
        return found

    def query(self, ranges: Sequence[Range]) -> list[Page[Item]]:
        db = self._database.take_reader()
        try:
            return [_page(db, span) for span in ranges]
        except sqlite3.DatabaseError as error:
            raise unavailable(error) from error
        finally:
            self._database.return_reader(db)

    def lookup(self, index: IndexName, ranges: Sequence[Range]) -> list[Page[Entry]]:
        partition, sort = INDEXES[index]
        pages = []
        for span in ranges:
            sql = _select_range(f"{sort}, pk, sk", partition, sort, span.descending)
            found = self._database.read(sql, (*span[:3], span.limit + 1))
            pages.append(Page([*starmap(Entry, found[: span.limit])], len(found) > span.limit))
        return pages

    def names(self, ranges: Sequence[Range], text: str) -> list[Names]:
        steps = []
        for span in ranges:
            found = self._database.read(_NAMES, (*span[:3], text, LAST, _NAMES_AT_ONCE))
            rest = span._replace(high=found[-1][0]) if len(found) == _NAMES_AT_ONCE else None
            steps.append(Names([row[1] for row in found], rest))
        return steps

    def write(self, writes: Sequence[Write]) -> None:
        if self.write_each([writes]) != [True]:
            raise WriteConflict

    def write_each(self, groups: Sequence[Sequence[Write]]) -> list[bool]:
        _check_time()
        return self._commits.write(groups) if groups else []

    def remove(self, keys: Sequence[ItemKey]) -> None:
        _check_time()
        try:
            self._transact(lambda db: rows.delete(db, keys))
        except Unavailable as error:
            if len(keys) < 2 or not _out_of_room(error):
                raise
            self.remove(keys[: len(keys) // 2])
            self.remove(keys[len(keys) // 2 :])

    def expire(self, now: float, deadline: Deadline) -> bool:
        sql = f"SELECT pk, sk FROM items WHERE {_PAST_TTL} LIMIT {_EXPIRED_AT_ONCE}"
        while keys := self._database.read(sql, (now, iso(now) + LAST)):
            self._scrubber.note_removal()
            self._expire(keys, now)
            if deadline.passed:
                break
        return self._scrubber.catch_up(deadline) and not keys

    def scrub(self, *, thorough: bool = False) -> None:
        self._scrubber.note_removal()
        self._scrubber.empty_log()
        if thorough:
            self._scrubber.sweep_if_small()

    def full(self) -> bool:
        return self._commits.full()

    def close(self) -> None:
        self._database.close()
        self._scrubber.close()

    def _expire(self, keys: list[ItemKey], now: float) -> None:
        # An item may have been written again since it was found.
        sql = f"DELETE FROM items WHERE pk = ?3 AND sk = ?4 AND {_PAST_TTL}"
        # On a full disk the log has room for only a few.
        few = keys[:1] if self._disk.tight() else keys
        self._transact(lambda db: db.executemany(sql, ((now, iso(now) + LAST, *k) for k in few)))

    def _transact(self, change: Callable[[sqlite3.Connection], object]) -> None:
        with self._database.writing() as db, self._disk.making_room(db), transaction(db):
            change(db)


def _check_time() -> None:
    if request_is_late():
        raise Unavailable("The store is too slow: the request ran out of time.")


def _out_of_room(error: Unavailable) -> bool:
    return getattr(error.__cause__, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL


def _page(db: sqlite3.Connection, span: Range) -> Page[Item]:
    sql = _select_range(rows.ITEM_COLUMNS, "pk", "sk", span.descending)
    items: list[Item] = []
    size = 0
    with closing(db.execute(sql, (*span[:3], span.limit + 1))) as found:
        for row in found:
            if len(items) == span.limit or size > _PAGE_BYTES:
                return Page(items, True)
            items.append(Item(*row))
            size += len(row[3])
    return Page(items, False)


@cache
def _select_range(columns: str, partition: str, sort: str, descending: bool) -> str:
    return (
        f"SELECT {columns} FROM items WHERE {partition} = ? AND {sort} >= ? AND {sort} < ?"
        f" ORDER BY {sort} {'DESC' if descending else 'ASC'} LIMIT ?"
    )
