"""Marks a project in which a user has been erased. The mark does not say who, or when."""

from factkeep.service.domain.clock import attempts
from factkeep.service.domain.errors import Busy
from factkeep.service.storage.table import Item, Put, Table, try_write

_PARTITION = "erased"


def mark_erasure(table: Table, project_uid: str) -> None:
    mark = Put(Item(_PARTITION, project_uid, "1", b""))
    if not any(try_write(table, [mark]) for _ in attempts()):
        raise Busy


def has_erasure(table: Table, project_uid: str) -> bool:
    return bool(table.get([(_PARTITION, project_uid)]))


def remove_mark(table: Table, project_uid: str) -> None:
    table.remove([(_PARTITION, project_uid)])
