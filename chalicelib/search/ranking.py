"""Ranks the passages of several indexes as one collection, and leaves out the noise.

Every passage gets a quick score from its keywords and its vector. The best few are then compared
with the query word by word.
"""

from collections.abc import Sequence
from math import log
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from chalicelib.domain.facts import MemoryType
from chalicelib.domain.keys import twin_form
from chalicelib.search.cards import Card
from chalicelib.search.embedder import Floats, unit
from chalicelib.search.index import Index, Mask, Rows
from chalicelib.search.meaning import Sought, word_matches
from chalicelib.search.text import cyrillic_share, query_terms

_K1, _B = 1.2, 0.75
_MOST_TERMS = 128
# Above this many rows, signs choose the rows that are worth an exact cosine.
_EXACT_ROWS = 1_000
_FINALISTS = 48
_FINALISTS_OF_A_FACT = 6

_QUICK_MEANING = 0.6
_WORDS, _SENTENCE, _KEYWORDS = 0.6, 0.25, 0.15
# A passage in another script cannot share keywords, so part of its cosine stands in for them.
_OTHER_SCRIPT = 0.5
# What all of a collection's vectors share tells none apart. A few facts are no sample of that.
_CENTRE_PRIOR = 20

# True matches on short facts can be faint, so the first places ask less than later ones do.
_FIRST_FLOORS = (0.19, 0.22, 0.22, 0.22, 0.22)
_CLOSE = 0.36
_MOST_FAINT = 3
_VAGUE, _VAGUE_COST = 0.5, 0.6
# The best of many unrelated facts looks better than the best of a few.
_CHANCE, _FEW = 0.025, 50
_FIRST_SHARE_OF_BEST, _SHARE_OF_BEST = 0.5, 0.7
_KEYWORD_SHARE_OF_BEST = 0.25


class Query:
    def __init__(self, text: str, sought: Sought | None, memory_type: MemoryType | None) -> None:
        self.terms = query_terms(text)[-_MOST_TERMS:]
        self.as_key = twin_form(text)
        self.cyrillic = cyrillic_share(text) > 0.4
        self.sought = sought
        self.memory_type = memory_type


class Hit(NamedTuple):
    source: int
    """Which of the indexes holds it."""
    card: Card
    passage: int
    close: bool
    """False for a faint match, which is offered only for want of better ones."""


def rank(indexes: Sequence[Index], query: Query, now: float, count: int) -> list[Hit]:
    """Up to `count` facts, best first. A larger count gives the same ones first."""
    masks = [index.open_rows(now, query.memory_type) for index in indexes]
    if not any(mask.any() for mask in masks):
        return []
    return _Ranking(indexes, masks, query).hits(count)


class _Ranking:
    """Rows are numbered through all the indexes, one after another."""

    def __init__(self, indexes: Sequence[Index], masks: list[Mask], query: Query) -> None:
        self._indexes = indexes
        self._query = query
        self._starts = np.cumsum([0, *(index.rows for index in indexes)])
        self._open = np.concatenate(masks)
        self._total = int(np.count_nonzero(self._open))
        self._chance = _CHANCE * log(max(1, self._total / _FEW))
        self._keywords = self._keyword_scores(masks)
        # Ties go to the narrower scope.
        self._ties = 1e-7 * np.concatenate(
            [index.order[: index.rows] - 10 * place for place, index in enumerate(indexes)]
        )

    def hits(self, count: int) -> list[Hit]:
        sought = self._query.sought
        if sought is None:
            keywords = self._keywords
            wanted = keywords > _KEYWORD_SHARE_OF_BEST * keywords.max()
            return self._fill([], keywords + self._ties, wanted, count)
        cosines = self._cosines(sought)
        quick = np.where(self._open, self._quick(cosines) + self._ties, -np.inf)
        rows = self._finalists(quick)
        hits, floor = self._compare(rows, sought, cosines[rows])
        evidence = np.maximum(cosines - _discount(sought), self._keyword_evidence(slice(None)))
        wanted = self._open & (evidence >= floor)
        wanted[rows] = False
        return self._fill(hits, quick, wanted, count)

    def _column(self, name: str) -> NDArray[Any]:
        return np.concatenate([getattr(index, name)[: index.rows] for index in self._indexes])

    def _keyword_scores(self, masks: list[Mask]) -> Floats:
        """BM25 over the query's total IDF: about 1 where a passage holds every term."""
        lengths = self._column("lengths")
        mean_length = float(lengths.sum(where=self._open)) / self._total
        scores = np.zeros(len(lengths), np.float32)
        total_idf = 1e-9
        for term in self._query.terms:
            found = [i.holding(term, mask) for i, mask in zip(self._indexes, masks, strict=True)]
            rows = np.concatenate([f[0] + at for f, at in zip(found, self._starts, strict=False)])
            counts = np.concatenate([f[1] for f in found])
            idf = log(1 + (self._total - len(rows) + 0.5) / (len(rows) + 0.5))
            total_idf += idf
            damping = _K1 * (1 - _B + _B / mean_length * lengths[rows])
            scores[rows] += idf * (_K1 + 1) * counts / (counts + damping)
        return scores / np.float32(total_idf)

    def _keyword_evidence(self, rows: Any) -> Floats:
        """Keywords on the scale of cosines. Holding half of a query makes a close match."""
        found: Floats = 0.8 * np.minimum(self._keywords[rows], 1)
        return found

    def _cosines(self, sought: Sought) -> Floats:
        cyrillic = np.minimum(self._column("cyrillic"), 1)
        self._foreign = _OTHER_SCRIPT * (1 - cyrillic if self._query.cyrillic else cyrillic)
        # Until a passage has its vector, its keywords stand in.
        embedded = self._column("scales") > 0
        stand_in = self._keyword_evidence(slice(None))
        measured = [
            index.cosines(sought.vector, slice(index.rows))
            if index.rows <= _EXACT_ROWS
            else index.rough_cosines(sought.vector)
            for index in self._indexes
        ]
        cosines = np.where(embedded, np.concatenate(measured), stand_in)
        for index, start in zip(self._indexes, self._starts, strict=False):
            if index.rows > _EXACT_ROWS:
                own = slice(start, start + index.rows)
                rough = cosines[own] + self._keywords[own] / 2 + self._ties[own]
                usable = self._open[own] & embedded[own]
                rows = _best(np.where(usable, rough, -np.inf), _EXACT_ROWS + index.rows // 100)
                exact = index.cosines(sought.vector, rows)
                # A rough score that looks good is more often lucky than right.
                cosines[own][usable] *= 0.85
                cosines[own][rows] = exact
        return cosines

    def _quick(self, cosines: Floats) -> Floats:
        keywords = np.maximum(self._keywords, self._foreign * cosines)
        quick: Floats = _QUICK_MEANING * cosines + (1 - _QUICK_MEANING) * keywords
        return quick

    def _finalists(self, quick: NDArray[Any]) -> Rows:
        """One long fact may not take every place."""
        rows: list[int] = []
        taken: dict[int, int] = {}
        for row, _, card, _ in self._located(_best(quick, 4 * _FINALISTS)):
            taken[id(card)] = taken.get(id(card), 0) + 1
            if taken[id(card)] <= _FINALISTS_OF_A_FACT:
                rows.append(row)
        return np.array(rows[:_FINALISTS])

    def _compare(self, rows: Rows, sought: Sought, cosines: Floats) -> tuple[list[Hit], float]:
        """The finalists that are no noise, in order, and what any further passage must reach."""
        located = self._located(rows)
        places = [(self._indexes[source], card.row + at) for _, source, card, at in located]
        by_word = cosines.copy()
        if known := [n for n, (index, row) in enumerate(places) if index.words[row]]:
            by_word[known] = word_matches(sought, [places[n][0].words[places[n][1]] for n in known])
        vectors = np.array([index.vectors(row) for index, row in places])
        centre = np.asarray(
            sum(index.vector_sum for index in self._indexes)
            / (sum(index.vector_count for index in self._indexes) + _CENTRE_PRIOR),
            np.float32,
        )
        centred = unit(vectors - centre) @ unit(sought.vector - centre)
        centred = np.where(vectors.any(1), centred, cosines)
        keywords = np.maximum(self._keywords[rows], self._foreign[rows] * cosines)
        named = np.array([twin_form(card.key) == self._query.as_key for _, _, card, _ in located])
        scores = _WORDS * by_word + _SENTENCE * centred + _KEYWORDS * keywords + named
        meaning = (by_word + cosines) / 2 - _discount(sought)
        evidence = np.maximum(np.maximum(meaning, self._keyword_evidence(rows)), named * _CLOSE * 2)

        close = _CLOSE + self._chance
        best = float(evidence.max())
        floor = max(close, _SHARE_OF_BEST * best)
        # A strong match does not hide others that are close themselves.
        least = min(close, _FIRST_SHARE_OF_BEST * best)
        floors = [max(first + self._chance, least) for first in _FIRST_FLOORS]
        hits: dict[int, Hit] = {}
        for n in np.argsort(-scores - self._ties[rows]).tolist():
            _, source, card, passage = located[n]
            if evidence[n] >= (floors[len(hits)] if len(hits) < len(floors) else floor):
                hits.setdefault(id(card), Hit(source, card, passage, bool(evidence[n] >= close)))
        found = list(hits.values())
        return (found if best >= _CLOSE else found[:_MOST_FAINT]), floor

    def _fill(self, hits: list[Hit], scores: NDArray[Any], wanted: Mask, count: int) -> list[Hit]:
        """Adds the wanted rows' facts in the order of their scores."""
        found = {id(hit.card): hit for hit in hits}
        left = np.flatnonzero(wanted)
        while len(found) < count and len(left):
            best = _best(scores[left], 2 * count + len(left) // 50)
            for _, source, card, passage in self._located(left[best]):
                found.setdefault(id(card), Hit(source, card, passage, True))
            left = np.delete(left, best)
        return list(found.values())[:count]

    def _located(self, rows: Rows) -> list[tuple[int, int, Card, int]]:
        """Each row with its index's number, its card, and its passage's number."""
        sources = np.searchsorted(self._starts, rows, "right") - 1
        owns = rows - self._starts[sources]
        return [
            (row, source, card, own - card.row)
            for row, source, own in zip(rows.tolist(), sources.tolist(), owns.tolist(), strict=True)
            if (card := self._indexes[source].cards[own])
        ]


def _discount(sought: Sought) -> float:
    return _VAGUE_COST * max(0, sought.vagueness - _VAGUE)


def _best(scores: NDArray[Any], count: int) -> Rows:
    """The places of the highest scores, highest first, without those of minus infinity."""
    rows = (
        np.argpartition(scores, -count)[-count:] if count < len(scores) else np.arange(len(scores))
    )
    rows = rows[scores[rows] > -np.inf]
    return rows[np.argsort(-scores[rows], kind="stable")]
