"""Finding facts without their exact key.

numpy, the model and the other libraries of search load at first use, so that a process which only
saves and retrieves never pays for them.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from datetime import UTC, datetime
from functools import cached_property
from heapq import nsmallest
from itertools import islice
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple, cast

from factkeep.service.domain import limits
from factkeep.service.domain.arguments import ListMemories
from factkeep.service.domain.clock import Clock, Deadline
from factkeep.service.domain.cursors import bad_cursor, make_cursor, read_cursor
from factkeep.service.domain.facts import Fact
from factkeep.service.domain.keys import plain_key
from factkeep.service.domain.replies import Listed
from factkeep.service.domain.views import FactView, brief_view
from factkeep.service.search.large_spaces import LargeSpaces
from factkeep.service.search.model.loader import ModelLoader
from factkeep.service.search.summaries import FactSummary, summarize
from factkeep.service.storage.addresses import Space, ref_of, variant_prefix
from factkeep.service.storage.facts import FactStore, Stored
from factkeep.service.storage.journal import Position

if TYPE_CHECKING:
    from factkeep.service.search.cache_pool import CachePool
    from factkeep.service.search.collection import Filter
    from factkeep.service.search.indexing import Indexer
    from factkeep.service.search.model.embedder import Embedder
    from factkeep.service.search.ranking import Hit
    from factkeep.service.search.scope_cache import ScopeCache

READING_SECONDS = 6.0
EMBEDDING_SECONDS = 1.0
MISS_SECONDS = 0.5
_MOST_RELEVANT = 20
_MOST_NEWEST = 60
_NEAR_KEYS = 5
_NEAR_BY_MEANING = 3
_FEW_FACTS = 500


class Match(NamedTuple):
    space: Space
    summary: FactSummary
    passages: tuple[int, ...] = (0,)
    close: bool = True


class SearchView(NamedTuple):
    """Some spaces, ready to be searched."""

    caches: "list[ScopeCache]"
    whole: bool
    embedder: "Embedder | None"
    unread: Sequence[Space] = ()
    """Large shared spaces, which only a search reads."""


class Searcher:
    def __init__(self, facts: FactStore, model: ModelLoader, memory: int, clock: Clock) -> None:
        self._facts = facts
        self._model = model
        self._memory = memory
        self._clock = clock
        self._embeds_backlogs = True
        self._large = LargeSpaces(facts)

    @cached_property
    def caches(self) -> "CachePool":
        from factkeep.service.search.cache_pool import CachePool

        pool = CachePool(self._facts, self._memory)
        self._facts.on_removed.append(pool.drop)
        return pool

    def search(self, spaces: Sequence[Space], call: ListMemories, now: datetime) -> Listed:
        """`now` is in the caller's time zone."""
        from factkeep.service.search.collection import Filter
        from factkeep.service.search.ranking import newest_matches, rank

        query, period = call.query or "", call.period(now.tzinfo or UTC)
        listing = repr(
            ("search", call.memory_type, period, call.order, [s.pk for s in spaces], query)
        )
        start = read_cursor(listing, call.cursor, int) if call.cursor else 0
        if start < 0:
            raise bad_cursor()
        end = start + call.limit
        view = self.open(spaces)
        wanted = Filter(self._clock(), call.memory_type, period)
        ranking = newest_matches if call.order else rank
        matches = self._matches(ranking, view, query, now, wanted, end + 1)
        found = self.fetch(matches[start:end])
        pending = self.pending(view)
        reply: Listed = {
            "facts": [matching_view(fact, match) for match, fact in found],
            "next_cursor": make_cursor(listing, end) if len(matches) > end else None,
            "pending": pending,
            "search": "hybrid" if view.embedder else "keywords",
        }
        weak = bool(matches) and not any(match.close for match in matches)
        if note := self.note(view, pending, weak=weak):
            reply["note"] = note
        return reply

    def near_keys(self, spaces: Sequence[Space], key: str) -> list[Fact]:
        """By spelling; failing that by meaning, but only from what this process has cached."""
        from factkeep.service.search.spelling import near

        view, now = self._open_keys(spaces, MISS_SECONDS), self._clock()
        scored = []
        for cache in view.caches:
            with cache.lock:
                summaries = ((score, cache.summaries[ref]) for score, ref in near(key, cache.forms))
                scored += [(s, Match(cache.space, c)) for s, c in summaries if c.expires > now]
        for space in view.unread:
            found = self._large.near_keys(space, key, now)
            scored += [(score, Match(space, summarize(s.ref, s.fact))) for score, s in found]
        scored.sort(key=lambda pair: (-pair[0], spaces.index(pair[1].space), pair[1].summary.key))
        matches = [match for _, match in scored[:_NEAR_KEYS]] or self._by_meaning(view.caches, key)
        facts = [fact for _, fact in self.fetch(matches)]
        if not view.whole:
            # A key's variants are stored side by side, so one query finds them in any space.
            variants = [
                t.fact for s in spaces for t in self._facts.get_with_variants(s, ref_of(key))[1]
            ]
            facts = [t for t in variants if t.live(now) and t not in facts] + facts
        return facts[:_NEAR_KEYS]

    def rivals(self, space: Space, fact: Fact) -> list[Fact]:
        """Up to three other facts of the space that may be about the same thing as a new one."""
        from factkeep.service.search import rivals

        if fact.is_event:
            return []
        cached, now = self.caches.cached(space), self._clock()
        found: Sequence[Stored | None] = []
        if not (cached and cached.index) and self._is_large(space):
            near = self._large.near_keys(space, fact.key, now)
            found = [stored for _, stored in sorted(near, key=lambda pair: -pair[0])]
        # A space's first fact has no rival, and must not load the model to learn that.
        elif cached or len(list(islice(self._facts.scan(space, page=2), 2))) > 1:
            positions = self._facts.journal.positions([space])
            view = self._open(positions, True, self._model.get(), MISS_SECONDS, MISS_SECONDS)
            refs = [r for c in view.caches for r in rivals.in_cache(c, fact, view.embedder, now)]
            found = self._facts.get([(space, ref) for ref in refs]) if refs else []
        others = [stored.fact for stored in found if stored and stored.fact.live(now)]
        return [o for o in others if rivals.may_be_rivals(fact.key, o.key)][: rivals.MOST]

    def _is_large(self, space: Space) -> bool:
        cached = self.caches.cached(space)
        return self._large.includes(space, cached.passages if cached else None)

    def _open_keys(self, spaces: Sequence[Space], seconds: float) -> SearchView:
        """Needs no model, and leaves out the large shared spaces."""
        positions = self._facts.journal.positions(spaces)
        large = [space for space in spaces if positions[space] and self._is_large(space)]
        small = {space: position for space, position in positions.items() if space not in large}
        return self._open(small, False, None, seconds, 0)._replace(unread=large)

    def most_needed(self, view: SearchView, count: int, *, shared: bool) -> list[Match]:
        """Up to `count` facts of each space, by what a prompt needs most. Private ones first."""
        now, found = self._clock(), []
        for cache in view.caches:
            if shared or not cache.space.shared:
                with cache.lock:
                    live = (s for s in cache.summaries.values() if s.expires > now)
                    best = nsmallest(count, live, key=attrgetter("priority", "ref"))
                found += [Match(cache.space, summary) for summary in best]
        for space in view.unread if shared else ():
            newest = self._large.newest(space, min(count, _MOST_NEWEST), now)
            found += [Match(space, summary) for summary in newest]
        return sorted(found, key=lambda match: (match.space.shared, match.summary.priority))

    def fetch_with_namesakes(
        self, view: SearchView, matches: Sequence[Match]
    ) -> list[tuple[Match, Fact, list[Fact]]]:
        """As `fetch`. A private fact comes with shared ones of the same key, and the reverse.

        Letter case and separators make no other key here.
        """
        addresses = [(match.space, match.summary.ref) for match in matches]
        unknown = [*view.unread, *(cache.space for cache in view.caches if not view.whole)]
        for space, summary, *_ in matches:
            for cache in view.caches:
                if cache.space.shared != space.shared:
                    addresses += [(cache.space, ref) for ref in cache.variants(summary.ref)]
            for other in unknown:
                if other.shared != space.shared:
                    addresses += [(other, summary.ref), (other, ref_of(plain_key(summary.key)))]
        now, found, by_key = self._clock(), {}, defaultdict[str, list[Fact]](list)
        for stored in self._facts.get(list(dict.fromkeys(addresses))) if addresses else ():
            if stored and stored.fact.live(now):
                found[stored.space, stored.ref] = stored.fact
                by_key[variant_prefix(stored.ref)].append(stored.fact)
        return [
            (match, fact, [f for f in by_key[variant_prefix(match.summary.ref)] if f is not fact])
            for match in matches
            if (fact := found.get((match.space, match.summary.ref)))
            if fact.version == match.summary.version
        ]

    def leave_backlogs(self) -> None:
        """Maintenance is running, so from now on searches embed only what takes them a moment."""
        self._embeds_backlogs = False

    def open(self, spaces: Sequence[Space], *, searchable: bool = True) -> SearchView:
        """Catches up with the store as far as time allows. `searchable=False` needs no model."""
        if not searchable:
            return self._open_keys(spaces, READING_SECONDS)
        embedder = self._model.get()
        positions = self._facts.journal.positions(spaces)
        return self._open(positions, True, embedder, READING_SECONDS, EMBEDDING_SECONDS)

    def relevant(self, view: SearchView, message: str, now: datetime) -> list[Match]:
        """The facts worth putting into the prompt for a message, best first. It may be none."""
        from factkeep.service.search.collection import Filter
        from factkeep.service.search.ranking import relevant

        return self._matches(relevant, view, message, now, Filter(self._clock()), _MOST_RELEVANT)

    def _matches(
        self,
        ranking: "Callable[..., list[Hit]]",
        view: SearchView,
        text: str,
        now: datetime,
        wanted: "Filter",
        count: int,
    ) -> list[Match]:
        from factkeep.service.search.query import read_query

        if not view.caches:
            return []
        query = read_query(text, view.embedder, now)
        with ExitStack() as held:
            # Always narrowest first, so no two searches wait for each other.
            for cache in view.caches:
                held.enter_context(cache.lock)
            hits = ranking([cache.index for cache in view.caches], query, wanted, count)
        return [Match(view.caches[h.source].space, h.summary, h.passages, h.close) for h in hits]

    def fetch(self, matches: Sequence[Match]) -> list[tuple[Match, Fact]]:
        """Reads the matches from the store. Those that are gone, expired or replaced drop out."""
        found = self._facts.get([(m.space, m.summary.ref) for m in matches]) if matches else []
        now = self._clock()
        return [
            (match, stored.fact)
            for match, stored in zip(matches, found, strict=True)
            if stored and stored.fact.version == match.summary.version and stored.fact.live(now)
        ]

    def _open(
        self,
        positions: dict[Space, Position],
        searchable: bool,
        embedder: "Embedder | None",
        reading_seconds: float,
        embedding_seconds: float,
    ) -> SearchView:
        reading = Deadline(reading_seconds)
        caches, whole = self.caches.open(
            positions, reading, searchable=searchable, embedder=embedder
        )
        if embedder:
            embedding = Deadline(embedding_seconds)
            reading = Deadline(max(reading.left / 2, embedding_seconds))
            # They share the time, so that one's backlog does not hold up another's new fact.
            behind = [cache for cache in caches if cache.next_pending(1)]
            behind.sort(key=lambda cache: len(cache.next_pending(_FEW_FACTS)))
            for done, cache in enumerate(behind):
                share = Deadline(max(embedding.left / (len(behind) - done), embedding_seconds / 10))
                self._indexer.fill(cache, share, reading, backlogs=self._embeds_backlogs)
        return SearchView(caches, whole, embedder)

    def _by_meaning(self, caches: "list[ScopeCache]", key: str) -> list[Match]:
        from factkeep.service.search.text import key_phrase

        embedder = self._model.loaded
        cached = {m.space: m.position for m in caches if m.model or len(m.summaries) <= _FEW_FACTS}
        if not (embedder and cached and (phrase := key_phrase(key))):
            return []
        from factkeep.service.search.collection import Filter
        from factkeep.service.search.ranking import rank

        view = self._open(cached, True, embedder, MISS_SECONDS, MISS_SECONDS / 5)
        now = self._clock()
        moment = datetime.fromtimestamp(now, UTC)
        matches = self._matches(rank, view, phrase, moment, Filter(now), _NEAR_BY_MEANING)
        return [match for match in matches if match.close]

    @cached_property
    def _indexer(self) -> "Indexer":
        from factkeep.service.search.indexing import Indexer

        return Indexer(self._facts, cast("Embedder", self._model.loaded), self._clock)

    def pending(self, view: SearchView) -> int:
        now = self._clock()
        return sum(cache.pending(now) for cache in view.caches)

    def note(
        self, view: SearchView, pending: int, *, searched: bool = True, weak: bool = False
    ) -> str:
        """What a reply must say about its own gaps."""
        notes = []
        if large := [cache.space.scope for cache in view.caches if cache.too_large]:
            notes.append(
                f"Only part of the {' and '.join(large)} scope was searched: "
                "it is larger than the memory allowed for search."
            )
        elif not view.whole:
            notes.append("Not all facts could be read in time. Search again to cover more.")
        if searched and view.embedder is None:
            notes.append(f"Searched by keywords only: {self._model.absence}.")
        elif pending:
            notes.append(f"Facts that can so far be found by keywords only: {pending:,}.")
        if weak:
            notes.append("Nothing matches closely; these are the nearest.")
        return " ".join(notes)


def matching_view(fact: Fact, match: Match) -> FactView:
    """A long value is cut to the passages that matched."""
    view = brief_view(fact)
    if not match.close:
        view["weak"] = True
    if view.get("truncated") and match.passages != (0,):
        view["value"] = excerpt(fact, match, limits.EXCERPT_CHARS)
    return view


def excerpt(fact: Fact, match: Match, chars: int) -> str:
    from factkeep.service.search.excerpts import cut

    return cut(fact, match.summary, match.passages, chars)
