"""Where a fact lives: in a space, under a ref. Code above `storage` treats both as opaque."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from factkeep.service.domain.cursors import from_base64, to_base64
from factkeep.service.domain.facts import SCOPES, SHARED_SCOPES, Scope
from factkeep.service.domain.identity import AgentCaller
from factkeep.service.domain.keys import normalized_key
from factkeep.service.storage.layout import (
    FACT,
    MESSAGE,
    OWNER_BYTES,
    SEGMENT,
    SEGMENT_CHARS,
    VARIANT_CHARS,
    VECTOR,
    digest,
)
from factkeep.service.storage.table import ItemKey

_REF_BYTES = 18
_NO_USER = "0" * 2 * OWNER_BYTES
_CONVERSATIONS = "c"
_BY_LETTER = {scope[0]: scope for scope in SCOPES}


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
    def conversations(self) -> bool:
        """Whether it holds a user's messages, and no facts."""
        return self.pk[0] == _CONVERSATIONS

    @property
    def owner(self) -> str:
        """The digest that picks a shard, so that all of one user's spaces get the same one."""
        return self.thread if self.user == _NO_USER else self.user

    @property
    def may_be_indexed(self) -> bool:
        """Whether it gets a stored index once it is large. A thread does not live that long."""
        return self.scope != "thread" and not self.conversations

    def segment_key(self, ref: str) -> ItemKey:
        """Of the part of the stored index that holds this fact."""
        return self.pk, SEGMENT + ref[:SEGMENT_CHARS]

    def fact_key(self, ref: str) -> ItemKey:
        return self.pk, FACT + ref

    def record_key(self, ref: str) -> ItemKey:
        """Of the fact or the message that a journal entry names."""
        return self.pk, (MESSAGE if self.conversations else FACT) + ref

    def vector_key(self, ref: str) -> ItemKey:
        return self.pk, VECTOR + ref


Address = tuple[Space, str]
"""A space and a ref."""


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


def spaces_of(caller: AgentCaller, scopes: Sequence[Scope]) -> list[Space]:
    return [space_of(scope, caller.project.uid, caller.user, caller.thread) for scope in scopes]


def conversations_of(user_space: Space) -> Space:
    return user_space._replace(pk=_CONVERSATIONS + user_space.pk[1:])


def space_at(pk: str) -> Space:
    letter, project, user, thread = pk.split("#")
    if letter == _CONVERSATIONS:
        return conversations_of(_space("user", project, user))
    return _space(_BY_LETTER[letter], project, user, thread)


def ref_of(key: str) -> str:
    """A key's digest. `Name` and `name` get the same first characters, so one query finds both."""
    return digest(normalized_key(key), VARIANT_CHARS // 2) + digest(
        key, _REF_BYTES - VARIANT_CHARS // 2
    )


def variant_prefix(ref: str) -> str:
    """What the refs of a key's variants all start with."""
    return ref[:VARIANT_CHARS]


def fact_id(space: Space, ref: str) -> str:
    return space.scope[0] + to_base64(bytes.fromhex(space.user + space.thread + ref))


def locate(project_uid: str, given_id: str) -> Address | None:
    """The project is not part of an id, so no id reaches into another project."""
    scope = _BY_LETTER.get(given_id[:1])
    try:
        text = from_base64(given_id[1:]).hex()
    except ValueError:
        return None
    size = 2 * OWNER_BYTES
    owners = {"thread": 2, "user": 1}.get(scope or "", 0) * size
    if scope is None or len(text) != owners + 2 * _REF_BYTES:
        return None
    space, ref = _space(scope, project_uid, text[:owners][:size], text[size:owners]), text[owners:]
    return (space, ref) if fact_id(space, ref) == given_id else None
