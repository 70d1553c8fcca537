"""The messages of a whole project, found through the registry, which never lags."""

from collections.abc import Iterator

from factkeep.service.storage import registry
from factkeep.service.storage.addresses import Space
from factkeep.service.storage.messages import MessageStore
from factkeep.service.storage.table import scan


def message_spaces(
    messages: MessageStore, project_uid: str, after: str = ""
) -> Iterator[tuple[str, Space | None]]:
    """For each item of the registry, the position after it, and the space of messages it lists."""
    for part, span in enumerate(registry.of_project(project_uid)):
        if (prefix := f"{part:02}") >= after[:2]:
            start = after[2:] if prefix == after[:2] else ""
            for row in scan(messages.table, span.after(start)):
                kind, space, _ = registry.describe(row.sk)
                listed = kind == registry.HEAD and space.conversations
                yield prefix + row.sk, space if listed else None


def users_with_messages(
    messages: MessageStore, project_uid: str, after: str
) -> Iterator[tuple[str, str | None]]:
    """The registry holds only digests, so a user's id is read from one of their messages."""
    for position, space in message_spaces(messages, project_uid, after):
        first = next(messages.scan(space, page=4), None) if space else None
        yield position, first.message.user if first else None
