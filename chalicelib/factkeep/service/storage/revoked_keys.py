"""The ids of revoked keys, so that neither FACTKEEP_ADMIN_KEY nor a retry brings one back."""

from factkeep.service.storage.table import Check, Item, Put, Table

_PARTITION = "revoked-keys"


def note_revoked(key_id: str) -> Put:
    return Put(Item(_PARTITION, key_id, "1", b""))


def not_revoked(key_id: str) -> Check:
    return Check((_PARTITION, key_id), None)


def was_revoked(table: Table, key_id: str) -> bool:
    return bool(table.get([(_PARTITION, key_id)]))
