"""Writes that arrive while the disk is busy share the next transaction, and so its one sync."""

import sqlite3
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from factkeep.service.domain.errors import DiskFull, Unavailable
from factkeep.service.storage.sqlite import rows
from factkeep.service.storage.sqlite.database import Database, transaction
from factkeep.service.storage.sqlite.disk import Disk
from factkeep.service.storage.table import Advance, Delete, Put, Write

Groups = Sequence[Sequence[Write]]
# What a row takes besides its body, with its entries in the indexes.
_ROW_BYTES = 600


@dataclass(eq=False)
class _Request:
    groups: Groups
    size: int
    outcome: list[bool] | Unavailable | None = None


class GroupCommit:
    def __init__(self, database: Database, disk: Disk) -> None:
        self._database = database
        self._disk = disk
        self._turn = threading.Condition(threading.Lock())
        self._waiting: list[_Request] = []
        self._committing = False
        self._refused_bytes = 0

    def write(self, groups: Groups) -> list[bool]:
        """Returns once the groups are on disk. One of the waiting threads commits for all."""
        request = _Request(groups, sum(_size(write) for group in groups for write in group))
        with self._turn:
            self._waiting.append(request)
            while self._committing and request.outcome is None:
                self._turn.wait()
            if leads := request.outcome is None:
                self._committing = True
        if leads:
            self._lead()
        if isinstance(request.outcome, list):
            return request.outcome
        raise request.outcome or Unavailable("The write was interrupted.")

    def full(self) -> bool:
        """Whether there is no room for a small save, or still none for the last one refused."""
        if not self._disk.tight(self._refused_bytes):
            return False
        with self._database.writing() as db, self._disk.making_room(db):
            return not self._disk.has_room(db, self._refused_bytes)

    def _lead(self) -> None:
        batch: list[_Request] = []
        failure = "The write was interrupted."
        try:
            with self._database.writing() as db:
                batch = self._take()
                self._commit(db, batch)
        except Unavailable as error:
            failure = error.message
        finally:
            for request in batch or self._take():
                if request.outcome is None:
                    request.outcome = Unavailable(failure)
            with self._turn:
                self._committing = False
                self._turn.notify_all()

    def _take(self) -> list[_Request]:
        with self._turn:
            batch, self._waiting = self._waiting, []
        return batch

    def _commit(self, db: sqlite3.Connection, batch: list[_Request]) -> None:
        size = sum(request.size for request in batch)
        with self._disk.making_room(db, size) as tight:
            saves = [r for r in batch if any(map(_adds, r.groups))] if tight else []
            if saves:
                self._refused_bytes = 0 if self._disk.has_room(db, size) else size
                for request in saves if self._refused_bytes else ():
                    request.outcome = DiskFull()
                batch = [request for request in batch if request.outcome is None]
            with transaction(db):
                written = iter(rows.apply(db, [g for request in batch for g in request.groups]))
            for request in batch:
                request.outcome = list(islice(written, len(request.groups)))


def _size(write: Write) -> int:
    return _ROW_BYTES + len(write.item.body) if isinstance(write, Put) else 0


def _adds(group: Sequence[Write]) -> bool:
    """Whether it saves something. Forgetting's own records are small, or replace an item."""
    return not any(isinstance(write, Delete) for write in group) and any(
        isinstance(write, Advance)
        or (_size(write) > 2 * _ROW_BYTES and not isinstance(write.expect, str))
        for write in group
    )
