"""A random id that tells one store's exports from another's."""

from secrets import token_hex

from factkeep.service.domain.clock import attempts
from factkeep.service.domain.errors import Busy
from factkeep.service.storage.table import Item, Put, Table, get_one, try_write

_KEY = ("store", "id")


def store_id(table: Table) -> str | None:
    """None until the first export of the organization's facts."""
    item = get_one(table, _KEY)
    return item.ver if item else None


def ensure_store_id(table: Table) -> str:
    for _ in attempts():
        if found := store_id(table):
            return found
        if try_write(table, [Put(Item(*_KEY, new := token_hex(8), b""), None)]):
            return new
    raise Busy
