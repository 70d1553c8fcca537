"""Issuing and revoking keys, and minting tokens."""

from contextlib import suppress
from typing import NamedTuple, cast

from msgspec.structs import replace
from typing_extensions import TypedDict

from factkeep.service.auth import tokens
from factkeep.service.auth.authenticator import Authenticator
from factkeep.service.auth.keys import (
    ID_CHARS,
    SHORTEST_KEY,
    key_digest,
    key_record,
    new_secret,
    repeatable_secret,
)
from factkeep.service.domain.admin_inputs import KeyFilter, NewKey, NewToken
from factkeep.service.domain.audit import AuditAction, Details
from factkeep.service.domain.clock import Clock, attempts, iso, seconds
from factkeep.service.domain.errors import (
    BadInput,
    Busy,
    Conflict,
    FieldProblem,
    Forbidden,
    NotFound,
)
from factkeep.service.domain.identity import (
    AdminCaller,
    Agent,
    AgentCaller,
    ApiKey,
    Project,
    ProjectAdmin,
    Role,
)
from factkeep.service.domain.inputs import iso_or_none
from factkeep.service.operations.audit import Audit
from factkeep.service.operations.paging import page_of
from factkeep.service.operations.projects import new_uid
from factkeep.service.storage.directory import Directory, DirectoryChange, Versioned
from factkeep.service.storage.receipts import first_salt
from factkeep.service.storage.revoked_keys import not_revoked, note_revoked, was_revoked

_VARIABLE = "FACTKEEP_ADMIN_KEY"
_OPERATOR = AdminCaller()


class KeyView(TypedDict):
    id: str
    role: Role
    project: str | None
    agent: str | None
    user: str | None
    name: str | None
    created_at: str
    expires_at: str | None
    last_used_at: str | None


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


class RepeatableCall(NamedTuple):
    id: str
    content: bytes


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
    def __init__(
        self, directory: Directory, auth: Authenticator, audit: Audit, clock: Clock
    ) -> None:
        self._audit = audit
        self._directory = directory
        self._keys = directory.keys
        self._auth = auth
        self._clock = clock

    def issue(
        self, admin: AdminCaller, new: NewKey, call: RepeatableCall | None = None
    ) -> IssuedKey:
        """A retry of the same `call` gets the same key, although no secret is stored."""
        project = agent = None
        if new.role != "agent" and (new.agent or new.user):
            raise BadInput(
                "Only an agent key has an agent or user.", 'Use the role "agent" for that.'
            )
        now = self._clock()
        if new.expires_at is not None and new.expires_at.timestamp() <= now:
            raise BadInput(
                "`expires_at` is in the past.",
                "Give a later time, or leave it out.",
                at=FieldProblem("expires_at", "in_past"),
            )
        if new.role == "agent" and not (new.project and new.agent):
            raise BadInput("An agent key needs a project and an agent.", "Give both.")
        admin.check_project(new.project)
        if new.project:
            project = self._auth.enter(admin, new.project).project
            agent = self._auth.agent_of(project, new.agent) if new.agent else None
        if agent and agent.writes_organization:
            admin.check_project(None)
        if call:
            salt = first_salt(self._directory.table, call.id, now)
            secret = repeatable_secret(new.role, salt, call.content)
        else:
            secret = new_secret(new.role)
        key = key_record(
            secret,
            now,
            name=new.name,
            project=project,
            agent=agent,
            user=new.user,
            viewer=new.role == "viewer",
        )
        key = replace(key, expires_at=iso_or_none(new.expires_at), issued=True)
        return {**key_view(self._add(key, admin)), "key": secret}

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
        keys = [key_view(row.record) for row in rows]
        for key in keys:
            key["last_used_at"] = self._auth.last_use.of(key["id"], key["last_used_at"])
        return {"keys": keys, "next_cursor": cursor}

    def revoke(self, admin: AdminCaller, key_id: str) -> None:
        found = self._keys.get(key_id) if len(key_id) == ID_CHARS else None
        if found is None or admin.project not in (None, found.record.project):
            raise NotFound("There is no such key.", "List the keys for their ids.")
        for _ in attempts():
            writes = self._revocation(admin, found)
            if found.record.runs_organization and not found.record.expired(self._clock()):
                writes.append(self._another_admin_key(found))
            # Storing its last use changes a key's record too.
            if self._directory.commit(*writes) or (found := self._keys.get(key_id)) is None:
                self._auth.forget()
                return
        raise Busy

    def revoke_pinned(self, caller: ProjectAdmin, user: str) -> int:
        """Revokes the project's keys that work only for this user, and counts them."""
        keys = (row.record for row in self._keys.scan())
        pinned = [
            key.id for key in keys if (key.project_uid, key.user) == (caller.project.uid, user)
        ]
        for key_id in pinned:
            with suppress(NotFound):
                self.revoke(caller.admin, key_id)
        return len(pinned)

    def mint(self, caller: AgentCaller, new: NewToken) -> Token:
        if caller.key is None:
            raise Forbidden("Only an agent key mints tokens.", "Call with the agent key.")
        if caller.key.user not in (None, new.user):
            raise Forbidden(
                "This key is not for that user.",
                "Mint the token for the key's own user.",
                code="wrong_identity",
            )
        ends = self._clock() + new.ttl_seconds
        if caller.key.expires_at is not None:
            ends = min(ends, seconds(caller.key.expires_at))
        claims = tokens.Claims(new.user, new.thread, ends)
        return {"token": tokens.mint(caller.key, claims), "expires_at": iso(claims.expires)}

    def set_up(self, admin_key: str | None = None) -> FirstKeys | None:
        """Run at start-up, with no credential. Returns keys only on a store's first start."""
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
        admin = key_record(first.admin, now, name=_VARIABLE if admin_key else "first key")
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
            writes += self._event(_OPERATOR, "issue_key", admin)
            writes += self._event(_OPERATOR, "issue_key", key, project)
            if self._directory.commit(*writes, self._keys.put(key)):
                return first
        else:
            raise Busy
        if started == own_key_id:
            return first
        if admin_key:
            self._adopt(admin)
        return None

    def is_revoked(self, secret: str) -> bool:
        return was_revoked(self._directory.table, key_digest(secret)[:ID_CHARS])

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

    def _add(self, key: ApiKey, admin: AdminCaller) -> ApiKey:
        event = self._event(admin, "issue_key", key)
        for _ in attempts():
            if found := self._keys.get(key.id):
                return found.record
            if was_revoked(self._directory.table, key.id):
                raise Conflict(
                    "An earlier try of this call issued a key, which has been revoked since.",
                    "For another key, send a new Idempotency-Key.",
                    code="key_revoked",
                )
            if self._directory.commit(self._keys.put(key), *event, not_revoked(key.id)):
                return key
        raise Busy

    def _adopt(self, key: ApiKey) -> None:
        """Makes the variable's key work in place of its earlier values, unless it was revoked."""
        for _ in attempts():
            found = self._keys.get(key.id)
            if was_revoked(self._directory.table, key.id):
                return
            if found and (
                not found.record.runs_organization or found.record.expired(self._clock())
            ):
                return
            if found is None:
                self._directory.commit(
                    self._keys.put(key), *self._event(_OPERATOR, "issue_key", key)
                )
                continue
            earlier = (
                r for r in self._keys.scan() if _from_variable(r.record) and r.record.id != key.id
            )
            # The check keeps two servers with different values from revoking both.
            stays = self._keys.unchanged(found)
            if all(self._directory.commit(stays, *self._revocation(_OPERATOR, r)) for r in earlier):
                self._auth.forget()
                return
        raise Busy

    def _revocation(self, admin: AdminCaller, found: Versioned[ApiKey]) -> list[DirectoryChange]:
        key = found.record
        return [
            self._keys.delete(found),
            note_revoked(key.id),
            *self._event(admin, "revoke_key", key),
        ]

    def _event(
        self, admin: AdminCaller, action: AuditAction, key: ApiKey, project: Project | None = None
    ) -> list[DirectoryChange]:
        project = project or self._directory.project_and_agent(key)[0]
        details = {
            "key_id": key.id,
            "role": key.role,
            "agent": key.agent,
            "expires_at": key.expires_at,
        }
        given: Details = {name: text for name, text in details.items() if text}
        return self._audit.event(admin, action, project, user=key.user, details=given)

    def _another_admin_key(self, leaving: Versioned[ApiKey]) -> DirectoryChange:
        """Checked in the same transaction, so two admins cannot revoke each other at once."""
        now = self._clock()
        for row in self._keys.scan():
            key = row.record
            if key.runs_organization and not key.expired(now) and key.id != leaving.record.id:
                return self._keys.unchanged(row)
        raise Conflict(
            "This is the organization's last admin key.",
            "Create another admin key first.",
            code="last_admin_key",
        )


def _from_variable(key: ApiKey) -> bool:
    return key.name == _VARIABLE and key.runs_organization and not key.issued
