"""`factkeep mcp`."""

import os
import re
import sys
from argparse import Namespace
from pathlib import Path

from factkeep.cli import CommandError, Commands
from factkeep.cli._output import note

LOCAL_USER = "local"
_NAME_CHARS = 50


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "mcp",
        help="offer the tools to an MCP client that speaks stdio",
        description="Passes MCP between standard input and output and the service at "
        "FACTKEEP_URL, with the key in FACTKEEP_KEY, or the folder that --data names.",
    )
    parser.add_argument("--data", metavar="DIR", help="use this folder, with no server or key")
    parser.add_argument(
        "--user", metavar="ID", help=f"default: FACTKEEP_USER; with --data, {LOCAL_USER}"
    )
    parser.add_argument("--thread", metavar="ID", help="default: FACTKEEP_THREAD")
    parser.add_argument("--language", choices=("en", "ru"), default="en", help="default: en")
    parser.add_argument("--time-zone", metavar="NAME", help="default: this machine's")
    where = parser.add_mutually_exclusive_group()
    where.add_argument("-p", "--project", help="with --data: this project, made if it is new")
    where.add_argument(
        "--per-repository",
        action="store_true",
        help="with --data: a project for the git repository that holds the working folder",
    )
    parser.set_defaults(run=run)


def run(options: Namespace) -> None:
    from factkeep import FactkeepError, Memory
    from factkeep.client.bridge import bridge

    # An empty id is an unset variable's, and is refused like any other blank one.
    user = os.environ.get("FACTKEEP_USER") if options.user is None else options.user
    thread = options.thread or os.environ.get("FACTKEEP_THREAD") or None
    if options.data is None and (options.project or options.per_repository):
        raise CommandError("Only --data lets you choose a project. A key is for its own.")
    # A folder is one person's. On a service, a default would merge strangers' memories.
    if options.data is not None and user is None and thread is None:
        user = LOCAL_USER
    project = _repository_project() if options.per_repository else options.project
    try:
        memory = Memory(
            user=user,
            thread=thread,
            language=options.language,
            time_zone=options.time_zone or _local_zone(),
            data=options.data,
            project=project,
        )
        if project:
            _make_project(options.data, project)
    except FactkeepError as error:
        raise CommandError(str(error)) from error
    with memory:
        bridge(memory, sys.stdin.buffer, sys.stdout.buffer)


def _local_zone() -> str | None:
    from tzlocal import get_localzone_name

    try:
        return get_localzone_name()
    except (LookupError, ValueError):
        note("factkeep: this machine's time zone has no name, so days go by UTC. See --time-zone.")
        return None


def _repository_project() -> str | None:
    """The repository's name and a digest of its path. All of its worktrees get the same."""
    import hashlib
    import subprocess

    try:
        found = subprocess.run(
            ["git", "rev-parse", "--git-common-dir"], stdin=subprocess.DEVNULL, capture_output=True
        )
    except FileNotFoundError:
        raise CommandError("--per-repository needs git on the PATH.") from None
    if found.returncode:
        note(f"factkeep: git finds no repository at {Path.cwd()}, so the project is `default`.")
        return None
    folder = Path(os.fsdecode(found.stdout.rstrip(b"\r\n"))).resolve()
    root = folder.parent if folder.name == ".git" else folder
    name = "-".join(re.findall("[a-z0-9]+", root.name.lower()))[:_NAME_CHARS] or "repository"
    return f"{name}-{hashlib.sha256(bytes(root)).hexdigest()[:8]}"


def _make_project(data: str, project: str) -> None:
    """A new project's agent starts with the settings of the one in `default`."""
    from msgspec.structs import asdict

    from factkeep import Admin, NotFound

    with Admin(data=data) as admin:
        try:
            admin.get_agent(project, "assistant")
        except NotFound:
            settings = asdict(admin.get_agent("default", "assistant"))
            del settings["id"]
            admin.put_project(project)
            admin.put_agent(project, "assistant", **settings)
