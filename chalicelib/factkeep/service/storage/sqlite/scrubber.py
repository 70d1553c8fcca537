"""Clears the bytes of removed rows from the files.

`secure_delete` zeroes a removed row, but two kinds of copy remain. The write-ahead log holds older
pages until it is emptied. And when SQLite rebuilds a page, it leaves the old rows in the gap
between the page's pointers and its cells. Only VACUUM clears those, and it stalls every writer for
as long as it takes to copy the store. So we zero the gaps ourselves, a few megabytes at a time.
SQLite never reads them: see "B-tree Pages" in sqlite.org/fileformat2.html.
"""

import os
import sqlite3
import struct
import threading
import weakref
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from time import monotonic, sleep

from factkeep.service.domain.clock import Deadline
from factkeep.service.domain.errors import Unavailable
from factkeep.service.storage.sqlite.database import Database, empty_log, pragma, transaction
from factkeep.service.storage.sqlite.disk import Disk

_STEP_BYTES = 4 * 2**20
# After a sweep, the next waits this many times as long as it took.
_REST = 50
# Up to this much live data, a mostly empty file is also shrunk, which takes a moment.
_LARGEST_VACUUM_BYTES = 16 * 2**20
_HEADER_BYTES = {2: 12, 5: 12, 10: 8, 13: 8}
"""By a B-tree page's first byte."""
_read_header = struct.Struct(">BxxHH").unpack_from


class _OpenFile:
    """Closing a file drops all of this process's locks on it, SQLite's too. So it is opened once,
    and closed when the last store on it is."""

    def __init__(self, path: Path) -> None:
        self.file = path.open("r+b", buffering=0)
        weakref.finalize(self, self.file.close).atexit = False


_open_files: weakref.WeakValueDictionary[tuple[int, int], _OpenFile] = weakref.WeakValueDictionary()
_opening = threading.Lock()


class Scrubber:
    def __init__(self, database: Database, disk: Disk) -> None:
        self._database = database
        self._disk = disk
        self._wanted = database.beside("forgot")
        # A crash may have come between a removal and the emptying of the log.
        self._log_dirty = True
        self._rest = Deadline(0)
        self._spent = 0.0
        status = database.path.stat()
        with _opening:
            inode = status.st_dev, status.st_ino
            self._open = _open_files[inode] = _open_files.get(inode) or _OpenFile(database.path)

    def note_removal(self) -> None:
        self._log_dirty = True
        with suppress(OSError):
            self._wanted.touch(0o600)

    def empty_log(self) -> None:
        """If it cannot be done now, the removal stands, and `catch_up` tries again."""
        with suppress(Unavailable), self._database.writing() as db, self._disk.making_room(db):
            self._log_dirty = not empty_log(db)

    def sweep_if_small(self) -> None:
        """A file that takes one step need not wait for maintenance."""
        if self._database.path.stat().st_size <= _STEP_BYTES:
            self._rest = Deadline(0)
            with suppress(Unavailable):
                self.catch_up(Deadline(0))

    def catch_up(self, deadline: Deadline) -> bool:
        """Returns whether no sweep is under way. `user_version` holds a sweep's next page."""
        [[under_way]] = self._database.read("PRAGMA user_version")
        if under_way or (self._wanted.exists() and self._rest.passed):
            # A connection of its own, whose commits make the others drop their cached pages.
            with closing(self._database.connect_writer()) as db:
                under_way = self._sweep(db, deadline)
        if self._log_dirty:
            self.empty_log()
        return not under_way

    def close(self) -> None:
        vars(self).pop("_open", None)

    def _sweep(self, db: sqlite3.Connection, deadline: Deadline) -> bool:
        """Returns whether more is left."""
        while True:
            began = monotonic()
            with self._database.writing(), self._disk.making_room(db):
                more = self._step(db)
            self._spent += (took := monotonic() - began)
            if more is False:
                self._rest, self._spent = Deadline(_REST * self._spent), 0.0
            if not more or deadline.passed:
                return more is not False
            # Lets waiting writers in, those of other processes too.
            sleep(took / 2)

    def _step(self, db: sqlite3.Connection) -> bool | None:
        """Returns whether more is left, or None where a reader is in the way."""
        self._log_dirty = True
        if not pragma(db, "user_version"):
            self._begin(db)
        if not empty_log(db):
            return None
        with transaction(db):
            # With the log empty and the write lock held, no program changes the file.
            if self._database.beside("wal").stat().st_size:
                return None
            first, pages, size = (
                pragma(db, name) for name in ("user_version", "page_count", "page_size")
            )
            end = min(pages, first + _STEP_BYTES // size)
            self._zero_gaps(first * size, max(first, end) * size, size, pages)
            db.execute(f"PRAGMA user_version = {end if end < pages else 0}")
        return end < pages

    def _begin(self, db: sqlite3.Connection) -> None:
        # Page 0 holds only the schema.
        db.execute("PRAGMA user_version = 1")
        self._wanted.unlink(missing_ok=True)
        size, free = pragma(db, "page_size"), pragma(db, "freelist_count")
        live = size * (pragma(db, "page_count") - free)
        if live < min(_LARGEST_VACUUM_BYTES, size * free) and not self._disk.tight(live):
            with suppress(sqlite3.OperationalError):
                db.execute("VACUUM")

    def _zero_gaps(self, start: int, end: int, page_size: int, pages: int) -> None:
        file = self._open.file
        file.seek(start)
        gaps = list(_used_gaps(file.read(end - start), page_size, pages))
        for low, high in gaps:
            file.seek(start + low)
            file.write(bytes(high - low))
        if gaps:
            os.fsync(file.fileno())


def _used_gaps(data: bytes, page_size: int, pages: int) -> Iterator[tuple[int, int]]:
    # Any other page starts with a page number, which only past 128 GB can look like a B-tree's.
    headers = {kind: size for kind, size in _HEADER_BYTES.items() if kind << 24 > pages}
    for page in range(0, len(data), page_size):
        kind, cells, content = _read_header(data, page)
        if kind in headers:
            low, high = page + headers[kind] + 2 * cells, page + min(content, page_size)
            if low < high and data.count(0, low, high) < high - low:
                yield low, high
