"""Which messages seem to state a fact."""

from math import log

import numpy as np

from factkeep.service.domain.facts import Fact
from factkeep.service.search.meaning import embed_query
from factkeep.service.search.messages import tuning
from factkeep.service.search.messages.index import MessageIndex
from factkeep.service.search.messages.ranking import Hit, hits_of
from factkeep.service.search.model.embedder import Embedder
from factkeep.service.search.text import key_phrase, query_terms, value_text


def stating(
    index: MessageIndex, fact: Fact, embedder: Embedder | None, now: float, count: int
) -> list[Hit]:
    """Those that hold much of its value's words, and those that mean nearly the same."""
    live = index.column("expires") > now
    value, topic = value_text(fact)[:2_000], key_phrase(fact.key)
    held, whole = np.zeros(len(live), np.float32), 0.0
    for term in query_terms(value)[: tuning.MOST_TERMS]:
        holds = (index.counts(term) > 0) & live
        # A word that nobody said is the wording of whoever saved the fact, and counts less.
        weight = log(2 + live.sum() / holds.sum()) if holds.any() else log(2 + live.sum()) / 2
        held += weight * holds
        whole += weight
    scores = held / ((whole or 1) * tuning.STATING_WORDS)
    if embedder:
        meaning = index.cosines(embed_query(embedder, f"{topic}: {value}").vector)
        scores = np.maximum(scores, meaning / tuning.STATING_MEANING)
        return hits_of(index, np.where(live & (scores >= 1), scores + meaning, -np.inf), count)
    return hits_of(index, np.where(live & (scores >= 1), scores, -np.inf), count)
