"""Proof that a call with an Idempotency-Key took effect.

A receipt holds no text and names no owner. So it can outlive a forgotten fact, and stop a late
retry from bringing that fact back.
"""

import msgspec
from msgspec import Struct

from factkeep.service.domain.clock import DAY
from factkeep.service.storage.table import Item, Put, Table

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
