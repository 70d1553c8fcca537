"""A fact's text as search sees it: passages to embed, and terms to match."""

import re
import threading
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple
from unicodedata import normalize

from anyascii import anyascii
from snowballstemmer import stemmer

from factkeep.service.domain import jsontext
from factkeep.service.domain.facts import SHARED_SCOPES, Fact
from factkeep.service.domain.keys import fold
from factkeep.service.search.identifiers import identifier_terms

# Stored vectors follow the passages, so a change to how they are cut needs a new model FORMAT.
_WHOLE_CHARS = 420
_TERSE_WORDS = 4
_LEAST_CHARS = 50
# The largest values get longer passages, so that their vectors fit in one item.
_MOST_PASSAGES = 800
_TITLE_CHARS = 80
# The first end of a sentence; failing that, the last end of a clause or word.
_BREAKS = [re.compile(end) for end in (r".*?(\n|[.!?…]\s)", r".*[;,]\s", r".*\s")]

OWNER = "User: "
"""Opens the topic of a private fact."""

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[^\W_{_UNSPACED}]{{1,48}}|[{_UNSPACED}]")
_HUMP = re.compile(r"(?<=[a-zа-яё]{2})(?=[A-ZА-ЯЁ][a-zа-яё])")
_NAME_PART = re.compile(r"(?![a-f]+\d*$)([^\W\d]{4,})\d+")
_STRESS = "\u0301"
_UNSPACED_PAIR = re.compile(rf"(?=([{_UNSPACED}]{{2}}))")
_ACCENTED = re.compile("[a-z0-9\u00c0-\u024f\u1e00-\u1eff]+")
# Normalising takes quadratic time on a run of combining marks, and no word has this many.
_MARKS = re.compile(r"((?:[^\w\s]|[\uff9e\uff9f]){30})(?:[^\w\s]|[\uff9e\uff9f])+")

_FILLER = """
    a an the of in on at to for from by with and or but is are was were be been being am do does
    did has have had it its this that these those as what which who whom whose when where why how
    i me my we our you your he him his she her they them their s t will would can could about there
    и в во на с со по к ко у о об от до из за для а но или ли же бы что как какой какая какое какие
    какого каком каким какую каких какими какому кто где когда куда почему зачем сколько чем чего
    кого кому кем это этот эта эти был была было были быть есть я мы ты вы он она оно они его ее их
    ему ей им мне меня мой моя мое мои моего него нее них который которая которое которые
"""
FILLER_WORDS = frozenset(_FILLER.split())
"""Words that say little about what is wanted."""

_stemmers = {True: stemmer("english"), False: stemmer("russian")}
for _stemmer in _stemmers.values():
    # `stem` has its own cache.
    _stemmer.maxCacheSize = 0
_stemming = threading.Lock()


class Passage(NamedTuple):
    text: str
    start: int
    """Where in `value_text` it begins."""
    topic: str = ""
    """A terse fact's key, which the model also reads by itself."""
    topic_weight: float = 0.0


@lru_cache(maxsize=100_000)
def stem(word: str) -> str:
    """A Latin word also loses its accents, which people leave out: Łódź is `lodz`."""
    if not word.isascii() and _ACCENTED.fullmatch(word):
        word = anyascii(word).lower()
    with _stemming:
        return str(_stemmers[word.isascii()].stemWord(word))


def folded(text: str) -> str:
    if text.isascii():
        return text.lower()
    return fold(normalize("NFKC", _MARKS.sub(r"\1", text))).replace(_STRESS, "")


def words(text: str) -> list[str]:
    return _WORD.findall(folded(text))


def terms(text: str) -> list[str]:
    return [*map(stem, words(text))]


def further_terms(text: str) -> list[str]:
    """What else finds a text: its identifiers, the parts of `CamelCase`, pairs of ideographs."""
    plain = folded(text)
    parts = terms(_HUMP.sub(" ", text)) if _HUMP.search(text) else []
    return [*identifier_terms(plain), *parts, *_UNSPACED_PAIR.findall(plain)]


def query_words(query: str) -> list[str]:
    found = words(f"{query} {_HUMP.sub(' ', query)}") + _UNSPACED_PAIR.findall(query)
    # IT and WHO are names.
    names = {fold(word) for word in _WORD.findall(query) if len(word) > 1 and word.isupper()}
    if query.isupper():
        names.clear()
    telling = [word for word in found if word not in FILLER_WORDS or word in names]
    return [*dict.fromkeys(telling or found)]


def query_terms(query: str) -> list[str]:
    return [*dict.fromkeys(map(stem, query_words(query)))]


def key_words(key: str) -> list[str]:
    return words(_HUMP.sub(" ", key))


def key_phrase(key: str) -> str:
    """What a key says in words. Ids such as `a7f3` say nothing, and would blur a vector."""
    parts = [
        named[1] if (named := _NAME_PART.fullmatch(part)) else part
        for part in _WORD.findall(_HUMP.sub(" ", key).lower())
    ]
    if not any(part.isalpha() and (len(part) > 1 or not part.isascii()) for part in parts):
        return ""
    return " ".join(part for part in parts if part.isalpha() or part.isdigit())


def key_subject(key: str) -> str:
    """A key's words without its numbers, which a series shares: `order` for `order_2030-01-31`."""
    return " ".join(word for word in key_phrase(key).split() if not word.isdigit())


def cyrillic_share(text: str) -> float:
    # In UTF-8, every Russian letter starts with one of these two bytes.
    data = text.encode()
    return (data.count(0xD0) + data.count(0xD1)) / max(1, len(text) - text.count(" "))


def value_text(fact: Fact) -> str:
    """Text as it is, and JSON as `name: value` pairs without its punctuation."""
    return _spoken(jsontext.decode(fact.value))


def passages(fact: Fact) -> list[Passage]:
    """The whole fact if it is short. Otherwise pieces of it, each under the key."""
    title, text, note = key_phrase(fact.key), value_text(fact), fact.description or ""
    whole = ": ".join(filter(None, (title, text))) + (f" ({note})" if note else "")
    if len(whole) <= _WHOLE_CHARS:
        weight = min(1, _TERSE_WORDS / max(1, len(text.split())))
        if not title or weight < 0.25:
            return [Passage(whole or fact.key, 0)]
        # A name drowns its key: `city: Казань` is near Kazan, and far from "where do I live".
        subject = key_subject(fact.key)
        topic = subject if fact.scope in SHARED_SCOPES else f"{OWNER}my {subject}"
        return [Passage(whole, 0, topic, weight)]
    title = f"{title[:_TITLE_CHARS]}: " if title else ""
    found = [Passage(title + piece, start) for start, piece in _pieces(text)]
    return found + [Passage(title + piece, 0) for _, piece in _pieces(note)] or [Passage(title, 0)]


def _pieces(text: str) -> Iterator[tuple[int, str]]:
    least = max(_LEAST_CHARS, len(text) // _MOST_PASSAGES)
    start = 0
    while start < len(text):
        end = start + max(_WHOLE_CHARS, least * 3 // 2)
        breaks = _BREAKS if end < len(text) else _BREAKS[:1]
        cuts = (pattern.match(text, start + least, end) for pattern in breaks)
        end = next((cut.end() for cut in cuts if cut), end)
        if piece := text[start:end].strip():
            yield start, piece
        start = end


def _spoken_name(name: str) -> str:
    return (name if name.islower() else _HUMP.sub(" ", name)).replace("_", " ")


def _spoken(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, dict):
        return ", ".join(f"{_spoken_name(name)}: {_spoken(item)}" for name, item in value.items())
    if isinstance(value, list):
        return "; ".join(map(_spoken, value))
    return jsontext.encode(value).decode()
