"""The table interface on one SQLite file, which several processes may share."""

import os
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import cache
from itertools import chain, starmap
from pathlib import Path
from typing import Any

from msgspec.structs import astuple

from factkeep.service.domain import limits
from factkeep.service.domain.clock import Deadline, attempts, request_is_late
from factkeep.service.domain.errors import Unavailable
from factkeep.service.storage.table import (
    INDEXES,
    LAST,
    NAME_END,
    Advance,
    Delete,
    Entry,
    Expect,
    IndexName,
    Item,
    ItemKey,
    Names,
    Page,
    Put,
    Range,
    Write,
    WriteConflict,
)

FILE_NAME = "factkeep.db"
# While it waits for readers to leave, a scrub holds up every writer.
_SCRUB_MILLISECONDS = 250
# So does a rewrite of the file, for a time that grows with its size.
_REWRITE_PAUSE_SECONDS = 600
_LARGEST_REWRITE_BYTES = 128 * 1024 * 1024
_PAGE_BYTES = 4 * 1024 * 1024
_KEYS_AT_ONCE = 250
_NAMES_AT_ONCE = 5_000

_SCHEMA = [
    """CREATE TABLE IF NOT EXISTS items (
        pk TEXT NOT NULL, sk TEXT NOT NULL, ver TEXT NOT NULL, body BLOB NOT NULL,
        ttl INTEGER, n INTEGER NOT NULL,
        shelf TEXT, time_key TEXT, name_key TEXT, queue TEXT, due_key TEXT,
        UNIQUE (pk, sk))""",
    "CREATE INDEX IF NOT EXISTS by_ttl ON items (ttl) WHERE ttl IS NOT NULL",
    *(
        f"CREATE INDEX IF NOT EXISTS {index} ON items ({partition}, {sort})"
        f" WHERE {sort} IS NOT NULL"
        for index, (partition, sort) in INDEXES.items()
    ),
    # The distinct names in by_key, each with its NAME_END. A name goes with its last entry.
    """CREATE TABLE IF NOT EXISTS names (
        shelf TEXT, name TEXT, PRIMARY KEY (shelf, name)) WITHOUT ROWID""",
    f"""CREATE TRIGGER IF NOT EXISTS drop_name AFTER DELETE ON items
        WHEN old.name_key IS NOT NULL BEGIN
        DELETE FROM names WHERE shelf = old.shelf
            AND name = substr(old.name_key, 1, instr(old.name_key, char({ord(NAME_END)})))
            AND NOT EXISTS (SELECT 1 FROM items WHERE items.shelf = names.shelf
                AND name_key > name AND name_key < name || char({ord(LAST)}));
        END""",
]
_NAMES = """SELECT name, (
        SELECT max(name_key) FROM items
        WHERE items.shelf = ?1 AND name_key > name AND name_key < name || ?5)
    FROM names WHERE shelf = ?1 AND name >= ?2 AND name < ?3
        AND instr(name, ?4) BETWEEN 1 AND length(name) - length(?4)
    ORDER BY name DESC LIMIT ?6"""
_COLUMNS = "pk, sk, ver, body, ttl, n"
_ROW = "INTO items VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
_ADVANCE = f"""INSERT {_ROW} ON CONFLICT DO UPDATE
    SET ver = excluded.ver, n = n + 1, queue = excluded.queue, due_key = excluded.due_key
    WHERE ver < excluded.ver"""
_DELETE = "DELETE FROM items WHERE pk = ? AND sk = ?"


class SqliteTable:
    shards = 1
    max_writes = 20_000
    max_write_bytes = 32_000_000

    def __init__(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.path = folder / FILE_NAME
        if not self.path.exists():
            # SQLite gives its side files the mode of this one.
            os.close(os.open(self.path, os.O_CREAT | os.O_RDWR, 0o600))
        self._idle: list[sqlite3.Connection] = []
        # Threads queue here, since SQLite's own waiting is by sleeping.
        self._write_lock = threading.Lock()
        # A crash may have come between a removal and its scrub.
        self._log_dirty = True
        self._rewrite_flag = folder / f"{FILE_NAME}-forgot"
        self._rewrite_pause = Deadline(0)
        self._writer = self._open_for_writing()
        with self._transaction() as db:
            for statement in _SCHEMA:
                db.execute(statement)

    def get(self, keys: Sequence[ItemKey]) -> dict[ItemKey, Item]:
        found = {}
        for start in range(0, len(keys), _KEYS_AT_ONCE):
            batch = keys[start : start + _KEYS_AT_ONCE]
            for row in self._read(_select_keys(len(batch)), [*chain(*batch)]):
                found[row[:2]] = Item(*row)
        return found

    def query(self, ranges: Sequence[Range]) -> list[Page[Item]]:
        return [self._items(span) for span in ranges]

    def lookup(self, index: IndexName, ranges: Sequence[Range]) -> list[Page[Entry]]:
        partition, sort = INDEXES[index]
        pages = []
        for span in ranges:
            sql = _select_range(f"{sort}, pk, sk", partition, sort, span.descending)
            rows = self._read(sql, (*span[:3], span.limit + 1))
            pages.append(Page([*starmap(Entry, rows[: span.limit])], len(rows) > span.limit))
        return pages

    def names(self, ranges: Sequence[Range], text: str) -> list[Names]:
        steps = []
        for span in ranges:
            rows = self._read(_NAMES, (*span[:3], text, LAST, _NAMES_AT_ONCE))
            rest = span._replace(high=rows[-1][0]) if len(rows) == _NAMES_AT_ONCE else None
            steps.append(Names([row[1] for row in rows], rest))
        return steps

    def write(self, writes: Sequence[Write]) -> None:
        create, put, advance, delete = [], [], [], []
        with self._transaction() as db:
            for write in writes:
                if isinstance(write, Advance):
                    advance.append((*astuple(write.item)[:5], 1, *astuple(write.item)[6:]))
                elif isinstance(write, Put) and write.expect is None:
                    create.append(astuple(write.item))
                else:
                    key = write.item.key if isinstance(write, Put) else write.key
                    if write.expect is not Expect.ANYTHING and _ver(db, key) != write.expect:
                        raise WriteConflict
                    if isinstance(write, Put):
                        put.append(astuple(write.item))
                    elif isinstance(write, Delete):
                        delete.append(key)
            for sql, rows in ((f"INSERT OR IGNORE {_ROW}", create), (_ADVANCE, advance)):
                if rows and db.executemany(sql, rows).rowcount != len(rows):
                    raise WriteConflict
            db.executemany(f"REPLACE {_ROW}", put)
            db.executemany(_DELETE, delete)
            db.executemany("INSERT OR IGNORE INTO names VALUES (?, ?)", _names_in(writes))

    def remove(self, keys: Sequence[ItemKey]) -> None:
        with self._transaction() as db:
            db.executemany(_DELETE, keys)

    def expire(self, now: float) -> None:
        due = "SELECT rowid FROM items WHERE ttl <= ? LIMIT 2000"
        deadline = Deadline()
        while self._read(due, (now,)) and not deadline.passed:
            with self._transaction() as db:
                db.execute(f"DELETE FROM items WHERE rowid IN ({due})", (now,))
            self._log_dirty = True
        if self._rewrite_flag.exists() and self._rewrite_pause.passed:
            self._rewrite()
        if self._log_dirty:
            self._empty_log()

    def scrub(self) -> None:
        with suppress(OSError):
            self._rewrite_flag.touch(0o600)
        self._empty_log()

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()
        with self._write_lock:
            self._writer.close()

    def _rewrite(self) -> None:
        """A row that SQLite once moved may have left a copy, which secure_delete misses."""
        self._rewrite_pause = Deadline(_REWRITE_PAUSE_SECONDS)
        if self.path.stat().st_size > _LARGEST_REWRITE_BYTES:
            return
        with suppress(Unavailable), self._writing() as db:
            # First, so that what another process forgets meanwhile sets the flag again.
            self._rewrite_flag.unlink(missing_ok=True)
            self._log_dirty = True
            try:
                db.execute("VACUUM")
            except sqlite3.DatabaseError:
                self._rewrite_flag.touch(0o600)

    def _empty_log(self) -> None:
        # secure_delete has zeroed the rows, but the write-ahead log still holds older pages.
        # If a reader or a full disk is in the way, the removal stands and `expire` tries again.
        self._log_dirty = True
        with suppress(Unavailable), self._writing() as db:
            db.execute(f"PRAGMA busy_timeout = {_SCRUB_MILLISECONDS}")
            try:
                [blocked, _, _] = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
            finally:
                db.execute(f"PRAGMA busy_timeout = {1_000 * limits.STORE_CALL_SECONDS:.0f}")
            self._log_dirty = bool(blocked)

    def _items(self, span: Range) -> Page[Item]:
        sql = _select_range(_COLUMNS, "pk", "sk", span.descending)
        items: list[Item] = []
        size = 0
        db = self._reader()
        try:
            with closing(db.execute(sql, (*span[:3], span.limit + 1))) as rows:
                for row in rows:
                    if len(items) == span.limit or size > _PAGE_BYTES:
                        return Page(items, True)
                    items.append(Item(*row))
                    size += len(row[3])
        except sqlite3.DatabaseError as error:
            raise _unavailable(error) from error
        finally:
            self._idle.append(db)
        return Page(items, False)

    def _read(self, sql: str, values: Sequence[Any]) -> list[Any]:
        db = self._reader()
        try:
            return db.execute(sql, values).fetchall()
        except sqlite3.DatabaseError as error:
            raise _unavailable(error) from error
        finally:
            self._idle.append(db)

    def _reader(self) -> sqlite3.Connection:
        try:
            return self._idle.pop()
        except IndexError:
            return self._connect()

    def _connect(self) -> sqlite3.Connection:
        try:
            return sqlite3.connect(
                self.path, limits.STORE_CALL_SECONDS, isolation_level=None, check_same_thread=False
            )
        except sqlite3.DatabaseError as error:
            raise _unavailable(error) from error

    def _open_for_writing(self) -> sqlite3.Connection:
        db = self._connect()
        for _ in attempts():
            try:
                # Two processes that make the file at once fail here without waiting.
                db.execute("PRAGMA journal_mode = WAL")
                break
            except sqlite3.DatabaseError as error:
                if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
                    raise _unavailable(error) from error
        else:
            raise Unavailable("The store failed: database is locked.")
        for setting in ("synchronous = FULL", "fullfsync = ON", "secure_delete = ON"):
            db.execute(f"PRAGMA {setting}")
        # Without it, the row that a REPLACE removes would not fire `drop_name`.
        db.execute("PRAGMA recursive_triggers = ON")
        db.execute("PRAGMA cache_size = -32768")
        return db

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        if not self._write_lock.acquire(timeout=Deadline().left):
            raise Unavailable("The store failed: database is locked.")
        try:
            if request_is_late():
                raise Unavailable("The store is too slow: the request ran out of time.")
            yield self._writer
        except sqlite3.DatabaseError as error:
            raise _unavailable(error) from error
        finally:
            self._write_lock.release()

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._writing() as db, db:
            db.execute("BEGIN IMMEDIATE")
            yield db


def _names_in(writes: Sequence[Write]) -> set[tuple[str | None, str]]:
    items = (write.item for write in writes if isinstance(write, Put))
    return {
        (i.index_partition, i.name_key[: i.name_key.index(NAME_END) + 1])
        for i in items
        if i.name_key
    }


def _ver(db: sqlite3.Connection, key: ItemKey) -> str | None:
    row = db.execute("SELECT ver FROM items WHERE pk = ? AND sk = ?", key).fetchone()
    return row[0] if row else None


@cache
def _select_keys(count: int) -> str:
    wanted = f"(VALUES {', '.join(['(?, ?)'] * count)})"
    return f"SELECT {_COLUMNS} FROM {wanted} CROSS JOIN items ON pk = column1 AND sk = column2"


@cache
def _select_range(columns: str, partition: str, sort: str, descending: bool) -> str:
    return (
        f"SELECT {columns} FROM items WHERE {partition} = ? AND {sort} >= ? AND {sort} < ?"
        f" ORDER BY {sort} {'DESC' if descending else 'ASC'} LIMIT ?"
    )


def _unavailable(error: sqlite3.DatabaseError) -> Unavailable:
    return Unavailable(f"The store failed: {error}.")
