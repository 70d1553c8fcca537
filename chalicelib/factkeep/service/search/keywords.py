"""Scores passages by what they literally hold: a query's words, and its identifiers."""

from math import log
from typing import NamedTuple

import numpy as np

from factkeep.service.search import tuning
from factkeep.service.search.collection import Collection
from factkeep.service.search.index import Mask, Rows
from factkeep.service.search.model.embedder import Floats
from factkeep.service.search.query import Keyword, Query
from factkeep.service.search.text import stem


class KeywordScores(NamedTuple):
    scores: Floats
    """BM25 over the query's total IDF: about 1 where a passage holds every word."""
    coverage: Floats
    """From 0 to 1: the share of that IDF which it holds, however long it is."""
    rarity: dict[str, float]
    """From 0 to 1, for each of the query's terms."""


def keyword_scores(passages: Collection, query: Query) -> KeywordScores:
    lengths, total = passages.column("lengths"), passages.total
    per_word = tuning.BM25_K1 * tuning.BM25_B * total / float(lengths @ passages.open)
    scores, coverage = np.zeros((2, passages.rows), np.float32)
    rarity, total_idf = {}, 1e-9
    for number, (term, keyword) in enumerate(reversed(query.keywords.items())):
        rows, counts = passages.holding(term)
        likeness: float | Floats = 1.0
        if not len(rows) and number < tuning.MOST_INEXACT:
            rows, likeness = _inexact(passages, keyword, len(query.keywords))
            counts = np.ones_like(rows)
        idf = keyword.weight * log(1 + (total - len(rows) + 0.5) / (len(rows) + 0.5))
        total_idf += idf
        rarity[term] = idf / log(2 * total + 2)
        if len(rows):
            damping = tuning.BM25_K1 * (1 - tuning.BM25_B) + per_word * lengths[rows]
            scores[rows] += idf * (tuning.BM25_K1 + 1) * likeness * counts / (counts + damping)
            coverage[rows] += idf * likeness
    return KeywordScores(scores / total_idf, coverage / total_idf, rarity)


def _inexact(passages: Collection, keyword: Keyword, words: int) -> tuple[Rows, Floats]:
    """For a word that no passage has: the rows with something like it, and how alike it is."""
    word, *others = keyword.forms
    found = [(stem(other), 1.0) for other in others if len(other) > 3]
    if word.isalpha() and len(word) > 2:
        for index in passages.indexes:
            for form in {word, stem(word)}:
                found += index.vocabulary.alike(form)
            if words <= tuning.MOST_PREFIXES:
                found += ((term, 1.0) for term in index.vocabulary.starting(word))
    # In this order, a term's best weight is the one that stays.
    weights = dict(sorted(found, key=lambda pair: pair[1]))
    likeness = np.zeros(passages.rows if weights else 0, np.float32)
    for term, weight in weights.items():
        likeness[passages.holding(term)[0]] = weight
    rows = likeness.nonzero()[0]
    return rows, likeness[rows]


def identifier_scores(passages: Collection, query: Query) -> tuple[Floats, Mask]:
    """What each passage gains by the query's identifiers, and whether it has a required one."""
    scores = np.zeros(passages.rows, np.float32)
    holds = np.zeros(passages.rows, np.bool_)
    for identifier in query.identifiers:
        gains = np.zeros_like(scores)
        for index in passages.indexes if identifier.ending else ():
            for term in index.vocabulary.ending(identifier.ending):
                gains[passages.holding(term)[0]] = tuning.ENDING_SHARE
                # `48213` is all the digits of `zk48213`, and seven are a phone less its code.
                before = term.removesuffix(identifier.ending)
                if identifier.ending in identifier.exact and (
                    before[-1:].isalpha() or len(identifier.ending) >= tuning.SURE_ENDING
                ):
                    holds[passages.holding(term)[0]] |= identifier.required
        for term in identifier.exact:
            rows = passages.holding(term)[0]
            gains[rows] = 1
            holds[rows] |= identifier.required
        scores += gains * (tuning.IDENTIFIER if identifier.required else tuning.NUMBER)
    return scores, holds
