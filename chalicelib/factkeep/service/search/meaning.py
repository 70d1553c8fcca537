"""A text's embedding: one vector for the whole, and one for each word.

A text's vector blurs its details. Matching word against word brings them back, across languages
too, at no cost in model time: both come from the same pass.
"""

import re
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from factkeep.service.domain.keys import fold
from factkeep.service.search.model.embedder import Embedder, Encoded, Floats, unit
from factkeep.service.search.owner import in_first_person
from factkeep.service.search.text import FILLER_WORDS, OWNER, Passage, stem
from factkeep.service.storage.vectors import PassageVectors

_FILLER_WEIGHT = 0.3
# Each word's state holds much of its sentence. Taking some of that out leaves what is its own.
_SENTENCE_SHARE = 0.5
# The cosine between a vector and its own signs.
_SIGN_FIDELITY = 0.8
_BLOCK = 8
_NONSENSE = ("xqz", "щыжв", "jkdfhg wrtp", "ъхзщ фцук", "?")
_SHOUT = re.compile(r"\b(?:[A-ZА-ЯЁ]{6,}|[A-ZА-ЯЁ]{2,}(?: [A-ZА-ЯЁ]+)+)\b")
_SHORT_WORD = 3
# Later scripts say more with each letter.
_LAST_CYRILLIC = "\u04ff"
_QUERY_HEAD, _QUERY_TAIL = 140, 260


class QueryEmbedding(NamedTuple):
    """A query's meaning. The weights of its words add up to 1."""

    vector: Floats
    words: Floats
    weights: Floats
    terms: list[str]
    """Its words as keywords."""
    vagueness: float
    """How near it is to nonsense, which the model finds a little like every short text."""
    legible: bool
    """Whether the model knows any of its words."""


def embed_query(embedder: Embedder, query: str) -> QueryEmbedding:
    if len(query) > _QUERY_HEAD + _QUERY_TAIL:
        # A long message asks its question at the start or, more often, at the end.
        query = f"{query[:_QUERY_HEAD]} … {query[-_QUERY_TAIL:]}"
    encoded = embedder.encode(_without_shouting(in_first_person(query)))
    words, vectors, sizes = _words(encoded)
    weights = np.array([_FILLER_WEIGHT if fold(w) in FILLER_WORDS else 1 for w in words], "f")
    vagueness = float(encoded.vector @ _nonsense(embedder))
    legible = any(map(_known, words, sizes))
    terms = [stem(fold(word)) for word in words]
    return QueryEmbedding(
        encoded.vector, vectors, weights / weights.sum(), terms, vagueness, legible
    )


def _known(word: str, pieces: int) -> bool:
    """The tokenizer spells out a word it has never met, in pieces of a letter or two."""
    if len(word) <= _SHORT_WORD or not word[0].isalpha() or word[0] > _LAST_CYRILLIC:
        return bool(word) and pieces < _SHORT_WORD
    return sum(map(str.isalpha, word)) > 2 * pieces or fold(word) in FILLER_WORDS


# A process has an embedder for each data folder that it has open.
_nonsense_of: WeakKeyDictionary[Embedder, Floats] = WeakKeyDictionary()


def _nonsense(embedder: Embedder) -> Floats:
    if embedder not in _nonsense_of:
        _nonsense_of[embedder] = unit(np.sum([embedder.embed(text) for text in _NONSENSE], axis=0))
    return _nonsense_of[embedder]


def embed_passage(embedder: Embedder, passage: Passage) -> PassageVectors:
    """The text's vector as bytes, and its words' vectors as their signs."""
    encoded = embedder.encode(_without_shouting(passage.text))
    vector, words = encoded.vector, _words(encoded)[1]
    if passage.topic:
        topic = embedder.encode(passage.topic)
        vector = vector + passage.topic_weight * topic.vector
        # Every private fact is the user's, so that word must not match by itself.
        words = np.concatenate([words, _words(topic)[1][passage.topic.startswith(OWNER) :]])
    levels = np.rint(vector * (127 / np.abs(vector).max())).astype(np.int8)
    return levels.tobytes(), np.packbits(words > 0).tobytes()


def word_matches(embedding: QueryEmbedding, packed_words: list[bytes]) -> Floats:
    """A row for each passage: how well each of the query's words is met by one of its own."""
    width = len(embedding.vector)
    packed = b"".join(packed_words)
    # In small blocks, BLAS stays on this thread. Its own threads would spin and starve requests.
    packed += bytes(-len(packed) % (_BLOCK * width // 8))
    signs = np.unpackbits(np.frombuffer(packed, np.uint8)).reshape(-1, _BLOCK, width)
    dots = signs.astype(np.float32) @ np.ascontiguousarray(embedding.words.T)
    edges = np.cumsum([0, *map(len, packed_words)]) // (width // 8)
    best = np.maximum.reduceat(dots.reshape(-1, len(embedding.words))[: edges[-1]], edges[:-1])
    cosines: Floats = (2 * best - embedding.words.sum(1)) / (_SIGN_FIDELITY * width**0.5)
    return cosines


def _without_shouting(text: str) -> str:
    """The model knows few words in capitals, apart from short ones such as PDF."""
    return _SHOUT.sub(lambda found: found[0].lower(), text)


def _words(encoded: Encoded) -> tuple[list[str], Floats, list[int]]:
    """The words, their vectors, and how many pieces each has."""
    words: list[str] = []
    kept: list[int] = []
    starts: list[int] = []
    for index, piece in enumerate(encoded.pieces):
        letters = piece.lstrip("▁")
        if not any(map(str.isalnum, letters)):
            continue
        if letters != piece or kept[-1:] != [index - 1]:
            words.append("")
            starts.append(len(kept))
        words[-1] += letters
        kept.append(index)
    if not words:
        return [""], encoded.vector[None], [0]
    sizes = np.diff([*starts, len(kept)])
    means = np.add.reduceat(encoded.states[kept], starts) / sizes[:, None].astype(np.float32)
    return words, unit(means - _SENTENCE_SHARE * encoded.states.mean(0)), sizes.tolist()
