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
from chalicelib.search.owner import about_owner, owner_terms
from chalicelib.search.standout import LONG_PASSAGES, with_standout
from chalicelib.search.text import FILLER_WORDS, cyrillic_share, key_words, query_terms, stem

_K1, _B = 1.2, 0.75
_MOST_TERMS = 128
_OWNER_WEIGHT = 0.2
_MOST_STARTS = 3
_BEGUN = 0.3
# Above this many rows, signs choose the rows that are worth an exact cosine.
_EXACT_ROWS = 1_000
_FINALISTS = 48
_FINALISTS_OF_A_FACT = 6
_MOST_LONG = 3

_QUICK_MEANING = 0.6
_WORDS, _SENTENCE, _KEYWORDS = 0.6, 0.25, 0.15
_FILLER_RARITY, _LEAST_SPREAD = 0.5, 0.1
# A long passage has more words that can match by luck.
_LENGTH_COST = 0.01
# A passage in another script cannot share keywords, so part of its cosine stands in for them.
_OTHER_SCRIPT = 0.5
# What all of a collection's vectors share tells none apart. A few facts are no sample of that.
_CENTRE_PRIOR = 20

# True matches on short facts can be faint, so the first places ask less than later ones do.
_FIRST_FLOORS = (0.19, 0.22, 0.22, 0.22, 0.22)
_LOWEST_FLOOR = 0.21
_CLOSE = 0.36
_FEW_WORDS = 2
# A question about the user is more often answered by a faint match than any other is.
_MOST_FAINT, _MOST_FAINT_OF_OWNER = 2, 3
_VAGUE, _VAGUE_COST = 0.5, 0.6
_ILLEGIBLE = 0.25
# The best of many unrelated facts looks better than the best of a few.
_CHANCE, _FEW = 0.025, 50
_FIRST_SHARE_OF_BEST, _SHARE_OF_BEST = 0.5, 0.7
_KEYWORD_SHARE_OF_BEST = 0.25


class Query:
    def __init__(self, text: str, sought: Sought | None, memory_type: MemoryType | None) -> None:
        of_owner = owner_terms(text)
        self.terms = {
            term: _OWNER_WEIGHT if term in of_owner else 1
            for term in query_terms(text)[-_MOST_TERMS:]
        }
        found = key_words(text)
        like_a_key = len(found) <= _MOST_STARTS and FILLER_WORDS.isdisjoint(found)
        self.starts = found if like_a_key else []
        """Words that may be cut short, as in `deliv addr`."""
        self.most_faint = _MOST_FAINT_OF_OWNER if about_owner(text) else _MOST_FAINT
        self.as_key = twin_form(text)
        self.cyrillic = cyrillic_share(text) > 0.4
        self.sought = sought
        self.memory_type = memory_type


class Hit(NamedTuple):
    source: int
    """Which of the indexes holds it."""
    card: Card
    passages: tuple[int, ...]
    """Those that matched, best first."""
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
        self._rarity: dict[str, float] = {}
        """From 0 to 1, for each of the query's terms."""
        self._begun = self._begun_rows(masks)
        self._keywords = np.maximum(self._keyword_scores(masks), self._begun)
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
        long = [n for n, hit in enumerate(hits) if hit.card.embedded >= LONG_PASSAGES]
        for n in long[:_MOST_LONG]:
            hits[n] = self._with_standout(hits[n], sought)
        evidence = np.maximum(cosines - _discount(sought), self._keyword_evidence(slice(None)))
        wanted = self._open & (evidence >= floor)
        wanted[rows] = False
        return self._fill(hits, quick, wanted, count)

    def _column(self, name: str) -> NDArray[Any]:
        return np.concatenate([getattr(index, name)[: index.rows] for index in self._indexes])

    def _holding(self, term: str, masks: list[Mask]) -> tuple[Rows, Rows]:
        found = [i.holding(term, mask) for i, mask in zip(self._indexes, masks, strict=True)]
        rows = np.concatenate([f[0] + at for f, at in zip(found, self._starts, strict=False)])
        return rows, np.concatenate([f[1] for f in found])

    def _begun_rows(self, masks: list[Mask]) -> Mask:
        """Rows with all of the query's words, when some are only the start of a key's word."""
        met = np.zeros(len(self._open), np.uint8)
        completed = False
        for start in self._query.starts:
            holds = np.zeros_like(self._open)
            holds[self._holding(stem(start), masks)[0]] = True
            if not holds.any():
                completed = True
                terms = {term for index in self._indexes for term in index.completions(start)}
                for term in sorted(terms)[:_MOST_TERMS]:
                    holds[self._holding(term, masks)[0]] = True
            met += holds
        begun: Mask = (met == len(self._query.starts)) & completed
        return begun

    def _keyword_scores(self, masks: list[Mask]) -> Floats:
        """BM25 over the query's total IDF: about 1 where a passage holds every term."""
        lengths = self._column("lengths")
        mean_length = float(lengths.sum(where=self._open)) / self._total
        scores = np.zeros(len(lengths), np.float32)
        total_idf = 1e-9
        for term, weight in self._query.terms.items():
            rows, counts = self._holding(term, masks)
            idf = weight * log(1 + (self._total - len(rows) + 0.5) / (len(rows) + 0.5))
            total_idf += idf
            self._rarity[term] = idf / log(2 * self._total + 2)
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

    def _with_standout(self, hit: Hit, sought: Sought) -> Hit:
        rows = slice(hit.card.row, hit.card.row + hit.card.embedded)
        vectors = self._indexes[hit.source].vectors(rows)
        return hit._replace(passages=with_standout(hit.passages, vectors, sought.vector))

    def _compare(self, rows: Rows, sought: Sought, cosines: Floats) -> tuple[list[Hit], float]:
        """The finalists that are no noise, in order, and what any further passage must reach."""
        located = self._located(rows)
        places = [(self._indexes[source], card.row + at) for _, source, card, at in located]
        # Where words have no vectors, the passage's cosine stands in.
        by_word = np.tile(cosines, (3, 1))
        if known := [n for n, (index, row) in enumerate(places) if index.words[row]]:
            packed = [places[n][0].words[places[n][1]] for n in known]
            by_word[:, known] = self._by_word(sought, packed)
        lengths = np.array([index.lengths[row] for index, row in places])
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
        scores = _WORDS * by_word[0] + _SENTENCE * centred + _KEYWORDS * keywords + named
        scores += _BEGUN * self._begun[rows] - _LENGTH_COST * np.log(lengths)
        meaning = (by_word[1:] + cosines) / 2 - _discount(sought)
        literal = np.maximum(self._keyword_evidence(rows), named * _CLOSE * 2)
        evidence, sure = np.maximum(meaning, literal)

        close = _CLOSE + self._chance
        best = float(evidence.max())
        floor = max(close, _SHARE_OF_BEST * best)
        # A strong match does not hide others that are close themselves.
        least = max(_LOWEST_FLOOR, min(close, _FIRST_SHARE_OF_BEST * best))
        floors = [max(first + self._chance, least) for first in _FIRST_FLOORS]
        hits: dict[int, Hit] = {}
        for n in np.argsort(-scores - self._ties[rows]).tolist():
            _, source, card, passage = located[n]
            if hit := hits.get(id(card)):
                if evidence[n] >= floors[0]:
                    hits[id(card)] = hit._replace(passages=(*hit.passages, passage))
            elif evidence[n] >= (floors[len(hits)] if len(hits) < len(floors) else floor):
                hits[id(card)] = Hit(source, card, (passage,), bool(sure[n] >= close))
        found = list(hits.values())
        return (found if sure.max() >= _CLOSE else found[: self._query.most_faint]), floor

    def _by_word(self, sought: Sought, packed: list[bytes]) -> list[Floats]:
        """How well passages meet the query's words: for ordering, on the whole, and at worst."""
        met = word_matches(sought, packed)
        rarity = np.array([self._rarity.get(term, _FILLER_RARITY) for term in sought.terms])
        # Rare words count more, and no word decides alone because its matches vary widely.
        weights = sought.weights * np.sqrt(rarity) / (met.std(0) + _LEAST_SPREAD)
        whole = met @ sought.weights
        # A phone number is no close match for "passport number": each of a few words counts.
        telling = met[:, sought.weights == sought.weights.max()]
        worst = telling.min(1) if telling.shape[1] <= _FEW_WORDS else whole
        return [met @ (weights / weights.sum()), whole, worst]

    def _fill(self, hits: list[Hit], scores: NDArray[Any], wanted: Mask, count: int) -> list[Hit]:
        """Adds the wanted rows' facts in the order of their scores."""
        found = {id(hit.card): hit for hit in hits}
        left = np.flatnonzero(wanted)
        while len(found) < count and len(left):
            best = _best(scores[left], 2 * count + len(left) // 50)
            for _, source, card, passage in self._located(left[best]):
                found.setdefault(id(card), Hit(source, card, (passage,), True))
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
    return _VAGUE_COST * max(0, sought.vagueness - _VAGUE) + (0 if sought.legible else _ILLEGIBLE)


def _best(scores: NDArray[Any], count: int) -> Rows:
    """The places of the highest scores, highest first, without those of minus infinity."""
    rows = (
        np.argpartition(scores, -count)[-count:] if count < len(scores) else np.arange(len(scores))
    )
    rows = rows[scores[rows] > -np.inf]
    return rows[np.argsort(-scores[rows], kind="stable")]
