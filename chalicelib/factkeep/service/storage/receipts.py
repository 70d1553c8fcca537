"""Proof that a call with an Idempotency-Key took effect.

A receipt holds no text and names no owner. So it can outlive a forgotten fact, and stop a late
retry from bringing that fact back.
"""

from secrets import token_hex

import msgspec
from msgspec import Struct

from factkeep.service.domain.clock import DAY, attempts
from factkeep.service.domain.errors import Busy
from factkeep.service.storage.table import Item, Put, Table, try_write

KEPT_SECONDS = DAY


class Receipt(Struct, frozen=True):
    status: str
    version: str
    created_at: str
    updated_at: str
    expires_at: str | None


def keep_receipt(call_id: str, receipt: Receipt, now: float) -> Put:
    body, ttl = msgspec.json.encode(receipt), int(now) + KEPT_SECONDS
    return Put(Item(f"call#{call_id}", "receipt", receipt.version, body, ttl), None)


def find_receipt(table: Table, call_id: str) -> Receipt | None:
    found = table.get([(f"call#{call_id}", "receipt")]).values()
    return next((msgspec.json.decode(item.body, type=Receipt) for item in found), None)


def first_salt(table: Table, call_id: str, now: float) -> str:
    """A random text that is the same for every try of a call."""
    mine = Receipt(token_hex(32), "none", "", "", None)
    for _ in attempts():
        if try_write(table, [keep_receipt(call_id, mine, now)]):
            return mine.status
        if first := find_receipt(table, call_id):
            return first.status
    raise Busy


class Tallies:
    """Receipts of calls whose outcome is some counts, such as how many facts were forgotten."""

    def __init__(self, table: Table) -> None:
        self._table = table

    def keep(self, call_id: str, counts: tuple[int, ...], now: float) -> None:
        receipt = Receipt(" ".join(map(str, counts)), "none", "", "", None)
        try_write(self._table, [keep_receipt(call_id, receipt, now)])

    def find(self, call_id: str) -> tuple[int, ...] | None:
        receipt = find_receipt(self._table, call_id)
        return tuple(map(int, receipt.status.split())) if receipt else None
