"""`factkeep proposals`."""

from argparse import Namespace
from typing import TYPE_CHECKING, Any

from factkeep.cli import CommandError, Commands
from factkeep.cli._admin import command, confirm, given, group
from factkeep.cli._listing import CELL_CHARS, add_limit, show_some, value_text
from factkeep.cli._output import Columns, count, note, report, shorten, show_one

if TYPE_CHECKING:
    from factkeep import Admin, Decision, Proposal


def _proposed(proposal: "Proposal") -> str:
    return "(delete)" if proposal.action == "delete" else value_text(proposal.value)


def _current(proposal: "Proposal") -> str | None:
    return value_text(proposal.current.value) if proposal.current else None


_LISTED: "Columns[Proposal]" = {
    "id": lambda proposal: proposal.id,
    "scope": lambda proposal: proposal.scope,
    "key": lambda proposal: shorten(proposal.key, CELL_CHARS),
    "current": lambda proposal: (text := _current(proposal)) and shorten(text, CELL_CHARS),
    "proposed": lambda proposal: shorten(_proposed(proposal), CELL_CHARS),
    "agent": lambda proposal: proposal.agent,
    "user": lambda proposal: proposal.user,
    "when": lambda proposal: proposal.created_at,
    "stale": lambda proposal: proposal.stale,
}
_WHOLE: "Columns[Proposal]" = {
    **_LISTED,
    "key": lambda proposal: proposal.key,
    "current": _current,
    "proposed": _proposed,
    "description": lambda proposal: proposal.description,
    "current version": lambda proposal: proposal.current_version,
    "expires": lambda proposal: proposal.expires_at,
}


def register(commands: Commands) -> None:
    actions = group(commands, "proposals", "review the changes that agents propose")
    add_limit(command(actions, "list", "list what waits, newest first", _list, project=True))
    command(actions, "show", "show all of a proposal", _show, project=True).add_argument("id")

    approve = command(actions, "approve", "make the proposed changes", _approve, project=True)
    approve.add_argument("ids", nargs="+", metavar="id")
    approve.add_argument("--value", help="store this instead")
    approve.add_argument("--value-format", choices=("text", "json"), help="default: text")
    approve.add_argument(
        "--expected-version", metavar="VERSION", help="approve over a fact that has changed since"
    )

    reject = command(actions, "reject", "drop proposals", _reject, project=True, harmful=True)
    reject.add_argument("ids", nargs="+", metavar="id")


def _list(admin: "Admin", options: Namespace) -> None:
    show_some(options, admin.proposals(options.project), _LISTED, "Nothing waits for review.")


def _show(admin: "Admin", options: Namespace) -> None:
    found = next((p for p in admin.proposals(options.project) if p.id == options.id), None)
    if found is None:
        raise CommandError("There is no such proposal. It may have been decided, or have expired.")
    show_one(options, found, _WHOLE)


def _approve(admin: "Admin", options: Namespace) -> int:
    ids = list(dict.fromkeys(options.ids))
    edits: dict[str, Any] = given(options, "value", "value_format", "expected_version")
    if not edits:
        return _report(options, admin.approve_many(options.project, ids), "Approved")
    if len(ids) > 1:
        raise CommandError("--value and --expected-version are for one proposal.")
    return _report(options, [admin.approve(options.project, ids[0], **edits)], "Approved")


def _reject(admin: "Admin", options: Namespace) -> int:
    ids = list(dict.fromkeys(options.ids))
    confirm(options, f"Reject {count(len(ids), 'proposal')}? This cannot be undone.")
    return _report(options, admin.reject_many(options.project, ids), "Rejected")


def _report(options: Namespace, decisions: "list[Decision]", verb: str) -> int:
    failed = [(decision.id, decision.error) for decision in decisions if decision.error]
    report(options, decisions, f"{verb} {count(len(decisions) - len(failed), 'proposal')}.")
    for proposal_id, error in [] if options.json else failed:
        note(f"{proposal_id}: {error['message']} {error['hint']}")
    return int(bool(failed))
