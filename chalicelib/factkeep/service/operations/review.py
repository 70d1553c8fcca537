"""The review queue: admins read what agents proposed, and approve or reject it."""

from itertools import islice
from typing import Annotated, Any, Literal, NotRequired

from msgspec.structs import replace
from pydantic import Field
from typing_extensions import TypedDict

from factkeep.service.domain import inputs, limits
from factkeep.service.domain.audit import AuditAction, Details
from factkeep.service.domain.clock import Clock, Deadline, attempts, iso
from factkeep.service.domain.errors import BadInput, Busy, Conflict, FactkeepError, NotFound
from factkeep.service.domain.facts import Approver, Fact, MemoryType, Scope, Source
from factkeep.service.domain.identity import ProjectAdmin
from factkeep.service.domain.inputs import Input, Paging
from factkeep.service.domain.proposals import Proposal, version_of
from factkeep.service.domain.values import as_text, is_text, make_value
from factkeep.service.domain.views import AdminFactView
from factkeep.service.operations.admin_facts import view_for
from factkeep.service.operations.audit import Audit
from factkeep.service.operations.paging import page_of
from factkeep.service.storage.addresses import Address, fact_id, ref_of, space_of
from factkeep.service.storage.directory import DirectoryChange
from factkeep.service.storage.facts import FactStore
from factkeep.service.storage.proposals import ProposalStore
from factkeep.service.storage.receipts import Receipt, find_receipt, keep_receipt
from factkeep.service.storage.writer import Found, Origin, Writer

MOST_COUNTED = 1_000
_LONGEST_ID = 64


class Approval(Input):
    value: inputs.Value = None
    value_format: inputs.FormatName = "text"
    expected_version: inputs.Version | None = None


class ProposalIds(Input):
    ids: Annotated[list[inputs.Version], Field(max_length=limits.PAGE_MAX)]


class ProposalView(TypedDict):
    id: str
    action: Literal["save", "append", "delete"]
    scope: Scope
    key: str
    value: Any
    """What the fact would hold. Null for a delete."""
    value_json: NotRequired[str]
    description: str | None
    memory_type: MemoryType | None
    source: Source | None
    confidence: float | None
    happened_at: str | None
    fact_expires_at: str | None
    current: AdminFactView | None
    current_version: str
    stale: bool
    """The fact has changed since. To approve, give `current_version` as `expected_version`."""
    agent: str | None
    user: str | None
    created_at: str
    expires_at: str


class ProposalPage(TypedDict):
    proposals: list[ProposalView]
    next_cursor: str | None


class Decision(TypedDict):
    status: Literal["approved", "rejected"]
    fact: NotRequired[AdminFactView | None]
    """After an approval, the fact as it stands."""


class DecisionResult(TypedDict):
    id: str
    status: Literal["approved", "rejected", "failed"]
    error: NotRequired[dict[str, str]]


class Review:
    def __init__(self, facts: FactStore, writer: Writer, audit: Audit, clock: Clock) -> None:
        self._facts = facts
        self._writer = writer
        self._audit = audit
        self._clock = clock

    def page(self, caller: ProjectAdmin, paging: Paging) -> ProposalPage:
        now, store = self._clock(), self._store(caller)
        proposals, cursor = page_of(
            f"proposals {caller.project.uid}",
            paging,
            lambda before: store.newest(before, paging.limit + 1),
            lambda proposal: proposal.id,
            keep=lambda proposal: proposal.expires_at > iso(now),
            size=lambda proposal: 4 * len(proposal.fact.value) if proposal.fact else 0,
        )
        found = self._facts.get([_address(caller, proposal) for proposal in proposals])
        views, used = [], 0
        for proposal, stored in zip(proposals, found, strict=True):
            live = stored.fact if stored and stored.fact.live(now) else None
            views.append(_view(caller, proposal, live))
            used += 4 * len(live.value) if live else 0
            if used > limits.PAGE_BYTES and len(views) < len(proposals):
                # The current values fill the reply, so it ends sooner.
                return self.page(caller, paging.model_copy(update={"limit": len(views)}))
        return {"proposals": views, "next_cursor": cursor}

    def count(self, caller: ProjectAdmin) -> int:
        now = iso(self._clock())
        waiting = (s for s in self._store(caller).summaries() if s.expires_at > now)
        return len(list(islice(waiting, MOST_COUNTED)))

    def approve(
        self, caller: ProjectAdmin, proposal_id: str, approval: Approval, call_id: str | None
    ) -> Decision:
        return self._decide(caller, proposal_id, call_id, approval)

    def reject(self, caller: ProjectAdmin, proposal_id: str, call_id: str | None) -> Decision:
        return self._decide(caller, proposal_id, call_id, None)

    def decide_many(
        self, caller: ProjectAdmin, ids: list[str], call_id: str | None, *, approve: bool
    ) -> list[DecisionResult]:
        """In the order in which they were proposed."""
        deadline, approval = Deadline(), Approval() if approve else None
        results: dict[str, DecisionResult] = {}
        for index, one in enumerate(sorted(set(ids))):
            try:
                if index and deadline.passed:
                    raise Busy("The request ran out of time before this proposal.")
                decision = self._decide(caller, one, call_id and f"{call_id}-{index}", approval)
                results[one] = {"id": one, "status": decision["status"]}
            except FactkeepError as error:
                results[one] = {"id": one, "status": "failed", "error": error.as_json()}
        return [results[one] for one in ids]

    def _decide(
        self, caller: ProjectAdmin, proposal_id: str, call_id: str | None, approval: Approval | None
    ) -> Decision:
        """With no approval, it rejects."""
        store = self._store(caller)
        status: Literal["approved", "rejected"] = "approved" if approval else "rejected"
        for _ in attempts():
            now = self._clock()
            proposal = store.get(proposal_id) if 0 < len(proposal_id) <= _LONGEST_ID else None
            if proposal is None or proposal.expires_at <= iso(now):
                if call_id and find_receipt(self._facts.table, call_id):
                    return {"status": status}
                raise _no_proposal()
            writes = self._closing(caller, proposal, approval)
            if call_id:
                writes.append(keep_receipt(call_id, Receipt(status), now))
            decision: Decision = {"status": status}
            if approval:
                caller.check_writes(proposal.scope)
                try:
                    changed, fact = self._apply(caller, proposal, approval, writes)
                except _Decided:
                    continue
                decision["fact"] = (
                    view_for(caller, _address(caller, proposal), fact) if fact else None
                )
                if changed:
                    # The proposal's text may have been edited out.
                    self._facts.scrub()
                    return decision
            if store.commit(writes):
                self._facts.scrub()
                return decision
        raise Busy

    def _closing(
        self, caller: ProjectAdmin, proposal: Proposal, approval: Approval | None
    ) -> list[DirectoryChange]:
        """What takes a proposal off the queue, with its event."""
        action: AuditAction = "approve" if approval else "reject"
        details: Details = {
            "proposal": proposal.id,
            "agent": proposal.author.agent,
            "scope": proposal.scope,
            "fact": fact_id(*_address(caller, proposal)),
        }
        if approval and approval.value is not None:
            details["edited"] = True
        event = self._audit.event(caller.admin, action, caller.project, details=details)
        return [*self._store(caller).removal(proposal), *event]

    def _apply(
        self,
        caller: ProjectAdmin,
        proposal: Proposal,
        approval: Approval,
        closing: list[DirectoryChange],
    ) -> tuple[bool, Fact | None]:
        """Whether the fact was written, and with it `closing`."""
        edits: dict[str, Any] = {}
        if approval.value is not None:
            if proposal.fact is None:
                raise BadInput(
                    "A proposal to delete takes no value.", "Reject it, and edit the fact."
                )
            edits = {"value": make_value(approval.value, approval.value_format)}
        tried = False

        def decide(found: Found) -> Fact | None:
            nonlocal tried
            if tried and self._store(caller).get(proposal.id) is None:
                raise _Decided
            tried = True
            wanted = proposal.applied_to(found.live)
            if wanted is None and found.live is None:
                return None
            if version_of(found.live) != (approval.expected_version or proposal.base_version):
                raise _stale(found.live)
            if wanted is not None and edits and edits["value"] != wanted.value:
                wanted = wanted.edited(edits | {"source": "manual", "confidence": 1.0})
            return wanted

        author = replace(
            proposal.author, approved_by=Approver(caller.admin.key_id, caller.admin.name)
        )
        origin = Origin(author, caller.project.uid, also=closing)
        result = self._writer.change(*_address(caller, proposal), decide, origin)
        return result.status != "unchanged", result.fact

    def _store(self, caller: ProjectAdmin) -> ProposalStore:
        return ProposalStore(self._facts.table, caller.project.uid)


class _Decided(Exception):
    """The proposal left the queue while it was being approved."""


def _address(caller: ProjectAdmin, proposal: Proposal) -> Address:
    return space_of(proposal.scope, caller.project.uid), ref_of(proposal.key)


def _view(caller: ProjectAdmin, proposal: Proposal, live: Fact | None) -> ProposalView:
    try:
        fact = proposal.applied_to(live)
    except BadInput:
        # The list has grown too long for this addition, as approving it will say.
        fact = proposal.fact
    view: ProposalView = {
        "id": proposal.id,
        "action": "delete" if fact is None else "append" if proposal.append else "save",
        "scope": proposal.scope,
        "key": proposal.key,
        "value": fact.value if fact else None,
        "description": fact.description if fact else None,
        "memory_type": fact.memory_type if fact else None,
        "source": fact.source if fact else None,
        "confidence": fact.confidence if fact else None,
        "happened_at": fact.happened_at if fact else None,
        "fact_expires_at": fact.expires_at if fact else None,
        "current": view_for(caller, _address(caller, proposal), live) if live else None,
        "current_version": version_of(live),
        "stale": version_of(live) != proposal.base_version,
        "agent": proposal.author.agent,
        "user": proposal.author.user,
        "created_at": proposal.created_at,
        "expires_at": proposal.expires_at,
    }
    if fact and not is_text(fact.value):
        view["value_json"] = as_text(fact.value)
    return view


def _no_proposal() -> NotFound:
    return NotFound(
        "There is no such proposal in this project.",
        "It may have been decided, replaced or have expired. List the proposals for current ids.",
        code="proposal_not_found",
    )


def _stale(live: Fact | None) -> Conflict:
    return Conflict(
        "The fact has changed since this was proposed.",
        f'Look at it again. To approve all the same, pass expected_version "{version_of(live)}".',
    )
