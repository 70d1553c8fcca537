"""`factkeep keys`."""

from argparse import Namespace
from typing import TYPE_CHECKING

from factkeep.cli import Commands
from factkeep.cli._admin import command, confirm, group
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
    create.add_argument("-p", "--project", help="an admin key with none opens every project")
    create.add_argument("--user", help="pin an agent key to this user")
    create.add_argument("--name", help="what the key is for")

    summary = "revoke a key, and the tokens minted with it"
    command(actions, "revoke", summary, _revoke, harmful=True).add_argument("id")


def _list(admin: "Admin", options: Namespace) -> None:
    show_many(options, admin.keys(options.project), _COLUMNS, "There are no keys.")


def _create(admin: "Admin", options: Namespace) -> None:
    issued = admin.create_key(
        "admin" if options.admin else "agent",
        project=options.project,
        agent=options.agent,
        user=options.user,
        name=options.name,
    )
    report(options, issued, issued.key)
    if not options.json:
        note(f"Keep this key now: it is not shown again. Its id is {issued.id}.")


def _revoke(admin: "Admin", options: Namespace) -> None:
    confirm(options, f"Revoke the key {options.id}? This cannot be undone.")
    admin.revoke_key(options.id)
    report(options, {"deleted": True}, f"Revoked the key {options.id}.")
