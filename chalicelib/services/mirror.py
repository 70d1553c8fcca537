"""A space as one process remembers it, kept true to the store by the journal."""

import threading
from collections.abc import Iterable, Sequence
from itertools import islice, pairwise
from time import monotonic
from typing import TYPE_CHECKING

import msgspec

from chalicelib.domain.clock import Deadline
from chalicelib.search.cards import Card, card_of
from chalicelib.search.spelling import spelled
from chalicelib.storage.facts import FactStore, Stored, stored_from
from chalicelib.storage.journal import Position, entry_key
from chalicelib.storage.layout import FACT, VECTOR, Space
from chalicelib.storage.table import Item, ItemKey, Range
from chalicelib.storage.vectors import Packed, unpack

if TYPE_CHECKING:
    from chalicelib.search.index import Index

_CARD_BYTES = 640
_MIRROR_BYTES = 8_000
_MOST_ENTRIES = 5_000
_FACTS_AT_ONCE = 500
_CHANGES_AT_ONCE = 200
# A read can see a head before the rest of its transaction, but not for this long.
_SETTLE_SECONDS = 5.0
_LONG_PASSAGES = 8


def entries_between(since: Position, until: Position) -> int:
    return sum(h.entries for h in until.values()) - sum(h.entries for h in since.values())


class Stale(Exception):
    """The mirror cannot be brought up to date, or is not worth it. A new one must be read."""


class Mirror:
    """With no `index` it knows keys alone, which is all that a missed retrieve needs.

    `lock` guards what it holds and is never held while the store is read.
    """

    def __init__(
        self,
        facts: FactStore,
        space: Space,
        position: Position,
        room: int,
        index: "Index | None",
        model: str | None,
    ) -> None:
        self.space = space
        self.index = index
        self.model = model
        self.lock = threading.Lock()
        self.embedding = threading.Lock()
        self.asked_for_pass = False
        self.position = position
        self.cards: dict[str, Card] = {}
        self._facts = facts
        self._room = room
        self._syncing = threading.Lock()
        self._forms: dict[str, str] | None = None
        # Facts that lack vectors, oldest first. Long ones wait apart, so that they delay no other.
        self._pending: tuple[dict[str, Card], dict[str, Card]] = ({}, {})
        kinds = (FACT, VECTOR) if model else (FACT,)
        self._unread = [Range.prefixed(space.pk, kind, _FACTS_AT_ONCE) for kind in kinds]
        self._changed: dict[str, str] = {}
        self._unsure: dict[ItemKey, float] = {}

    @property
    def size(self) -> int:
        return (
            _MIRROR_BYTES + len(self.cards) * _CARD_BYTES + (self.index.size if self.index else 0)
        )

    @property
    def too_large(self) -> bool:
        return bool(self._unread) and self.size > self._room

    @property
    def forms(self) -> dict[str, str]:
        """Each ref's key, as spelling compares it. Hold the lock."""
        if self._forms is None:
            self._forms = {ref: spelled(card.key) for ref, card in self.cards.items()}
        return self._forms

    def pending(self, now: float) -> int:
        with self.lock:
            return sum(card.expires > now for part in self._pending for card in part.values())

    def next_pending(self, count: int) -> list[Card]:
        with self.lock:
            short, long = self._pending
            return list(islice(reversed((short or long).values()), count))

    def sync(self, position: Position, deadline: Deadline) -> bool:
        """Returns whether it now holds the whole space. If not, the next call goes on."""
        if not self._syncing.acquire(timeout=deadline.left):
            return False
        try:
            if not self._changed:
                self._recheck()
            if position != self.position:
                self._follow(position)
            while self._changed and not deadline.passed:
                self._read_changed(deadline)
            while self._unread and not deadline.passed and not self.too_large:
                self._read_page(deadline)
            return not self._unread and not self._changed
        finally:
            self._syncing.release()

    def attach(self, found: Iterable[tuple[Card, list[Packed]]]) -> None:
        with self.lock:
            current = [
                (card, packed)
                for card, packed in found
                if self.cards.get(card.ref) is card and len(packed) > card.embedded
            ]
            if self.index:
                self.index.attach(current)
            for card, _ in current:
                if card.embedded == card.passages:
                    self._unlist(card)

    def give_up(self, card: Card) -> None:
        """For a pending fact that the store no longer holds in this version."""
        with self.lock:
            if self.cards.get(card.ref) is card:
                self._unlist(card)

    def _follow(self, position: Position) -> None:
        journal, old = self._facts.journal, self.position
        if any(lane not in position or position[lane] < head for lane, head in old.items()):
            # Either the space was erased, or another thread has brought a later position.
            position = journal.positions([self.space])[self.space]
        changed = None
        if not self._wasteful() and entries_between(old, position) <= _MOST_ENTRIES:
            changed = journal.changes(self.space, old, position)
        if changed is None:
            raise Stale
        self.position = position
        self._changed |= dict(sorted(changed.items(), key=lambda pair: pair[::-1]))

    def _wasteful(self) -> bool:
        dead = self.index.rows - self.index.live_rows if self.index else 0
        return dead > 50 + len(self.cards) or self.size > self._room * 1.1

    def _read_page(self, deadline: Deadline) -> None:
        """All facts come first, so that keywords cover a space before meaning does."""
        spans = [span for span in self._unread if span.low[0] == self._unread[0].low[0]]
        left = []
        for span, page in zip(spans, self._facts.table.query(spans), strict=True):
            if span.low.startswith(VECTOR):
                self._adopt(page.rows)
                taken = len(page.rows)
            else:
                taken = self._take(page.rows, deadline)
            if page.more or taken < len(page.rows):
                left.append(span.after(page.rows[taken - 1].sk) if taken else span)
        if len(left) == 1 and self._facts.table.shards > 1:
            left = _divided(left[0])
        self._unread[: len(spans)] = left
        if not self._unread:
            with self.lock:
                short, long = (sorted(p.values(), key=_age) for p in self._pending)
                self._pending = ({c.ref: c for c in short}, {c.ref: c for c in long})
            self._doubt()
            self._recheck()

    def _take(self, items: Sequence[Item], deadline: Deadline) -> int:
        for taken, item in enumerate(items):
            if self.too_large or (taken and deadline.passed):
                return taken
            stored = stored_from(self.space, item)
            self._apply(stored.ref, stored)
        return len(items)

    def _read_changed(self, deadline: Deadline) -> None:
        refs = list(islice(self._changed, _CHANGES_AT_ONCE))
        for ref, stored in self._read(refs):
            self._apply(ref, stored)
            if not _shows(stored, self._changed.pop(ref)):
                self._doubt()
            if deadline.passed:
                return

    def _read(self, refs: Sequence[str]) -> list[tuple[str, Stored | None]]:
        found = self._facts.get([(self.space, ref) for ref in refs]) if refs else []
        return list(zip(refs, found, strict=True))

    def _last_writes(self) -> list[ItemKey]:
        """Only a lane's last write can be under way."""
        return [entry_key(self.space, lane, head.stamp) for lane, head in self.position.items()]

    def _doubt(self) -> None:
        for key in self._last_writes():
            self._unsure.setdefault(key, monotonic())

    def _recheck(self) -> None:
        if not self._unsure:
            return
        settled, last = monotonic() - _SETTLE_SECONDS, self._last_writes()
        entries = self._facts.table.get(list(self._unsure))
        unseen = [
            (key, ref, entry.ver)
            for key, entry in entries.items()
            for ref in msgspec.json.decode(entry.body)
            if ref not in self.cards or self.cards[ref].version < entry.ver
        ]
        found = dict(self._read([ref for _, ref, _ in unseen]))
        for ref, stored in found.items():
            self._apply(ref, stored)
        unshown = {key for key, ref, stamp in unseen if not _shows(found[ref], stamp)}
        self._unsure = {
            key: since
            for key, since in self._unsure.items()
            if (key in unshown or key not in entries) and key in last and since >= settled
        }

    def _apply(self, ref: str, stored: Stored | None) -> None:
        with self.lock:
            old = self.cards.get(ref)
            if old and stored and old.version == stored.fact.version:
                return
            if old:
                self._remove(old)
            if stored and stored.fact.action != "deleted":
                self._add(stored)

    def _add(self, stored: Stored) -> None:
        card = self.cards[stored.ref] = card_of(stored.ref, stored.fact)
        if self._forms is not None:
            self._forms[card.ref] = spelled(card.key)
        if self.index:
            self.index.add(card, stored.fact)
        if self.model:
            self._pending[card.passages > _LONG_PASSAGES][card.ref] = card

    def _remove(self, card: Card) -> None:
        del self.cards[card.ref]
        self._unlist(card)
        if self._forms is not None:
            del self._forms[card.ref]
        if self.index:
            self.index.remove(card)

    def _unlist(self, card: Card) -> None:
        for part in self._pending:
            part.pop(card.ref, None)

    def _adopt(self, items: Iterable[Item]) -> None:
        self.attach(
            [
                (card, unpack(item, card.version, self.model or ""))
                for item in items
                if (card := self.cards.get(item.sk[len(VECTOR) :]))
            ]
        )


def _divided(span: Range) -> list[Range]:
    """Refs are digests, so a range divides evenly, and its parts can be read side by side."""
    cuts = [cut for digit in "2468ace" if span.low < (cut := span.low[:2] + digit) < span.high]
    edges = pairwise([span.low, *cuts, span.high])
    return [span._replace(low=low, high=high) for low, high in edges]


def _shows(stored: Stored | None, stamp: str) -> bool:
    return stored is not None and stored.fact.version >= stamp


def _age(card: Card) -> tuple[str, str]:
    return card.version, card.ref
