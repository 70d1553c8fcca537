"""The jobs that finish deleting a project, whether or not its admin keeps asking."""

from collections.abc import Sequence
from secrets import token_hex
from typing import NamedTuple

from factkeep.service.storage.table import Delete, Item, Put, Table, try_write
from factkeep.service.storage.work_queue import SWEEP, JobKey, enqueue

_PARTITION = "gone"


class Deletion(NamedTuple):
    project_uid: str
    project_id: str | None
    """None once the project's record is gone, and only late writes may be left."""
    ver: str


class Deletions:
    def __init__(self, table: Table) -> None:
        self._table = table

    @staticmethod
    def job(project_uid: str, project_id: str | None, when: str) -> Put:
        """Replaces the project's earlier job."""
        item = Item(_PARTITION, project_uid, token_hex(8), (project_id or "").encode())
        return Put(enqueue(item, SWEEP, 1, when))

    def read(self, jobs: Sequence[JobKey]) -> list[Deletion]:
        items = self._table.get(jobs).values()
        return [Deletion(item.sk, item.body.decode() or None, item.ver) for item in items]

    def finish(self, deletion: Deletion) -> None:
        try_write(self._table, [Delete((_PARTITION, deletion.project_uid), deletion.ver)])
