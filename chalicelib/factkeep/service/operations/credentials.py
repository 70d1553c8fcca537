"""Issuing and revoking keys, and minting tokens."""

from typing import NamedTuple, cast

from typing_extensions import TypedDict

from factkeep.service.auth import tokens
from factkeep.service.auth.authenticator import Authenticator
from factkeep.service.auth.keys import ID_CHARS, SHORTEST_KEY, key_record, new_secret
from factkeep.service.domain.admin_inputs import KeyFilter, NewKey, NewToken
from factkeep.service.domain.clock import Clock, attempts, iso
from factkeep.service.domain.errors import BadInput, Busy, Conflict, Forbidden, NotFound
from factkeep.service.domain.identity import AdminCaller, Agent, AgentCaller, ApiKey, Project, Role
from factkeep.service.operations.paging import page_of
from factkeep.service.operations.projects import new_uid
from factkeep.service.storage.directory import Directory, DirectoryChange, Versioned


class KeyView(TypedDict):
    id: str
    role: Role
    project: str | None
    agent: str | None
    user: str | None
    name: str | None
    created_at: str


class IssuedKey(KeyView):
    key: str


class KeyPage(TypedDict):
    keys: list[KeyView]
    next_cursor: str | None


class Token(TypedDict):
    token: str
    expires_at: str


class FirstKeys(NamedTuple):
    admin: str
    agent: str


def key_view(key: ApiKey) -> KeyView:
    return cast(KeyView, {name: getattr(key, name) for name in KeyView.__annotations__})


def first_agent() -> Agent:
    """The agent that a new store starts with."""
    return Agent(
        "assistant",
        new_uid(),
        True,
        {"thread": "write", "user": "write", "project": "read", "organization": "read"},
    )


class Credentials:
    def __init__(self, directory: Directory, auth: Authenticator, clock: Clock) -> None:
        self._directory = directory
        self._keys = directory.keys
        self._auth = auth
        self._clock = clock

    def issue(self, admin: AdminCaller, new: NewKey) -> IssuedKey:
        project = agent = None
        if new.role == "admin" and (new.agent or new.user):
            raise BadInput("An admin key has no agent or user.", 'Use the role "agent" for that.')
        if new.role == "agent" and not (new.project and new.agent):
            raise BadInput("An agent key needs a project and an agent.", "Give both.")
        admin.check_project(new.project)
        if new.project:
            project = self._auth.enter(admin, new.project).project
            agent = self._auth.agent_of(project, new.agent) if new.agent else None
        if agent and agent.writes_organization:
            admin.check_project(None)
        secret = new_secret(new.role)
        key = key_record(
            secret, self._clock(), name=new.name, project=project, agent=agent, user=new.user
        )
        self._add(key)
        return {**key_view(key), "key": secret}

    def page(self, admin: AdminCaller, wanted: KeyFilter) -> KeyPage:
        project = wanted.project or admin.project
        admin.check_project(project)
        rows, cursor = page_of(
            f"keys {project}",
            wanted,
            self._keys.scan,
            lambda row: row.record.id,
            keep=lambda row: project in (None, row.record.project),
        )
        return {"keys": [key_view(row.record) for row in rows], "next_cursor": cursor}

    def revoke(self, admin: AdminCaller, key_id: str) -> None:
        found = self._keys.get(key_id) if len(key_id) == ID_CHARS else None
        if found is None or admin.project not in (None, found.record.project):
            raise NotFound("There is no such key.", "List the keys for their ids.")
        for _ in attempts():
            writes: list[DirectoryChange] = [self._keys.delete(found)]
            if found.record.runs_organization:
                writes.append(self._another_admin_key(found))
            if self._directory.commit(*writes) or self._keys.get(key_id) != found:
                self._auth.forget()
                return
        raise Busy

    def mint(self, caller: AgentCaller, new: NewToken) -> Token:
        if caller.key is None:
            raise Forbidden("Only an agent key mints tokens.", "Call with the agent key.")
        if caller.key.user not in (None, new.user):
            raise Forbidden(
                "This key is not for that user.",
                "Mint the token for the key's own user.",
                code="wrong_identity",
            )
        claims = tokens.Claims(new.user, new.thread, self._clock() + new.ttl_seconds)
        return {"token": tokens.mint(caller.key, claims), "expires_at": iso(claims.expires)}

    def set_up(self, admin_key: str | None = None) -> FirstKeys | None:
        """For whoever holds the store itself. Returns keys only on a store's first start."""
        if admin_key is not None and (
            len(admin_key) < SHORTEST_KEY or admin_key != admin_key.strip()
        ):
            raise BadInput(
                f"FACTKEEP_ADMIN_KEY needs {SHORTEST_KEY} or more characters, "
                "with no space at either end.",
                "Set a longer one, or unset it to have a key made.",
            )
        now = self._clock()
        first = FirstKeys(admin_key or new_secret("admin"), new_secret("agent"))
        admin = key_record(
            first.admin, now, name="FACTKEEP_ADMIN_KEY" if admin_key else "first key"
        )
        own_key_id = None
        # Of several processes that start together, one sets the store up and shows the keys.
        # DynamoDB may cancel all of their transactions, so a conflict does not say who won.
        for _ in attempts():
            if started := self._directory.first_run():
                break
            project, agent, writes = self._defaults()
            key = key_record(first.agent, now, name="first key", project=project, agent=agent)
            own_key_id = key.id
            writes += [self._directory.note_first_run(key.id), self._keys.put(admin)]
            if self._directory.commit(*writes, self._keys.put(key)):
                return first
        else:
            raise Busy
        if started == own_key_id:
            return first
        if admin_key:
            self._add(admin)
        return None

    def set_up_without_keys(self) -> None:
        """For use in process. The keys wait for the first start of a server, which shows them."""
        if not self._directory.first_run() and (writes := self._defaults()[2]):
            self._directory.commit(*writes)

    def _defaults(self) -> tuple[Project, Agent, list[DirectoryChange]]:
        """The first project and agent, and the writes that make whichever is missing."""
        projects = self._directory.projects
        old_project = projects.get("default")
        project = (
            old_project.record if old_project else Project("default", new_uid(), iso(self._clock()))
        )
        writes: list[DirectoryChange] = [] if old_project else [projects.put(project)]
        agents = self._directory.agents(project.uid)
        if old_agent := agents.get("assistant"):
            return project, old_agent.record, writes
        agent = first_agent()
        return project, agent, [*writes, agents.put(agent)]

    def _add(self, key: ApiKey) -> None:
        for _ in attempts():
            if self._keys.get(key.id) or self._directory.commit(self._keys.put(key)):
                return
        raise Busy

    def _another_admin_key(self, leaving: Versioned[ApiKey]) -> DirectoryChange:
        """Checked in the same transaction, so two admins cannot revoke each other at once."""
        for row in self._keys.scan():
            if row.record.runs_organization and row.record.id != leaving.record.id:
                return self._keys.unchanged(row)
        raise Conflict(
            "This is the organization's last admin key.",
            "Create another admin key first.",
            code="last_admin_key",
        )
