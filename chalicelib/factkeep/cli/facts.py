"""`factkeep facts`."""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from typing import TYPE_CHECKING, Any

from factkeep.cli import CommandError, Commands
from factkeep.cli._admin import SCOPES, command, confirm, given, group
from factkeep.cli._listing import CELL_CHARS, add_limit, add_period, show_some, value_text
from factkeep.cli._output import (
    Columns,
    count,
    note,
    report,
    shorten,
    show_one,
)

if TYPE_CHECKING:
    from factkeep import Admin, AdminFact, Revision

_TYPES = ("semantic", "episodic", "procedural")
_FILTERS = ("scope", "user", "agent", "source", "memory_type", "contains", "since", "until")
_FIELDS = ("description", "memory_type", "confidence", "ttl_seconds", "expires_at", "locked")


def _value(fact: "AdminFact") -> str:
    return value_text(fact.value)


def _owner(fact: "AdminFact") -> str | None:
    return " / ".join(filter(None, (fact.user, fact.thread))) or None


def _author(fact: "AdminFact") -> str | None:
    if (author := fact.updated_by) is None:
        return None
    name = author.agent or author.name or author.key_id
    by = author.approved_by
    approval = f"(approved by {by.name or by.key_id})" if by else None
    return " ".join(
        filter(None, (author.role, name, author.user and f"for {author.user}", approval))
    )


_LISTED: "Columns[AdminFact]" = {
    "scope": lambda fact: fact.scope,
    "owner": lambda fact: (owner := _owner(fact)) and shorten(owner, CELL_CHARS),
    "key": lambda fact: shorten(fact.key, CELL_CHARS),
    "value": lambda fact: shorten(_value(fact), CELL_CHARS),
    "updated": lambda fact: fact.updated_at,
    "id": lambda fact: fact.id,
}
_REVISIONS: "Columns[Revision]" = {
    "version": lambda revision: revision.version,
    "when": lambda revision: revision.updated_at,
    "action": lambda revision: revision.action,
    "by": _author,
    "value": lambda revision: shorten(_value(revision), 2 * CELL_CHARS),
}
_WHOLE: "Columns[AdminFact]" = {
    "id": lambda fact: fact.id,
    "scope": lambda fact: fact.scope,
    "user": lambda fact: fact.user,
    "thread": lambda fact: fact.thread,
    "key": lambda fact: fact.key,
    "value": _value,
    "format": lambda fact: "text" if isinstance(fact.value, str) else "json",
    "description": lambda fact: fact.description,
    "type": lambda fact: fact.memory_type,
    "source": lambda fact: fact.source,
    "confidence": lambda fact: fact.confidence,
    "locked": lambda fact: fact.locked,
    "expires": lambda fact: fact.expires_at,
    "created": lambda fact: fact.created_at,
    "updated": lambda fact: fact.updated_at,
    "by": _author,
    "version": lambda fact: fact.version,
}


def register(commands: Commands) -> None:
    actions = group(commands, "facts", "see, enter, edit, delete, restore and purge facts")

    listing = command(actions, "list", "list facts, newest first", _list, project=True)
    listing.add_argument("-q", "--search", metavar="TEXT", help="any part of a key")
    _add_scope(listing, required=False)
    listing.add_argument("--user")
    listing.add_argument("--agent", help="last written by this agent")
    listing.add_argument("--source", choices=("explicit", "extracted", "manual", "system"))
    listing.add_argument("--type", dest="memory_type", choices=_TYPES)
    summary = "any part of a value, in the shared scopes or with --user"
    listing.add_argument("--contains", metavar="TEXT", help=summary)
    add_period(listing)
    listing.add_argument("--deleted", action="store_true", help="shared facts that can be restored")
    add_limit(listing)

    command(actions, "show", "show all of a fact", _show, project=True).add_argument("id")

    add = command(actions, "add", "enter a fact", _add, project=True)
    add.add_argument("key")
    add.add_argument("value")
    _add_scope(add, required=True)
    add.add_argument("--user")
    add.add_argument("--thread")
    _add_fields(add)

    edit = command(actions, "edit", "change the fields that are given", _edit, project=True)
    edit.add_argument("id")
    edit.add_argument("--value")
    _add_fields(edit)
    edit.add_argument("--expected-version", metavar="VERSION", help="fail if it has changed since")

    delete = command(actions, "delete", "delete facts", _delete, project=True, harmful=True)
    delete.add_argument("ids", nargs="+", metavar="id")

    summary = "remove a fact and its history for good, even a deleted one"
    purge = command(actions, "purge", summary, _purge, project=True, harmful=True)
    purge.add_argument("id")
    purge.add_argument("--history", action="store_true", help="only its earlier revisions")

    history = command(actions, "history", "list a fact's revisions", _history, project=True)
    history.add_argument("id")
    add_limit(history)

    summary = "bring back a revision, or a deleted shared fact"
    restore = command(actions, "restore", summary, _restore, project=True)
    restore.add_argument("id")
    restore.add_argument("version", nargs="?", help="not needed for a deleted fact")
    restore.add_argument("--with-lock", action="store_true", help="also its lock, or lack of one")
    restore.add_argument("--with-expiry", action="store_true", help="also its expiry")


def _add_scope(parser: ArgumentParser, *, required: bool) -> None:
    parser.add_argument("--scope", type=str.lower, choices=SCOPES, required=required)


def _add_fields(parser: ArgumentParser) -> None:
    parser.add_argument("--value-format", choices=("text", "json"), help="default: text")
    parser.add_argument("--description", help='"" clears it')
    parser.add_argument("--type", dest="memory_type", choices=_TYPES)
    parser.add_argument("--confidence", type=float, metavar="0..1")
    expiry = parser.add_mutually_exclusive_group()
    expiry.add_argument("--ttl", dest="ttl_seconds", type=int, metavar="SECONDS", help="0: never")
    expiry.add_argument("--expires-at", metavar="TIME", help="such as 2030-01-31T12:00:00Z")
    parser.add_argument(
        "--locked", action=BooleanOptionalAction, help="keep agents from changing it"
    )


def _list(admin: "Admin", options: Namespace) -> None:
    filters: dict[str, Any] = given(options, *_FILTERS)
    if not options.deleted:
        facts = admin.facts(options.project, q=options.search, **filters)
    elif filters or options.search is not None:
        raise CommandError("--deleted takes no other filter.")
    else:
        facts = admin.deleted_facts(options.project)
    show_some(options, facts, _LISTED, "No facts were found.")


def _show(admin: "Admin", options: Namespace) -> None:
    show_one(options, admin.get_fact(options.project, options.id), _WHOLE)


def _add(admin: "Admin", options: Namespace) -> None:
    fields: dict[str, Any] = given(options, *_FIELDS, "value_format", "user", "thread")
    fact = admin.create_fact(options.project, options.scope, options.key, options.value, **fields)
    show_one(options, fact, _WHOLE)


def _edit(admin: "Admin", options: Namespace) -> None:
    change: dict[str, Any] = given(options, *_FIELDS, "value")
    if not change:
        raise CommandError("Nothing to change: give --value, --description or another field.")
    change |= given(options, "value_format", "expected_version")
    show_one(options, admin.edit_fact(options.project, options.id, **change), _WHOLE)


def _delete(admin: "Admin", options: Namespace) -> int:
    ids = list(dict.fromkeys(options.ids))
    warning = "Thread and user facts cannot be restored."
    confirm(options, f"Delete {count(len(ids), 'fact')}? {warning}")
    results = admin.delete_facts(options.project, ids)
    deleted = sum(result.deleted for result in results)
    report(options, results, f"Deleted {count(deleted, 'fact')}.")
    for result in results:
        if not result.deleted and not options.json:
            note(f"{result.id}: {result.error['message'] if result.error else 'No such fact.'}")
    return int(deleted < len(ids))


def _purge(admin: "Admin", options: Namespace) -> int:
    what = "earlier revisions" if options.history else "value and its whole history"
    confirm(options, f"Remove the fact's {what}? This cannot be undone.")
    if options.history:
        removed = admin.purge_history(options.project, options.id)
        report(options, {"deleted": removed}, f"Removed {count(removed, 'revision')}.")
        return 0
    found = admin.purge_fact(options.project, options.id)
    report(options, {"deleted": found}, "Purged the fact." if found else "There is no such fact.")
    return int(not found)


def _history(admin: "Admin", options: Namespace) -> None:
    show_some(options, admin.history(options.project, options.id), _REVISIONS, "No history.")


def _restore(admin: "Admin", options: Namespace) -> None:
    version, expected = options.version, None
    if version is None:
        last = next(admin.history(options.project, options.id))
        if last.action != "deleted":
            raise CommandError("The fact is not deleted. Name a version from its history.")
        version = expected = last.version
    fact = admin.restore_fact(
        options.project,
        options.id,
        version,
        expected_version=expected,
        with_lock=options.with_lock,
        with_expiry=options.with_expiry,
    )
    show_one(options, fact, _WHOLE)
