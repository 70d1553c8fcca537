"""Ranks the passages of several indexes as one collection, and says which matches are sure.

1. Every passage is scored by its keywords, its identifiers and its vector.
2. Events gain if they are of the time that the query names.
3. The best few are compared with the query word by word.
4. Each hit is judged: close or weak, and whether it is worth putting into a prompt unasked.
"""

from collections.abc import Sequence
from itertools import pairwise
from math import log
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from factkeep.service.domain.keys import normalized_key
from factkeep.service.search import tuning
from factkeep.service.search.collection import Collection, Filter, Place, best_rows
from factkeep.service.search.distinctive import LONG_PASSAGES, with_distinctive_passage
from factkeep.service.search.events import (
    asks_for_any_event,
    in_named_order,
    in_named_period,
    on_named_subject,
)
from factkeep.service.search.index import Index, Mask, Rows
from factkeep.service.search.keywords import identifier_scores, keyword_scores
from factkeep.service.search.meaning import QueryEmbedding, word_matches
from factkeep.service.search.model.embedder import Floats
from factkeep.service.search.query import Query
from factkeep.service.search.summaries import FactSummary


class Hit(NamedTuple):
    source: int
    """Which of the indexes holds it."""
    summary: FactSummary
    passages: tuple[int, ...]
    """Those that matched, best first."""
    close: bool
    """False for a weak match, which is offered only for want of better ones."""
    score: float
    time: float


def rank(indexes: Sequence[Index], query: Query, wanted: Filter, count: int) -> list[Hit]:
    """Up to `count` facts, best first: the best few, and past those only close matches.

    A larger count gives the same ones first.
    """
    ranking = _ranking(indexes, query, wanted)
    return ranking.for_search(count) if ranking else []


def newest_matches(indexes: Sequence[Index], query: Query, wanted: Filter, count: int) -> list[Hit]:
    """The close matches by time, newest first; or the weak ones, if there are no others."""
    ranking = _ranking(indexes, query, wanted)
    return ranking.by_time(count) if ranking else []


def relevant(indexes: Sequence[Index], query: Query, wanted: Filter, count: int) -> list[Hit]:
    """The facts that bear on a message. Small talk and other subjects get none."""
    ranking = _ranking(indexes, query, wanted)
    return ranking.for_prompt(count) if ranking else []


def _ranking(indexes: Sequence[Index], query: Query, wanted: Filter) -> "_Ranking | None":
    passages = Collection(indexes, wanted) if indexes else None
    return _Ranking(passages, query) if passages and passages.total else None


class _Ranking:
    def __init__(self, passages: Collection, query: Query) -> None:
        self._passages = passages
        self._query = query
        self._keywords, self._coverage, self._rarity = keyword_scores(passages, query)
        self._sure = np.zeros(passages.rows, np.bool_)
        """Close matches, whatever their scores."""
        self._doubtful = np.zeros(passages.rows, np.bool_)
        """Weak matches, whatever their scores."""
        self._partial = np.zeros(passages.rows, np.bool_)
        """Those that miss one of a short query's words."""
        self._bonus: NDArray[Any] = np.zeros(passages.rows, np.float32)
        self._on_subject = np.zeros(passages.rows, np.bool_)
        """The events among which the query asks for the latest or the first."""
        self._in_order: list[int] = []
        self._match_identifiers()
        self._cosines = self._first_cosines()
        self._scores: NDArray[Any] = self._first_scores()
        self._match_time()
        self._first_totals = self._totals()
        self._finalists = self._choose_finalists()
        if query.embedding:
            self._compare_words(query.embedding)
        self._order = self._final_order()

    def for_search(self, count: int) -> list[Hit]:
        embedding = self._query.embedding
        shown = self._first_totals > 1e-6
        if embedding and not embedding.legible:
            # With no meaning to go by, a passage that shares nothing with the query is no match.
            shown = (self._keywords > 0) | (self._bonus > 0)
        return self._hits(count, self._close(), shown, tuning.ALWAYS_SHOWN)

    def by_time(self, count: int) -> list[Hit]:
        rows = (close := self._close()).nonzero()[0]
        if not len(rows):
            return sorted(self.for_search(tuning.ALWAYS_SHOWN), key=lambda hit: -hit.time)[:count]
        times = self._passages.times(self._query.now)[rows]
        self._order = rows[np.lexsort((-self._first_totals[rows], -times))].tolist()
        return self._hits(count, close, close, 0)

    def for_prompt(self, count: int) -> list[Hit]:
        close, embedding = self._close(), self._query.embedding
        if embedding is None:
            return self._hits(count, close, close, 0)
        least = tuning.RELEVANT + tuning.SMALL_TALK * embedding.chat
        shortest, full = tuning.MESSAGE_WORDS
        least += tuning.SHORT_MESSAGE * (full - min(full, max(shortest, len(embedding.terms))))
        on_topic = self._sure.copy()
        # Each scope is judged alone: a question about the user's cat calls for no company rule.
        for start, end in pairwise(self._passages.starts):
            if self._first_totals[start:end].max(initial=0) >= least + _chance(end - start):
                on_topic[start:end] = True
        # What names an order or a day still needs the rules that bear on it.
        near = self._scores >= self._scores[self._order].max() - tuning.RELEVANT_MARGIN
        if self._bonus.any():
            # Once the order or the day is found, other orders and days only mislead.
            on_topic &= ~(self._doubtful & self._passages.column("dated"))
        return self._hits(count, close & on_topic, on_topic & (near | (self._bonus > 0)), count)

    def _match_identifiers(self) -> None:
        if self._query.identifiers:
            self._bonus, self._sure = identifier_scores(self._passages, self._query)
            if any(identifier.required for identifier in self._query.identifiers):
                self._doubtful = ~self._sure

    def _first_cosines(self) -> Floats:
        """Until a passage has its vector, its keywords stand in."""
        passages, embedding = self._passages, self._query.embedding
        stand_in: Floats = np.float32(tuning.STAND_IN) * np.minimum(self._keywords, 1)
        if embedding is None:
            return stand_in
        literal = np.where(passages.open, tuning.KEYWORDS * self._keywords + self._bonus, -np.inf)
        measured = [
            index.cosines_for_ranking(embedding.vector, literal[start : start + index.rows])
            for index, start in zip(passages.indexes, passages.starts, strict=False)
        ]
        return np.where(passages.column("scales") > 0, np.concatenate(measured), stand_in)

    def _first_scores(self) -> Floats:
        """The cosine counts for the words too, until they are compared."""
        cyrillic = self._passages.column("cyrillic")
        foreign = 1 - cyrillic if self._query.cyrillic else cyrillic
        keywords = np.maximum(self._keywords, tuning.OTHER_SCRIPT * foreign * self._cosines)
        scores: Floats = (1 - tuning.KEYWORDS) * self._cosines + tuning.KEYWORDS * keywords
        scores[self._coverage >= tuning.SURE_KEYWORDS] += tuning.ALL_KEYWORDS
        return scores

    def _match_time(self) -> None:
        passages, query = self._passages, self._query
        if not (query.when.periods or query.when.order):
            return
        events = passages.open & passages.column("dated")
        if query.when.periods:
            inside = in_named_period(passages, events, query)
            # An event of another time may still hold the date in its text, as a deadline.
            quotes = self._coverage >= tuning.SURE_KEYWORDS
            self._doubtful |= events & ~(inside | quotes | self._sure)
            self._bonus += np.float32(tuning.PERIOD) * inside
            events = inside
        if any_event := asks_for_any_event(query):
            self._sure |= events
        if query.when.order and events.any():
            if not any_event:
                events = on_named_subject(passages, events, query, self._scores, self._cosines)
            self._on_subject = events
            rows = in_named_order(passages, events, query, self._scores)
            self._in_order = rows.tolist()
            if any_event and not query.when.periods:
                self._bonus[rows] += tuning.PERIOD

    def _totals(self) -> Floats:
        # Ties go to the narrower scope, and are otherwise settled the same way in every process.
        totals = self._passages.column("order") * 1e-8 + self._scores + self._bonus
        for start in self._passages.starts[1:-1]:
            totals[start:] -= 1e-7
        return np.where(self._passages.open, totals, -np.inf)

    def _choose_finalists(self) -> dict[int, Place]:
        """One long fact may not take every place."""
        finalists = {row: self._passages.place(row) for row in self._in_order}
        taken: dict[int, int] = {}
        for row in best_rows(self._first_totals, 4 * tuning.FINALISTS).tolist():
            place = self._passages.place(row)
            taken[id(place.summary)] = count = taken.get(id(place.summary), 0) + 1
            if count <= tuning.FINALISTS_OF_A_FACT:
                finalists[row] = place
            if len(finalists) >= tuning.FINALISTS + len(self._in_order):
                break
        return finalists

    def _compare_words(self, embedding: QueryEmbedding) -> None:
        """Where words have no vectors, the passage's cosine goes on standing in for them."""
        indexes = self._passages.indexes
        packed = {
            row: words
            for row, (source, summary, passage) in self._finalists.items()
            if (words := indexes[source].words[summary.row + passage])
        }
        if not packed:
            return
        met = word_matches(embedding, list(packed.values()))
        rarity = np.array([self._rarity.get(t, tuning.FILLER_RARITY) for t in embedding.terms])
        # Rare words count more, and no word decides alone because its matches vary widely.
        weights = embedding.weights * np.sqrt(rarity) / (met.std(0) + tuning.LEAST_SPREAD)
        rows = np.array(list(packed))
        self._scores[rows] += tuning.WORDS * (met @ (weights / weights.sum()) - self._cosines[rows])
        # A phone number is no close match for "passport number": each of a few words counts.
        telling = met[:, embedding.weights == embedding.weights.max()]
        if telling.shape[1] <= tuning.FEW_WORDS:
            self._partial[rows] = telling.min(1) < tuning.WORD_MET
        # A long passage has more words that can match by luck.
        lengths = self._passages.column("lengths")[rows]
        self._scores[rows] -= tuning.LENGTH_COST * np.log(lengths / tuning.USUAL_LENGTH)

    def _final_order(self) -> list[int]:
        for row, place in self._finalists.items():
            if normalized_key(place.summary.key) == self._query.as_key:
                self._bonus[row] += 1
                self._sure[row], self._doubtful[row] = True, False
        rows = np.array(list(self._finalists))
        totals = self._scores[rows] + self._bonus[rows]
        if self._in_order:
            # They all score as the best event on the subject, so that time alone orders them.
            first, best = len(self._in_order), totals[self._on_subject[rows]].max()
            self._scores[rows[:first]] += best - totals[:first]
            totals[:first] = best
        order: list[int] = rows[(-totals).argsort(kind="stable")].tolist()
        return order

    def _close(self) -> Mask:
        embedding, best = self._query.embedding, float(self._scores[self._order].max())
        if embedding is None:
            least = max(tuning.KEYWORD_SHARE_OF_BEST * best, 1e-6)
        else:
            least = tuning.CLOSE + _chance(self._passages.total)
            least += 0 if embedding.legible else tuning.ILLEGIBLE
            least = max(least, tuning.SHARE_OF_BEST * best)
        literal = self._coverage >= tuning.SURE_KEYWORDS
        close: Mask = (
            self._sure | literal | (self._scores >= least) & ~self._partial
        ) & ~self._doubtful
        return close & self._passages.open

    def _hits(self, count: int, close: Mask, weak: Mask, most_weak: int) -> list[Hit]:
        """The close matches, and the `weak` ones that come among the first `most_weak`."""
        totals, times = self._scores + self._bonus, self._passages.times(self._query.now)
        hits: dict[int, Hit] = {}

        def add(row: int, place: Place) -> None:
            source, summary, passage = place
            if hit := hits.get(id(summary)):
                if totals[row] >= tuning.SHARE_OF_BEST * hit.score and row in self._finalists:
                    hits[id(summary)] = hit._replace(passages=(*hit.passages, passage))
            elif len(hits) < count and (close[row] or (len(hits) < most_weak and weak[row])):
                hits[id(summary)] = Hit(
                    source, summary, (passage,), bool(close[row]), float(totals[row]), times[row]
                )

        for row in self._order:
            if len(hits) < count or row in self._finalists:
                add(row, self._finalists.get(row) or self._passages.place(row))
        if len(hits) < count:
            close_rest = close.copy()
            close_rest[self._order] = False
            left: Rows = close_rest.nonzero()[0]
            while len(hits) < count and len(left):
                best = best_rows(self._first_totals[left], 2 * count + len(left) // 50)
                for row in left[best].tolist():
                    add(row, self._passages.place(row))
                left = np.delete(left, best)
        found = list(hits.values())
        long = [n for n, hit in enumerate(found) if hit.summary.embedded >= LONG_PASSAGES]
        for n in long[: tuning.MOST_LONG]:
            found[n] = self._with_distinctive_passage(found[n])
        return found

    def _with_distinctive_passage(self, hit: Hit) -> Hit:
        if self._query.embedding is None:
            return hit
        rows = slice(hit.summary.row, hit.summary.row + hit.summary.embedded)
        vectors = self._passages.indexes[hit.source].vectors(rows)
        passages = with_distinctive_passage(hit.passages, vectors, self._query.embedding.vector)
        return hit._replace(passages=passages)


def _chance(passages: int) -> float:
    """The best of many passages looks good by chance."""
    return tuning.CHANCE * log(max(1, passages / tuning.FEW))
