"""Items as rows: the schema, and conditional writes."""

import sqlite3
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain
from typing import Any

from msgspec.structs import astuple

from factkeep.service.storage.table import (
    INDEXES,
    LAST,
    NAME_END,
    Advance,
    Delete,
    Expect,
    Item,
    ItemKey,
    Put,
    Write,
)

SCHEMA = [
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
ITEM_COLUMNS = "pk, sk, ver, body, ttl, n"
# Python gives up the GIL for each statement, and under load waits long to get it back. So one
# statement takes many rows. Few sizes occur, so that all statements stay prepared. Before 3.32,
# SQLite takes at most 999 values in one.
_ROWS_AT_ONCE = 1_024 if sqlite3.sqlite_version_info >= (3, 32) else 64
_FEW_ROWS = 8
_REPLACE = "REPLACE INTO items VALUES {}"
_ADD_NAMES = "INSERT OR IGNORE INTO names VALUES {}"
_BY_KEYS = "(VALUES {}) CROSS JOIN items ON pk = column1 AND sk = column2"
SELECT_ITEMS = f"SELECT {ITEM_COLUMNS} FROM {_BY_KEYS}"
_SELECT_VERSIONS = f"SELECT pk, sk, ver, n FROM {_BY_KEYS}"
_DELETE = f"DELETE FROM items WHERE rowid IN (SELECT items.rowid FROM {_BY_KEYS})"
_ABSENT = (None, 0)

_State = dict[ItemKey, tuple[str | None, int]]
"""Each item's `ver` and `count`."""


def apply(db: sqlite3.Connection, groups: Sequence[Sequence[Write]]) -> list[bool]:
    """Writes each group whose conditions hold after the groups before it."""
    keyed = [[(write.key, write) for write in group] for group in groups]
    tested = {key for group in keyed for key, write in group if _is_conditional(write)}
    found = (db.execute(*statement) for statement in statements(_SELECT_VERSIONS, [*tested]))
    state: _State = {row[:2]: row[2:] for row in chain.from_iterable(found)}
    final: dict[ItemKey, Item | None] = {}
    written = []
    for group in keyed:
        holds = all(_holds(write, state.get(key, _ABSENT)[0]) for key, write in group)
        written.append(holds)
        for key, write in group if holds else ():
            if isinstance(write, Delete):
                final[key], state[key] = None, _ABSENT
            elif isinstance(write, Put | Advance):
                item = write.item if isinstance(write, Put) else _advanced(write.item, state)
                final[key], state[key] = item, (item.ver, item.count)
    items = [item for item in final.values() if item]
    delete(db, [key for key, item in final.items() if item is None])
    _execute(db, _REPLACE, [*map(astuple, items)])
    names = {(i.index_partition, _name(i.name_key)) for i in items if i.name_key}
    _execute(db, _ADD_NAMES, [*names])
    return written


def delete(db: sqlite3.Connection, keys: Sequence[ItemKey]) -> None:
    _execute(db, _DELETE, keys)


def statements(sql: str, rows: Sequence[tuple[Any, ...]]) -> Iterator[tuple[str, list[Any]]]:
    """The SQL for all of the rows, with its values. `{}` stands for the rows."""
    start = 0
    while left := len(rows) - start:
        count = left if left <= _FEW_ROWS else min(_ROWS_AT_ONCE, 1 << left.bit_length() - 1)
        yield _for_rows(sql, count, len(rows[0])), [*chain(*rows[start : start + count])]
        start += count


def _execute(db: sqlite3.Connection, sql: str, rows: Sequence[tuple[Any, ...]]) -> None:
    for statement in statements(sql, rows):
        db.execute(*statement)


@cache
def _for_rows(sql: str, count: int, width: int) -> str:
    return sql.format(", ".join([f"({', '.join('?' * width)})"] * count))


def _is_conditional(write: Write) -> bool:
    return isinstance(write, Advance) or write.expect is not Expect.ANYTHING


def _holds(write: Write, ver: str | None) -> bool:
    if isinstance(write, Advance):
        return (ver or "") < write.item.ver
    return write.expect is Expect.ANYTHING or write.expect == ver


def _advanced(item: Item, state: _State) -> Item:
    ver, count = state.get(item.key, _ABSENT)
    return Item(item.pk, item.sk, item.ver, b"", None, (item.count if ver is None else count) + 1)


def _name(name_key: str) -> str:
    return name_key[: name_key.index(NAME_END) + 1]
