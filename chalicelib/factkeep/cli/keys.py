"""`factkeep keys`."""

from argparse import Namespace
from typing import TYPE_CHECKING

from factkeep.cli import Commands
from factkeep.cli._admin import command, confirm, group, only_project
from factkeep.cli._output import Columns, note, report, show_many

if TYPE_CHECKING:
    from factkeep import Admin, Key

_COLUMNS: "Columns[Key]" = {
    "id": lambda key: key.id,
    "role": lambda key: key.role,
    "project": lambda key: key.project,
    "agent": lambda key: key.agent,
    "user": lambda key: key.user,
    "created": lambda key: key.created_at,
    "expires": lambda key: key.expires_at,
    "last used": lambda key: key.last_used_at,
    "name": lambda key: key.name,
}


def register(commands: Commands) -> None:
    actions = group(commands, "keys", "list, issue and revoke keys")
    listing = command(actions, "list", "list keys, without their secrets", _list)
    listing.add_argument("-p", "--project", help="only this project's")

    create = command(actions, "create", "issue a key, and print its secret once", _create)
    role = create.add_mutually_exclusive_group(required=True)
    role.add_argument("--agent", help="a key that acts as this agent")
    role.add_argument("--admin", action="store_true", help="an admin key")
    role.add_argument(
        "--viewer", action="store_true", help="a key that reads as an admin, and changes nothing"
    )
    create.add_argument("-p", "--project", help="with none, an admin or viewer opens every project")
    create.add_argument("--expires-at", metavar="TIME", help="such as 2030-01-31T12:00:00Z")
    create.add_argument("--user", help="pin an agent key to this user")
    create.add_argument("--name", help="what the key is for")

    summary = "revoke a key, and the tokens minted with it"
    command(actions, "revoke", summary, _revoke, harmful=True).add_argument("id")


def _list(admin: "Admin", options: Namespace) -> None:
    show_many(options, admin.keys(options.project), _COLUMNS, "There are no keys.")


def _create(admin: "Admin", options: Namespace) -> None:
    if options.agent and options.data is not None and options.project is None:
        options.project = only_project(admin)
    issued = admin.create_key(
        "admin" if options.admin else "viewer" if options.viewer else "agent",
        project=options.project,
        agent=options.agent,
        user=options.user,
        name=options.name,
        expires_at=options.expires_at,
    )
    report(options, issued, issued.key)
    if not options.json:
        note(f"Keep this key now: it is not shown again. Its id is {issued.id}.")


def _revoke(admin: "Admin", options: Namespace) -> None:
    confirm(options, f"Revoke the key {options.id}? This cannot be undone.")
    admin.revoke_key(options.id)
    report(options, {"deleted": True}, f"Revoked the key {options.id}.")
