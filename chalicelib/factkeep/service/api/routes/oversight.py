"""Admin routes for the review queue, the audit log and usage."""

from typing_extensions import TypedDict

from factkeep.service.api.messages import Response
from factkeep.service.api.routes.projects import PROJECT
from factkeep.service.api.routing import route
from factkeep.service.bootstrap import Service
from factkeep.service.domain.admin_inputs import Nothing
from factkeep.service.domain.errors import NotFound
from factkeep.service.domain.identity import AdminCaller, ProjectAdmin
from factkeep.service.domain.inputs import Paging
from factkeep.service.domain.time_filter import TimeFilter
from factkeep.service.operations.audit import AuditFilter, EventPage
from factkeep.service.operations.review import (
    Approval,
    Decision,
    DecisionResult,
    ProposalIds,
    ProposalPage,
)
from factkeep.service.operations.usage import UsageReport

PROPOSALS = f"{PROJECT}/proposals"


class Waiting(TypedDict):
    count: int


class DecisionResults(TypedDict):
    results: list[DecisionResult]


@route("GET", PROPOSALS, viewer=True)
def list_proposals(service: Service, project: ProjectAdmin, query: Paging) -> ProposalPage:
    """List what waits for review, newest first, each beside the fact as it stands."""
    return service.review.page(project, query)


@route("GET", f"{PROPOSALS}/count", viewer=True)
def count_proposals(service: Service, project: ProjectAdmin) -> Waiting:
    """Count what waits for review, up to 1,000."""
    return {"count": service.review.count(project)}


@route("POST", f"{PROPOSALS}/{{id}}/approve")
def approve_proposal(
    service: Service, project: ProjectAdmin, id: str, body: Approval, call_id: str | None
) -> Decision:
    """Make a proposed change, with another value if one is given."""
    return service.review.approve(project, id, body, call_id)


@route("POST", f"{PROPOSALS}/{{id}}/reject")
def reject_proposal(
    service: Service, project: ProjectAdmin, id: str, body: Nothing, call_id: str | None
) -> Decision:
    """Drop a proposal."""
    return service.review.reject(project, id, call_id)


@route("POST", f"{PROPOSALS}/approve")
def approve_proposals(
    service: Service, project: ProjectAdmin, body: ProposalIds, call_id: str | None
) -> DecisionResults:
    """Approve many proposals, and report on each."""
    return {"results": service.review.decide_many(project, body.ids, call_id, approve=True)}


@route("POST", f"{PROPOSALS}/reject")
def reject_proposals(
    service: Service, project: ProjectAdmin, body: ProposalIds, call_id: str | None
) -> DecisionResults:
    """Reject many proposals, and report on each."""
    return {"results": service.review.decide_many(project, body.ids, call_id, approve=False)}


@route("GET", "/v1/admin/audit", viewer=True)
def list_events(service: Service, admin: AdminCaller, query: AuditFilter) -> EventPage:
    """List who did what, newest first. `actor` is a key's id."""
    return service.audit.page(admin, query)


@route("GET", f"{PROJECT}/usage", viewer=True)
def get_usage(service: Service, project: ProjectAdmin, query: TimeFilter) -> UsageReport:
    """Calls, misses and errors for each agent, tool and day: by default, of the last 30 days."""
    return service.usage.report(project, query)


@route("GET", "/metrics", documented=False, viewer=True)
def get_metrics(service: Service, admin: AdminCaller) -> Response:
    admin.check_project(None)
    if service.agent_calls.metrics is None:
        raise NotFound("Only the local server has Prometheus metrics.", "On AWS, use CloudWatch.")
    text, content_type = service.agent_calls.metrics.render()
    return Response(text, {"Content-Type": content_type})
