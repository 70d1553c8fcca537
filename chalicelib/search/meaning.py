"""What is kept of the model's reading of a text: one vector for it, and one for each word.

A text's vector blurs its details. Matching word against word brings them back, across languages
too, at no cost in model time: both come from the same pass.
"""

from typing import NamedTuple

import numpy as np

from chalicelib.domain.keys import fold
from chalicelib.search.embedder import Embedder, Encoded, Floats, unit
from chalicelib.search.text import FILLER_WORDS
from chalicelib.storage.vectors import Packed

_FILLER_WEIGHT = 0.3
# Each word's state holds much of its sentence. Taking some of that out leaves what is its own.
_SENTENCE_SHARE = 0.5
# The cosine between a vector and its own signs.
_SIGN_FIDELITY = 0.8
_QUERY_HEAD, _QUERY_TAIL = 140, 260


class Sought(NamedTuple):
    """A query's meaning. The weights of its words add up to 1."""

    vector: Floats
    words: Floats
    weights: Floats


def read_query(embedder: Embedder, query: str) -> Sought:
    if len(query) > _QUERY_HEAD + _QUERY_TAIL:
        # A long message asks its question at the start or, more often, at the end.
        query = f"{query[:_QUERY_HEAD]} … {query[-_QUERY_TAIL:]}"
    encoded = embedder.encode(query)
    words, vectors = _words(encoded)
    weights = np.array([_FILLER_WEIGHT if fold(w) in FILLER_WORDS else 1 for w in words], "f")
    return Sought(encoded.vector, vectors, weights / weights.sum())


def read_passage(embedder: Embedder, text: str) -> Packed:
    """The text's vector as bytes, and its words' vectors as their signs."""
    encoded = embedder.encode(text)
    levels = np.rint(encoded.vector * (127 / np.abs(encoded.vector).max())).astype(np.int8)
    return levels.tobytes(), np.packbits(_words(encoded)[1] > 0).tobytes()


def word_matches(sought: Sought, packed_words: list[bytes]) -> Floats:
    """For each passage, how well the query's words are each met by one of its own."""
    width = len(sought.vector)
    signs = np.unpackbits(np.frombuffer(b"".join(packed_words), np.uint8)).reshape(-1, width)
    starts = np.cumsum([0, *map(len, packed_words[:-1])]) // (width // 8)
    best = np.maximum.reduceat(signs.astype(np.float32) @ sought.words.T, starts)
    cosines = (2 * best - sought.words.sum(1)) / (_SIGN_FIDELITY * width**0.5)
    matches: Floats = cosines @ sought.weights
    return matches


def _words(encoded: Encoded) -> tuple[list[str], Floats]:
    words: list[str] = []
    pooling = np.zeros((len(encoded.pieces), len(encoded.pieces)), np.float32)
    inside = False
    for index, piece in enumerate(encoded.pieces):
        letters = piece.lstrip("▁")
        if not any(map(str.isalnum, letters)):
            inside = False
            continue
        if letters != piece or not inside:
            words.append("")
        inside = True
        words[-1] += letters
        pooling[len(words) - 1, index] = 1
    if not words:
        return [""], encoded.vector[None]
    pooling = pooling[: len(words)]
    pooling = pooling / pooling.sum(1, keepdims=True) - _SENTENCE_SHARE / len(encoded.pieces)
    return words, unit(pooling @ encoded.states)
