"""Keys that are spelled nearly alike."""

from collections.abc import Iterator, Mapping

from rapidfuzz import fuzz, process
from rapidfuzz.distance import OSA

from factkeep.service.search.text import FILLER_WORDS, key_words, stem

_SHORTLIST = 24
_NEAR = 0.7
# Models add and drop these at will, so they make no two keys alike.
_PREFIXES = frozenset({"user", "users", "current", "пользователя"}) | FILLER_WORDS


def spelled(key: str) -> str:
    """The form in which keys are compared."""
    found = key_words(key)
    return " ".join([stem(word) for word in found if word not in _PREFIXES] or found) or key


def near(key: str, forms: Mapping[str, str]) -> Iterator[tuple[float, str]]:
    """Scores from 0.7 to 1, each with its name in `forms`, whose values are `spelled` keys."""
    form = spelled(key)
    # Whole words and single letters each find what the other misses, and both run in C.
    listed = process.extract(form, forms, scorer=fuzz.ratio, limit=_SHORTLIST, score_cutoff=30)
    shortlist = {name for _, _, name in listed}
    longest = max(form.split(), key=len)
    if len(forms) > _SHORTLIST:
        sharing = {name: other for name, other in forms.items() if longest in other}
    else:
        sharing = dict(forms)
    by_word = process.extract(form, sharing, scorer=fuzz.token_sort_ratio, limit=_SHORTLIST)
    for name in shortlist.union(name for _, _, name in by_word):
        if (score := _likeness(form, forms[name])) >= _NEAR:
            yield score, name


def _likeness(one: str, other: str) -> float:
    joined = OSA.normalized_similarity(one.replace(" ", ""), other.replace(" ", ""))
    fewer, more = sorted((one.split(), other.split()), key=len)
    met = min(max(OSA.normalized_similarity(word, w) for w in more) for word in fewer)
    # `city` is near `home_city`, but a shared `favorite` does not make food a colour.
    by_word = met * (0.8 + 0.19 * len(fewer) / len(more))
    if len(fewer) == len(more) > 1 and met < 0.5:
        return 0.0
    return max(joined, by_word)
