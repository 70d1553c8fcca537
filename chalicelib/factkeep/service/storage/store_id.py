"""A random id that tells one store's exports from another's."""

from secrets import token_hex

from factkeep.service.storage.table import Item, Put, Table, get_one, try_write

_KEY = ("store", "id")


def store_id(table: Table) -> str | None:
    """None until the first export of the organization's facts."""
    item = get_one(table, _KEY)
    return item.ver if item else None


def ensure_store_id(table: Table) -> str:
    while (found := store_id(table)) is None:
        try_write(table, [Put(Item(*_KEY, token_hex(8), b""), None)])
    return found
