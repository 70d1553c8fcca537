"""What admins read of a user's conversations."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from typing_extensions import TypedDict

from factkeep.service.domain import inputs
from factkeep.service.domain.identity import ProjectAdmin
from factkeep.service.domain.messages import MessageView, message_view
from factkeep.service.operations.admin_facts import AdminFacts
from factkeep.service.operations.audit import Audit
from factkeep.service.operations.paging import page_of
from factkeep.service.storage.addresses import Space, conversations_of, space_of
from factkeep.service.storage.message_scan import users_with_messages
from factkeep.service.storage.messages import MessageStore, StoredMessage, thread_part

_OPENING_CHARS = 200


class UserFilter(inputs.Paging):
    user: inputs.OwnerId


class ThreadFilter(UserFilter):
    thread: inputs.OwnerId


class OneConversation(inputs.Input):
    user: inputs.OwnerId
    thread: inputs.OwnerId


class ConversationView(TypedDict):
    thread: str
    messages: int
    started_at: str
    last_at: str
    opening: str
    """How its first message begins."""


class ConversationPage(TypedDict):
    conversations: list[ConversationView]
    next_cursor: str | None


class MessagePage(TypedDict):
    messages: list[MessageView]
    next_cursor: str | None


class UserPage(TypedDict):
    users: list[str]
    next_cursor: str | None


def conversations_in(caller: ProjectAdmin, user: str) -> Space:
    return conversations_of(space_of("user", caller.project.uid, user))


class ConversationBrowser:
    def __init__(self, messages: MessageStore, admin_facts: AdminFacts, audit: Audit) -> None:
        self._audit = audit
        self._messages = messages
        self._admin_facts = admin_facts

    def users(self, caller: ProjectAdmin, paging: inputs.Paging) -> UserPage:
        uid = caller.project.uid
        rows, cursor = page_of(
            f"users {uid}",
            paging,
            lambda after: users_with_messages(self._messages, uid, after),
            lambda row: row[0],
            keep=lambda row: row[1] is not None,
        )
        return {"users": [user for _, user in rows if user is not None], "next_cursor": cursor}

    def conversations(self, caller: ProjectAdmin, wanted: UserFilter) -> ConversationPage:
        self._audit.read_user(caller, wanted.user)
        space = conversations_in(caller, wanted.user)

        def summaries(after: str) -> Iterator[tuple[str, ConversationView]]:
            found = self._messages.scan(space, after and after + "~")
            for part, group in groupby(found, lambda stored: thread_part(stored.handle)):
                messages = sorted((stored.message for stored in group), key=lambda m: m.order)
                first, last = messages[0], messages[-1]
                view: ConversationView = {
                    "thread": first.thread,
                    "messages": len(messages),
                    "started_at": first.at,
                    "last_at": last.at,
                    "opening": first.text[:_OPENING_CHARS],
                }
                yield part, view

        rows, cursor = page_of(space.pk, wanted, summaries, lambda row: row[0])
        views = sorted((view for _, view in rows), key=lambda view: view["last_at"], reverse=True)
        return {"conversations": views, "next_cursor": cursor}

    def messages(self, caller: ProjectAdmin, wanted: ThreadFilter) -> MessagePage:
        self._audit.read_user(caller, wanted.user)
        space = conversations_in(caller, wanted.user)
        found = self._messages.of_thread(space, wanted.thread)
        return _page(f"{space.pk} {wanted.thread}", found, wanted)

    def cited(self, caller: ProjectAdmin, fact_id: str, paging: inputs.Paging) -> MessagePage:
        fact = self._admin_facts.get(caller, fact_id)
        space = conversations_in(caller, fact["user"] or "")
        return _page(fact_id, self._messages.get(space, fact.get("cites", [])).values(), paging)


def _page(listing: str, found: Iterable[StoredMessage], paging: inputs.Paging) -> MessagePage:
    in_order = sorted(found, key=_position)
    rows, cursor = page_of(
        listing,
        paging,
        lambda after: (stored for stored in in_order if _position(stored) > after),
        _position,
        size=lambda stored: 2 * len(stored.message.text),
    )
    return {"messages": [message_view(s.message, s.handle) for s in rows], "next_cursor": cursor}


def _position(stored: StoredMessage) -> str:
    return " ".join(stored.message.order)
