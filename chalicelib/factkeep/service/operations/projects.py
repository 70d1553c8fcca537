"""Projects and their agents."""

from secrets import token_hex
from typing import cast

from msgspec.structs import replace
from typing_extensions import TypedDict

from factkeep.service.auth.authenticator import Authenticator, check_slug
from factkeep.service.domain.admin_inputs import AgentChange
from factkeep.service.domain.audit import Details
from factkeep.service.domain.clock import Clock, attempts, iso
from factkeep.service.domain.errors import Busy, Conflict
from factkeep.service.domain.facts import SCOPES, Scope
from factkeep.service.domain.identity import (
    Access,
    AdminCaller,
    Agent,
    Project,
    ProjectAdmin,
    Secrets,
)
from factkeep.service.domain.inputs import Paging
from factkeep.service.operations.audit import Audit
from factkeep.service.operations.paging import page_of
from factkeep.service.storage.directory import Directory


class ProjectView(TypedDict):
    id: str
    created_at: str
    deleting: bool


class ProjectPage(TypedDict):
    projects: list[ProjectView]
    next_cursor: str | None


class AgentView(TypedDict):
    id: str
    memory_enabled: bool
    scopes: dict[Scope, Access]
    thread_ttl_seconds: int | None
    secrets: Secrets
    conversations: bool
    conversation_days: int
    writes_per_minute: int | None


class AgentPage(TypedDict):
    agents: list[AgentView]
    next_cursor: str | None


def new_uid() -> str:
    return token_hex(8)


def project_view(project: Project) -> ProjectView:
    return {"id": project.id, "created_at": project.created_at, "deleting": project.deleting}


def agent_view(agent: Agent) -> AgentView:
    return {
        "id": agent.id,
        "memory_enabled": agent.memory_enabled,
        "scopes": {scope: agent.scopes[scope] for scope in SCOPES if scope in agent.scopes},
        "thread_ttl_seconds": agent.thread_ttl_seconds,
        "secrets": agent.secrets,
        "conversations": agent.conversations,
        "conversation_days": agent.conversation_days,
        "writes_per_minute": agent.writes_per_minute,
    }


class Projects:
    def __init__(
        self, directory: Directory, auth: Authenticator, audit: Audit, clock: Clock
    ) -> None:
        self._audit = audit
        self._directory = directory
        self._auth = auth
        self._clock = clock

    def get(self, admin: AdminCaller, project_id: str) -> ProjectView:
        return project_view(self._auth.enter(admin, project_id, deleting=True).project)

    def agent(self, caller: ProjectAdmin, agent_id: str) -> AgentView:
        return agent_view(self._auth.agent_of(caller.project, agent_id))

    def put(self, admin: AdminCaller, project_id: str) -> ProjectView:
        admin.check_project(check_slug("project", project_id))
        projects = self._directory.projects
        for _ in attempts():
            if (found := projects.get(project_id)) is None:
                admin.check_project(None)
                project = Project(project_id, new_uid(), iso(self._clock()))
                event = self._audit.event(admin, "create_project", project)
                if self._directory.commit(projects.put(project), *event):
                    return project_view(project)
            elif found.record.deleting:
                raise Conflict(
                    f"The project {project_id} is still being deleted.",
                    "Repeat its DELETE until it is done, then create it again.",
                    code="project_deleting",
                )
            else:
                return project_view(found.record)
        raise Busy

    def page(self, admin: AdminCaller, paging: Paging) -> ProjectPage:
        if admin.project is not None:
            own = self._auth.enter(admin, admin.project).project
            return {"projects": [project_view(own)], "next_cursor": None}
        rows, cursor = page_of(
            "projects", paging, self._directory.projects.scan, lambda row: row.record.id
        )
        return {"projects": [project_view(row.record) for row in rows], "next_cursor": cursor}

    def agents(self, caller: ProjectAdmin, paging: Paging) -> AgentPage:
        agents = self._directory.agents(caller.project.uid)
        rows, cursor = page_of(caller.project.uid, paging, agents.scan, lambda row: row.record.id)
        return {"agents": [agent_view(row.record) for row in rows], "next_cursor": cursor}

    def put_agent(self, caller: ProjectAdmin, agent_id: str, change: AgentChange) -> AgentView:
        agents = self._directory.agents(caller.project.uid)
        for _ in attempts():
            found = agents.get(check_slug("agent", agent_id))
            before = found.record if found else Agent(agent_id, new_uid())
            after = _changed(before, change)
            if after.writes_organization and not before.writes_organization:
                caller.check_writes("organization")
            same = found is not None and after == before
            details = _changes(before if found else None, after)
            event = self._audit.event(caller.admin, "change_agent", caller.project, details=details)
            if same or self._directory.commit(agents.put(after, found), *event):
                self._auth.forget()
                return agent_view(after)
        raise Busy

    def delete_agent(self, caller: ProjectAdmin, agent_id: str) -> bool:
        agents, keys = self._directory.agents(caller.project.uid), self._directory.keys
        found = agents.get(check_slug("agent", agent_id))
        details: Details = {"agent": agent_id}
        event = self._audit.event(caller.admin, "delete_agent", caller.project, details=details)
        current = found
        for _ in attempts():
            if current is None or self._directory.commit(agents.delete(current), *event):
                break
            current = agents.get(agent_id)
        else:
            raise Busy
        self._auth.forget()
        # Its keys die with the agent's uid; removing their records only tidies the list.
        owner = (caller.project.uid, agent_id)
        records = (row.record for row in keys.scan())
        keys.remove(key.id for key in records if (key.project_uid, key.agent) == owner)
        return found is not None


def _changes(before: Agent | None, after: Agent) -> Details:
    """For the audit log: the settings that differ, as they are now."""
    old = dict(agent_view(before or Agent(after.id, after.uid)))
    new = {name: now for name, now in agent_view(after).items() if now != old[name]}
    return cast(Details, {"agent": after.id, **({} if before else {"created": True}), **new})


def _changed(agent: Agent, change: AgentChange) -> Agent:
    given = {name: getattr(change, name) for name in change.model_fields_set}
    # For these, 0 also means none.
    given |= {name: given[name] or None for name in AgentChange.nullable & given.keys()}
    after = replace(agent, **given)
    if after.memory_enabled and not agent.memory_enabled and not after.scopes:
        return replace(after, scopes={"thread": "write"})
    return after
