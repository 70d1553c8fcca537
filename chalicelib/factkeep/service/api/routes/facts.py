"""Admin routes for facts."""

from chalice.app import Request
from typing_extensions import TypedDict

from factkeep.service.api.messages import json_body
from factkeep.service.api.routes.projects import PROJECT
from factkeep.service.api.routing import route
from factkeep.service.bootstrap import Service
from factkeep.service.domain.admin_inputs import (
    Deletion,
    FactChange,
    FactDeletions,
    IfUnchanged,
    NewFact,
    Restore,
)
from factkeep.service.domain.identity import ProjectAdmin
from factkeep.service.domain.inputs import Paging, parse
from factkeep.service.domain.replies import Progress, Removed
from factkeep.service.domain.views import AdminFactView
from factkeep.service.operations.admin_facts import DeleteResult, History
from factkeep.service.operations.admin_listing import FactFilter, FactPage

FACT = f"{PROJECT}/facts/{{id}}"


class DeleteResults(TypedDict):
    results: list[DeleteResult]


@route("GET", f"{PROJECT}/facts", viewer=True)
def list_facts(service: Service, project: ProjectAdmin, query: FactFilter) -> FactPage:
    """List the project's and the organization's facts, newest first. `q` is any part of a key.

    `key`, with `scope` and the owner, looks up one fact.
    `contains` is any part of a value, in the shared scopes or among the facts of `user`.
    """
    return service.admin_listing.facts(project, query)


@route("GET", f"{PROJECT}/deleted", viewer=True)
def list_deleted(service: Service, project: ProjectAdmin, query: Paging) -> FactPage:
    """List the shared facts that can still be restored, last deleted first."""
    return service.admin_listing.deleted(project, query)


@route("POST", f"{PROJECT}/facts")
def create_fact(
    service: Service, project: ProjectAdmin, body: NewFact, call_id: str | None
) -> AdminFactView:
    """Enter a fact."""
    return service.admin_facts.create(project, body, call_id)


@route("GET", FACT, viewer=True)
def get_fact(service: Service, project: ProjectAdmin, id: str) -> AdminFactView:
    """Read a fact."""
    return service.admin_facts.get(project, id)


@route("PATCH", FACT)
def edit_fact(
    service: Service, project: ProjectAdmin, id: str, body: FactChange, call_id: str | None
) -> AdminFactView:
    """Change the fields that are given."""
    return service.admin_facts.edit(project, id, body, call_id)


@route("DELETE", FACT)
def delete_fact(
    service: Service,
    project: ProjectAdmin,
    id: str,
    query: Deletion,
    request: Request,
    call_id: str | None,
) -> Removed:
    """Forget a thread or user fact, or delete a shared one, which can be restored for 30 days.

    With `purge`, a shared fact and its history go for good, even if it is deleted already.
    """
    # An edit takes its guard in the body, so callers put it there too.
    expected = query.expected_version or parse(IfUnchanged, json_body(request)).expected_version
    if query.purge:
        return {"deleted": service.purging.fact(project, id, call_id, expected)}
    return {"deleted": service.admin_facts.delete(project, id, call_id, expected)}


@route("POST", f"{PROJECT}/facts/delete")
def delete_facts(
    service: Service, project: ProjectAdmin, body: FactDeletions, call_id: str | None
) -> DeleteResults:
    """Delete many facts, and report on each."""
    return {"results": service.admin_facts.delete_many(project, body, call_id)}


@route("GET", f"{FACT}/history", viewer=True)
def get_history(service: Service, project: ProjectAdmin, id: str, query: Paging) -> History:
    """List a fact's revisions, newest first, from the current one."""
    return service.admin_facts.history(project, id, query)


@route("DELETE", f"{FACT}/history")
def purge_history(service: Service, project: ProjectAdmin, id: str) -> Progress:
    """Remove a fact's earlier revisions for good, and keep the fact. Repeat until done."""
    return service.purging.history(project, id)


@route("POST", f"{FACT}/restore")
def restore_fact(
    service: Service, project: ProjectAdmin, id: str, body: Restore, call_id: str | None
) -> AdminFactView:
    """Bring a revision back, as a new one."""
    return service.admin_facts.restore(project, id, body, call_id)
