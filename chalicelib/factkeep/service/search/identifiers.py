"""Things that must match exactly: order numbers, phones, addresses of hosts, emails."""

import re
from typing import NamedTuple

from anyascii import anyascii

_PART = r"[0-9a-zа-я]{1,48}"
# A token with a digit, a dot or an @ in it. It starts only where a word does, to stay linear.
_COMPOUND = re.compile(
    rf"(?<![0-9a-zа-я]){_PART}(?:(?:[-.@]|[_+](?=[\w.+-]{{1,48}}@)){_PART}){{0,9}}"
)
_MARK = re.compile(r"\d|\w[.@]\w")
_ADDRESS = re.compile(r".*@.*|\d+(?:\.\d+){3}|.*\.[a-zа-я]{2,}\d*")
_NUMBER = re.compile(r"\d{1,24}(?:[-. ()/\u2010-\u2015]{1,3}\d{1,24}){0,7}")
_DIGITS = re.compile(r"\d+")
_PUNCTUATION = re.compile(r"[-.]")
# +7 912…, 8 912… and 912… are one phone, and these many digits end all of them.
_PHONE_DIGITS = 10
_LEAST_DIGITS, _LEAST_WITH_LETTERS = 4, 3
_MOST_IN_A_QUERY = 8


class Identifier(NamedTuple):
    exact: tuple[str, ...]
    """A passage that has one of these terms holds it."""
    ending: str
    """A passage with a term that ends so may be the one meant: `48213` for `ZK-48213`."""
    required: bool
    """False for what may be an ordinary year, price or word."""


def identifier_terms(folded: str) -> list[str]:
    """The terms that a text has besides its words: `zk48213` for `ZK-48213`."""
    if not _MARK.search(folded):
        return []
    found = [_compound(token) for token in _COMPOUND.findall(folded) if not token.isalpha()]
    for number in _NUMBER.findall(folded):
        digits = "".join(_DIGITS.findall(number))
        found += (digits, digits[-_PHONE_DIGITS:])
    return [term for term in found if len(term) >= _LEAST_DIGITS]


def identifiers(folded: str) -> list[Identifier]:
    """Those that a query names."""
    found = []

    def take(match: re.Match[str]) -> str:
        term = _compound(match[0])
        runs = _DIGITS.findall(term)
        if _ADDRESS.fullmatch(match[0]):
            found.append(Identifier((term,), "", "@" in term or term.count(".") > 1))
        elif sum(map(len, runs)) >= _LEAST_WITH_LETTERS and not term.rstrip("0123456789").isdigit():
            # `500mb` is an amount.
            if term.startswith(runs[0]) and len(runs) == 1:
                return match[0]
            found.append(Identifier((term,), runs[-1] * (len(runs[-1]) >= _LEAST_DIGITS), True))
        else:
            return match[0]
        return ","

    if _MARK.search(folded):
        for number in _NUMBER.findall(_COMPOUND.sub(take, folded)):
            digits = "".join(_DIGITS.findall(number))[-_PHONE_DIGITS:]
            # Two numbers may stand side by side, as in "order 48213 2 items".
            apart = [part for part in number.split() if len(part) > _LEAST_DIGITS]
            if len(digits) >= _LEAST_DIGITS:
                exact = (digits, *filter(str.isdigit, apart))
                found.append(Identifier(exact, digits, len(digits) > _LEAST_DIGITS))
    return found[-_MOST_IN_A_QUERY:]


def _compound(token: str) -> str:
    """An address keeps its dots: 10.4.7.21 is not 10.47.2.1."""
    if _ADDRESS.fullmatch(token):
        return token
    joined = _PUNCTUATION.sub("", token)
    return "" if joined.isalpha() else joined if joined.isascii() else anyascii(joined)
