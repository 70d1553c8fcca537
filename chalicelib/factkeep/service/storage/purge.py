"""Removing whole spaces, and a user's id from shared facts. Every step can be repeated."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from secrets import token_hex

from msgspec.structs import replace

from factkeep.service.domain.clock import Deadline, attempts
from factkeep.service.domain.facts import Fact
from factkeep.service.storage import registry
from factkeep.service.storage.addresses import Space
from factkeep.service.storage.audit import blank_user
from factkeep.service.storage.erasure_marks import mark_erasure, remove_mark
from factkeep.service.storage.facts import FactStore, decode_fact, encode_fact, revisions_of
from factkeep.service.storage.journal import entry_key, head_keys, refs_of
from factkeep.service.storage.layout import FACT, MESSAGE, digest
from factkeep.service.storage.proposals import ProposalStore
from factkeep.service.storage.table import Check, Delete, Item, Put, Range, WriteConflict, scan


class Purge:
    """One call's part of a removal. Its methods return whether they finished in time."""

    def __init__(
        self, facts: FactStore, now: float, deadline: Deadline, project_id: str | None = None
    ) -> None:
        """With `project_id`, another project's user of the same id stays an author."""
        self._project_id = project_id
        self._facts = facts
        self._table = facts.table
        self._now = now
        self._deadline = deadline
        self._progressed = False
        self._pauses = attempts(deadline)
        self.deleted = 0

    def space(self, space: Space) -> bool:
        while heads := list(self._table.get(head_keys(space)).values()):
            if not self._empty(space, heads):
                return False
        return True

    def user(self, project_uid: str, user: str, sparing: Collection[Space] = ()) -> bool:
        mark_erasure(self._table, project_uid)
        # Proposals go first, since approving one names its user. The audit log goes last, since
        # its new events name a user for as long as the registry has them.
        return (
            ProposalStore(self._table, project_uid).erase(user, self._deadline)
            and self._registered(registry.of_user(project_uid, user), sparing)
            and blank_user(self._table, project_uid, user, self._deadline)
        )

    def holds_user(self, project_uid: str, user: str) -> bool:
        registered = registry.has_user(self._table, project_uid, user)
        return registered or ProposalStore(self._table, project_uid).has_user(user)

    def spaces_of_user(self, project_uid: str, user: str) -> Iterator[Space]:
        return registry.spaces_of_user(self._table, project_uid, user)

    def project(self, project_uid: str) -> bool:
        remove_mark(self._table, project_uid)
        spans = list(registry.of_project(project_uid))
        pages = self._table.query([span._replace(limit=1) for span in spans])
        used = [span for span, page in zip(spans, pages, strict=True) if page.rows]
        return (
            ProposalStore(self._table, project_uid).erase(None, self._deadline)
            and all(self._registered(span) for span in used)
            and blank_user(self._table, project_uid, None, self._deadline)
        )

    def _out_of_time(self) -> bool:
        # Each call removes something, so repeating it always ends.
        return self._progressed and self._deadline.passed

    @contextmanager
    def _backing_off(self) -> Iterator[None]:
        """After a conflict, pauses: retrying at once would cancel more of the writer's work."""
        try:
            yield
        except WriteConflict:
            next(self._pauses, None)

    def _registered(self, span: Range, sparing: Collection[Space] = ()) -> bool:
        def remaining() -> list[Item]:
            rows = (r for r in scan(self._table, span) if registry.describe(r.sk)[1] not in sparing)
            return list(islice(rows, span.limit))

        while rows := remaining():
            heads: dict[Space, list[Item]] = defaultdict(list)
            for row in rows:
                kind, space, last = registry.describe(row.sk)
                if kind == registry.HEAD:
                    heads[space].append(row)
                elif self._out_of_time() or not self._blank_author(row, space, last):
                    return False
            if not all(self._empty(space, items) for space, items in heads.items()):
                return False
        return True

    def _empty(self, space: Space, heads: Sequence[Item]) -> bool:
        # DynamoDB may show a head before the rest of its transaction. Touching that entry and its
        # facts waits for them, so that no fact lands in a space that has left the registry.
        last = [entry_key(space, int(registry.describe(h.sk)[2]), h.ver) for h in heads]
        while not self._out_of_time():
            rows = self._table.query([Range(space.pk)])[0].rows
            if not rows:
                # If a write has advanced a head, this fails and the caller tries again.
                with self._backing_off():
                    gone = (Check(key, None) for key in last)
                    self._table.write([*(Delete(head.key, head.ver) for head in heads), *gone])
                self._progressed = True
                for tell in self._facts.on_removed:
                    tell(space)
                return True
            named = (ref for row in rows if row.key in last for ref in refs_of(row))
            self._table.remove([*map(space.record_key, named), *(row.key for row in rows)])
            self._progressed = True
            facts = (decode_fact(row.body) for row in rows if row.sk.startswith(FACT))
            self.deleted += sum(fact.live(self._now) for fact in facts)
            messages = (row for row in rows if row.sk.startswith(MESSAGE) and row.body)
            self.deleted += sum((row.ttl or 0) > self._now for row in messages)
        return False

    def _blank_author(self, link: Item, space: Space, ref: str) -> bool:
        owner = link.sk.partition("/")[0]

        def blanked(fact: Fact) -> Fact | None:
            author = fact.updated_by
            if author is None or author.user is None or digest(author.user) != owner:
                return None
            if space.scope == "organization" and self._project_id not in (None, author.project):
                return None
            return replace(fact, updated_by=replace(author, user=None))

        # After a conflict the link stays, so the caller tries this fact again.
        with self._backing_off():
            # The fact goes first, under a new `ver`: a writer that read it before must read it
            # again, and so cannot copy the id into the history behind us.
            [stored] = self._facts.get([(space, ref)])
            if stored and (fact := blanked(stored.fact)):
                item = self._facts.item(space, ref, fact, f"{fact.version}.{token_hex(2)}")
                self._table.write([Put(item, stored.ver)])
            for row in scan(self._table, revisions_of(space, ref)):
                if fact := blanked(decode_fact(row.body)):
                    if self._out_of_time():
                        return False
                    self._table.write([Put(replace(row, body=encode_fact(fact)), row.ver)])
                    self._progressed = True
            self._table.write([Delete(link.key, link.ver)])
        self._progressed = True
        return True
