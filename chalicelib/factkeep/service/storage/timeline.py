"""Some spaces' facts by time: events by when they happened, and others by their last change."""

from collections.abc import Iterator, Sequence

from factkeep.service.domain.dates import Period
from factkeep.service.domain.facts import MemoryType
from factkeep.service.storage.addresses import Space
from factkeep.service.storage.facts import FactStore, Stored


def timeline_position(stored: Stored) -> str:
    """Of two events of one day, the one that was saved later counts as newer."""
    return f"{stored.fact.time}{stored.fact.created_at}{stored.space.scope[0]}{stored.ref}"


def newest_first(
    facts: FactStore,
    spaces: Sequence[Space],
    period: Period | None,
    memory_type: MemoryType | None,
    after: str,
    size: int,
) -> Iterator[Stored]:
    """Those that follow the position `after`, expired and deleted ones too."""
    wanted = (
        stored
        for space in spaces
        for stored in facts.scan(space)
        if memory_type in (None, stored.fact.memory_type)
        if period is None or period.holds(stored.fact.time)
        if not after or timeline_position(stored) < after
    )
    return iter(sorted(wanted, key=timeline_position, reverse=True))
