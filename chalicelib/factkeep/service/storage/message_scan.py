"""The messages of a whole project, found through the registry, which never lags."""

from collections.abc import Iterator

from factkeep.service.storage import registry
from factkeep.service.storage.addresses import Space
from factkeep.service.storage.messages import MessageStore
from factkeep.service.storage.table import Table, scan


def message_spaces(
    messages: MessageStore, project_uid: str, after: str = "", *, inclusive: bool = False
) -> Iterator[tuple[str, Space | None]]:
    """For each item of the registry, the position after it, and the space of messages it lists."""
    for part, span in enumerate(registry.of_project(project_uid)):
        if (prefix := f"{part:02}") >= after[:2]:
            start = after[2:] if prefix == after[:2] else ""
            rest = span._replace(low=max(span.low, start)) if inclusive else span.after(start)
            for row in scan(messages.table, rest):
                kind, space, _ = registry.describe(row.sk)
                listed = kind == registry.HEAD and space.conversations
                yield prefix + row.sk, space if listed else None


def holds_messages(table: Table, project_uid: str, now: float) -> bool:
    found = users_with_messages(MessageStore(table, lambda: now), project_uid, "")
    return any(user is not None for _, user in found)


def users_with_messages(
    messages: MessageStore, project_uid: str, after: str
) -> Iterator[tuple[str, str | None]]:
    """The registry holds only digests, so a user's id is read from one of their messages."""
    for position, space in message_spaces(messages, project_uid, after):
        first = next(messages.scan(space, page=4), None) if space else None
        yield position, first.message.user if first else None
