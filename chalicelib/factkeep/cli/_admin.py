"""What the admin commands share: their options, the client, and asking before harm."""

import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from factkeep.cli import CommandError, Commands
from factkeep.cli._output import printable

if TYPE_CHECKING:
    from factkeep import Admin

Action = Callable[["Admin", Namespace], int | None]
SCOPES = ("thread", "user", "project", "organization")

_SETTINGS = (
    "Without --data, reads the service's address from FACTKEEP_URL, "
    "and an admin key from FACTKEEP_KEY."
)
_BROKEN_PIPE = 141


def group(commands: Commands, name: str, summary: str) -> Commands:
    parser = commands.add_parser(name, help=summary, description=summary.capitalize())
    return parser.add_subparsers(title="actions", metavar="ACTION", required=True)


def command(
    commands: Commands,
    name: str,
    summary: str,
    action: Action,
    *,
    project: bool = False,
    harmful: bool = False,
    json: bool = True,
) -> ArgumentParser:
    description = summary[0].upper() + summary[1:] + "."
    parser = commands.add_parser(name, help=summary, description=description, epilog=_SETTINGS)
    if project:
        parser.add_argument("-p", "--project", help="not needed with --data, if it has only one")
    if harmful:
        parser.add_argument("-y", "--yes", action="store_true", help="do not ask first")
    if json:
        parser.add_argument("--json", action="store_true", help="print JSON, for scripts")
    parser.add_argument("--data", metavar="DIR", help="use this folder, with no server or key")

    def run(options: Namespace) -> int | None:
        if not project or options.project is not None:
            return _run(action, options)
        if options.data is None:
            parser.error("the following arguments are required: -p/--project")
        return _run(partial(_in_only_project, action), options)

    parser.set_defaults(run=run)
    return parser


def confirm(options: Namespace, question: str) -> None:
    if options.yes:
        return
    question = printable(question)
    if not sys.stdin.isatty():
        raise CommandError(f"{question} Nothing was changed: add --yes to confirm.")
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes", "д", "да"):
        raise CommandError("Nothing was changed.")


def given(options: Namespace, *names: str) -> dict[str, object]:
    return {name: value for name in names if (value := getattr(options, name)) is not None}


def only_project(admin: "Admin") -> str:
    names = [project.id for project in admin.projects()]
    if len(names) != 1:
        raise CommandError(f"Name a project with -p. The folder has: {', '.join(names) or 'none'}.")
    return names[0]


def _in_only_project(action: Action, admin: "Admin", options: Namespace) -> int | None:
    options.project = only_project(admin)
    return action(admin, options)


def _check_folder(folder: Path) -> None:
    """Opening a mistyped folder would make a store there, and show it as empty."""
    from factkeep.service.storage.sqlite import FILE_NAME

    if not (folder / FILE_NAME).exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise CommandError(
            printable(
                f"{folder} is not a factkeep data folder. To start one, name an empty folder."
            )
        )


def _run(action: Action, options: Namespace) -> int | None:
    from factkeep import Admin, FactkeepError

    # httpx would load its own command line, with click and rich, and double the start-up time.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]

    try:
        if options.data is not None:
            _check_folder(Path(options.data).expanduser())
        with Admin(data=options.data) as admin:
            status = action(admin, options)
        sys.stdout.flush()
    except FactkeepError as error:
        raise CommandError(printable(str(error))) from error
    except BrokenPipeError:
        # The reader, such as `head`, has left. Python would flush again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _BROKEN_PIPE
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        raise CommandError(printable(f"{where}{error.strerror or error}.")) from error
    return status
