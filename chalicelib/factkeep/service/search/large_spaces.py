"""Answers about a large shared space that take the same few reads, however large it is."""

from itertools import islice
from time import monotonic

from factkeep.service.search.summaries import FactSummary, summarize
from factkeep.service.storage.addresses import Space, ref_of
from factkeep.service.storage.facts import FactStore, Stored
from factkeep.service.storage.neighbours import newest, with_keys_near
from factkeep.service.storage.stored_index import LARGE_PASSAGES, StoredIndexes

_REMEMBERED_SECONDS = 600
_MOST_WORDS = 3
_MOST_READ = 8


class LargeSpaces:
    def __init__(self, facts: FactStore) -> None:
        self._facts = facts
        self._indexes = StoredIndexes(facts.table)
        self._known: dict[Space, float] = {}

    def includes(self, space: Space, cached_passages: int | None) -> bool:
        """`cached_passages` spares a read where this process has the space in memory."""
        if not space.shared:
            return False
        if cached_passages is not None:
            return cached_passages >= LARGE_PASSAGES
        if self._known.get(space, 0) < monotonic():
            if self._indexes.estimate_size(space) < LARGE_PASSAGES:
                return False
            self._known[space] = monotonic() + _REMEMBERED_SECONDS
        return True

    def near_keys(self, space: Space, key: str, now: float) -> list[tuple[float, Stored]]:
        """With their scores. It finds keys that begin as this one does, or as one of its words."""
        from factkeep.service.search.rivals import likely_refs
        from factkeep.service.search.spelling import near, spelled
        from factkeep.service.search.text import key_words

        words = islice((word for word in key_words(key) if word.isalpha()), _MOST_WORDS)
        listed = with_keys_near(self._facts.table, space, [key, *words])
        best = sorted(near(key, {ref: spelled(name) for ref, name in listed.items()}), reverse=True)
        refs = dict.fromkeys([*(ref for _, ref in best[:_MOST_READ]), *likely_refs(key)])
        found = self._facts.get([(space, ref) for ref in refs])
        found += self._facts.get_with_variants(space, ref_of(key))[1]
        live = {s.ref: s for s in found if s and s.fact.live(now) and s.fact.key != key}
        forms = {ref: spelled(stored.fact.key) for ref, stored in live.items()}
        return [(score, live[ref]) for score, ref in near(key, forms)]

    def newest(self, space: Space, count: int, now: float) -> list[FactSummary]:
        found = self._facts.get([(space, ref) for ref in newest(self._facts.table, space, count)])
        return [summarize(s.ref, s.fact) for s in found if s and s.fact.live(now)]
