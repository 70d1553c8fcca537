"""The roll of everything that a project and its users have written.

Erasure reads it, and no index, so it misses nothing. It has two kinds of item: the journal heads
of each space, and a mark for each shared fact that names a user as its author.
"""

from collections.abc import Iterator

from chalicelib.storage.layout import Space, digest, space_at, spread
from chalicelib.storage.table import Item, ItemKey, Range

SHARDS = 32
HEAD = "head"
MARK = "mark"


def head_key(space: Space, lane: int) -> ItemKey:
    # Every caller reads the shared heads, so each lane has a partition of its own.
    shard = lane if space.shared else spread(space.owner, SHARDS)
    return _partition(space.project, shard), f"{space.user}/{HEAD}/{space.pk}/{lane}"


def author_mark(project_uid: str, user: str, space: Space, ref: str, stamp: str) -> Item:
    owner = digest(user)
    partition = _partition(project_uid, spread(owner, SHARDS))
    return Item(partition, f"{owner}/{MARK}/{space.pk}/{ref}", stamp, b"")


def describe(sk: str) -> tuple[str, Space, str]:
    """The kind of a registry item, its space, and its lane or ref."""
    _, kind, pk, last = sk.split("/")
    return kind, space_at(pk), last


def of_user(project_uid: str, user: str) -> Range:
    owner = digest(user)
    return Range.prefixed(_partition(project_uid, spread(owner, SHARDS)), f"{owner}/")


def of_project(project_uid: str) -> Iterator[Range]:
    return (Range(_partition(project_uid, shard)) for shard in range(SHARDS))


def _partition(project_uid: str, shard: int) -> str:
    return f"r#{project_uid}#{shard}"
