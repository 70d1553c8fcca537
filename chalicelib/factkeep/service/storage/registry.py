"""A list of everything that a project and its users have written.

Unlike an index it never lags, so erasure misses nothing. It has two kinds of item: the journal
heads of each space, and a link to each shared fact that names a user as its author.
"""

from collections.abc import Iterator
from itertools import groupby

from factkeep.service.storage.addresses import Space, space_at
from factkeep.service.storage.layout import digest, spread
from factkeep.service.storage.table import Item, ItemKey, Range, Table, scan

SHARDS = 32
HEAD = "head"
AUTHOR = "mark"


def head_key(space: Space, shard: int) -> ItemKey:
    # Every caller reads the shared heads, so each journal shard has a partition of its own.
    number = shard if space.shared else spread(space.owner, SHARDS)
    return _partition(space.project, number), f"{space.user}/{HEAD}/{space.pk}/{shard}"


def author_link(project_uid: str, user: str, space: Space, ref: str, version: str) -> Item:
    owner = digest(user)
    partition = _partition(project_uid, spread(owner, SHARDS))
    return Item(partition, f"{owner}/{AUTHOR}/{space.pk}/{ref}", version, b"")


def describe(sk: str) -> tuple[str, Space, str]:
    """The kind of a registry item, its space, and its shard or ref."""
    _, kind, pk, last = sk.split("/")
    return kind, space_at(pk), last


def of_user(project_uid: str, user: str) -> Range:
    owner = digest(user)
    return Range.prefixed(_partition(project_uid, spread(owner, SHARDS)), f"{owner}/")


def has_user(table: Table, project_uid: str, user: str) -> bool:
    """Whether the project holds a fact or message of this user's, or names them as an author."""
    [page] = table.query([of_user(project_uid, user)._replace(limit=1)])
    return bool(page.rows)


def spaces_of_user(table: Table, project_uid: str, user: str) -> Iterator[Space]:
    """Each space once, although it has a head for each of its journal's shards."""
    rows = (describe(row.sk) for row in scan(table, of_user(project_uid, user)))
    return (space for space, _ in groupby(space for kind, space, _ in rows if kind == HEAD))


def of_project(project_uid: str) -> Iterator[Range]:
    return (Range(_partition(project_uid, shard)) for shard in range(SHARDS))


def _partition(project_uid: str, shard: int) -> str:
    return f"r#{project_uid}#{shard}"
