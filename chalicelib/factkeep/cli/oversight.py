"""`factkeep audit` and `factkeep usage`."""

from argparse import Namespace
from typing import TYPE_CHECKING, Any

from factkeep.cli import Commands
from factkeep.cli._admin import command, given
from factkeep.cli._listing import add_limit, add_period, show_some
from factkeep.cli._output import Columns, note, say, show_many, to_json

if TYPE_CHECKING:
    from factkeep import Admin, AuditEvent, UsageRow

_EVENTS: "Columns[AuditEvent]" = {
    "when": lambda event: event.at,
    "who": lambda event: event.actor.name or event.actor.key_id or "the operator",
    "action": lambda event: event.action,
    "project": lambda event: event.project,
    "user": lambda event: event.user,
    "details": lambda event: to_json(event.details) if event.details else None,
}
_USAGE: "Columns[UsageRow]" = {
    "day": lambda row: row.day,
    "agent": lambda row: row.agent,
    "tool": lambda row: row.tool,
    "calls": lambda row: row.calls,
    "found nothing": lambda row: f"{row.misses} of {row.lookups}" if row.lookups else None,
    "errors": lambda row: row.errors,
}


def register(commands: Commands) -> None:
    audit = command(commands, "audit", "list who did what, newest first", _audit)
    audit.add_argument("-p", "--project", help="only this project's")
    audit.add_argument("--action", help="such as export, erase or issue_key")
    audit.add_argument("--actor", metavar="KEY_ID")
    add_period(audit)
    add_limit(audit)

    summary = "show calls, misses and errors for each agent, tool and day"
    add_period(command(commands, "usage", summary, _usage, project=True))


def _audit(admin: "Admin", options: Namespace) -> None:
    filters: dict[str, Any] = given(options, "project", "action", "actor", "since", "until")
    show_some(options, admin.audit(**filters), _EVENTS, "No events were found.")


def _usage(admin: "Admin", options: Namespace) -> None:
    report = admin.usage(options.project, since=options.since, until=options.until)
    if options.json:
        say(to_json(report))
        return
    show_many(options, report.usage, _USAGE, f"No calls from {report.since} to {report.until}.")
    note(f"Background jobs that are due: {sum(report.backlog.values()):,}.")
