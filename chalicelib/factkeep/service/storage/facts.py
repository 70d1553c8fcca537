"""Facts and their history as items."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import msgspec
from msgspec import Struct

from factkeep.service.domain.clock import DAY, seconds
from factkeep.service.domain.facts import Fact
from factkeep.service.storage import registry
from factkeep.service.storage.addresses import Address, Space, variant_prefix
from factkeep.service.storage.index_keys import index_name, index_partition, order_token
from factkeep.service.storage.journal import Journal
from factkeep.service.storage.layout import FACT, REVISION
from factkeep.service.storage.table import NAME_END, Delete, Item, Put, Range, Table, Write, scan
from factkeep.service.storage.work_queue import EMBED, EXPIRE, VACATE, enqueue

RESTORABLE_SECONDS = 30 * DAY
_MOST_VARIANTS = 8

decode_fact = msgspec.json.Decoder(Fact).decode
encode_fact = msgspec.json.Encoder().encode


class Stored(Struct, gc=False):
    """What an address holds: a fact that may be live, expired or deleted."""

    space: Space
    ref: str
    fact: Fact
    ver: str
    """The item's version, which differs from the fact's once its author has been erased."""

    def has_history(self, now: float) -> bool:
        """Whether admins can still see it: it is live, or deleted and can be restored."""
        return self.fact.live(now) or self.restorable(now)

    def restorable(self, now: float) -> bool:
        fact = self.fact
        return fact.action == "deleted" and now < seconds(fact.updated_at) + RESTORABLE_SECONDS


class Change(NamedTuple):
    space: Space
    ref: str
    before: Stored | None
    after: Fact | None
    """None removes the item."""
    author_project: str | None = None
    """The uid of the project whose user `after.updated_by` names."""
    purge: bool = False
    """Keeps no revision, even of a shared fact."""


def stored_from(space: Space, item: Item) -> Stored:
    return Stored(space, item.sk[len(FACT) :], decode_fact(item.body), item.ver)


def revisions_of(space: Space, ref: str, limit: int = 200) -> Range:
    return Range.prefixed(space.pk, f"{REVISION}{ref}#", limit, descending=True)


class FactStore:
    def __init__(self, table: Table, history_seconds: int) -> None:
        self.table = table
        self.journal = Journal(table)
        self.on_removed: list[Callable[[Space], None]] = []
        """Each is told of a space that this process has removed whole."""
        self._history_seconds = history_seconds

    def get(self, addresses: Sequence[Address]) -> list[Stored | None]:
        keys = [(space.pk, FACT + ref) for space, ref in addresses]
        found = self.table.get(keys)
        return [
            stored_from(address[0], found[key]) if key in found else None
            for address, key in zip(addresses, keys, strict=True)
        ]

    def live(self, spaces: Sequence[Space], ref: str, now: float) -> list[Fact]:
        """One key's facts in the spaces that have it, in their order."""
        found = self.get([(space, ref) for space in spaces])
        return [stored.fact for stored in found if stored and stored.fact.live(now)]

    def live_at(self, space: Space, ref: str, now: float) -> Fact | None:
        return next(iter(self.live([space], ref, now)), None)

    def get_with_variants(self, space: Space, ref: str) -> tuple[Stored | None, list[Stored]]:
        span = Range.prefixed(space.pk, FACT + variant_prefix(ref), _MOST_VARIANTS)
        [page] = self.table.query([span])
        variants = {item.sk: stored_from(space, item) for item in page.rows}
        own = variants.pop(FACT + ref, None)
        if own is None and page.more:
            [own] = self.get([(space, ref)])
        return own, list(variants.values())

    def scan(self, space: Space, after: str = "", page: int = 1_000) -> Iterator[Stored]:
        """A space's facts in the order of their refs, expired and deleted ones too."""
        span = Range.prefixed(space.pk, FACT, page).after(FACT + after)
        return (stored_from(space, item) for item in scan(self.table, span))

    def history(self, stored: Stored, now: float, before: str | None = None) -> Iterator[Fact]:
        """The revisions that a fact has replaced, newest first."""
        span = revisions_of(stored.space, stored.ref, 50)
        span = span.after(span.low + min(before or stored.fact.version, stored.fact.version))
        for item in scan(self.table, span):
            if item.ttl is not None and item.ttl <= now:
                continue
            revision = decode_fact(item.body)
            # Where the TTL removed a private fact first, its past must not pass to a new one.
            if stored.space.shared or revision.created_at == stored.fact.created_at:
                yield revision

    def revision(self, stored: Stored, version: str, now: float) -> Fact | None:
        if stored.fact.version == version:
            return stored.fact
        found = next(self.history(stored, now, before=version + "~"), None)
        return found if found and found.version == version else None

    def writes(self, changes: Iterable[Change], version: str, now: float) -> list[Write]:
        """One transaction: the changes with their history and their journal entries."""
        writes: list[Write] = []
        refs: dict[Space, list[str]] = defaultdict(list)
        keeps: set[Space] = set()
        for change in changes:
            writes += self._change(change, version, now)
            refs[change.space].append(change.ref)
            if change.after:
                keeps.add(change.space)
        for space, changed in refs.items():
            queue = EMBED if space in keeps else VACATE
            writes += self.journal.record(space, changed, version, now, queue)
        # Several forgotten facts may share a segment, and an item may be written only once.
        return list({write.key: write for write in writes}.values())

    def scrub(self) -> None:
        """Clears removed facts' bytes from the store's own files."""
        self.table.scrub(thorough=True)

    def item(self, space: Space, ref: str, fact: Fact, ver: str) -> Item:
        shards = self.table.shards
        deleted = fact.action == "deleted"
        order, name = order_token(fact.updated_at, space, ref), index_name(fact.key)
        item = Item(space.pk, FACT + ref, ver, encode_fact(fact))
        item.index_partition = index_partition(space, shards, deleted=deleted)
        item.time_key = order + name
        if deleted:
            item.ttl = int(seconds(fact.updated_at)) + RESTORABLE_SECONDS + 1
        else:
            item.name_key = name + NAME_END + order
        if fact.expires_at is not None and not deleted:
            # The maintenance pass forgets an expired fact with its history, which it finds
            # through the fact. So the TTL, which only backs it up, must outlast that history.
            item.ttl = int(seconds(fact.expires_at)) + self._history_seconds + DAY
            enqueue(item, EXPIRE, shards, fact.expires_at)
        return item

    def _change(self, change: Change, version: str, now: float) -> Iterator[Write]:
        space, ref, before, after, author_project, purge = change
        expect = before.ver if before else None
        if after is None:
            yield Delete(space.fact_key(ref), expect)
        else:
            yield Put(self.item(space, ref, after, version), expect)
            user = after.updated_by.user if after.updated_by else None
            if space.shared and user is not None and author_project is not None:
                yield Put(registry.author_link(author_project, user, space, ref, version))
        if before is None:
            return
        ends = after is None or after.action == "deleted" or before.fact.expired(now)
        if ends:
            yield Delete(space.vector_key(ref))
        if (space.shared and not purge) or not ends:
            sk = f"{REVISION}{ref}#{before.fact.version}"
            ttl = int(now) + self._history_seconds
            yield Put(Item(space.pk, sk, before.ver, encode_fact(before.fact), ttl))
        elif space.may_be_indexed:
            yield Delete(space.segment_key(ref))
