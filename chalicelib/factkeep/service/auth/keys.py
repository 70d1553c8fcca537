"""Making keys. Only a key's digest is stored."""

import hmac
from hashlib import sha256
from secrets import token_hex, token_urlsafe

from factkeep.service.domain.clock import iso
from factkeep.service.domain.cursors import to_base64
from factkeep.service.domain.identity import Agent, ApiKey, Project, Role

SHORTEST_KEY = 32
ID_CHARS = 20
"""A key's id is the start of its digest, so a key finds its record in one read."""


def key_digest(secret: str) -> str:
    return sha256(secret.encode(errors="surrogateescape")).hexdigest()


def new_secret(role: Role) -> str:
    return f"fk_{role}_{token_urlsafe(32)}"


def repeatable_secret(role: Role, salt: str, call: bytes) -> str:
    """Needs both the store's random salt and the caller's request, so neither side alone has it."""
    return f"fk_{role}_{to_base64(hmac.digest(salt.encode(), call, 'sha256'))}"


def key_record(
    secret: str,
    now: float,
    *,
    name: str | None = None,
    project: Project | None = None,
    agent: Agent | None = None,
    user: str | None = None,
    viewer: bool = False,
) -> ApiKey:
    """An agent key where an agent is given, and otherwise an admin's or a viewer's."""
    digest = key_digest(secret)
    return ApiKey(
        id=digest[:ID_CHARS],
        role="agent" if agent else "viewer" if viewer else "admin",
        digest=digest,
        created_at=iso(now),
        name=name,
        project=project.id if project else None,
        project_uid=project.uid if project else None,
        agent=agent.id if agent else None,
        agent_uid=agent.uid if agent else None,
        user=user,
        token_secret=token_hex(32) if agent else None,
    )
