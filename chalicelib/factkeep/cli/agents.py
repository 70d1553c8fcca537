"""`factkeep agents`."""

from argparse import ArgumentTypeError, BooleanOptionalAction, Namespace
from typing import TYPE_CHECKING, Any

from factkeep.cli import Commands
from factkeep.cli._admin import SCOPES, command, confirm, given, group
from factkeep.cli._output import Columns, report, show_many, show_one

if TYPE_CHECKING:
    from factkeep import Admin, Agent

_COLUMNS: "Columns[Agent]" = {
    "agent": lambda agent: agent.id,
    "memory": lambda agent: "on" if agent.memory_enabled else "off",
    "scopes": lambda agent: " ".join(map("=".join, agent.scopes.items())) or None,
    "thread ttl": lambda agent: agent.thread_ttl_seconds and f"{agent.thread_ttl_seconds} s",
    "secrets": lambda agent: agent.secrets,
    "conversations": lambda agent: agent.conversations and f"{agent.conversation_days} days",
    "writes a minute": lambda agent: agent.writes_per_minute,
}


def register(commands: Commands) -> None:
    actions = group(commands, "agents", "see and change agents' memory settings")
    command(actions, "list", "list a project's agents", _list, project=True)
    command(actions, "show", "show an agent's settings", _show, project=True).add_argument("agent")

    summary = "create an agent, or change the settings that are given"
    change = command(actions, "set", summary, _set, project=True)
    change.add_argument("agent")
    change.add_argument(
        "--memory", dest="memory_enabled", action=BooleanOptionalAction, help="switch memory on"
    )
    change.add_argument(
        "--scope",
        dest="scopes",
        action="append",
        type=_access,
        metavar="SCOPE=read|propose|write|off",
        help="repeat for each scope to change",
    )
    change.add_argument(
        "--thread-ttl",
        dest="thread_ttl_seconds",
        type=int,
        metavar="SECONDS",
        help="the default expiry of thread facts; 0 for none",
    )
    change.add_argument(
        "--secrets", choices=("refuse", "allow"), help="passwords, card numbers and keys in saves"
    )
    change.add_argument(
        "--conversations", action=BooleanOptionalAction, help="record and search what is said"
    )
    change.add_argument(
        "--conversation-days", type=int, metavar="N", help="how long a new message is kept"
    )
    change.add_argument(
        "--writes-per-minute", type=int, metavar="N", help="for each user; 0 for no limit"
    )

    summary = "remove an agent and revoke its keys; its facts stay"
    command(actions, "delete", summary, _delete, project=True, harmful=True).add_argument("agent")


def _access(text: str) -> tuple[str, str]:
    scope, _, access = text.lower().partition("=")
    if scope not in SCOPES or access not in ("read", "propose", "write", "off"):
        raise ArgumentTypeError(
            f"give one of {', '.join(SCOPES)}, then =read, =propose, =write or =off"
        )
    return scope, access


def _list(admin: "Admin", options: Namespace) -> None:
    show_many(options, admin.agents(options.project), _COLUMNS, "The project has no agents.")


def _show(admin: "Admin", options: Namespace) -> None:
    show_one(options, admin.get_agent(options.project, options.agent), _COLUMNS)


def _set(admin: "Admin", options: Namespace) -> None:
    from factkeep import NotFound

    settings: dict[str, Any] = given(
        options,
        "memory_enabled",
        "thread_ttl_seconds",
        *("secrets", "writes_per_minute", "conversations", "conversation_days"),
    )
    if options.scopes:
        try:
            scopes = admin.get_agent(options.project, options.agent).scopes
        except NotFound:
            scopes = {}
        merged = scopes | dict(options.scopes)
        settings["scopes"] = {scope: access for scope, access in merged.items() if access != "off"}
    show_one(options, admin.put_agent(options.project, options.agent, **settings), _COLUMNS)


def _delete(admin: "Admin", options: Namespace) -> None:
    name = admin.get_agent(options.project, options.agent).id
    confirm(options, f"Delete the agent {name} and revoke its keys? This cannot be undone.")
    deleted = admin.delete_agent(options.project, name)
    report(options, {"deleted": deleted}, f"Deleted the agent {name}.")
