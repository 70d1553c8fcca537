"""Proof that a call with an Idempotency-Key took effect.

A receipt holds no text and names no owner. So it can outlive a forgotten fact, and stop a late
retry from bringing that fact back.
"""

import msgspec
from msgspec import Struct

from factkeep.service.domain.clock import DAY
from factkeep.service.storage.table import Item, ItemKey, Put

KEPT_SECONDS = DAY


class Receipt(Struct, frozen=True):
    status: str
    version: str
    created_at: str
    updated_at: str
    expires_at: str | None


def receipt_key(call_id: str) -> ItemKey:
    return f"call#{call_id}", "receipt"


def keep_receipt(call_id: str, receipt: Receipt, now: float) -> Put:
    body = msgspec.json.encode(receipt)
    return Put(Item(*receipt_key(call_id), receipt.version, body, int(now) + KEPT_SECONDS), None)


def read_receipt(item: Item) -> Receipt:
    return msgspec.json.decode(item.body, type=Receipt)
