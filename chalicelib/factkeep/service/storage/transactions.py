"""Cutting many changes into transactions that a store accepts."""

from collections.abc import Iterator, Sequence

from factkeep.service.domain.facts import Fact
from factkeep.service.storage.facts import Change
from factkeep.service.storage.journal import JOURNAL_WRITES

# Above what a fact's item holds besides its value, with its share of the journal.
_OTHER_BYTES = 3_000
# A character of a description takes up to 6 bytes as JSON.
_CHAR_BYTES = 6


def cut_to_fit(changes: Sequence[Change], most_writes: int, most_bytes: int) -> Iterator[slice]:
    """`changes` come sorted by space, since each space in a transaction costs journal writes."""
    start = writes = size = 0
    for at, change in enumerate(changes):
        own, weight = _writes(change), _weight(change.after)
        if change.before:
            weight += _weight(change.before.fact)
        full = writes + own + JOURNAL_WRITES > most_writes or size + weight > most_bytes
        if full and at > start:
            yield slice(start, at)
            start, writes, size = at, 0, 0
        opens_space = at == start or changes[at - 1].space.pk != change.space.pk
        writes += own + JOURNAL_WRITES * opens_space
        size += weight
    if changes:
        yield slice(start, None)


def _writes(change: Change) -> int:
    """At most: the fact, an author link, the old revision, and the old vector's removal."""
    links = change.space.shared and change.author_project is not None
    before = change.before.fact if change.before else None
    return 1 + links + (0 if before is None else 1 + (before.expires_at is not None))


def _weight(fact: Fact | None) -> int:
    if fact is None:
        return 0
    return _OTHER_BYTES + len(fact.value) + _CHAR_BYTES * len(fact.description or "")
