"""Opaque cursors. One holds a position only: whose data it pages comes from the caller."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from hashlib import blake2s
from typing import TypeVar

import msgspec

from factkeep.service.domain.errors import BadInput

T = TypeVar("T")
_CHECK_BYTES = 6


def to_base64(data: bytes) -> str:
    return urlsafe_b64encode(data).decode().rstrip("=")


def from_base64(text: str) -> bytes:
    """Raises ValueError."""
    return urlsafe_b64decode(text + "==")


def make_cursor(listing: str, position: object) -> str:
    """`listing` names what is paged, so that another list's cursor is refused, not misread."""
    data = msgspec.json.encode(position, order="deterministic")
    return to_base64(_check(listing, data) + data)


def read_cursor(listing: str, cursor: str, shape: type[T]) -> T:
    try:
        raw = from_base64(cursor)
        if raw[:_CHECK_BYTES] == _check(listing, raw[_CHECK_BYTES:]):
            return msgspec.json.decode(raw[_CHECK_BYTES:], type=shape)
    except (ValueError, msgspec.DecodeError):
        pass
    raise bad_cursor()


def bad_cursor() -> BadInput:
    return BadInput(
        "The cursor does not belong to this list.",
        "Pass next_cursor unchanged, with the same filters, or leave it out to start over.",
        code="bad_cursor",
    )


def _check(listing: str, data: bytes) -> bytes:
    return blake2s(listing.encode() + data, digest_size=_CHECK_BYTES).digest()
