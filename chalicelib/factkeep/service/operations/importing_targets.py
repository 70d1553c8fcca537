"""Where an import's records may go, and the projects and agents that a backup brings."""

from msgspec.structs import replace

from factkeep.files.records import Draft, Record
from factkeep.service.auth.authenticator import Authenticator, check_slug
from factkeep.service.domain.admin_inputs import AgentChange
from factkeep.service.domain.errors import BadInput, NotFound
from factkeep.service.domain.facts import Author
from factkeep.service.domain.identity import AdminCaller, ProjectAdmin
from factkeep.service.domain.inputs import parse
from factkeep.service.operations.importing_writes import Job
from factkeep.service.operations.projects import Projects

_NO_UID = "new"
"""Starts the stand-in uid of a project that is yet to be created. A real one is hexadecimal."""


class Targets:
    """One request's view of the projects. `planned` are those that the file has declared."""

    def __init__(
        self,
        auth: Authenticator,
        projects: Projects,
        admin: AdminCaller,
        default: str | None,
        planned: set[str],
        *,
        confined: bool,
    ) -> None:
        self._auth = auth
        self._projects = projects
        self._admin = admin
        self._default = default
        self._planned = planned
        self._confined = confined
        self._entered: dict[str, ProjectAdmin | None] = {}
        self._uids: dict[str | None, str] = {}
        if default is not None:
            self._entered[default] = auth.enter(admin, default)

    def job(self, record: Record, draft: Draft) -> Job:
        author: Author | None = draft.fields.get("updated_by")
        if draft.scope == "organization":
            self._admin.check_project(None)
            uid = ""
            home = self._uid(author.project) if author and author.project else None
        else:
            if record.project not in self._uids:
                self._uids[record.project] = self._required(self._named(record))
            uid = home = self._uids[record.project]
        # Erasure must reach every place that names a user. Where it could not, the name goes.
        if author and author.user is not None:
            private = draft.scope in ("user", "thread")
            if home is None or (private and author.user != draft.user):
                draft.fields["updated_by"] = replace(author, user=None)
        return Job(draft, uid, home)

    def add_project(self, record: Record, *, write: bool) -> bool:
        """Whether it is new."""
        name = check_slug("project", self._named(record, declares=True))
        repeated = name in self._planned
        self._planned.add(name)
        if self._enter(name) or (repeated and not write):
            return False
        self._admin.check_project(None)
        if write:
            self._projects.put(self._admin, name)
            del self._entered[name]
            self._uids.pop(name, None)
        return True

    def set_agent(self, record: Record, *, overwrite: bool, write: bool) -> bool:
        """Whether it is new, or its settings change."""
        self._required(project := self._named(record))
        name = check_slug("agent", record.agent or "")
        settings = {field: getattr(record, field) for field in AgentChange.model_fields}
        change, caller = parse(AgentChange, settings), self._enter(project)
        try:
            agent = self._auth.agent_of(caller.project, name) if caller else None
        except NotFound:
            agent = None
        if agent is not None:
            same = all(getattr(agent, field) == getattr(change, field) for field in settings)
            if same or not overwrite:
                return False
        grants = (change.scopes or {}).get("organization") == "write"
        if grants and not (agent and agent.writes_organization):
            self._admin.check_project(None)
        if write and caller:
            self._projects.put_agent(caller, name, change)
            if change.memory_enabled and change.scopes == {}:
                # Switching memory on has added the thread scope.
                self._projects.put_agent(caller, name, change)
        return True

    def _named(self, record: Record, *, declares: bool = False) -> str:
        name = record.project or self._default
        if name is None:
            raise BadInput(
                "The row names no project.", "Give one with --project.", code="project_required"
            )
        if name != self._default:
            check_slug("project", name)
            self._admin.check_project(name)
            # Only a backup, which declares its projects, reaches past the one that was chosen.
            stray = self._default is not None and not declares and name not in self._planned
            if self._confined or stray:
                raise BadInput(
                    f"The row belongs to the project {name}.",
                    "Import it there, or choose no project, so that each row goes to its own.",
                    code="other_project",
                )
        return name

    def _required(self, name: str) -> str:
        if (uid := self._uid(name)) is None:
            raise BadInput(
                f"There is no project {name}.", "Create it first.", code="project_not_found"
            )
        return uid

    def _uid(self, name: str) -> str | None:
        if caller := self._enter(name):
            return caller.project.uid
        return _NO_UID + name if name in self._planned else None

    def _enter(self, name: str) -> ProjectAdmin | None:
        if name not in self._entered:
            try:
                self._entered[name] = self._auth.enter(self._admin, name)
            except (NotFound, BadInput):
                self._entered[name] = None
        return self._entered[name]
