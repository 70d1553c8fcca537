"""What extraction remembers of a user: how far it has come, and which keys were forgotten."""

from typing import NamedTuple

import msgspec
from msgspec import Struct

from factkeep.service.domain.clock import iso
from factkeep.service.storage.addresses import Space, variant_prefix
from factkeep.service.storage.journal import entry_key
from factkeep.service.storage.messages import LastEntry, MessageStore, StoredMessage
from factkeep.service.storage.table import (
    Check,
    Item,
    ItemKey,
    Put,
    Range,
    Write,
    get_one,
    scan,
    try_write,
)

_PROGRESS = "e#"
_FORGOTTEN = "n#"


class ExtractionProgress(Struct, frozen=True, omit_defaults=True):
    covered: str = ""
    """The sequence of the last message that an extraction has covered."""
    applying: str = ""
    """The digest of the reply that is being applied, and since when."""
    since: float = 0.0


class Tracked(NamedTuple):
    progress: ExtractionProgress
    ver: str | None


class SourceForgotten(Exception):
    """The message, or the fact that it states, has been forgotten."""


class ExtractionStore:
    def __init__(self, messages: MessageStore) -> None:
        self._messages = messages
        self._table = messages.table

    def progress(self, space: Space) -> Tracked:
        if item := get_one(self._table, (space.pk, _PROGRESS)):
            return Tracked(msgspec.json.decode(item.body, type=ExtractionProgress), item.ver)
        return Tracked(ExtractionProgress(), None)

    def settled(self, space: Space) -> str:
        """The sequence up to which messages are covered, or came before a key was forgotten."""
        markers = scan(self._table, Range.prefixed(space.pk, _FORGOTTEN))
        return max([self.progress(space).progress.covered, *(item.ver for item in markers)])

    def update(self, space: Space, old: Tracked, new: ExtractionProgress) -> Tracked | None:
        """None where another worker came first, or the user's messages are gone."""
        if (last := self._messages.last_entry(space)) is None:
            return None
        ver = self._messages.next_version(last)
        item = Item(space.pk, _PROGRESS, ver, msgspec.json.encode(new), last.ttl)
        written = try_write(self._table, [_not_erased(space, last), Put(item, old.ver)])
        return Tracked(new, ver) if written or self.progress(space).ver == ver else None

    def forget_key(self, space: Space, ref: str, last: LastEntry, now: float) -> bool:
        """No message said or recorded so far may give this key, or a variant of it, a value."""
        body = msgspec.json.encode(iso(now))
        item = Item(*_forgotten_key(space, ref), self._messages.next_version(last), body, last.ttl)
        return try_write(self._table, [_not_erased(space, last), Put(item)])

    def guard(self, space: Space, ref: str, source: StoredMessage) -> list[Write]:
        """Conditions under which a fact may be saved from a message."""
        own, marker = space.record_key(source.handle), _forgotten_key(space, ref)
        found = self._table.get([own, marker])
        if own not in found or found[own].ver != source.ver:
            raise SourceForgotten
        if (forgotten := found.get(marker)) and (
            source.message.sequence < forgotten.ver
            or source.message.at <= msgspec.json.decode(forgotten.body)
        ):
            raise SourceForgotten
        return [Check(own, source.ver), Check(marker, forgotten.ver if forgotten else None)]


def _forgotten_key(space: Space, ref: str) -> ItemKey:
    return space.pk, _FORGOTTEN + variant_prefix(ref)


def _not_erased(space: Space, last: LastEntry) -> Check:
    return Check(entry_key(space, 0, last.version), last.version)
