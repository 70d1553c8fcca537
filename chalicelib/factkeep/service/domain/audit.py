"""An event of the audit log. It holds no fact's key or value."""

from typing import Literal

from msgspec import Struct

AuditAction = Literal[
    "export",
    "import",
    "read_user",
    "erase",
    "delete_fact",
    "delete_conversation",
    "purge",
    "purge_history",
    "approve",
    "reject",
    "change_agent",
    "delete_agent",
    "issue_key",
    "revoke_key",
    "create_project",
    "delete_project",
]

Details = dict[str, str | int | bool | dict[str, str] | None]
"""Ids, settings and counts. Never text that a user or an agent wrote."""


class Event(Struct, frozen=True, kw_only=True, omit_defaults=True):
    id: str
    """Sorts by time."""
    at: str
    action: AuditAction
    key_id: str | None = None
    key_name: str | None = None
    project: str | None = None
    project_digest: str | None = None
    """Tells the project from an earlier one of the same name."""
    user: str | None = None
    """Erasure blanks it."""
    details: Details | None = None
