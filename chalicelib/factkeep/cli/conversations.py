"""`factkeep conversations`."""

from argparse import Namespace
from typing import TYPE_CHECKING

from factkeep.cli import Commands
from factkeep.cli._admin import command, confirm, group
from factkeep.cli._listing import CELL_CHARS
from factkeep.cli._output import Columns, count, report, shorten, show_many

if TYPE_CHECKING:
    from factkeep import Admin, Conversation, Message

_CONVERSATIONS: "Columns[Conversation]" = {
    "thread": lambda one: one.thread,
    "messages": lambda one: one.messages,
    "last": lambda one: one.last_at,
    "opening": lambda one: shorten(one.opening, CELL_CHARS),
}
_MESSAGES: "Columns[Message]" = {
    "at": lambda message: message.at,
    "speaker": lambda message: " ".join(filter(None, (message.role, message.name))),
    "text": lambda message: message.text,
}


def register(commands: Commands) -> None:
    actions = group(commands, "conversations", "list, read and delete a user's conversations")
    listing = command(actions, "list", "list them, the latest first", _list, project=True)
    show = command(actions, "show", "print one's messages", _show, project=True)
    delete = command(actions, "delete", "forget one", _delete, project=True, harmful=True)
    for parser in (listing, show, delete):
        parser.add_argument("--user", required=True)
    for parser in (show, delete):
        parser.add_argument("thread")


def _list(admin: "Admin", options: Namespace) -> None:
    found = admin.conversations(options.project, options.user)
    latest_first = sorted(found, key=lambda one: one.last_at, reverse=True)
    show_many(options, latest_first, _CONVERSATIONS, "This user has no conversations.")


def _show(admin: "Admin", options: Namespace) -> None:
    found = admin.messages(options.project, options.user, options.thread)
    show_many(options, found, _MESSAGES, "This user has no such conversation.")


def _delete(admin: "Admin", options: Namespace) -> None:
    confirm(options, f"Forget the conversation {options.thread} of {options.user} for good?")
    deleted = admin.delete_conversation(options.project, options.user, options.thread)
    report(options, {"deleted": deleted}, f"Forgot {count(deleted, 'message')}.")
