"""What a person meant to type: the wrong keyboard layout, Russian in Latin letters, and typos.

The judge is the model's tokenizer, which knows how likely each piece of a word is.
"""

import re
from collections.abc import Callable, Iterator
from itertools import islice, product

from factkeep.service.search import tuning
from factkeep.service.search.text import FILLER_WORDS

Likelihood = Callable[[str], float]
"""The logarithm of a text's probability."""

_LATIN_KEYS = "qwertyuiop[]asdfghjkl;'zxcvbnm,.`{}:\"<>~"
_RUSSIAN_KEYS = "йцукенгшщзхъфывапролджэячсмитьбюёхъжэбюё"
_TO_RUSSIAN = str.maketrans(_LATIN_KEYS + "/&?", _RUSSIAN_KEYS + ".?,")
_TO_LATIN = str.maketrans(_RUSSIAN_KEYS[:33], _LATIN_KEYS[:33])
_CYRILLIC = re.compile("[а-яё]")
_CODE = re.compile(r"[\d@]")
_LATIN = re.compile("[a-z]")
_LATIN_WORD = re.compile(r"(?<![\w@.])[a-z][a-z']*(?![\w@]|\.\w|-\d)")
_WORD = re.compile(r"\b(?:[a-z]{4,20}|[а-яё]{4,20})\b")

# No standard is followed in a chat, so a spelling may stand for several letters.
_LETTERS = {
    latin: russian.split(",")
    for latin, russian in (
        pair.split(":")
        for pair in """
            shch:щ sch:щ,сч sh:ш,щ ch:ч zh:ж kh:х ts:ц,тс,тьс yo:е,йо jo:е yu:ю,ью ju:ю ya:я,ья
            ja:я ye:е,ые,ье je:е,же iy:ий,ый yy:ый ij:ий yj:ый ia:ия,я a:а b:б c:ц,к d:д e:е,э f:ф
            g:г h:х i:и,й,ы j:й,ж k:к l:л,ль m:м n:н o:о p:п q:к r:р s:с t:т u:у,ю v:в w:в,ш x:х,кс
            y:ы,й,ый z:з ':ь
        """.split()  # noqa: SIM905
    )
}
_SPELLING = re.compile("|".join(_LETTERS))
_MOST_READINGS = 16
# Vowels that sound alike when unstressed.
_CONFUSED = {"а": "о", "о": "а", "е": "ия", "и": "еы", "ы": "и"}
_MARK_IN_WORD = re.compile(r"[,;\[\]`][a-z]")


def other_layout(text: str) -> str:
    """What the same keys would have typed: «привет» for `ghbdtn`. For lower-case text."""
    keys = _TO_LATIN if _CYRILLIC.search(text) else _TO_RUSSIAN
    # Codes and addresses are the same in any layout.
    return " ".join(w if _CODE.search(w) else w.translate(keys) for w in text.split(" "))


def meant(text: str, likelihood: Likelihood) -> str:
    """The text itself, unless another reading of it is much likelier."""
    lower = text.lower()
    fillers = {word for word in lower.split() if len(word) > 2} & FILLER_WORDS
    if fillers and lower.isascii():
        # With a word such as "the" or "where" in it, it is English.
        return _without_typos(text, likelihood)
    switched = _in_the_right_layout(lower, likelihood)
    if switched != lower:
        return switched
    if not _CYRILLIC.search(lower) and (russian := _in_cyrillic(lower, likelihood)):
        return russian
    return _without_typos(text, likelihood)


def _without_typos(text: str, likelihood: Likelihood) -> str:
    lower = text.lower()
    # A longer text is understood in spite of a typo.
    if len(lower.split()) > tuning.WORDS_WITH_TYPOS:
        return text
    mended = _WORD.sub(lambda word: _without_typo(word[0], likelihood), lower)
    return text if mended == lower else mended


def _in_the_right_layout(text: str, likelihood: Likelihood) -> str:
    """A text in two scripts was switched midway, so each of its words is judged alone."""
    mixed = _CYRILLIC.search(text) and _LATIN.search(text)
    parts = text.split(" ") if mixed else [text]
    for at, part in enumerate(parts):
        other = other_layout(part)
        # Latin letters come in more languages, so nonsense in them looks likelier.
        doubtful = mixed or len(part) < 4 or _CYRILLIC.search(part)
        least = tuning.LAYOUT_GAIN * ((4 if doubtful else 1) - len(_MARK_IN_WORD.findall(part)))
        if other != part and likelihood(other) - likelihood(part) > least:
            parts[at] = other
    return " ".join(parts)


def _in_cyrillic(text: str, likelihood: Likelihood) -> str | None:
    words = _LATIN_WORD.findall(text)
    readings, gain, handicap = {}, 0.0, 0.0
    for word in sorted(words, key=len, reverse=True):
        letters = [_LETTERS[spelling] for spelling in _SPELLING.findall(word)]
        forms = ["".join(form) for form in islice(product(*letters), _MOST_READINGS)]
        best, readings[word] = max((likelihood(f), f) for f in (*forms, forms[0] + "ь"))
        as_typed = likelihood(word)
        # The tokenizer also knows Slavic languages in Latin letters, so rare words get a handicap.
        handicap += tuning.CYRILLIC_HANDICAP if as_typed < tuning.RARE_WORD else 0
        gain += best - as_typed - 1
        if gain + handicap < -tuning.CYRILLIC_GIVE_UP:
            return None
    if gain + handicap <= 0:
        return None
    russian = _LATIN_WORD.sub(lambda word: readings[word[0]], text)
    # In doubt, the model reads both.
    return russian if gain > 0 and handicap else f"{text} {russian}"


def _without_typo(word: str, likelihood: Likelihood) -> str:
    as_typed = likelihood(word)
    if as_typed > tuning.RARE_WORD:
        return word
    best, mended = max((likelihood(other), other) for other in _slips(word))
    # Only a common word is put in, and a short word is easily turned into another.
    sure = best > tuning.RARE_WORD and best - as_typed > tuning.TYPO_GAIN / len(word)
    return mended if sure else word


def _slips(word: str) -> Iterator[str]:
    """The word with two letters swapped, a letter doubled or undoubled, or another vowel."""
    for at, letter in enumerate(word):
        before, after = word[:at], word[at + 1 :]
        if at:
            yield before + after[:1] + letter + after[1:]
            yield before + after if after[:1] == letter else before + 2 * letter + after
        if after:
            yield from (before + other + after for other in _CONFUSED.get(letter, ""))
