"""An index's terms, searched by how they sound and how they begin and end."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import islice

from anyascii import anyascii
from rapidfuzz import process
from rapidfuzz.distance import OSA, Prefix

from factkeep.service.search import tuning

_TO_LATIN = {code: anyascii(chr(code)).strip("'") for code in range(0x430, 0x460)}
# Spellings of one sound, in English and in the usual ways of writing Russian in Latin letters.
_SPELLINGS = [
    pair.split(">")
    for pair in """
        shch>sh sch>sh kh>h ph>f th>t ck>k ch>4 ts>S tz>S ce>Se ci>Si c>k S>s q>k x>ks w>v
        dzh>j zh>j oo>u ee>i y>i iu>u ju>u ia>a ja>a ie>e
    """.split()  # noqa: SIM905
]
_DOUBLED = re.compile(r"([^\n])\1+")
_MOST_MATCHES = 16


def sound(text: str) -> str:
    """A spelling that is the same in both scripts: `nordesa` for Nordessa and Нордесса."""
    text = text.translate(_TO_LATIN)
    for spelling, letter in _SPELLINGS:
        text = text.replace(spelling, letter)
    return _DOUBLED.sub(r"\1", text)


class Vocabulary:
    """It reads `terms` when first asked, and later only those that were added at the end."""

    def __init__(self, terms: Collection[str]) -> None:
        self._terms = terms
        self._read = 0
        self._text = "\n"
        self._by_initial: dict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
        """Words' sounds, and the words."""

    def alike(self, word: str) -> Iterator[tuple[str, float]]:
        """Terms that the word may be a misspelling or a short form of, with weights up to 1."""
        self._catch_up()
        heard = sound(word)
        sounds, terms = self._by_initial.get(heard[:1], ([], []))
        typos = sum(len(heard) >= letters for letters in tuning.LETTERS_FOR_TYPOS)
        for other, edits, at in process.extract(
            heard, sounds, scorer=OSA.distance, score_cutoff=typos, limit=_MOST_MATCHES
        ):
            yield terms[at], 1 - tuning.TYPO_COST * edits / max(len(heard), len(other))
        # A short form may have an ending of its own: «абонентка» for «абонентская».
        least = max(tuning.LEAST_PREFIX, len(heard) - 1)
        for _, _, at in process.extract(
            heard, sounds, scorer=Prefix.similarity, score_cutoff=least, limit=_MOST_MATCHES
        ):
            yield terms[at], tuning.PART_WEIGHT
        if len(word) >= tuning.LEAST_PART:
            yield from ((term, tuning.PART_WEIGHT) for term in self._containing(word))

    def starting(self, start: str) -> Iterator[str]:
        return self._containing(f"\n{start}")

    def ending(self, end: str) -> Iterator[str]:
        return self._containing(f"{end}\n")

    def _containing(self, part: str) -> Iterator[str]:
        self._catch_up()
        text, end = self._text, 0
        for _ in range(_MOST_MATCHES):
            if (at := text.find(part, end)) < 0:
                return
            end = text.index("\n", at + 1)
            yield text[text.rindex("\n", 0, at + 1) + 1 : end]

    def _catch_up(self) -> None:
        if self._read == len(self._terms):
            return
        new = list(islice(self._terms, self._read, None))
        self._read += len(new)
        self._text += "\n".join(new) + "\n"
        words = [term for term in new if term.isalpha() and len(term) > 2]
        for word, heard in zip(words, sound("\n".join(words)).split("\n"), strict=False):
            sounds, terms = self._by_initial[heard[:1]]
            sounds.append(heard)
            terms.append(word)
