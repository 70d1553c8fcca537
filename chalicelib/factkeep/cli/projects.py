"""`factkeep projects` and `factkeep erase`."""

from argparse import Namespace
from typing import TYPE_CHECKING

from factkeep.cli import CommandError, Commands
from factkeep.cli._admin import command, confirm, group
from factkeep.cli._output import Columns, count, report, show_many, status_line

if TYPE_CHECKING:
    from factkeep import Admin, Project

_COLUMNS: "Columns[Project]" = {
    "project": lambda project: project.id,
    "created": lambda project: project.created_at,
    "state": lambda project: "being deleted" if project.deleting else "ready",
}


def register(commands: Commands) -> None:
    actions = group(commands, "projects", "list, create and delete projects")
    command(actions, "list", "list the projects", _list)
    command(actions, "create", "create a project, unless it exists", _create).add_argument(
        "project"
    )
    summary = "remove a project with its facts, agents and keys"
    command(actions, "delete", summary, _delete, harmful=True).add_argument("project")

    summary = "remove all that a project holds about a user"
    erase = command(commands, "erase", summary, _erase, project=True, harmful=True)
    erase.add_argument("--user", required=True)


def _list(admin: "Admin", options: Namespace) -> None:
    show_many(options, admin.projects(), _COLUMNS, "There are no projects.")


def _create(admin: "Admin", options: Namespace) -> None:
    report(options, admin.put_project(options.project), f"The project {options.project} is ready.")


def _delete(admin: "Admin", options: Namespace) -> None:
    name = admin.get_project(options.project).id
    confirm(options, f"Delete the project {name} with all its facts? This cannot be undone.")
    with status_line() as update:
        deleted = admin.delete_project(name, progress=lambda n: update(f"Deleted {n:,}"))
    sentence = f"Deleted the project {name}, with {count(deleted, 'fact')}."
    report(options, {"deleted": deleted, "done": True}, sentence)


def _erase(admin: "Admin", options: Namespace) -> None:
    name, user = admin.get_project(options.project).id, options.user
    confirm(options, f'Erase all that {name} holds about "{user}"? This cannot be undone.')
    with status_line() as update:
        erased = admin.erase(name, user, progress=lambda n: update(f"Erased {n:,}"))
    if not erased.found:
        raise CommandError(
            f'Nothing was erased: {name} holds nothing about "{user}". '
            "Check the id, with its letter case and spaces."
        )
    revoked = f", and revoked {count(erased.revoked_keys, 'key')}" if erased.revoked_keys else ""
    result = {"deleted": int(erased), "done": True, "revoked_keys": erased.revoked_keys}
    report(options, result, f'Erased "{user}", with {count(erased, "record")}{revoked}.')
