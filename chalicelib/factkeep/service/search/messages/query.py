"""What a query asks of past messages."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from factkeep.service.domain.dates import Period
from factkeep.service.search.meaning import QueryEmbedding
from factkeep.service.search.messages.small_talk import is_pleasantry
from factkeep.service.search.query import Query
from factkeep.service.search.text import stem, terms


class MessageQuery(NamedTuple):
    keywords: dict[str, set[str]]
    """Each term, with every term that its word may have been meant for."""
    embedding: QueryEmbedding | None
    periods: Sequence[Period] = ()
    """What the time that it names may mean, likeliest first."""
    order: str | None = None
    within: Period | None = None
    """Unlike `periods`, a filter."""
    without_thread: str | None = None


def for_messages(query: Query, now: datetime) -> MessageQuery:
    periods, order, rest = query.when
    # The words that name a time pick messages by their dates, and not by their text.
    outside_time = set(terms(rest))
    keywords = {
        term: {term, *map(stem, keyword.forms)}
        for term, keyword in query.keywords.items()
        if not is_pleasantry(keyword.forms[0]) and (term in outside_time or not periods)
    }
    keywords |= {found.exact[0]: set(found.exact) for found in query.identifiers}
    return MessageQuery(keywords, query.embedding, [p.period(now.tzinfo) for p in periods], order)
