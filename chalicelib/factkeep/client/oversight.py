"""The admin calls for the review queue, purging, the audit log and usage."""

from collections.abc import Iterable
from datetime import date, datetime
from typing import Any, Literal

from msgspec import Struct

from factkeep.client.admin_requests import (
    ask,
    fact_path,
    for_each_id,
    keyed_write,
    pages,
    project_path,
)
from factkeep.client.base import Client, escape, given, query_of, time_text
from factkeep.client.plans import Call, PagePlan, Plan, operation, paginated, until_done
from factkeep.client.results import Actor, AdminFact, MemoryType, Scope, Source


class Proposal(Struct, frozen=True):
    id: str
    action: Literal["save", "append", "delete"]
    scope: Scope
    key: str
    value: Any
    """What the fact would hold. None for a delete."""
    description: str | None
    memory_type: MemoryType | None
    source: Source | None
    confidence: float | None
    happened_at: datetime | None
    fact_expires_at: datetime | None
    current: AdminFact | None
    current_version: str
    stale: bool
    """The fact has changed since. To approve, give `current_version` as `expected_version`."""
    agent: str | None
    user: str | None
    created_at: datetime
    expires_at: datetime


class Decision(Struct, frozen=True):
    status: Literal["approved", "rejected", "failed"]
    id: str | None = None
    """Among many decisions, the proposal's."""
    fact: AdminFact | None = None
    """After one approval, the fact as it stands."""
    error: dict[str, str] | None = None


class AuditEvent(Struct, frozen=True):
    id: str
    at: datetime
    action: str
    actor: Actor
    project: str | None
    user: str | None
    details: dict[str, Any]


class UsageRow(Struct, frozen=True):
    day: date
    agent: str
    tool: str
    calls: int
    lookups: int
    misses: int
    """The lookups that found nothing."""
    errors: int


class UsageReport(Struct, frozen=True):
    since: date
    until: date
    usage: list[UsageRow]
    backlog: dict[str, int]


class OversightCalls(Client):
    @paginated
    def proposals(self, project: str) -> PagePlan[Proposal]:
        """What waits for review, newest first."""
        return pages(_proposals(project), "proposals", Proposal)

    @operation
    def count_proposals(self, project: str) -> Plan[int]:
        """Up to 1,000."""
        return int((yield Call("GET", f"{_proposals(project)}/count")).read()["count"])

    @operation
    def approve(
        self,
        project: str,
        proposal_id: str,
        *,
        value: Any = None,
        value_format: str | None = None,
        expected_version: str | None = None,
    ) -> Plan[Decision]:
        """Make the change, with `value` if given. Raises Conflict if the fact has changed since."""
        body = given(value=value, value_format=value_format, expected_version=expected_version)
        return ask(Decision, keyed_write("POST", f"{_one(project, proposal_id)}/approve", body))

    @operation
    def reject(self, project: str, proposal_id: str) -> Plan[Decision]:
        return ask(Decision, keyed_write("POST", f"{_one(project, proposal_id)}/reject", {}))

    @operation
    def approve_many(self, project: str, proposal_ids: Iterable[str]) -> Plan[list[Decision]]:
        """Approve any number, and report on each."""
        return for_each_id(f"{_proposals(project)}/approve", proposal_ids, Decision)

    @operation
    def reject_many(self, project: str, proposal_ids: Iterable[str]) -> Plan[list[Decision]]:
        return for_each_id(f"{_proposals(project)}/reject", proposal_ids, Decision)

    @operation
    def purge_fact(self, project: str, fact_id: str) -> Plan[bool]:
        """Remove a fact and its history for good, even if it is deleted already."""
        call = Call("DELETE", fact_path(project, fact_id), query={"purge": "true"}, keyed=True)
        return bool((yield call).read()["deleted"])

    @operation
    def purge_history(self, project: str, fact_id: str) -> Plan[int]:
        """Remove a fact's earlier revisions for good, and keep the fact. Returns their number."""
        return until_done(Call("DELETE", f"{fact_path(project, fact_id)}/history"))

    @paginated
    def audit(
        self,
        project: str | None = None,
        *,
        action: str | None = None,
        actor: str | None = None,
        since: date | str | None = None,
        until: date | str | None = None,
    ) -> PagePlan[AuditEvent]:
        """Who did what, newest first. `actor` is a key's id."""
        filters = given(project=project, action=action, actor=actor, **_period(since, until))
        return pages("/v1/admin/audit", "events", AuditEvent, **filters)

    @operation
    def usage(
        self, project: str, *, since: date | str | None = None, until: date | str | None = None
    ) -> Plan[UsageReport]:
        """Calls, misses and errors for each agent, tool and day: by default, of 30 days."""
        query = query_of(_period(since, until))
        return ask(UsageReport, Call("GET", f"{project_path(project)}/usage", query=query))


def _proposals(project: str) -> str:
    return f"{project_path(project)}/proposals"


def _one(project: str, proposal_id: str) -> str:
    return f"{_proposals(project)}/{escape('proposal id', proposal_id)}"


def _period(since: date | str | None, until: date | str | None) -> dict[str, str | None]:
    return {"since": time_text(since), "until": time_text(until)}
