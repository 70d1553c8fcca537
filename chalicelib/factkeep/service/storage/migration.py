"""The store's format number, and the upgrade from format 1.

Every item of format 1 is valid in format 2, so a store is whole as soon as its number is raised.
The same transaction queues a backfill, which maintenance runs. It goes through the registry, and
gives each space and each half-deleted project the job that format 2 would have given it.
"""

import msgspec
from msgspec import Struct

from factkeep.service.domain.clock import Deadline, attempts
from factkeep.service.domain.errors import Busy, FactkeepError
from factkeep.service.storage import registry
from factkeep.service.storage.addresses import space_of
from factkeep.service.storage.deletions import Deletions
from factkeep.service.storage.directory import Directory
from factkeep.service.storage.table import Item, Put, Table, Write, get_one, try_write
from factkeep.service.storage.vectors import reindex_job
from factkeep.service.storage.work_queue import MIGRATE, enqueue

FORMAT = 2
_FORMAT_KEY = ("store", "format")
_BACKFILL_KEY = ("store", "backfill")
_ORGANIZATION = space_of("organization", "").project
_ROWS_AT_ONCE = 200


class UnknownFormat(FactkeepError):
    code = "unknown_format"


class _Progress(Struct):
    """The organization comes first, then each project in the order of their ids."""

    project: str = ""
    uid: str = _ORGANIZATION
    part: int = 0
    after: str = ""


def open_format(table: Table) -> None:
    """Records a new store's format, upgrades an earlier one, and refuses a later one."""
    for _ in attempts():
        found = get_one(table, _FORMAT_KEY)
        stored = found.ver if found else None
        if stored == str(FORMAT):
            return
        if stored not in (None, "1"):
            raise UnknownFormat(
                f"The store has format {stored}, and this release reads formats 1 and {FORMAT}.",
                "Upgrade factkeep. The store has not been changed.",
            )
        number = Item(*_FORMAT_KEY, str(FORMAT), msgspec.json.encode({"format": FORMAT}))
        backfill = [Put(_backfill_job(_Progress(), 0))] if stored else []
        if try_write(table, [Put(number, stored), *backfill]):
            return
    raise Busy


def backfill(table: Table, deadline: Deadline) -> bool:
    """Handles the queue MIGRATE. Each step can be repeated, and is recorded once it is done."""
    while job := get_one(table, _BACKFILL_KEY):
        if deadline.passed:
            return False
        if progress := _step(table, msgspec.json.decode(job.body, type=_Progress)):
            try_write(table, [Put(_backfill_job(progress, int(job.ver) + 1), job.ver)])
        else:
            table.remove([_BACKFILL_KEY])
    return True


def _backfill_job(progress: _Progress, step: int) -> Item:
    return enqueue(Item(*_BACKFILL_KEY, str(step), msgspec.json.encode(progress)), MIGRATE, 1)


def _step(table: Table, at: _Progress) -> _Progress | None:
    spans = [span._replace(limit=1) for span in registry.of_project(at.uid)][at.part :]
    spans[0] = spans[0].after(at.after)
    for part, (span, first) in enumerate(zip(spans, table.query(spans), strict=True), at.part):
        if first.rows:
            [page] = table.query([span._replace(limit=_ROWS_AT_ONCE)])
            if not (page.rows and _queue_spaces(table, page.rows)):
                return at
            return _Progress(at.project, at.uid, part, page.rows[-1].sk)
    following = next(Directory(table).projects.scan(at.project, 1), None)
    if following is None:
        return None
    if (project := following.record).deleting:
        table.write([Deletions.job(project.uid, project.id, "0")])
    return _Progress(project.id, project.uid)


def _queue_spaces(table: Table, rows: list[Item]) -> bool:
    """False where a head has moved since it was read."""
    groups: dict[str, list[Write]] = {}
    for row in rows:
        kind, space, _ = registry.describe(row.sk)
        if kind == registry.HEAD:
            # Format 1 queued the head itself. Writing it again takes it off that queue.
            job = Put(reindex_job(space, table.shards))
            groups.setdefault(space.pk, [job]).append(Put(row, row.ver))
    return all(table.write_each([*groups.values()]))
