"""Keeps enough of the disk free to forget things: in WAL mode, even a deletion needs room."""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from factkeep.service.storage.sqlite.database import FILE_NAME, empty_log, pragma

_MB = 2**20
# Twice what the log holds between checkpoints.
_MOST_RESERVED = 8 * _MB
# The pages that a small write changes, in the log and again in the file.
_SMALL_WRITE_BYTES = 256 * 1024


class Disk:
    """Saves stop before the disk is full. Against other programs, a file holds some room back."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._reserve = folder / f"{FILE_NAME}-reserve"
        self._largest = min(_MOST_RESERVED, shutil.disk_usage(folder).total // 8)
        self._reserved = 0
        if self.tight():
            # Opening the file needs room too.
            self._release()

    def tight(self, size: int = 0) -> bool:
        return self._free() < 2 * self._largest + _room_for(size)

    def has_room(self, db: sqlite3.Connection, size: int = 0) -> bool:
        """Whether this many bytes may be added, to the file's free pages or to its end."""
        spare = self._free() + self._held() - _room_for(size)
        reusable = pragma(db, "freelist_count") * pragma(db, "page_size")
        return spare + min(reusable, self._largest // 2) >= self._largest

    @contextmanager
    def making_room(self, db: sqlite3.Connection, size: int = 0) -> Iterator[bool]:
        """Goes around a write of `size` bytes. Yields whether the disk is nearly full."""
        if tight := self.tight(size):
            self._release()
            empty_log(db)
        try:
            yield tight
        finally:
            if tight:
                empty_log(db)
            if self._reserved < self._largest:
                self._hold(db)

    def _hold(self, db: sqlite3.Connection) -> None:
        # A small store needs less.
        megabytes = pragma(db, "page_count") * pragma(db, "page_size") // _MB
        wanted = min(self._largest, (megabytes + 1) * _MB)
        if wanted > self._reserved:
            with suppress(OSError):
                with open(self._reserve, "ab", opener=_private) as file:
                    file.write(bytes(max(0, wanted - file.tell())))
                self._reserved = wanted

    def _release(self) -> None:
        self._reserved = 0
        self._reserve.unlink(missing_ok=True)

    def _held(self) -> int:
        try:
            return self._reserve.stat().st_size
        except FileNotFoundError:
            return 0

    def _free(self) -> int:
        try:
            return shutil.disk_usage(self._folder).free
        except FileNotFoundError:
            return 0


def _room_for(size: int) -> int:
    return _SMALL_WRITE_BYTES + 3 * size


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
