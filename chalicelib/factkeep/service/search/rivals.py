"""Which facts may be about the same thing as a new one: `residence` beside `city`."""

from collections.abc import Iterator
from itertools import permutations
from typing import TYPE_CHECKING

from factkeep.service.domain.facts import Fact
from factkeep.service.search import tuning
from factkeep.service.search.spelling import near
from factkeep.service.search.text import key_subject, key_words, passages, stem, terms
from factkeep.service.storage.addresses import ref_of

if TYPE_CHECKING:
    from factkeep.service.search.index import Index
    from factkeep.service.search.model.embedder import Embedder
    from factkeep.service.search.scope_cache import ScopeCache

MOST = 3
_CANDIDATES = 32
# Comparing spellings takes about a millisecond for this many keys.
_MOST_SPELLED = 2_000

# To the model, a wife's phone is very like a phone. Keys that differ in one of these are about
# different things, however alike the rest.
_WHOSE = """
    wife husband spouse partner жена жены муж мужа супруг супруги супруга | son сын сына |
    daughter дочь дочери дочки | child kid baby ребенок ребенка | mother mom mum мать матери мама |
    father dad отец отца папа | brother брат | sister сестра | grandmother grandma бабушка |
    grandfather grandpa дедушка | friend друг подруга | boss manager начальник руководитель
"""
_WHICH = """
    work office business рабочий офис | home personal домашний личный | dacha дача |
    previous old former ex прежний прошлый старый бывший | backup second emergency запасной второй |
    delivery shipping доставка | billing
"""
_PREFIXES = ("user", "customer", "current")
_MOST_REORDERED = 3


def _groups(text: str) -> dict[str, int]:
    return {term: n for n, group in enumerate(text.split("|")) for term in terms(group)}


_PERSON, _KIND = _groups(_WHOSE), _groups(_WHICH)


def in_cache(cache: "ScopeCache", fact: Fact, embedder: "Embedder | None", now: float) -> list[str]:
    """The refs of the likeliest rivals: by meaning, and then by spelling."""
    with cache.lock:
        refs = _by_meaning(cache.index, fact, embedder, now) if cache.index and embedder else []
        if len(cache.summaries) <= _MOST_SPELLED:
            refs += [ref for _, ref in sorted(near(fact.key, cache.forms), reverse=True)]
        else:
            refs += likely_refs(fact.key)
        found = filter(None, map(cache.summaries.get, dict.fromkeys(refs)))
        return [
            summary.ref
            for summary in found
            if summary.expires > now and not summary.is_event
            if may_be_rivals(fact.key, summary.key)
        ][:MOST]


def _by_meaning(index: "Index", fact: Fact, embedder: "Embedder", now: float) -> list[str]:
    import numpy as np

    from factkeep.service.search.collection import best_rows
    from factkeep.service.search.meaning import passage_vector

    # The new fact is usually the last row, and has just been embedded.
    own = index.summaries[-1] if index.rows else None
    if own and own.embedded and (own.key, own.version) == (fact.key, fact.version):
        vector = index.vectors(own.row)
    else:
        vector = passage_vector(embedder, passages(fact)[0])
    closed = np.where(index.open_rows(now), 0, -np.inf)
    cosines = index.cosines_for_ranking(vector, closed) + closed
    of_relative = not _PERSON.keys().isdisjoint(map(stem, key_words(fact.key)))
    least = tuning.RIVAL_OF_RELATIVE if of_relative else tuning.RIVAL
    rows = [row for row in best_rows(cosines, _CANDIDATES) if cosines[row] >= least]
    return [summary.ref for row in rows if (summary := index.summaries[row])]


def may_be_rivals(key: str, other: str) -> bool:
    """False for keys that are meant to stand side by side."""
    if key == other:
        return False
    if key_subject(key) == key_subject(other) and key_words(key) != key_words(other):
        # Two of a series, as ticket_48213 and ticket_49770 are.
        return any(not any(map(str.isdigit, k)) for k in (key, other))
    one, two = ([*map(stem, key_words(k))] for k in (key, other))
    persons, kinds = (
        [{groups[term] for term in found if term in groups} for found in (one, two)]
        for groups in (_PERSON, _KIND)
    )
    # A plain `address` may well be the `home_address`, but a plain `phone` is not the son's.
    return persons[0] == persons[1] and (kinds[0] == kinds[1] or not all(kinds))


def likely_refs(key: str) -> list[str]:
    """Those of other ways to write a key, to be looked up where a scope is too large to read."""
    return list(dict.fromkeys(map(ref_of, _other_forms(key))))


def _other_forms(key: str) -> Iterator[str]:
    parts = [word for word in key_words(key) if word not in _PREFIXES]
    orders = permutations(parts) if len(parts) <= _MOST_REORDERED else [tuple(parts)]
    for form in map("_".join, (*orders, parts[1:], parts[:-1])):
        if form:
            yield from (form, form.removesuffix("s") if form.endswith("s") else f"{form}s")
    yield from ("_".join((prefix, *parts)) for prefix in _PREFIXES)
