"""JSON in and out, with every number kept as it was written."""

from typing import Any

import msgspec

from factkeep.service.domain import limits
from factkeep.service.domain.errors import BadInput


class _WrittenNumber(float):
    """A number whose digits a float would not give back, such as 1.10 or 1e400."""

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
encode = msgspec.json.Encoder(enc_hook=_write_number).encode


def decode(text: bytes | str | msgspec.Raw, what: str = "The request body") -> Any:
    try:
        return _decode(text)
    except RecursionError:
        raise too_deep(what) from None
    except (msgspec.DecodeError, UnicodeError) as error:
        cause = "it is not UTF-8" if isinstance(error, UnicodeError) else error
        raise BadInput(
            f"{what} is not valid JSON: {cause}.",
            "Send well-formed JSON in UTF-8, with strings in double quotes and no lone surrogates.",
            code="bad_json",
        ) from None


def too_deep(what: str) -> BadInput:
    return BadInput(
        f"{what} is nested more than {limits.VALUE_DEPTH} levels deep.", "Flatten the value."
    )
