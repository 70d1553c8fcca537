"""Finds the events that a query asks for by their time: those of a period, or the latest."""

import numpy as np

from factkeep.service.search import tuning
from factkeep.service.search.collection import Collection, best_rows
from factkeep.service.search.index import Mask, Rows
from factkeep.service.search.model.embedder import Floats
from factkeep.service.search.query import Query
from factkeep.service.search.text import FILLER_WORDS, stem, terms, words

_ANY_EVENT = frozenset(
    terms("""
        event thing activity happen happened news entry note one show tell all
        событие произошло происходило случилось новость нового запись покажи расскажи все
    """)
)


def asks_for_any_event(query: Query) -> bool:
    """As "what happened yesterday" does, which names a time and no subject."""
    return all(w in FILLER_WORDS or stem(w) in _ANY_EVENT for w in words(query.when.rest))


def in_named_period(passages: Collection, events: Mask, query: Query) -> Mask:
    """Those of the likeliest period that has any."""
    for days in query.when.periods:
        if (found := events & passages.within(days.period(query.now.tzinfo))).any():
            return found
    return np.zeros_like(events)


def on_named_subject(
    passages: Collection,
    events: Mask,
    query: Query,
    scores: Floats,
    cosines: Floats,
) -> Mask:
    """The events that score nearly as well as the best, and the others with a key like its own.

    Every `order_…` is an order, whatever was bought, unless the query names what only some hold.
    """
    best = int(np.where(events, scores, -np.inf).argmax())
    series = passages.column("series")
    alike: Mask = events & (series == series[best])
    found: Mask = alike | events & (scores >= scores[best] - tuning.SAME_SUBJECT)
    # A lone word usually names the whole series, though only some of its values repeat it.
    lone = len(set(words(query.when.rest)) - FILLER_WORDS) <= 1
    lead = cosines[best] - np.median(cosines[alike])
    if lead > (4 if lone else 2) * tuning.SAME_SUBJECT:
        found &= cosines >= cosines[best] - lead / 3
    return found


def in_named_order(passages: Collection, events: Mask, query: Query, scores: Floats) -> Rows:
    """The first few by time. Scores decide only among the passages of one long fact."""
    times = passages.times(query.now) * (1 if query.when.order == "newest" else -1)
    return best_rows(np.where(events, times + 1e-4 * scores, -np.inf), tuning.MOST_IN_ORDER)
