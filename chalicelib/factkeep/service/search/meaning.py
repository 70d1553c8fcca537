"""A text's embedding: one vector for the whole, and one for each word.

A text's vector blurs its details. Matching word against word brings them back, across languages
too, at no cost in model time: both come from the same pass.
"""

import re
from functools import cached_property, lru_cache
from typing import NamedTuple
from weakref import WeakKeyDictionary, proxy

import numpy as np
from numpy.typing import NDArray

from factkeep.service.domain.keys import fold
from factkeep.service.search.model.embedder import Embedder, Encoded, Floats, unit
from factkeep.service.search.owner import in_first_person
from factkeep.service.search.text import FILLER_WORDS, OWNER, Passage, stem
from factkeep.service.storage.vectors import PassageVectors

_FILLER_WEIGHT = 0.3
# Each word's state holds much of its sentence. Taking some of that out leaves what is its own.
_SENTENCE_SHARE = 0.5
SIGN_FIDELITY = 0.8
"""The cosine between a vector and its own signs."""
ROUGH_SHARE = 0.85
"""What a cosine from signs alone counts for. One that looks good is more often lucky than right."""
_BLOCK = 8
_SMALL_TALK = (
    "привет, здравствуйте",
    "спасибо, до свидания",
    "хорошо, понятно",
    "hello, how are you",
    "okay, thanks, bye",
)
# With this step, four bits lose the least of normally distributed numbers.
_STEP = 0.335
_MOST_TOPICS = 2_048
_SHOUT = re.compile(r"\b(?:[A-ZА-ЯЁ]{6,}|[A-ZА-ЯЁ]{2,}(?: [A-ZА-ЯЁ]+)+)\b")
_SHORT_WORD = 3
# Later scripts say more with each letter.
_LAST_CYRILLIC = "\u04ff"


class QueryEmbedding(NamedTuple):
    """A query's meaning. The weights of its words add up to 1."""

    vector: Floats
    words: Floats
    weights: Floats
    terms: list[str]
    """Its words as keywords."""
    chat: float
    """How near it is to greetings and thanks."""
    legible: bool
    """Whether the model knows any of its words."""


def embed_query(embedder: Embedder, query: str) -> QueryEmbedding:
    encoded = embedder.encode(_without_shouting(in_first_person(query)))
    words, vectors, sizes = _words(encoded)
    weights = np.array([_FILLER_WEIGHT if fold(w) in FILLER_WORDS else 1 for w in words], "f")
    chat = float(encoded.vector @ _remembered(embedder).small_talk)
    legible = any(map(_known, words, sizes))
    terms = [stem(fold(word)) for word in words]
    return QueryEmbedding(encoded.vector, vectors, weights / weights.sum(), terms, chat, legible)


def _known(word: str, pieces: int) -> bool:
    """The tokenizer spells out a word it has never met, in pieces of a letter or two."""
    if len(word) <= _SHORT_WORD or not word[0].isalpha() or word[0] > _LAST_CYRILLIC:
        return bool(word) and pieces < _SHORT_WORD
    return sum(map(str.isalpha, word)) > 2 * pieces or fold(word) in FILLER_WORDS


class _Remembered:
    """Encodings that are needed again and again."""

    def __init__(self, embedder: Embedder) -> None:
        self._embedder = proxy(embedder)
        self.topic = lru_cache(_MOST_TOPICS)(self._topic)

    @cached_property
    def small_talk(self) -> Floats:
        return unit(np.sum([self._embedder.embed(text) for text in _SMALL_TALK], axis=0))

    def _topic(self, text: str) -> tuple[Floats, bytes]:
        encoded = self._embedder.encode(text)
        # Every private fact is the user's, so that word must not match by itself.
        return encoded.vector, np.packbits(
            _words(encoded)[1][text.startswith(OWNER) :] > 0
        ).tobytes()


# A process has an embedder for each data folder that it has open.
_remembered_of: WeakKeyDictionary[Embedder, _Remembered] = WeakKeyDictionary()


def _remembered(embedder: Embedder) -> _Remembered:
    if embedder not in _remembered_of:
        _remembered_of[embedder] = _Remembered(embedder)
    return _remembered_of[embedder]


def embed_passage(embedder: Embedder, passage: Passage) -> PassageVectors:
    """The text's vector, packed, and its words' vectors as their signs."""
    encoded = embedder.encode(_without_shouting(passage.text))
    vector, words = encoded.vector, np.packbits(_words(encoded)[1] > 0).tobytes()
    if passage.topic:
        of_topic, topic_words = _remembered(embedder).topic(passage.topic)
        vector, words = vector + passage.topic_weight * of_topic, words + topic_words
    return pack_vector(vector), words


def passage_vector(embedder: Embedder, passage: Passage) -> Floats:
    """The vector that an index would hold for it."""
    return unit(unpack_vectors(np.frombuffer(embed_passage(embedder, passage)[0], np.uint8)))


def pack_vector(vector: Floats) -> bytes:
    """Four bits a number: the vector's first half in the bytes' low bits, the rest in the high."""
    steps = unit(vector) * (len(vector) ** 0.5 / _STEP)
    low, high = np.clip(np.floor(steps) + 8, 0, 15).astype(np.uint8).reshape(2, -1)
    packed: bytes = (low | high << 4).tobytes()
    return packed


def unpack_vectors(packed: NDArray[np.uint8]) -> Floats:
    """From rows of bytes. The vectors point the right way, but their length is not 1."""
    vectors: Floats = np.concatenate([packed & 15, packed >> 4], axis=-1, dtype=np.float32)
    vectors -= 7.5
    return vectors


def rough_cosines(signs: NDArray[np.uint64], vector: Floats) -> Floats:
    """From rows of packed signs alone, which is many times faster. It is off by about 0.05."""
    own = np.packbits(vector > 0).view(np.uint64)
    differing = np.bitwise_count(signs ^ own).sum(1, dtype=np.uint16)
    found: Floats = np.cos(differing * np.float32(np.pi / len(vector)))
    return found


def word_matches(embedding: QueryEmbedding, packed_words: list[bytes]) -> Floats:
    """A row for each passage: how well each of the query's words is met by one of its own."""
    width = embedding.words.shape[1]
    packed = b"".join(packed_words)
    # In small blocks, BLAS stays on this thread. Its own threads would spin and starve requests.
    packed += bytes(-len(packed) % (_BLOCK * width // 8))
    signs = np.unpackbits(np.frombuffer(packed, np.uint8)).reshape(-1, _BLOCK, width)
    dots = signs.astype(np.float32) @ np.ascontiguousarray(embedding.words.T)
    edges = np.cumsum([0, *map(len, packed_words)]) // (width // 8)
    best = np.maximum.reduceat(dots.reshape(-1, len(embedding.words))[: edges[-1]], edges[:-1])
    cosines: Floats = (2 * best - embedding.words.sum(1)) / (SIGN_FIDELITY * width**0.5)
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
        return [""], unit(encoded.states.mean(0))[None], [0]
    sizes = np.diff([*starts, len(kept)])
    means = np.add.reduceat(encoded.states[kept], starts) / sizes[:, None].astype(np.float32)
    return words, unit(means - _SENTENCE_SHARE * encoded.states.mean(0)), sizes.tolist()
