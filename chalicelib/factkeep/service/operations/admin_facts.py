"""What admins do with single facts: enter, edit, delete and restore them."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, NotRequired

from typing_extensions import TypedDict

from factkeep.service.domain.admin_inputs import (
    FactChange,
    FactDeletions,
    NewFact,
    Restore,
    check_owner,
)
from factkeep.service.domain.audit import AuditAction, Details
from factkeep.service.domain.clock import Clock, Deadline
from factkeep.service.domain.errors import BadInput, Busy, Conflict, FactkeepError, NotFound
from factkeep.service.domain.facts import CONTENT, Action, Fact, check_version
from factkeep.service.domain.identity import ProjectAdmin
from factkeep.service.domain.inputs import Paging
from factkeep.service.domain.views import AdminFactView, admin_view
from factkeep.service.operations.audit import Audit
from factkeep.service.operations.conversations.forgetting import MessageForgetting
from factkeep.service.operations.paging import page_of
from factkeep.service.storage.addresses import Address, fact_id, locate, ref_of, space_of
from factkeep.service.storage.directory import DirectoryChange
from factkeep.service.storage.facts import FactStore, Stored
from factkeep.service.storage.writer import Decide, Found, Origin, Writer, WriteResult


class Revision(AdminFactView):
    action: Action


class History(TypedDict):
    revisions: list[Revision]
    next_cursor: str | None


class DeleteResult(TypedDict):
    id: str
    deleted: bool
    error: NotRequired[dict[str, str]]


def view_for(caller: ProjectAdmin, address: Address, fact: Fact) -> AdminFactView:
    return admin_view(fact, fact_id(*address), whole_organization=caller.admin.project is None)


def change_event(
    audit: Audit, caller: ProjectAdmin, action: AuditAction, address: Address, stored: Stored | None
) -> list[DirectoryChange]:
    space = address[0]
    # A private fact's id holds a digest of its owner, which erasure would not reach.
    details: Details = {
        "scope": space.scope,
        **({"fact": fact_id(*address)} if space.shared else {}),
    }
    user = stored.fact.user if stored else None
    return audit.event(caller.admin, action, caller.project, user=user, details=details)


class AdminFacts:
    def __init__(
        self,
        facts: FactStore,
        writer: Writer,
        messages: MessageForgetting,
        audit: Audit,
        clock: Clock,
    ) -> None:
        self._audit = audit
        self._facts = facts
        self._writer = writer
        self._messages = messages
        self._clock = clock

    def create(self, caller: ProjectAdmin, new: NewFact, call_id: str | None) -> AdminFactView:
        check_owner(new.scope, new.user, new.thread)
        space = space_of(new.scope, caller.project.uid, new.user, new.thread)
        fields: dict[str, Any] = {"source": "manual", "locked": space.shared}
        fields |= new.content(self._clock())
        draft = Fact(scope=new.scope, key=new.key, user=new.user, thread=new.thread, **fields)

        def decide(found: Found) -> Fact:
            if found.live is not None:
                raise Conflict(
                    "A fact with this key already exists in that scope.",
                    "Edit the existing fact, or choose another key.",
                    code="key_exists",
                )
            return draft

        address = space, ref_of(new.key)
        outcome = self._change(caller, address, decide, call_id, draft=draft)
        return view_for(caller, address, _required(outcome.fact))

    def get(self, caller: ProjectAdmin, given_id: str) -> AdminFactView:
        address = address_of(caller, given_id)
        live = self._facts.live_at(*address, self._clock())
        self._audit.read_user(caller, live.user if live else None)
        return view_for(caller, address, _required(live))

    def edit(
        self, caller: ProjectAdmin, given_id: str, change: FactChange, call_id: str | None
    ) -> AdminFactView:
        fields = change.content(self._clock())

        def decide(found: Found) -> Fact:
            fact = _required(found.live)
            check_version(fact, change.expected_version)
            if change.scope not in (None, fact.scope) or change.key not in (None, fact.key):
                raise BadInput(
                    "A fact's scope and key cannot change.", "Create a new fact, and delete this."
                )
            # Source and confidence describe the value, so a new value starts them afresh.
            new_value = fields.get("value", fact.value) != fact.value
            return fact.edited(
                ({"source": "manual", "confidence": 1.0} if new_value else {}) | fields
            )

        address = address_of(caller, given_id)
        return view_for(
            caller, address, _required(self._change(caller, address, decide, call_id).fact)
        )

    def delete(
        self, caller: ProjectAdmin, given_id: str, call_id: str | None, expected: str | None = None
    ) -> bool:
        address = address_of(caller, given_id)
        [stored] = [None] if address[0].shared else self._facts.get([address])
        event = change_event(self._audit, caller, "delete_fact", address, stored)
        self._messages.before_deleting(*address, lambda f: check_version(f, expected), call_id)
        outcome = self._change(
            caller, address, lambda f: check_version(f.live, expected), call_id, also=event
        )
        return outcome.status == "deleted"

    def delete_many(
        self, caller: ProjectAdmin, wanted: FactDeletions, call_id: str | None
    ) -> list[DeleteResult]:
        deadline = Deadline()
        results: list[DeleteResult] = []
        for index, given_id in enumerate(wanted.ids):
            try:
                if index and deadline.passed:
                    raise Busy("The request ran out of time before this fact.")
                expected = wanted.expected_versions.get(given_id)
                deleted = self.delete(caller, given_id, call_id and f"{call_id}-{index}", expected)
                results.append({"id": given_id, "deleted": deleted})
            except FactkeepError as error:
                results.append({"id": given_id, "deleted": False, "error": error.as_json()})
        return results

    def history(self, caller: ProjectAdmin, given_id: str, paging: Paging) -> History:
        address, now = address_of(caller, given_id), self._clock()
        stored = with_history(self._facts.get([address])[0], now)
        self._audit.read_user(caller, stored.fact.user)

        def revisions(before: str) -> Iterator[Fact]:
            return chain([] if before else [stored.fact], self._facts.history(stored, now, before))

        facts, cursor = page_of(
            given_id, paging, revisions, lambda f: f.version, size=lambda f: 2 * len(f.value)
        )
        return {
            "revisions": [{**view_for(caller, address, f), "action": f.action} for f in facts],
            "next_cursor": cursor,
        }

    def restore(
        self, caller: ProjectAdmin, given_id: str, wanted: Restore, call_id: str | None
    ) -> AdminFactView:
        def decide(found: Found) -> Fact:
            stored = with_history(found.stored, found.now)
            check_version(stored.fact, wanted.expected_version)
            revision = self._facts.revision(stored, wanted.version, found.now)
            if revision is None:
                raise NotFound(
                    "The fact has no such revision.",
                    "Take a version from its history. Old revisions are not kept for ever.",
                )
            fields = {name: getattr(revision, name) for name in CONTENT}
            # An old value must not quietly open the fact to agents, close it, or make it vanish.
            fields["locked"] = (revision if wanted.with_lock else stored.fact).locked
            timed = revision if wanted.with_expiry else stored.fact
            fields["expires_at"] = None if timed.past_expiry(found.now) else timed.expires_at
            return (found.live or stored.fact).edited(fields)

        address = address_of(caller, given_id)
        outcome = self._change(caller, address, decide, call_id, action="restored")
        return view_for(caller, address, _required(outcome.fact))

    def _change(
        self,
        caller: ProjectAdmin,
        address: Address,
        decide: Decide,
        call_id: str | None,
        *,
        action: Action | None = None,
        draft: Fact | None = None,
        also: Sequence[DirectoryChange] = (),
    ) -> WriteResult:
        caller.check_writes(address[0].scope)
        origin = Origin(caller.admin.author, caller.project.uid, call_id, also)
        return self._writer.change(*address, decide, origin, action=action, draft=draft)


def _no_fact() -> NotFound:
    return NotFound(
        "There is no such fact in this project.",
        "It may have been deleted, or have expired. List the facts for current ids.",
        code="fact_not_found",
    )


def address_of(caller: ProjectAdmin, given_id: str) -> Address:
    if (address := locate(caller.project.uid, given_id)) is None:
        raise _no_fact()
    return address


def _required(fact: Fact | None) -> Fact:
    if fact is None:
        raise _no_fact()
    return fact


def with_history(stored: Stored | None, now: float) -> Stored:
    if stored is None or not stored.has_history(now):
        raise _no_fact()
    return stored
