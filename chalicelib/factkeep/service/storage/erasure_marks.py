"""Marks a project in which a user has been erased. The mark does not say who, or when."""

from factkeep.service.storage.table import Item, Put, Table

_PARTITION = "erased"


def mark_erasure(table: Table, project_uid: str) -> None:
    table.write([Put(Item(_PARTITION, project_uid, "1", b""))])


def has_erasure(table: Table, project_uid: str) -> bool:
    return bool(table.get([(_PARTITION, project_uid)]))


def remove_mark(table: Table, project_uid: str) -> None:
    table.remove([(_PARTITION, project_uid)])
