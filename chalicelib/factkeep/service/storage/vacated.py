"""Takes emptied spaces off the registry, whose rows name their users by digest."""

from collections.abc import Iterable, Sequence

from factkeep.service.domain.clock import Deadline
from factkeep.service.storage import registry
from factkeep.service.storage.addresses import Space, space_at
from factkeep.service.storage.journal import Journal, Position, entry_key, refs_of, shard_of
from factkeep.service.storage.layout import JOURNAL
from factkeep.service.storage.stored_index import StoredIndexes
from factkeep.service.storage.table import Check, Delete, Item, Range, Table, Write, scan, try_write
from factkeep.service.storage.work_queue import JobKey

_FIRST_PAGE = 8


def vacate(table: Table, jobs: Sequence[JobKey], deadline: Deadline) -> bool:
    """Handles the queue VACATE."""
    for start in range(0, len(jobs), table.max_writes):
        if deadline.passed:
            return False
        batch = jobs[start : start + table.max_writes]
        retired = retire(table, {space_at(pk) for pk, _ in batch})
        gone = {space.pk for space in retired}
        left = table.get([job for job in batch if job[0] not in gone])
        StoredIndexes(table).note_changes(left.values())
        Journal(table).note_waiting((entry, 0) for entry in left.values())
    return True


def retire(table: Table, spaces: Iterable[Space], job: JobKey | None = None) -> list[Space]:
    """Removes the spaces that hold only their journal and `job`, unless a write comes between."""

    def disposable(row: Item) -> bool:
        return row.sk.startswith(JOURNAL) or row.key == job

    # The heads are read first: the removal is on condition that they have not moved since.
    positions = {s: p for s, p in Journal(table).positions(spaces).items() if p}
    pages = table.query([Range(space.pk, limit=_FIRST_PAGE) for space in positions])
    removals = {}
    for (space, position), page in zip(positions.items(), pages, strict=True):
        rows = page.rows
        if page.more and all(map(disposable, rows)):
            rows = list(scan(table, Range(space.pk)))
        if all(map(disposable, rows)) and (writes := _removal(table, space, position, rows)):
            removals[space] = writes
    written = table.write_each([*removals.values()])
    return [space for space, done in zip(removals, written, strict=True) if done]


def _removal(table: Table, space: Space, position: Position, rows: list[Item]) -> list[Write]:
    """The last transaction of a removal, once all that does not fit in it has been done."""
    last = {entry_key(space, shard, head.version) for shard, head in position.items()}
    if any(row.sk.startswith(JOURNAL) and _is_later(row, position) for row in rows):
        return []
    # DynamoDB may show a head before the rest of its transaction. A condition on that entry and
    # its facts waits for them, so that no fact lands in a space that has left the registry.
    named = {ref for row in rows if row.key in last for ref in refs_of(row)}
    writes: list[Write] = [Check(space.record_key(ref), None) for ref in named]
    writes += (Delete(row.key) for row in rows if row.key not in last)
    found = {row.key for row in rows}
    final: list[Write] = [Delete(key) if key in found else Check(key, None) for key in last]
    final += (Delete(registry.head_key(space, n), head.version) for n, head in position.items())
    while (excess := len(writes) + len(final) - table.max_writes) > 0:
        first = min(excess, table.max_writes)
        if not try_write(table, writes[:first]):
            return []
        del writes[:first]
    return writes + final


def _is_later(entry: Item, position: Position) -> bool:
    head = position.get(shard_of(entry))
    return head is None or entry.ver > head.version
