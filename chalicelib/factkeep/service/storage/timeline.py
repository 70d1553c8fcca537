"""Some spaces' facts by time: events by when they happened, and others by their last change."""

from collections.abc import Iterator, Sequence
from datetime import tzinfo
from operator import itemgetter

from factkeep.service.domain.clock import iso
from factkeep.service.domain.dates import Period
from factkeep.service.domain.facts import MemoryType
from factkeep.service.storage.addresses import Space
from factkeep.service.storage.facts import FactStore, Stored
from factkeep.times import local_time


def timeline_position(stored: Stored, zone: tzinfo) -> str:
    """Of two events of one day, the one that was saved later counts as newer."""
    moment = iso(local_time(stored.fact.time, zone))
    return f"{moment}{stored.fact.created_at}{stored.space.scope[0]}{stored.ref}"


def newest_first(
    facts: FactStore,
    spaces: Sequence[Space],
    period: Period | None,
    memory_type: MemoryType | None,
    after: str,
    zone: tzinfo,
) -> Iterator[Stored]:
    """Those that follow the position `after`, expired and deleted ones too."""
    wanted = (
        (timeline_position(stored, zone), stored)
        for space in spaces
        for stored in facts.scan(space)
        if memory_type in (None, stored.fact.memory_type)
        if period is None or period.holds(stored.fact.time)
    )
    later = (pair for pair in wanted if not after or pair[0] < after)
    return (stored for _, stored in sorted(later, key=itemgetter(0), reverse=True))
