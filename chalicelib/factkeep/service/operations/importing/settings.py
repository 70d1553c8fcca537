"""The projects and agents that a backup brings."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from factkeep.service.auth.authenticator import Authenticator, check_slug
from factkeep.service.domain.admin_inputs import AgentChange
from factkeep.service.domain.errors import NotFound
from factkeep.service.domain.identity import Agent
from factkeep.service.domain.inputs import parse
from factkeep.service.operations.credentials import first_agent
from factkeep.service.operations.export_stamps import Stamp, agent_stamp
from factkeep.service.operations.importing.previews import differences
from factkeep.service.operations.importing.protocol import RecordResult, Status
from factkeep.service.operations.importing.run import Run
from factkeep.service.operations.projects import Projects, agent_view

_NOT_SETTINGS = ("format", "type", "project", "agent", "export_stamp")


class ProjectRecords:
    def __init__(self, projects: Projects, run: Run) -> None:
        self._projects = projects
        self._run = run

    def check(self, record: dict[str, Any]) -> str:
        name = self._run.targets.declare(record.get("project"))
        self._run.targets.was_empty(name)
        return name

    def apply(self, checked: Sequence[str], *, write: bool) -> list[RecordResult]:
        run = self._run
        new = {name for name in checked if run.targets.caller(name) is None}
        run.counts["projects"] += len(new)
        for name in new if write else ():
            self._projects.put(run.admin, name)
            run.targets.created(name)
        return [{"status": "created" if name in new else "unchanged"} for name in checked]


class _AgentRow(NamedTuple):
    project: str
    agent: str
    change: AgentChange
    result: RecordResult


class AgentRecords:
    def __init__(self, projects: Projects, auth: Authenticator, run: Run) -> None:
        self._projects = projects
        self._auth = auth
        self._run = run

    def check(self, record: dict[str, Any]) -> _AgentRow:
        project = self._run.targets.project(record.get("project"))
        name = check_slug("agent", str(record.get("agent") or ""))
        change = parse(AgentChange, {k: v for k, v in record.items() if k not in _NOT_SETTINGS})
        agent = self._stored(project, name)
        stored = dict(agent_view(agent)) if agent else {}
        changed = differences(stored, change.model_dump(exclude_unset=True))
        if agent and not changed:
            return _AgentRow(project, name, change, {"status": "unchanged"})
        status = self._status(project, name, agent, Stamp.read(record.get("export_stamp")))
        held = agent.scopes.get("organization") if agent else None
        grants = (change.scopes or {}).get("organization") == "write" != held
        if grants and status in ("created", "updated"):
            self._run.admin.check_project(None)
        result: RecordResult = {"status": status}
        result["preview"] = {
            "type": "agent",
            "project": project,
            "scope": None,
            "user": None,
            "thread": None,
            "key": name,
            "exists": agent is not None,
            "differences": changed,
        }
        return _AgentRow(project, name, change, result)

    def apply(self, checked: Sequence[_AgentRow], *, write: bool) -> list[RecordResult]:
        for project, name, change, result in checked:
            self._run.counts["agents_kept"] += result["status"] in ("skipped", "stale")
            if result["status"] not in ("created", "updated"):
                continue
            self._run.counts["agents"] += 1
            if write and (caller := self._run.targets.caller(project)):
                self._projects.put_agent(caller, name, change)
                if change.memory_enabled and change.scopes == {}:
                    # Switching memory on has added the thread scope.
                    self._projects.put_agent(caller, name, change)
        return [row.result for row in checked]

    def _stored(self, project: str, name: str) -> Agent | None:
        caller = self._run.targets.caller(project)
        try:
            return self._auth.agent_of(caller.project, name) if caller else None
        except NotFound:
            return None

    def _status(self, project: str, name: str, agent: Agent | None, stamp: Stamp | None) -> Status:
        request, targets = self._run.request, self._run.targets
        empty = targets.was_empty(project)
        now = agent_stamp(targets.origin(project), agent or Agent(name, ""))
        from_here = stamp is not None and stamp.place == now.place
        if from_here and (agent is None or stamp != now) and not (empty or request.force):
            return "stale"
        if agent is None:
            return "created"
        # Nobody chose the settings of the agent that a new server starts with.
        untouched = project == "default" and agent_view(agent) == agent_view(first_agent())
        restoring = not from_here and (empty or untouched)
        return "updated" if request.overwrite or restoring else "skipped"
