"""Reads what a query asks of past messages."""

from datetime import datetime

from factkeep.service.search.dates import named_time
from factkeep.service.search.meaning import embed_query
from factkeep.service.search.messages.ranking import MessageQuery
from factkeep.service.search.model.embedder import Embedder


def read_query(text: str, now: datetime, embedder: Embedder | None) -> MessageQuery | None:
    """None for small talk."""
    periods, order, rest = named_time(text, now)
    embedding = embed_query(embedder, rest or text) if embedder else None
    return MessageQuery(rest, embedding, [days.period(now.tzinfo) for days in periods], order)
