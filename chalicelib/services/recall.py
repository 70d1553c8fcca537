"""Finding facts without their exact key.

numpy, the model and the other libraries of search load at first use, so that a process which only
saves and retrieves never pays for them.
"""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from chalicelib.domain import limits
from chalicelib.domain.arguments import ListMemories
from chalicelib.domain.clock import Clock, Deadline
from chalicelib.domain.cursors import bad_cursor, make_cursor, read_cursor
from chalicelib.domain.facts import Fact, MemoryType
from chalicelib.domain.replies import Listed
from chalicelib.domain.views import FactView, brief_view
from chalicelib.search.cards import Card
from chalicelib.search.slot import ModelSlot
from chalicelib.storage.facts import FactStore
from chalicelib.storage.journal import Position
from chalicelib.storage.layout import Space, ref_of

if TYPE_CHECKING:
    from chalicelib.search.embedder import Embedder
    from chalicelib.services.indexing import Indexer
    from chalicelib.services.mirror import Mirror
    from chalicelib.services.mirrors import Mirrors

READING_SECONDS = 6.0
EMBEDDING_SECONDS = 1.0
MISS_SECONDS = 0.5
_NEAR_KEYS = 5
_NEAR_BY_MEANING = 3
_FEW_FACTS = 500


class Match(NamedTuple):
    space: Space
    card: Card
    passages: tuple[int, ...] = (0,)
    close: bool = True


class Survey(NamedTuple):
    """Some spaces, ready to be searched."""

    mirrors: "list[Mirror]"
    whole: bool
    embedder: "Embedder | None"


class Recall:
    def __init__(self, facts: FactStore, model: ModelSlot, memory: int, clock: Clock) -> None:
        self._facts = facts
        self._model = model
        self._memory = memory
        self._clock = clock
        self._indexer: Indexer | None = None

    @cached_property
    def mirrors(self) -> "Mirrors":
        from chalicelib.services.mirrors import Mirrors

        return Mirrors(self._facts, self._memory)

    def search(self, spaces: Sequence[Space], call: ListMemories) -> Listed:
        query = call.query or ""
        listing = " ".join(["search", call.memory_type or "", *(s.pk for s in spaces), query])
        start = read_cursor(listing, call.cursor, int) if call.cursor else 0
        if start < 0:
            raise bad_cursor()
        end = start + call.limit
        survey = self.survey(spaces)
        matches = self.rank(survey, query, end + 1, call.memory_type)
        found = self.fetch(matches[start:end])
        pending = self.pending(survey)
        reply: Listed = {
            "facts": [matching_view(fact, match) for match, fact in found],
            "next_cursor": make_cursor(listing, end) if len(matches) > end else None,
            "pending": pending,
            "search": "hybrid" if survey.embedder else "keywords",
        }
        faint = bool(matches) and not any(match.close for match in matches)
        if note := self.note(survey, pending, faint=faint):
            reply["note"] = note
        return reply

    def near_keys(self, spaces: Sequence[Space], key: str) -> list[Fact]:
        """By spelling; failing that by meaning, but only from what this process has at hand."""
        from chalicelib.search.spelling import near

        positions = self._facts.journal.positions(spaces)
        mirrors, whole = self.mirrors.open(positions, Deadline(MISS_SECONDS), searchable=False)
        now = self._clock()
        scored = []
        for mirror in mirrors:
            with mirror.lock:
                cards = ((score, mirror.cards[ref]) for score, ref in near(key, mirror.forms))
                scored += [(s, Match(mirror.space, c)) for s, c in cards if c.expires > now]
        scored.sort(key=lambda pair: (-pair[0], spaces.index(pair[1].space), pair[1].card.key))
        matches = [match for _, match in scored[:_NEAR_KEYS]] or self._by_meaning(mirrors, key)
        facts = [fact for _, fact in self.fetch(matches)]
        if not whole:
            # Twins stand together in the store, so they are found in a space of any size.
            twins = [t.fact for s in spaces for t in self._facts.get_with_twins(s, ref_of(key))[1]]
            facts = [t for t in twins if t.live(now) and t not in facts] + facts
        return facts[:_NEAR_KEYS]

    def catch_up(self, space: Space, deadline: Deadline) -> bool:
        """Brings a space's derived data up to date. Returns whether nothing is left to do."""
        embedder = self._model.get()
        if embedder is None:
            # Should a model come later, the first search that lacks vectors asks for a pass.
            return not self._model.preparing
        return self._indexer_for(embedder).catch_up(space, deadline)

    def survey(self, spaces: Sequence[Space], *, searchable: bool = True) -> Survey:
        """Catches up with the store as far as time allows. `searchable=False` needs no model."""
        embedder = self._model.get() if searchable else None
        positions = self._facts.journal.positions(spaces)
        return self._survey(positions, searchable, embedder, READING_SECONDS, EMBEDDING_SECONDS)

    def rank(
        self, survey: Survey, text: str, count: int, memory_type: MemoryType | None = None
    ) -> list[Match]:
        from chalicelib.search.meaning import read_query
        from chalicelib.search.ranking import Query, rank

        if not survey.mirrors:
            return []
        sought = read_query(survey.embedder, text) if survey.embedder else None
        query = Query(text, sought, memory_type)
        with ExitStack() as held:
            # Always narrowest first, so no two searches wait for each other.
            for mirror in survey.mirrors:
                held.enter_context(mirror.lock)
            indexes = [mirror.index for mirror in survey.mirrors if mirror.index]
            hits = rank(indexes, query, self._clock(), count)
        return [Match(survey.mirrors[hit.source].space, *hit[1:]) for hit in hits]

    def fetch(self, matches: Sequence[Match]) -> list[tuple[Match, Fact]]:
        """The store has the last word: what is gone, expired or replaced drops out."""
        found = self._facts.get([(m.space, m.card.ref) for m in matches]) if matches else []
        now = self._clock()
        return [
            (match, stored.fact)
            for match, stored in zip(matches, found, strict=True)
            if stored and stored.fact.version == match.card.version and stored.fact.live(now)
        ]

    def _survey(
        self,
        positions: dict[Space, Position],
        searchable: bool,
        embedder: "Embedder | None",
        reading_seconds: float,
        embedding_seconds: float,
    ) -> Survey:
        reading = Deadline(reading_seconds)
        mirrors, whole = self.mirrors.open(
            positions, reading, searchable=searchable, embedder=embedder
        )
        if embedder:
            embedding = Deadline(embedding_seconds)
            reading = Deadline(max(reading.left / 2, embedding_seconds))
            # They share the time, so that one's backlog does not hold up another's new fact.
            behind = [mirror for mirror in mirrors if mirror.next_pending(1)]
            behind.sort(key=lambda mirror: mirror.pending(self._clock()))
            for done, mirror in enumerate(behind):
                share = Deadline(max(embedding.left / (len(behind) - done), embedding_seconds / 10))
                self._indexer_for(embedder).fill(mirror, share, reading)
        return Survey(mirrors, whole, embedder)

    def _by_meaning(self, mirrors: "list[Mirror]", key: str) -> list[Match]:
        from chalicelib.search.text import key_phrase

        embedder = self._model.loaded
        at_hand = {m.space: m.position for m in mirrors if m.model or len(m.cards) <= _FEW_FACTS}
        if not (embedder and at_hand and (phrase := key_phrase(key))):
            return []
        survey = self._survey(at_hand, True, embedder, MISS_SECONDS, MISS_SECONDS / 5)
        return [match for match in self.rank(survey, phrase, _NEAR_BY_MEANING) if match.close]

    def _indexer_for(self, embedder: "Embedder") -> "Indexer":
        if self._indexer is None:
            from chalicelib.services.indexing import Indexer

            self._indexer = Indexer(self._facts, embedder, self._clock)
        return self._indexer

    def pending(self, survey: Survey) -> int:
        now = self._clock()
        return sum(mirror.pending(now) for mirror in survey.mirrors)

    def note(
        self, survey: Survey, pending: int, *, searched: bool = True, faint: bool = False
    ) -> str:
        """What a reply must say about its own gaps."""
        notes = []
        if large := [mirror.space.scope for mirror in survey.mirrors if mirror.too_large]:
            notes.append(
                f"Only part of the {' and '.join(large)} scope was searched: "
                "it is larger than the memory allowed for search."
            )
        elif not survey.whole:
            notes.append("Not all facts could be read in time. Search again to cover more.")
        if searched and survey.embedder is None:
            notes.append(f"Searched by keywords only: {self._model.absence}.")
        elif pending:
            notes.append(f"Facts that can so far be found by keywords only: {pending:,}.")
        if faint:
            notes.append("Nothing matches closely; these are the nearest.")
        return " ".join(notes)


def matching_view(fact: Fact, match: Match) -> FactView:
    """A long value is cut to the passages that matched."""
    view = brief_view(fact)
    if view.get("truncated") and match.passages != (0,):
        view["value"] = excerpt(fact, match, limits.EXCERPT_CHARS)
    return view


def excerpt(fact: Fact, match: Match, chars: int) -> str:
    from chalicelib.search.excerpts import cut

    return cut(fact, match.passages, chars)
