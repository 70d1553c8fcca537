"""Ranks a user's messages for a query.

A passage is matched by keywords, by its vector and word by word. It then takes a share of what its
neighbours match, which is how "the second one" is found through the question before it.
"""

from math import log
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from factkeep.service.domain.clock import DAY
from factkeep.service.domain.dates import Period
from factkeep.service.search.meaning import QueryEmbedding, word_matches
from factkeep.service.search.messages import tuning
from factkeep.service.search.messages.index import Entry, Mask, MessageIndex, Rows
from factkeep.service.search.messages.query import MessageQuery
from factkeep.service.search.model.embedder import Floats, unit
from factkeep.service.search.text import terms


class Hit(NamedTuple):
    entry: Entry
    passage: int
    """The one that matched best."""
    chars: int
    place: int
    """Of that passage in its thread."""


def rank(index: MessageIndex, query: MessageQuery, now: float, count: int) -> list[Hit]:
    """Up to `count` messages, best first."""
    live = index.column("expires") > now
    wanted = live & (index.column("thread") != index.threads.get(query.without_thread or "", -1))
    if query.within:
        wanted &= _during(index, query.within)
    if not wanted.any():
        return []
    return hits_of(index, _Ranking(index, query, live, wanted).scores(), count)


def hits_of(index: MessageIndex, scores: Floats, count: int) -> list[Hit]:
    hits: dict[str, Hit] = {}
    rows = _best(scores, 4 * count)
    columns = rows, index.column("chars")[rows], index.neighbours.place[rows]
    for row, chars, place in zip(*(column.tolist() for column in columns), strict=True):
        if (entry := index.owners[row]).handle not in hits:
            hits[entry.handle] = Hit(entry, row - entry.rows.start, chars, place)
        if len(hits) == count:
            break
    return list(hits.values())


class _Ranking:
    def __init__(self, index: MessageIndex, query: MessageQuery, live: Mask, wanted: Mask) -> None:
        self._index, self._query, self._live, self._wanted = index, query, live, wanted
        self._total = int(np.count_nonzero(live))
        self._rarity: dict[str, float] = {}
        self._period = self._in_period()
        asked = list(query.keywords)[-tuning.MOST_TERMS :]
        self._speaker = self._by_speaker(asked)
        self._bonus = self._for_time_and_speaker()
        self._mean_length = index.column("length").mean()
        self._keywords = [self._bm25(term) for term in asked if term not in self._rarity]

    def scores(self) -> Floats:
        """Minus infinity for what is not wanted, or has nothing to do with the query."""
        index, embedding = self._index, self._query.embedding
        total_idf = sum(idf for idf, _ in self._keywords) or 1
        parts = [tuning.KEYWORDS / total_idf * scores for _, scores in self._keywords]
        everything = np.arange(len(index.owners))
        sample = np.flatnonzero(self._live & (index.column("scale") > 0))
        if embedding is None or not len(sample):
            own = np.stack(parts or [np.zeros(len(everything), np.float32)], 1)
            return self._final(self._in_context(own, everything))

        if not any(part.any() for part in parts) and self._unrelated(embedding):
            return np.full(len(everything), -np.inf, np.float32)
        sample = sample[:: max(1, len(sample) // tuning.SAMPLE)]
        # What all of this user's messages have in common says nothing about any of them.
        sampled = index.vectors(sample)
        vector = unit(embedding.vector - sampled.sum(0) / (len(sample) + 5))
        by_chance = np.einsum("ij,j->i", sampled, vector)
        sentence = _above_chance(index.cosines(vector), by_chance) * (index.column("scale") > 0)
        quick = sum(parts, (tuning.SENTENCE + tuning.WORDS) * sentence)[:, None]
        rough = self._final(self._in_context(quick, everything))

        before, after, _ = index.neighbours
        finalists = _best(rough, tuning.FINALISTS)
        compared = np.unique(np.concatenate([finalists, before[finalists], after[finalists]]))
        compared = compared[compared >= 0]
        by_word = self._by_word(embedding, compared, sample, sentence)
        columns = [tuning.SENTENCE * sentence, *parts]
        own = np.column_stack([by_word, *(column[compared] for column in columns)])
        return self._final(self._in_context(own, compared))

    def _unrelated(self, embedding: QueryEmbedding) -> bool:
        if self._period.any() or self._speaker.any():
            return False
        nearest = self._index.cosines(embedding.vector).max()
        return bool(embedding.chat > tuning.SMALL_TALK or nearest < tuning.LEAST_COSINE)

    def _by_word(
        self, embedding: QueryEmbedding, rows: Rows, sample: Rows, sentence: Floats
    ) -> Floats:
        """A column for each word of the query. Where a row has no words, its sentence stands in."""
        words = self._index.words
        rarity = np.array([self._rarity.get(term, 0.3) for term in embedding.terms], np.float32)
        weights = embedding.weights * np.sqrt(rarity)
        met = np.repeat(sentence[rows, None], len(weights), 1)
        known = [n for n, row in enumerate(rows.tolist()) if words[row]]
        by_chance = [words[row] for row in sample.tolist() if words[row]]
        if known and by_chance:
            found = word_matches(embedding, [*(words[row] for row in rows[known]), *by_chance])
            met[known] = _above_chance(found[: len(known)], found[len(known) :])
        weighted: Floats = met * (tuning.WORDS * weights / weights.sum())
        return weighted

    def _in_context(self, own: Floats, rows: Rows) -> Floats:
        """Each part of the query is met by the row itself or, at a discount, by a neighbour."""
        before, after, _ = self._index.neighbours
        # Rows that were not scored, and the row -1, point at a row of zeros.
        at = np.full(len(before), len(rows))
        at[rows] = np.where(self._live[rows], np.arange(len(rows)), len(rows))
        padded = np.concatenate([own, np.zeros((1, own.shape[1]), own.dtype)])
        previous, following = before[rows], after[rows]
        asks = np.append(self._index.column("asks"), False)[previous]
        from_previous = np.where(asks, tuning.FROM_QUESTION, tuning.FROM_BEFORE).astype(np.float32)
        shares = (
            (previous, from_previous[:, None]),
            (following, tuning.FROM_AFTER),
            (before[previous], tuning.FROM_FARTHER),
            (after[following], tuning.FROM_FARTHER),
        )
        met = padded.take(at[rows], 0)
        for neighbours, share in shares:
            met = np.maximum(met, share * padded.take(at[neighbours], 0))
        scores = np.zeros(len(self._live), np.float32)
        scores[rows] = met.sum(1)
        return scores

    def _final(self, matched: Floats) -> Floats:
        """Adds a share of the thread's best match, and what counts besides the words."""
        index = self._index
        matched = matched * self._wanted
        thread = index.column("thread")
        best_of_thread = np.zeros(len(index.threads), np.float32)
        np.maximum.at(best_of_thread, thread, matched)
        scores = matched + tuning.FROM_THREAD * best_of_thread[thread]
        related = self._wanted & ((matched > 0) | (self._period > 0))
        return np.where(related, scores / (scores.max() or 1) + self._bonus, -np.inf)

    def _for_time_and_speaker(self) -> Floats:
        index, at = self._index, self._index.column("at")
        first, last = at[self._wanted].min(), at[self._wanted].max()
        order = {"newest": tuning.IN_ORDER, "oldest": -tuning.IN_ORDER}
        slope = order.get(self._query.order or "", tuning.RECENT) / (last - first + 1)
        scores: Floats = (slope * (at - first)).astype(np.float32)
        scores += tuning.IN_PERIOD * self._period + tuning.BY_SPEAKER * self._speaker
        scores += tuning.BY_USER * index.column("by_user")
        scores += tuning.STATES * ~index.column("ends_asking")
        return scores

    def _bm25(self, term: str) -> tuple[float, Floats]:
        counts = sum(map(self._index.counts, self._query.keywords[term])) * self._live
        lengths = self._index.column("length")
        rows = np.flatnonzero(counts)
        idf = log(1 + (self._total - len(rows) + 0.5) / (len(rows) + 0.5))
        self._rarity[term] = idf / log(2 * self._total + 2)
        relative = lengths[rows] / self._mean_length
        damping = tuning.BM25_K1 * (1 - tuning.BM25_B + tuning.BM25_B * relative)
        scores = np.zeros(len(counts), np.float32)
        scores[rows] = idf * (tuning.BM25_K1 + 1) * counts[rows] / (counts[rows] + damping)
        return idf, scores

    def _by_speaker(self, asked: list[str]) -> Mask:
        """A speaker's name picks their messages. As a keyword it would pick those said to them."""
        named = []
        if len(self._index.names) > 2:
            for name, number in self._index.names.items():
                if own := set(terms(name)).intersection(asked):
                    named.append(number)
                    self._rarity |= dict.fromkeys(own, 0.02)
        return np.isin(self._index.column("name"), named)

    def _in_period(self) -> Floats:
        """By the likeliest reading of the named time in which anything was said."""
        for period in self._query.periods:
            later = period._replace(end=period.end + tuning.DAYS_LATER * DAY)
            if (near := _during(self._index, later) & self._wanted).any():
                inside = _during(self._index, period)
                return np.where(inside, 1, near / 2).astype(np.float32)
        return np.zeros(len(self._live), np.float32)


def _during(index: MessageIndex, period: Period) -> Mask:
    at = index.column("at")
    return (at >= period.start) & (at < period.end)


def _above_chance(scores: Floats, by_chance: Floats) -> Floats:
    """In standard deviations. With only a few messages, chance is mostly assumed."""
    known = len(by_chance) / (len(by_chance) + 4)
    spread = known * by_chance.std(0) + (1 - known) * 0.1 + 0.03
    found: Floats = np.maximum(scores - known * by_chance.mean(0), 0) / spread
    return found


def _best(scores: NDArray[Any], count: int) -> Rows:
    """The rows of the highest scores, highest first, without those of minus infinity."""
    rows = np.argpartition(scores, -min(count, len(scores)))[-count:]
    rows = rows[scores[rows] > -np.inf]
    return rows[np.argsort(-scores[rows], kind="stable")]
