"""Projects, agents and keys, and what a caller made from them may touch."""

from datetime import UTC, date, datetime, tzinfo
from typing import Literal

from msgspec import Struct

from factkeep.service.domain.clock import iso
from factkeep.service.domain.errors import BadInput, Forbidden
from factkeep.service.domain.facts import SCOPES, Author, Scope

Access = Literal["read", "propose", "write"]
Secrets = Literal["refuse", "allow"]
Role = Literal["admin", "viewer", "agent"]

IN_PROCESS_KEY_ID = "local"

_DEFAULT_ORDER: tuple[Scope, ...] = ("user", "thread", "project", "organization")
# The scopes that a call can name, by whether it has a user id and a thread id.
_WITH_IDS = {
    (user, thread): [s for s in SCOPES if {"user": user, "thread": thread}.get(s, True)]
    for user in (False, True)
    for thread in (False, True)
}


class Project(Struct, frozen=True, omit_defaults=True):
    id: str
    # Data is stored under the uid, so a project made again under an old name starts empty.
    uid: str
    created_at: str
    deleting: bool = False


class Agent(Struct, frozen=True, omit_defaults=True):
    id: str
    uid: str
    memory_enabled: bool = False
    scopes: dict[Scope, Access] = {}
    thread_ttl_seconds: int | None = None
    secrets: Secrets = "refuse"
    conversations: bool = False
    conversation_days: int = 365
    writes_per_minute: int | None = None

    @property
    def default_scope(self) -> Scope | None:
        return next((scope for scope in _DEFAULT_ORDER if scope in self.scopes), None)

    @property
    def writes_organization(self) -> bool:
        return self.scopes.get("organization") == "write"


class ApiKey(Struct, frozen=True, kw_only=True, omit_defaults=True):
    id: str
    role: Role
    digest: str
    created_at: str
    name: str | None = None
    project: str | None = None
    project_uid: str | None = None
    agent: str | None = None
    agent_uid: str | None = None
    user: str | None = None
    token_secret: str | None = None
    expires_at: str | None = None
    last_used_at: str | None = None
    issued: bool = False
    """Made on request, and not from the environment or by a store's first start."""

    def expired(self, now: float) -> bool:
        return self.expires_at is not None and self.expires_at <= iso(now)

    @property
    def runs_organization(self) -> bool:
        return self.role == "admin" and self.project is None


class AdminCaller(Struct, frozen=True):
    key_id: str | None = None
    name: str | None = None
    project: str | None = None
    """Set where the key was issued for one project."""
    viewer: bool = False

    @classmethod
    def holding(cls, key: ApiKey) -> "AdminCaller":
        return cls(key.id, key.name, key.project, key.role == "viewer")

    @property
    def in_process(self) -> bool:
        """The program that has opened the data folder itself."""
        return self.key_id == IN_PROCESS_KEY_ID

    def check_not_viewer(self) -> None:
        if self.viewer:
            raise Forbidden(
                "This is a viewer's key, which changes nothing.",
                "Use an admin key.",
                code="viewer_read_only",
            )

    @property
    def author(self) -> Author:
        return Author("admin", key_id=self.key_id, name=self.name)

    def check_project(self, project: str | None) -> None:
        """`None` stands for the whole organization."""
        if self.project is not None and project != self.project:
            raise Forbidden(
                f"This admin key is for the project {self.project} only.",
                "Use an admin key of the whole organization.",
            )


class ProjectAdmin(Struct, frozen=True):
    """An admin inside a project that exists, and that their key opens."""

    admin: AdminCaller
    project: Project

    def check_writes(self, scope: Scope) -> None:
        if scope == "organization":
            self.admin.check_project(None)


class AgentCaller(Struct, frozen=True):
    project: Project
    agent: Agent
    user: str | None = None
    thread: str | None = None
    key: ApiKey | None = None
    """The agent key that was presented; not set for a token or an admin."""
    admin: AdminCaller | None = None
    """Set where an admin acts as the agent."""
    time_zone: tzinfo = UTC

    @property
    def names_time_zone(self) -> bool:
        return self.time_zone is not UTC

    @property
    def author(self) -> Author:
        key_id = self.admin.key_id if self.admin else None
        return Author("agent", self.project.id, self.agent.id, self.user, key_id)

    def today(self, now: float) -> date:
        return datetime.fromtimestamp(now, self.time_zone).date()

    def reachable(self) -> list[Scope]:
        """The scopes that are on and whose id this call has, narrowest first."""
        on = self.agent.scopes if self.agent.memory_enabled else {}
        return [s for s in _WITH_IDS[self.user is not None, self.thread is not None] if s in on]

    def why_nothing_is_reachable(self) -> str:
        """An empty reply would otherwise pass for an empty memory."""
        if not self.agent.scopes:
            return "Memory cannot be reached: no scope is on for this agent."
        missing = " and no ".join(f"{scope} id" for scope in SCOPES if scope in self.agent.scopes)
        return f"Memory cannot be reached: the application gave no {missing}."

    def readable(self, named: Scope | None = None) -> list[Scope]:
        self._check_enabled()
        if named is None:
            return self.reachable()
        self._check_on(named)
        self._check_id(named)
        return [named]

    def check_not_viewer(self) -> None:
        if self.admin is not None:
            self.admin.check_not_viewer()

    def proposes_in(self, named: Scope | None) -> Scope | None:
        """The scope that a write is meant for, if there it must wait for an admin."""
        scope = named or self.agent.default_scope
        if scope is None or self.agent.scopes.get(scope) != "propose":
            return None
        self._check_enabled()
        return scope

    def writable(self, named: Scope | None = None) -> Scope:
        """The scope that a write lands in. It never falls through to a wider one."""
        self._check_enabled()
        scope = named or self.agent.default_scope or "thread"
        self._check_on(scope)
        if self.agent.scopes[scope] != "write":
            raise Forbidden(
                f"The {scope} scope is read-only for this agent.",
                self._offer("write"),
                code="scope_read_only",
            )
        self._check_id(scope)
        return scope

    def _check_enabled(self) -> None:
        if not self.agent.memory_enabled:
            raise Forbidden(
                "Memory is switched off for this agent.",
                "Carry on without memory. An admin can switch it on in the agent's settings.",
                code="memory_off",
            )

    def _check_on(self, scope: Scope) -> None:
        if scope not in self.agent.scopes:
            raise Forbidden(
                f"The {scope} scope is off for this agent.", self._offer("read"), code="scope_off"
            )

    def _check_id(self, scope: Scope) -> None:
        if scope not in _WITH_IDS[self.user is not None, self.thread is not None]:
            raise BadInput(
                f"The {scope} scope needs a {scope} id, and this call has none.",
                f"The application must send the X-{scope.title()}-Id header; "
                "no tool argument can replace it.",
                code=f"{scope}_required",
            )

    def _offer(self, access: Access) -> str:
        allowed = (access, "propose", "write")
        usable = [scope for scope in self.reachable() if self.agent.scopes[scope] in allowed]
        if not usable:
            return f"This agent can {access} no scope here. An admin can change its settings."
        return f"Scopes that this agent can {access} here: {', '.join(usable)}."
