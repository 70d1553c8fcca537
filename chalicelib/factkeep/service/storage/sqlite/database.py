"""Connections to the file: many that read, and one that writes."""

import os
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from factkeep.service.domain import limits
from factkeep.service.domain.clock import attempts
from factkeep.service.domain.errors import Unavailable

FILE_NAME = "factkeep.db"
_LOCKED = "The store failed: database is locked."
# While it waits for readers to leave, a checkpoint holds up every writer.
_CHECKPOINT_MILLISECONDS = 250
_WRITER_SETTINGS = (
    "synchronous = FULL",
    "fullfsync = ON",
    "secure_delete = ON",
    # Without it, the row that a REPLACE removes would fire no trigger.
    "recursive_triggers = ON",
    "cache_size = -32768",
    # Or a statement's undo log would copy users' text into a temporary file.
    "temp_store = MEMORY",
)


class Database:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.path = folder / FILE_NAME
        for path in (self.path, self.beside("lock")):
            if not path.exists():
                # SQLite gives its side files the mode of this one.
                os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))
        self._idle: list[sqlite3.Connection] = []
        # Threads queue here, since SQLite's own waiting is by sleeping.
        self._thread_lock = threading.Lock()
        # Before 3.51.3, SQLite can corrupt the file when one process writes while another
        # checkpoints (sqlite.org/wal.html, "The WAL-Reset Bug"). So processes take turns at both.
        # An empty database is their lock: it works on every system, and it times out.
        self._process_lock = _connect(self.beside("lock"))
        _set_journal_mode(self._process_lock, "OFF")
        self._writer = self.connect_writer()

    def beside(self, suffix: str) -> Path:
        return self.path.with_name(f"{FILE_NAME}-{suffix}")

    def connect_writer(self) -> sqlite3.Connection:
        """Use it only inside `writing`."""
        db = _connect(self.path)
        _set_journal_mode(db, "WAL")
        for setting in _WRITER_SETTINGS:
            db.execute(f"PRAGMA {setting}")
        return db

    def read(self, sql: str, values: Sequence[Any] = ()) -> list[Any]:
        db = self.take_reader()
        try:
            return db.execute(sql, values).fetchall()
        except sqlite3.DatabaseError as error:
            raise unavailable(error) from error
        finally:
            self.return_reader(db)

    def take_reader(self) -> sqlite3.Connection:
        try:
            return self._idle.pop()
        except IndexError:
            return _connect(self.path)

    def return_reader(self, db: sqlite3.Connection) -> None:
        self._idle.append(db)

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """Meanwhile no other thread or process of ours writes or checkpoints."""
        if not self._thread_lock.acquire(timeout=limits.STORE_CALL_SECONDS):
            raise Unavailable(_LOCKED)
        try:
            self._process_lock.execute("BEGIN IMMEDIATE")
            try:
                yield self._writer
            finally:
                self._process_lock.rollback()
        except sqlite3.DatabaseError as error:
            raise unavailable(error) from error
        finally:
            self._thread_lock.release()

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()
        with self._thread_lock:
            self._writer.close()
            self._process_lock.close()


@contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[None]:
    with db:
        db.execute("BEGIN IMMEDIATE")
        yield


def pragma(db: sqlite3.Connection, name: str) -> int:
    [[value]] = db.execute(f"PRAGMA {name}")
    return int(value)


def empty_log(db: sqlite3.Connection) -> bool:
    """Moves the write-ahead log into the file. False where a reader or the disk is in the way."""
    db.execute(f"PRAGMA busy_timeout = {_CHECKPOINT_MILLISECONDS}")
    try:
        [[blocked, _, _]] = db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    except sqlite3.OperationalError:
        return False
    finally:
        db.execute(f"PRAGMA busy_timeout = {1_000 * limits.STORE_CALL_SECONDS:.0f}")
    return not blocked


def unavailable(error: sqlite3.DatabaseError) -> Unavailable:
    return Unavailable(f"The store failed: {error}.")


def _connect(path: Path) -> sqlite3.Connection:
    try:
        return sqlite3.connect(
            path, timeout=limits.STORE_CALL_SECONDS, isolation_level=None, check_same_thread=False
        )
    except sqlite3.DatabaseError as error:
        raise unavailable(error) from error


def _set_journal_mode(db: sqlite3.Connection, mode: str) -> None:
    for _ in attempts():
        try:
            # Two processes that make the file at once fail here without waiting.
            db.execute(f"PRAGMA journal_mode = {mode}")
            return
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
                raise unavailable(error) from error
    raise Unavailable(_LOCKED)
