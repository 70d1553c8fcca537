"""The ids of revoked keys, so that FACTKEEP_ADMIN_KEY cannot bring one back."""

from factkeep.service.storage.table import Item, Put, Table

_PARTITION = "revoked-keys"


def note_revoked(key_id: str) -> Put:
    return Put(Item(_PARTITION, key_id, "1", b""))


def was_revoked(table: Table, key_id: str) -> bool:
    return bool(table.get([(_PARTITION, key_id)]))
