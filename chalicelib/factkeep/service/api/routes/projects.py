"""Admin routes for projects and agents."""

from factkeep.service.api.routing import route
from factkeep.service.bootstrap import Service
from factkeep.service.domain.admin_inputs import AgentChange, Erase, Nothing
from factkeep.service.domain.identity import AdminCaller, ProjectAdmin
from factkeep.service.domain.inputs import Paging
from factkeep.service.domain.replies import Erased, Progress, Removed
from factkeep.service.operations.projects import AgentPage, AgentView, ProjectPage, ProjectView

PROJECT = "/v1/admin/projects/{project}"


@route("GET", "/v1/admin/projects", viewer=True)
def list_projects(service: Service, admin: AdminCaller, query: Paging) -> ProjectPage:
    """List the projects that this key opens."""
    return service.projects.page(admin, query)


@route("GET", PROJECT, viewer=True)
def get_project(service: Service, admin: AdminCaller, project_id: str) -> ProjectView:
    """Read a project."""
    return service.projects.get(admin, project_id)


@route("PUT", PROJECT)
def put_project(
    service: Service, admin: AdminCaller, project_id: str, body: Nothing
) -> ProjectView:
    """Create a project, unless it exists."""
    return service.projects.put(admin, project_id)


@route("DELETE", PROJECT)
def delete_project(service: Service, admin: AdminCaller, project_id: str) -> Progress:
    """Remove a project with its facts, agents and keys. Repeat until done."""
    return service.erasure.delete_project(admin, project_id)


@route("POST", f"{PROJECT}/erase")
def erase_user(service: Service, project: ProjectAdmin, body: Erase) -> Erased:
    """Remove all that the project holds about a user, and revoke their keys. Repeat until done."""
    return service.erasure.erase_user(project, body.user)


@route("GET", f"{PROJECT}/agents", viewer=True)
def list_agents(service: Service, project: ProjectAdmin, query: Paging) -> AgentPage:
    """List a project's agents."""
    return service.projects.agents(project, query)


@route("GET", f"{PROJECT}/agents/{{agent}}", viewer=True)
def get_agent(service: Service, project: ProjectAdmin, agent_id: str) -> AgentView:
    """Read an agent's memory settings."""
    return service.projects.agent(project, agent_id)


@route("PUT", f"{PROJECT}/agents/{{agent}}")
def put_agent(
    service: Service, project: ProjectAdmin, agent_id: str, body: AgentChange
) -> AgentView:
    """Create an agent, or change its memory settings."""
    return service.projects.put_agent(project, agent_id, body)


@route("DELETE", f"{PROJECT}/agents/{{agent}}")
def delete_agent(service: Service, project: ProjectAdmin, agent_id: str) -> Removed:
    """Remove an agent and revoke its keys. Its facts stay."""
    return {"deleted": service.projects.delete_agent(project, agent_id)}
