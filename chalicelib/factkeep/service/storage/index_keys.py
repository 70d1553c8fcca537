"""A fact's keys in the indexes `by_time` and `by_key`."""

from factkeep.service.domain.facts import SHARED_SCOPES, Scope
from factkeep.service.domain.keys import fold
from factkeep.service.storage.addresses import Space, space_of
from factkeep.service.storage.layout import digest, spread

ORDER_CHARS = 39
"""The length of `order_token`."""
_NAME_BYTES = 900


def index_partition(space: Space, shards: int, *, deleted: bool = False) -> str:
    """The partition of `by_time` and `by_key` that lists a space's facts."""
    shard = "deleted" if deleted else 0 if space.shared else spread(space.owner, shards)
    return f"{space.project}#{space.scope[0]}#{shard}"


def index_partitions(scope: Scope, project_uid: str, shards: int) -> list[str]:
    if scope in SHARED_SCOPES:
        return [index_partition(space_of(scope, project_uid), shards)]
    return [f"{project_uid}#{scope[0]}#{shard}" for shard in range(shards)]


def order_token(updated_at: str, space: Space, ref: str) -> str:
    """Sorts facts by time, with no ties."""
    return updated_at + digest(space.pk + ref, 6)


def index_name(key: str) -> str:
    """The key as the indexes hold it. Folding can lengthen it past DynamoDB's 1,024 bytes."""
    return fold(key).encode()[:_NAME_BYTES].decode(errors="ignore")
