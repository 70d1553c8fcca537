"""From a request's headers to its caller."""

import re
from collections.abc import Mapping
from hmac import compare_digest
from time import monotonic
from typing import NamedTuple
from urllib.parse import unquote

from msgspec.structs import replace

from factkeep.service.auth import tokens
from factkeep.service.auth.keys import ID_CHARS, key_digest
from factkeep.service.auth.last_use import LastUse
from factkeep.service.domain.clock import Clock
from factkeep.service.domain.dates import time_zone
from factkeep.service.domain.errors import BadInput, Forbidden, NotFound, Unauthenticated
from factkeep.service.domain.identity import (
    IN_PROCESS_KEY_ID,
    AdminCaller,
    Agent,
    AgentCaller,
    ApiKey,
    Project,
    ProjectAdmin,
)
from factkeep.service.domain.inputs import SLUG_PATTERN, check_owner_id
from factkeep.service.domain.placeholders import check_real_id
from factkeep.service.storage.directory import Directory

Headers = Mapping[str, str]
"""With names in lower case."""

# The promise is five seconds; the rest is for the request that is under way.
CACHE_SECONDS = 4.0
_MOST_CACHED = 10_000
_SLUG = re.compile(SLUG_PATTERN)


class _Grant(NamedTuple):
    key: ApiKey
    project: Project | None
    agent: Agent | None
    stale_at: float


_OWNER = _Grant(
    ApiKey(id=IN_PROCESS_KEY_ID, role="admin", digest="", created_at="", name="in process"),
    None,
    None,
    0,
)


def check_slug(kind: str, text: str) -> str:
    if not _SLUG.fullmatch(text):
        raise BadInput(
            f"That is not a valid {kind} id.", "An id is 1 to 64 of a-z, 0-9, `_` and `-`."
        )
    return text


class Authenticator:
    def __init__(self, directory: Directory, clock: Clock, owner_key: str | None = None) -> None:
        """`owner_key` is an admin key that only this process knows."""
        self._directory = directory
        self._clock = clock
        self._owner = key_digest(owner_key) if owner_key else None
        self.last_use = LastUse(directory)
        self._grants: dict[str, _Grant] = {}
        self._acted_as: dict[tuple[str, str], tuple[Project, Agent, float]] = {}

    def forget(self) -> None:
        """Makes a changed key or setting hold at once in this process."""
        # New dicts, so that a read that began before the change fills only the old ones.
        self._grants, self._acted_as = {}, {}

    def admin(self, headers: Headers) -> AdminCaller:
        key = self._credential(headers)[0].key
        if key.role == "agent":
            raise Forbidden("This route is for admins.", "Use an admin key.")
        return AdminCaller.holding(key)

    def agent(self, headers: Headers) -> AgentCaller:
        (key, project, agent, _), claims = self._credential(headers)
        user, thread = _owner_id(headers, "user"), _owner_id(headers, "thread")
        admin = None
        if project is None or agent is None:
            admin = AdminCaller.holding(key)
            project, agent = self._act_as(admin, headers)
        elif claims is not None:
            user, thread = _pin("user", claims.user, user), _pin("thread", claims.thread, thread)
        elif key.user is not None:
            user = _pin("user", key.user, user)
        _check_real("user", user)
        _check_real("thread", thread)
        own_key = None if admin or claims else key
        zone = time_zone(headers.get("x-time-zone"))
        return AgentCaller(project, agent, user, thread, own_key, admin, zone)

    def enter(self, admin: AdminCaller, project_id: str, *, deleting: bool = False) -> ProjectAdmin:
        """Never cached: an admin's write must not land in a project that is gone."""
        admin.check_project(check_slug("project", project_id))
        found = self._directory.projects.get(project_id)
        if found is None or (found.record.deleting and not deleting):
            raise NotFound(
                f"There is no project {project_id}.",
                f"Check the id, or create it with PUT /v1/admin/projects/{project_id}.",
                code="project_not_found",
            )
        return ProjectAdmin(admin, found.record)

    def agent_of(self, project: Project, agent_id: str) -> Agent:
        found = self._directory.agents(project.uid).get(check_slug("agent", agent_id))
        if found is None:
            raise NotFound(
                f"The project {project.id} has no agent {agent_id}.",
                "Check the id, or create the agent first.",
                code="agent_not_found",
            )
        return found.record

    def _act_as(self, admin: AdminCaller, headers: Headers) -> tuple[Project, Agent]:
        project_id, agent_id = headers.get("x-project-id", admin.project), headers.get("x-agent-id")
        if not project_id or not agent_id:
            raise Forbidden(
                "This route is for agents, and the key is an admin key.",
                "Use an agent key, or name an agent in the headers X-Project-Id and X-Agent-Id.",
                code="agent_required",
            )
        admin.check_project(project_id)
        # Cached as long as the agent's own key would be.
        cache, now = self._acted_as, monotonic()
        project, agent, stale_at = cache.get((project_id, agent_id), (None, None, now))
        if project is None or agent is None or now >= stale_at:
            project = self.enter(admin, project_id).project
            agent = self.agent_of(project, agent_id)
            cache[project_id, agent_id] = project, agent, now + CACHE_SECONDS
        if admin.project is not None and agent.writes_organization:
            agent = replace(agent, scopes={**agent.scopes, "organization": "read"})
        return project, agent

    def _credential(self, headers: Headers) -> tuple[_Grant, tokens.Claims | None]:
        scheme, _, credential = headers.get("authorization", "").partition(" ")
        credential = credential.strip()
        if scheme.lower() != "bearer" or not credential:
            raise Unauthenticated(
                "The call has no credential.", "Send the header `Authorization: Bearer <key>`."
            )
        if key_id := tokens.key_id_in(credential):
            grant = self._grant(key_id)
            claims = tokens.verify(grant.key, credential) if grant else None
            if grant and claims and self._clock() < claims.expires:
                return self._used(grant), claims
            raise Unauthenticated(
                "The token has expired or is not valid.", "Mint another with POST /v1/tokens."
            )
        digest = key_digest(credential)
        if self._owner and compare_digest(self._owner, digest):
            return _OWNER, None
        grant = self._grant(digest[:ID_CHARS])
        if grant and compare_digest(grant.key.digest, digest):
            return self._used(grant), None
        raise Unauthenticated(
            "The key is not valid.", "Check that it was copied whole, and has not been revoked."
        )

    def _used(self, grant: _Grant) -> _Grant:
        now = self._clock()
        if grant.key.expired(now):
            raise Unauthenticated(
                "The key has expired.", "Ask an admin for a new one.", code="key_expired"
            )
        self.last_use.note(grant.key.id, now)
        return grant

    def _grant(self, key_id: str) -> _Grant | None:
        """A miss is never cached, so a new key works everywhere at once."""
        grants, now = self._grants, monotonic()
        grant = grants.get(key_id)
        if grant is not None and now < grant.stale_at:
            return grant
        found = self._directory.keys.get(key_id)
        if found is None:
            return None
        key = found.record
        project, agent = self._directory.project_and_agent(key)
        if (key.project and (not project or project.deleting)) or (key.agent and not agent):
            return None
        if len(grants) >= _MOST_CACHED:
            grants.clear()
        grants[key_id] = grant = _Grant(key, project, agent, now + CACHE_SECONDS)
        return grant


def _owner_id(headers: Headers, kind: str) -> str | None:
    given = headers.get(f"x-{kind}-id")
    if not given:
        return given
    try:
        return check_owner_id(unquote(given, errors="strict"))
    except ValueError as error:
        cause = "is not UTF-8" if isinstance(error, UnicodeError) else error
        raise BadInput(
            f"The header X-{kind.title()}-Id {cause}.", "Send the id as percent-encoded UTF-8."
        ) from None


def _check_real(kind: str, given: str | None) -> None:
    try:
        if given is not None:
            check_real_id(given)
    except ValueError as error:
        raise BadInput(
            f"The {kind} id {error}. Everyone who sent it would share one memory.",
            f"The application must put the real id in X-{kind.title()}-Id, or leave that out.",
            code="bad_identity" if given else f"{kind}_required",
        ) from None


def _pin(kind: str, pinned: str | None, given: str | None) -> str | None:
    if given is not None and given != pinned:
        raise Forbidden(
            f"This credential is not for that {kind}.",
            f"Leave out the header X-{kind.title()}-Id, or use a credential for that {kind}.",
            code="wrong_identity",
        )
    return pinned
