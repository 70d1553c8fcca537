"""A query as ranking needs it: its words, its identifiers, the time it names, and its meaning."""

import threading
from datetime import datetime
from typing import NamedTuple

from factkeep.service.domain.keys import normalized_key
from factkeep.service.search import tuning
from factkeep.service.search.as_typed import meant, other_layout
from factkeep.service.search.dates import When, named_time
from factkeep.service.search.identifiers import Identifier, identifiers
from factkeep.service.search.meaning import QueryEmbedding, embed_query
from factkeep.service.search.model.embedder import Embedder
from factkeep.service.search.owner import owner_terms
from factkeep.service.search.text import cyrillic_share, folded, query_words, stem, words

# A long message asks its question at the start or, more often, at the end.
_HEAD, _TAIL = 140, 260
_last = threading.local()


class Keyword(NamedTuple):
    forms: tuple[str, ...]
    """The word, and then what else it may have been meant for."""
    weight: float


class Query(NamedTuple):
    keywords: dict[str, Keyword]
    """By their terms."""
    identifiers: list[Identifier]
    when: When
    now: datetime
    as_key: str
    cyrillic: bool
    embedding: QueryEmbedding | None


def read_query(text: str, embedder: Embedder | None, now: datetime) -> Query:
    """`now` is in the caller's time zone. A call ranks facts and then messages, and reads once."""
    last = getattr(_last, "read", None)
    if last is None or last[0] != text or last[1] != id(embedder) or last[2].now is not now:
        last = _last.read = text, id(embedder), _read(text, embedder, now)
    query: Query = last[2]
    return query


def _read(text: str, embedder: Embedder | None, now: datetime) -> Query:
    short = text if len(text) <= _HEAD + _TAIL else f"{text[:_HEAD]} … {text[-_TAIL:]}"
    mended = meant(short, embedder.likelihood) if embedder else short
    when = named_time(mended, now)
    # A date is no identifier, and an identifier is never mended.
    undated = when.rest if mended == text else named_time(text, now).rest
    return Query(
        _keywords(text, mended if mended != short else None),
        identifiers(folded(undated)),
        when,
        now,
        normalized_key(text),
        cyrillic_share(mended) > 0.4,
        embed_query(embedder, mended) if embedder else None,
    )


def _keywords(text: str, mended: str | None) -> dict[str, Keyword]:
    """Each word keeps the form that it was typed in, since a name may have been mended wrongly."""
    read = mended or text
    others: dict[str, list[str]] = {}
    chunks = read.split()
    if len(chunks) == len(typed := text.split()) <= tuning.MOST_TERMS:
        for chunk, original in zip(chunks, typed, strict=True):
            other = words(original if mended else other_layout(original.lower()))
            for word in words(chunk) if len(other) == 1 else ():
                others[word] = other
    of_owner = owner_terms(read)
    return {
        stem(word): Keyword(
            (word, *others.get(word, ())), tuning.OWNER_WEIGHT if stem(word) in of_owner else 1
        )
        for word in query_words(read)[-tuning.MOST_TERMS :]
    }
