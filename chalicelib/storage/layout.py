"""Where facts live: format 1 of docs/storage.md.

Ids and keys enter table keys only as digests. So no separator can be forged, table keys have
a fixed size, and bookkeeping that outlives a fact holds none of its text.
"""

from functools import lru_cache
from hashlib import blake2b
from typing import NamedTuple
from zlib import crc32

from chalicelib.domain.cursors import from_base64, to_base64
from chalicelib.domain.facts import SCOPES, SHARED_SCOPES, Scope
from chalicelib.domain.keys import fold, twin_form
from chalicelib.storage.table import ItemKey

# Sort-key prefixes inside a space. Facts sort first, so a purge removes them before all
# that is derived from them.
FACT = "f#"
REVISION = "h#"
JOURNAL = "l#"
VECTOR = "v#"

TWIN_CHARS = 12
ORDER_CHARS = 39
"""The length of `order_token`."""

_OWNER_BYTES = 16
_REF_BYTES = 18
_NAME_BYTES = 900
_NO_USER = "0" * 2 * _OWNER_BYTES
_BY_LETTER = {scope[0]: scope for scope in SCOPES}


def digest(text: str, size: int = _OWNER_BYTES) -> str:
    return blake2b(text.encode(), digest_size=size).hexdigest()


def spread(text: str, over: int) -> int:
    return crc32(text.encode()) % over


class Space(NamedTuple):
    """One scope of one owner: a partition of the table. `user` and `thread` are digests."""

    scope: Scope
    project: str
    user: str
    thread: str
    pk: str

    @property
    def shared(self) -> bool:
        return self.scope in SHARED_SCOPES

    @property
    def owner(self) -> str:
        """What keeps a user's spaces together in a shard, and spreads different users'."""
        return self.thread if self.user == _NO_USER else self.user

    def fact_key(self, ref: str) -> ItemKey:
        return self.pk, FACT + ref

    def vector_key(self, ref: str) -> ItemKey:
        return self.pk, VECTOR + ref


def _space(scope: Scope, project: str, user: str = "", thread: str = "") -> Space:
    if scope == "organization":
        project = "org"
    return Space(scope, project, user, thread, f"{scope[0]}#{project}#{user}#{thread}")


@lru_cache(maxsize=4_096)
def space_of(
    scope: Scope, project_uid: str, user: str | None = None, thread: str | None = None
) -> Space:
    """Ids that the scope does not use are ignored."""
    if scope in SHARED_SCOPES:
        return _space(scope, project_uid)
    if scope == "user" and user is not None:
        return _space(scope, project_uid, digest(user))
    if scope == "thread" and thread is not None:
        return _space(
            scope, project_uid, _NO_USER if user is None else digest(user), digest(thread)
        )
    raise ValueError(f"the {scope} scope needs its id")


def space_at(pk: str) -> Space:
    letter, project, user, thread = pk.split("#")
    return _space(_BY_LETTER[letter], project, user, thread)


def ref_of(key: str) -> str:
    """A fact's place in its space. Twins share its first characters, so one query finds both."""
    return digest(twin_form(key), TWIN_CHARS // 2) + digest(key, _REF_BYTES - TWIN_CHARS // 2)


def fact_id(space: Space, ref: str) -> str:
    return space.scope[0] + to_base64(bytes.fromhex(space.user + space.thread + ref))


def locate(project_uid: str, given_id: str) -> tuple[Space, str] | None:
    """The project is not part of an id, so no id reaches into another project."""
    scope = _BY_LETTER.get(given_id[:1])
    try:
        text = from_base64(given_id[1:]).hex()
    except ValueError:
        return None
    size = 2 * _OWNER_BYTES
    owners = {"thread": 2, "user": 1}.get(scope or "", 0) * size
    if scope is None or len(text) != owners + 2 * _REF_BYTES:
        return None
    space, ref = _space(scope, project_uid, text[:owners][:size], text[size:owners]), text[owners:]
    return (space, ref) if fact_id(space, ref) == given_id else None


def shelf_of(space: Space, shards: int, *, deleted: bool = False) -> str:
    """The partition of `by_time` and `by_key` that lists a space's facts."""
    shard = "deleted" if deleted else 0 if space.shared else spread(space.owner, shards)
    return f"{space.project}#{space.scope[0]}#{shard}"


def shelves_of(scope: Scope, project_uid: str, shards: int) -> list[str]:
    if scope in SHARED_SCOPES:
        return [shelf_of(_space(scope, project_uid), shards)]
    return [f"{project_uid}#{scope[0]}#{shard}" for shard in range(shards)]


def order_token(updated_at: str, space: Space, ref: str) -> str:
    """Sorts facts by time, with no ties."""
    return updated_at + digest(space.pk + ref, 6)


def index_name(key: str) -> str:
    """The key as the indexes hold it. Folding can lengthen it past DynamoDB's 1,024 bytes."""
    return fold(key).encode()[:_NAME_BYTES].decode(errors="ignore")
