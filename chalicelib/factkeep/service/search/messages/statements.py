"""Which messages seem to state a fact."""

from math import log

import numpy as np

from factkeep.service.domain.facts import Fact
from factkeep.service.search.identifiers import identifiers
from factkeep.service.search.meaning import embed_query
from factkeep.service.search.messages import tuning
from factkeep.service.search.messages.index import MessageIndex
from factkeep.service.search.messages.ranking import Hit, hits_of
from factkeep.service.search.model.embedder import Embedder
from factkeep.service.search.text import folded, key_phrase, query_terms, value_text


def stating(
    index: MessageIndex, fact: Fact, embedder: Embedder | None, now: float, count: int
) -> list[Hit]:
    """Those that hold much of its value's words, and those that mean nearly the same."""
    live = index.column("expires") > now
    if not live.any():
        return []
    value, topic = value_text(fact)[:2_000], key_phrase(fact.key)
    held, whole = np.zeros(len(live), np.float32), 0.0
    for term in query_terms(value)[: tuning.MOST_TERMS]:
        holds = (index.counts(term) > 0) & live
        # A word that nobody said is the wording of whoever saved the fact, and counts less.
        weight = log(2 + live.sum() / holds.sum()) if holds.any() else log(2 + live.sum()) / 2
        held += weight * holds
        whole += weight
    literal = held >= (whole or 1) * tuning.STATING_WORDS
    for identifier in identifiers(folded(value)):
        literal |= identifier.required & (index.counts(identifier.exact[0]) > 0)
    scores = np.where(live & literal, 1 + held / (whole or 1), -np.inf)
    if embedder:
        meaning = index.cosines(embed_query(embedder, f"{topic}: {value}").vector)
        # A bare "yes" is a little like everything.
        meaning *= live & (index.column("length") >= tuning.STATING_LENGTH)
        nearest = np.sort(meaning)[-tuning.STATING_BY_MEANING :]
        least = max(tuning.STATING_COSINE, nearest[0], nearest[-1] - tuning.STATING_MARGIN)
        scores = np.where(meaning >= least, np.maximum(scores, 0), scores) + meaning
    return hits_of(index, scores, count)
