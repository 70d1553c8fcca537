"""Proof that a call with an Idempotency-Key took effect.

A receipt holds no text and names no owner. So it can outlive a forgotten fact, and stop a late
retry from bringing that fact back.
"""

from secrets import token_hex

import msgspec
from msgspec import Struct

from factkeep.service.domain.clock import DAY, attempts
from factkeep.service.domain.errors import Busy
from factkeep.service.storage.table import Item, Put, Table, get_one, try_write

KEPT_SECONDS = DAY


class Receipt(Struct, frozen=True):
    status: str
    """What the call came to. The other fields describe the fact that it wrote, if any."""
    version: str = "none"
    created_at: str = ""
    updated_at: str = ""
    expires_at: str | None = None


def keep_receipt(call_id: str, receipt: Receipt, now: float) -> Put:
    body, ttl = msgspec.json.encode(receipt), int(now) + KEPT_SECONDS
    return Put(Item(f"call#{call_id}", "receipt", receipt.version, body, ttl), None)


def find_receipt(table: Table, call_id: str) -> Receipt | None:
    item = get_one(table, (f"call#{call_id}", "receipt"))
    return msgspec.json.decode(item.body, type=Receipt) if item else None


def first_salt(table: Table, call_id: str, now: float) -> str:
    """A random text that is the same for every try of a call."""
    mine = Receipt(token_hex(32))
    for _ in attempts():
        if try_write(table, [keep_receipt(call_id, mine, now)]):
            return mine.status
        if first := find_receipt(table, call_id):
            return first.status
    raise Busy


def keep_counts(table: Table, call_id: str, counts: tuple[int, ...], now: float) -> None:
    """The receipt of a call that replies with counts, such as how many facts were forgotten."""
    try_write(table, [keep_receipt(call_id, Receipt(" ".join(map(str, counts))), now)])


def find_counts(table: Table, call_id: str) -> tuple[int, ...] | None:
    receipt = find_receipt(table, call_id)
    return tuple(map(int, receipt.status.split())) if receipt else None
