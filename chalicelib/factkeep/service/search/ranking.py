"""Ranks the passages of several indexes as one collection, and leaves out the noise.

Every passage gets a quick score from its keywords and its vector. The best few are then compared
with the query word by word.
"""

from collections.abc import Sequence
from math import log
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from factkeep.service.domain.facts import MemoryType
from factkeep.service.domain.keys import normalized_key
from factkeep.service.search import tuning
from factkeep.service.search.distinctive import LONG_PASSAGES, with_distinctive_passage
from factkeep.service.search.index import Index, Mask, Rows
from factkeep.service.search.meaning import QueryEmbedding, word_matches
from factkeep.service.search.model.embedder import Floats, unit
from factkeep.service.search.owner import about_owner, owner_terms
from factkeep.service.search.summaries import FactSummary
from factkeep.service.search.text import FILLER_WORDS, cyrillic_share, key_words, query_terms, stem


class Query:
    def __init__(
        self, text: str, embedding: QueryEmbedding | None, memory_type: MemoryType | None
    ) -> None:
        of_owner = owner_terms(text)
        self.terms = {
            term: tuning.OWNER_WEIGHT if term in of_owner else 1
            for term in query_terms(text)[-tuning.MOST_TERMS :]
        }
        found = key_words(text)
        like_a_key = len(found) <= tuning.MOST_PREFIXES and FILLER_WORDS.isdisjoint(found)
        self.prefixes = found if like_a_key else []
        """Words that may be cut short, as in `deliv addr`."""
        self.most_weak = tuning.MOST_WEAK_OF_OWNER if about_owner(text) else tuning.MOST_WEAK
        self.as_key = normalized_key(text)
        self.cyrillic = cyrillic_share(text) > 0.4
        self.embedding = embedding
        self.memory_type = memory_type


class Hit(NamedTuple):
    source: int
    """Which of the indexes holds it."""
    summary: FactSummary
    passages: tuple[int, ...]
    """Those that matched, best first."""
    close: bool
    """False for a weak match, which is offered only for want of better ones."""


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
        self._chance = tuning.CHANCE * log(max(1, self._total / tuning.FEW))
        self._rarity: dict[str, float] = {}
        """From 0 to 1, for each of the query's terms."""
        self._prefixed = self._prefix_rows(masks)
        self._keywords = np.maximum(self._keyword_scores(masks), self._prefixed)
        # Ties go to the narrower scope.
        self._ties = 1e-7 * np.concatenate(
            [index.order[: index.rows] - 10 * place for place, index in enumerate(indexes)]
        )

    def hits(self, count: int) -> list[Hit]:
        embedding = self._query.embedding
        if embedding is None:
            keywords = self._keywords
            wanted = keywords > tuning.KEYWORD_SHARE_OF_BEST * keywords.max()
            return self._fill([], keywords + self._ties, wanted, count)
        cosines = self._cosines(embedding)
        quick = np.where(self._open, self._quick(cosines) + self._ties, -np.inf)
        rows = self._finalists(quick)
        hits, floor = self._compare(rows, embedding, cosines[rows])
        long = [n for n, hit in enumerate(hits) if hit.summary.embedded >= LONG_PASSAGES]
        for n in long[: tuning.MOST_LONG]:
            hits[n] = self._with_distinctive_passage(hits[n], embedding)
        evidence = np.maximum(cosines - _discount(embedding), self._keyword_evidence(slice(None)))
        wanted = self._open & (evidence >= floor)
        wanted[rows] = False
        return self._fill(hits, quick, wanted, count)

    def _column(self, name: str) -> NDArray[Any]:
        return np.concatenate([getattr(index, name)[: index.rows] for index in self._indexes])

    def _holding(self, term: str, masks: list[Mask]) -> tuple[Rows, Rows]:
        found = [i.holding(term, mask) for i, mask in zip(self._indexes, masks, strict=True)]
        rows = np.concatenate([f[0] + at for f, at in zip(found, self._starts, strict=False)])
        return rows, np.concatenate([f[1] for f in found])

    def _prefix_rows(self, masks: list[Mask]) -> Mask:
        """Rows with all of the query's words, when some are only the start of a key's word."""
        met = np.zeros(len(self._open), np.uint8)
        completed = False
        for start in self._query.prefixes:
            holds = np.zeros_like(self._open)
            holds[self._holding(stem(start), masks)[0]] = True
            if not holds.any():
                completed = True
                terms = {term for index in self._indexes for term in index.completions(start)}
                for term in sorted(terms)[: tuning.MOST_TERMS]:
                    holds[self._holding(term, masks)[0]] = True
            met += holds
        prefixed: Mask = (met == len(self._query.prefixes)) & completed
        return prefixed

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
            damping = tuning.BM25_K1 * (
                1 - tuning.BM25_B + tuning.BM25_B / mean_length * lengths[rows]
            )
            scores[rows] += idf * (tuning.BM25_K1 + 1) * counts / (counts + damping)
        return scores / np.float32(total_idf)

    def _keyword_evidence(self, rows: Any) -> Floats:
        """Keywords on the scale of cosines. Holding half of a query makes a close match."""
        found: Floats = 0.8 * np.minimum(self._keywords[rows], 1)
        return found

    def _cosines(self, embedding: QueryEmbedding) -> Floats:
        cyrillic = np.minimum(self._column("cyrillic"), 1)
        self._foreign = tuning.OTHER_SCRIPT * (1 - cyrillic if self._query.cyrillic else cyrillic)
        # Until a passage has its vector, its keywords stand in.
        embedded = self._column("scales") > 0
        stand_in = self._keyword_evidence(slice(None))
        measured = [
            index.cosines(embedding.vector, slice(index.rows))
            if index.rows <= tuning.EXACT_ROWS
            else index.rough_cosines(embedding.vector)
            for index in self._indexes
        ]
        cosines = np.where(embedded, np.concatenate(measured), stand_in)
        for index, start in zip(self._indexes, self._starts, strict=False):
            if index.rows > tuning.EXACT_ROWS:
                own = slice(start, start + index.rows)
                rough = cosines[own] + self._keywords[own] / 2 + self._ties[own]
                usable = self._open[own] & embedded[own]
                rows = _best(
                    np.where(usable, rough, -np.inf), tuning.EXACT_ROWS + index.rows // 100
                )
                exact = index.cosines(embedding.vector, rows)
                # A rough score that looks good is more often lucky than right.
                cosines[own][usable] *= 0.85
                cosines[own][rows] = exact
        return cosines

    def _quick(self, cosines: Floats) -> Floats:
        keywords = np.maximum(self._keywords, self._foreign * cosines)
        quick: Floats = tuning.QUICK_MEANING * cosines + (1 - tuning.QUICK_MEANING) * keywords
        return quick

    def _finalists(self, quick: NDArray[Any]) -> Rows:
        """One long fact may not take every place."""
        rows: list[int] = []
        taken: dict[int, int] = {}
        for row, _, summary, _ in self._located(_best(quick, 4 * tuning.FINALISTS)):
            taken[id(summary)] = taken.get(id(summary), 0) + 1
            if taken[id(summary)] <= tuning.FINALISTS_OF_A_FACT:
                rows.append(row)
        return np.array(rows[: tuning.FINALISTS])

    def _with_distinctive_passage(self, hit: Hit, embedding: QueryEmbedding) -> Hit:
        rows = slice(hit.summary.row, hit.summary.row + hit.summary.embedded)
        vectors = self._indexes[hit.source].vectors(rows)
        return hit._replace(
            passages=with_distinctive_passage(hit.passages, vectors, embedding.vector)
        )

    def _compare(
        self, rows: Rows, embedding: QueryEmbedding, cosines: Floats
    ) -> tuple[list[Hit], float]:
        """The finalists that are no noise, in order, and what any further passage must reach."""
        located = self._located(rows)
        places = [(self._indexes[source], summary.row + at) for _, source, summary, at in located]
        # Where words have no vectors, the passage's cosine stands in.
        by_word = np.tile(cosines, (3, 1))
        if known := [n for n, (index, row) in enumerate(places) if index.words[row]]:
            packed = [places[n][0].words[places[n][1]] for n in known]
            by_word[:, known] = self._by_word(embedding, packed)
        lengths = np.array([index.lengths[row] for index, row in places])
        vectors = np.array([index.vectors(row) for index, row in places])
        centre = np.asarray(
            sum(index.vector_sum for index in self._indexes)
            / (sum(index.vector_count for index in self._indexes) + tuning.CENTRE_PRIOR),
            np.float32,
        )
        centred = unit(vectors - centre) @ unit(embedding.vector - centre)
        centred = np.where(vectors.any(1), centred, cosines)
        keywords = np.maximum(self._keywords[rows], self._foreign[rows] * cosines)
        named = np.array(
            [normalized_key(summary.key) == self._query.as_key for _, _, summary, _ in located]
        )
        scores = (
            tuning.WORDS * by_word[0]
            + tuning.SENTENCE * centred
            + tuning.KEYWORDS * keywords
            + named
        )
        scores += tuning.PREFIX_BONUS * self._prefixed[rows] - tuning.LENGTH_COST * np.log(lengths)
        meaning = (by_word[1:] + cosines) / 2 - _discount(embedding)
        literal = np.maximum(self._keyword_evidence(rows), named * tuning.CLOSE * 2)
        evidence, sure = np.maximum(meaning, literal)

        close = tuning.CLOSE + self._chance
        best = float(evidence.max())
        floor = max(close, tuning.SHARE_OF_BEST * best)
        # A strong match does not hide others that are close themselves.
        least = max(tuning.LOWEST_FLOOR, min(close, tuning.FIRST_SHARE_OF_BEST * best))
        floors = [max(first + self._chance, least) for first in tuning.FIRST_FLOORS]
        hits: dict[int, Hit] = {}
        for n in np.argsort(-scores - self._ties[rows]).tolist():
            _, source, summary, passage = located[n]
            if hit := hits.get(id(summary)):
                if evidence[n] >= floors[0]:
                    hits[id(summary)] = hit._replace(passages=(*hit.passages, passage))
            elif evidence[n] >= (floors[len(hits)] if len(hits) < len(floors) else floor):
                hits[id(summary)] = Hit(source, summary, (passage,), bool(sure[n] >= close))
        found = list(hits.values())
        return (found if sure.max() >= tuning.CLOSE else found[: self._query.most_weak]), floor

    def _by_word(self, embedding: QueryEmbedding, packed: list[bytes]) -> list[Floats]:
        """How well passages meet the query's words: for ordering, on the whole, and at worst."""
        met = word_matches(embedding, packed)
        rarity = np.array(
            [self._rarity.get(term, tuning.FILLER_RARITY) for term in embedding.terms]
        )
        # Rare words count more, and no word decides alone because its matches vary widely.
        weights = embedding.weights * np.sqrt(rarity) / (met.std(0) + tuning.LEAST_SPREAD)
        whole = met @ embedding.weights
        # A phone number is no close match for "passport number": each of a few words counts.
        telling = met[:, embedding.weights == embedding.weights.max()]
        worst = telling.min(1) if telling.shape[1] <= tuning.FEW_WORDS else whole
        return [met @ (weights / weights.sum()), whole, worst]

    def _fill(self, hits: list[Hit], scores: NDArray[Any], wanted: Mask, count: int) -> list[Hit]:
        """Adds the wanted rows' facts in the order of their scores."""
        found = {id(hit.summary): hit for hit in hits}
        left = np.flatnonzero(wanted)
        while len(found) < count and len(left):
            best = _best(scores[left], 2 * count + len(left) // 50)
            for _, source, summary, passage in self._located(left[best]):
                found.setdefault(id(summary), Hit(source, summary, (passage,), True))
            left = np.delete(left, best)
        return list(found.values())[:count]

    def _located(self, rows: Rows) -> list[tuple[int, int, FactSummary, int]]:
        """Each row with its index's number, its summary, and its passage's number."""
        sources = np.searchsorted(self._starts, rows, "right") - 1
        owns = rows - self._starts[sources]
        return [
            (row, source, summary, own - summary.row)
            for row, source, own in zip(rows.tolist(), sources.tolist(), owns.tolist(), strict=True)
            if (summary := self._indexes[source].summaries[own])
        ]


def _discount(embedding: QueryEmbedding) -> float:
    return tuning.VAGUE_COST * max(0, embedding.vagueness - tuning.VAGUE) + (
        0 if embedding.legible else tuning.ILLEGIBLE
    )


def _best(scores: NDArray[Any], count: int) -> Rows:
    """The places of the highest scores, highest first, without those of minus infinity."""
    rows = (
        np.argpartition(scores, -count)[-count:] if count < len(scores) else np.arange(len(scores))
    )
    rows = rows[scores[rows] > -np.inf]
    return rows[np.argsort(-scores[rows], kind="stable")]
