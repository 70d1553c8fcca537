"""JSON that gives back what went in, or refuses it."""

from collections.abc import Callable
from decimal import Decimal
from functools import cache
from math import isfinite
from typing import Any

import msgspec

from factkeep.client.errors import BadInput, FactkeepError

# Only a guard against cycles: the service has the real limit.
_DEEPEST = 200
_ADVICE = "Use str, int, float, Decimal, bool, None, lists, and dicts with str keys."


def _plain(given: Any) -> object:
    """A subclass, such as numpy's float64, as the type that it extends."""
    if isinstance(given, str):
        return str.__str__(given)
    return float(given) if isinstance(given, float) else int(given)


_encode = msgspec.json.Encoder(decimal_format="number", enc_hook=_plain).encode


def encode(content: object) -> bytes:
    # Left alone, msgspec writes NaN as null, a set as a list, and bytes or a date as text.
    _check(content, 0)
    try:
        return _encode(content)
    except UnicodeError:
        raise not_unicode("Some text") from None
    except ValueError as error:
        raise BadInput(f"A value cannot be written as JSON: {error}.", _ADVICE) from None


def not_unicode(what: str) -> BadInput:
    return BadInput(
        f"{what} holds a lone surrogate, so it is not Unicode.",
        "It was probably decoded wrongly, or cut inside a character.",
    )


def _check(given: object, depth: int) -> None:
    if depth > _DEEPEST:
        raise BadInput("A value is nested too deep, or contains itself.", "Flatten the value.")
    if isinstance(given, dict):
        for name, child in given.items():
            if not isinstance(name, str):
                kind = type(name).__name__
                raise BadInput(f"A dict has a key of type {kind}; JSON keys are text.", _ADVICE)
            if type(child) is not str:
                _check(child, depth + 1)
    elif isinstance(given, list | tuple):
        for child in given:
            _check(child, depth + 1)
    elif isinstance(given, float | Decimal):
        if not (given.is_finite() if isinstance(given, Decimal) else isfinite(given)):
            raise BadInput(f"JSON has no number {given}.", "Give a finite number, or text.")
    elif not (given is None or isinstance(given, str | int | msgspec.Raw)):
        raise BadInput(f"JSON has no type {type(given).__name__}.", _ADVICE)


def _number(text: str) -> float | Decimal:
    number = float(text)
    if repr(number) == text:
        return number
    try:
        exact = Decimal(text)
    except ArithmeticError:
        return number
    return number if Decimal(repr(number)) == exact else exact


@cache
def _decoder(kind: Any) -> Callable[[bytes], Any]:
    return msgspec.json.Decoder(kind, float_hook=_number).decode


def decode(body: bytes, kind: Any = Any) -> Any:
    """A number that a float would round comes as a Decimal."""
    try:
        return _decoder(kind)(body)
    except msgspec.DecodeError as error:
        raise FactkeepError(
            f"The reply is not factkeep's: {error}.", "Check the service's URL.", "unexpected_reply"
        ) from None
