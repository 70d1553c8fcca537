"""JSON in and out, with every number kept as it was written."""

import json
from collections import Counter
from itertools import count
from typing import Any

import msgspec

from factkeep.service.domain import limits
from factkeep.service.domain.errors import BadInput, FieldProblem, TooLarge

# Each takes three characters and a comma, at the least.
MOST_FRACTIONS = limits.VALUE_BYTES // 4 + 100


class _WrittenNumber(float):
    """A number whose digits a float would not give back, such as 1.10 or 1e400."""

    __slots__ = ("text",)
    text: str


def _read_number(text: str) -> float:
    number = float(text)
    if repr(number) == text:
        return number
    written = _WrittenNumber(number)
    written.text = text
    return written


def _write_number(number: object) -> msgspec.Raw:
    if isinstance(number, _WrittenNumber):
        return msgspec.Raw(number.text)
    raise TypeError(f"{type(number).__name__} is not JSON")


_decode = msgspec.json.Decoder(float_hook=_read_number).decode
_encoder = msgspec.json.Encoder(enc_hook=_write_number)
encode, encode_lines = _encoder.encode, _encoder.encode_lines


def decode(
    text: bytes | str | msgspec.Raw, what: str = "The request body", field: str | None = None
) -> Any:
    try:
        return _decode(text) if len(text) <= limits.VALUE_BYTES else _decode_large(text, what)
    except RecursionError:
        raise too_deep(what, field) from None
    except (msgspec.DecodeError, UnicodeError) as error:
        cause = "it is not UTF-8" if isinstance(error, UnicodeError) else error
        raise BadInput(
            f"{what} is not valid JSON: {cause}.",
            "Send well-formed JSON in UTF-8, with strings in double quotes and no lone surrogates.",
            code="bad_json",
            at=FieldProblem(field, "not_json") if field else None,
        ) from None


def decode_input(
    text: bytes | str, what: str = "The request body", field: str | None = None
) -> Any:
    """Also refuses a name that stands twice in an object, where one value would be lost."""

    def check_names(pairs: list[tuple[str, Any]]) -> None:
        if len(dict(pairs)) < len(pairs):
            [(name, _)] = Counter(name for name, _ in pairs).most_common(1)
            raise BadInput(
                f"{what} has the name {name[:100]!r} twice in one object.",
                "Keep one of the two, or give a list.",
                code="bad_json",
                at=FieldProblem(field, "duplicate_name") if field else None,
            )

    decoded = decode(text, what, field)
    data = text.encode() if isinstance(text, str) else text
    try:
        # A name that was dropped takes its colon with it, and counting those is quick.
        if b"\\u003" not in data and encode(decoded).count(b":") == data.count(b":"):
            return decoded
        # msgspec keeps the last of the two and has no hook, so the text is read once more.
        json.loads(text, object_pairs_hook=check_names, parse_int=len, parse_float=len)
    except RecursionError:
        raise too_deep(what, field) from None
    return decoded


def _decode_large(text: bytes | str | msgspec.Raw, what: str) -> Any:
    """Fractions are slow to read, so it stops once there are more than any value can hold."""
    read = count(1)

    def read_number(digits: str) -> float:
        if next(read) > MOST_FRACTIONS:
            raise TooLarge(
                f"{what} has more numbers than fit in a value of {limits.VALUE_BYTES // 1024} KB.",
                "Shorten the value, or split it over several keys.",
            )
        return _read_number(digits)

    return msgspec.json.Decoder(float_hook=read_number).decode(text)


def too_deep(what: str, field: str | None = None) -> BadInput:
    return BadInput(
        f"{what} is nested more than {limits.VALUE_DEPTH} levels deep.",
        "Flatten the value.",
        at=FieldProblem(field, "too_deep", limits.VALUE_DEPTH) if field else None,
    )
