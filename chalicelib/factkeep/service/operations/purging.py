"""Removing a shared fact, or any fact's earlier revisions, for good."""

from factkeep.service.domain.clock import Clock, Deadline
from factkeep.service.domain.errors import Busy
from factkeep.service.domain.facts import check_version
from factkeep.service.domain.identity import ProjectAdmin
from factkeep.service.domain.replies import Progress
from factkeep.service.operations.admin_facts import (
    AdminFacts,
    address_of,
    change_event,
    with_history,
)
from factkeep.service.operations.audit import Audit
from factkeep.service.storage.facts import FactStore
from factkeep.service.storage.revisions import remove_revisions
from factkeep.service.storage.writer import Found, Origin, Writer


class Purging:
    def __init__(
        self, facts: FactStore, writer: Writer, admin_facts: AdminFacts, audit: Audit, clock: Clock
    ) -> None:
        self._facts = facts
        self._writer = writer
        self._admin_facts = admin_facts
        self._audit = audit
        self._clock = clock

    def fact(
        self, caller: ProjectAdmin, given_id: str, call_id: str | None, expected: str | None
    ) -> bool:
        """Whether there was anything to remove."""
        address = space, _ = address_of(caller, given_id)
        if not space.shared:
            # A private fact keeps nothing after an ordinary delete.
            return self._admin_facts.delete(caller, given_id, call_id, expected)
        caller.check_writes(space.scope)
        [stored] = self._facts.get([address])
        event = change_event(self._audit, caller, "purge", address, stored)

        def decide(found: Found) -> None:
            check_version(found.stored.fact if found.stored else None, expected)

        origin = Origin(caller.admin.author, caller.project.uid, call_id, event)
        if self._writer.change(*address, decide, origin, purge=True).status == "deleted":
            return True
        # An expired shared fact leaves its revisions behind.
        removed, done = remove_revisions(self._facts.table, address, None, event, Deadline())
        if not done:
            raise Busy("The fact's long history is still being removed.")
        return removed > 0

    def history(self, caller: ProjectAdmin, given_id: str) -> Progress:
        address = space, _ = address_of(caller, given_id)
        caller.check_writes(space.scope)
        stored = with_history(self._facts.get([address])[0], self._clock())
        event = change_event(self._audit, caller, "purge_history", address, stored)
        removed, done = remove_revisions(self._facts.table, address, stored, event, Deadline())
        return {"deleted": removed, "done": done}
