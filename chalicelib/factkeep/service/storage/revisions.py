"""Removing a fact's earlier revisions."""

from collections.abc import Sequence

from factkeep.service.domain.clock import Deadline, attempts
from factkeep.service.domain.errors import Busy
from factkeep.service.storage.addresses import Address
from factkeep.service.storage.facts import Stored, revisions_of
from factkeep.service.storage.table import Delete, Table, Write, try_write


def remove_revisions(
    table: Table,
    address: Address,
    current: Stored | None,
    also: Sequence[Write],
    deadline: Deadline,
) -> tuple[int, bool]:
    """How many went, and whether that was all. `also` commits with the first of them.

    A revision that a save makes meanwhile stays: it holds the value that the admin chose to keep.
    """
    span = revisions_of(*address)
    if current is not None:
        span = span.after(span.low + current.fact.version)
    removed = 0
    try:
        while rows := table.query([span])[0].rows:
            if not removed:
                first = [Delete(rows[0].key), *also]
                if not any(try_write(table, first) for _ in attempts(deadline)):
                    raise Busy
            table.remove([row.key for row in rows])
            removed += len(rows)
            if deadline.passed:
                return removed, False
        return removed, True
    finally:
        if removed:
            # The stored index may still have an earlier value's words.
            table.remove([address[0].segment_key(address[1])])
            table.scrub()
