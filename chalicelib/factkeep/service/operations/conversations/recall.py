"""Past messages in a search's reply, and in the context block."""

from bisect import bisect
from collections.abc import Iterable, Sequence
from datetime import datetime, tzinfo
from operator import attrgetter
from typing import NamedTuple

from factkeep.service.domain.arguments import ListMemories
from factkeep.service.domain.identity import AgentCaller
from factkeep.service.domain.limits import EXCERPT_CHARS
from factkeep.service.domain.messages import Message, MessageView
from factkeep.service.domain.replies import Listed
from factkeep.service.operations.block_lines import quoted
from factkeep.service.search.messages.searcher import (
    FoundMessage,
    FoundMessages,
    MessageSearcher,
    found_view,
)
from factkeep.service.storage.addresses import Space, conversations_of, spaces_of

_OPENING = "Past chats, in part:\n"
_GAP = "…\n"
_SPEAKERS = {"user": "user", "assistant": "bot"}
_LEAST_EXCERPT = 120
_MOST_LISTED, _MOST_IN_A_BLOCK = 50, 200
_SHORT_LINE = 30


class PastMessages(NamedTuple):
    text: str
    views: list[MessageView]


class _Shown(NamedTuple):
    order: tuple[str, str]
    found: FoundMessage
    view: MessageView
    day: str
    line: str


def searched_conversations(caller: AgentCaller) -> Space | None:
    if not caller.agent.conversations or "user" not in caller.reachable():
        return None
    return conversations_of(spaces_of(caller, ["user"])[0])


class Recall:
    def __init__(self, searcher: MessageSearcher) -> None:
        self._searcher = searcher

    def added_to(
        self, reply: Listed, caller: AgentCaller, call: ListMemories, now: datetime
    ) -> Listed:
        """Messages have no type, count as the user scope, and come with the first page."""
        space = searched_conversations(caller)
        if space is None or not call.query:
            return reply
        reply["messages"] = []
        if call.cursor or call.memory_type or call.scope not in (None, "user"):
            return reply
        zone, count = caller.time_zone, min(call.limit, _MOST_LISTED)
        result = self._searcher.search(
            space, call.query, now, count=count, within=call.period(zone)
        )
        reply["messages"] = [found_view(found) for found in _in_order(result.found)]
        reply["pending"] = reply.get("pending", 0) + result.pending
        note = reply.get("note", "")
        if result.found:
            # The note is about the facts, and must not make a model ignore the messages.
            note = note.replace("Nothing matches", "No fact matches")
        if note := f"{note} {result.note}".strip():
            reply["note"] = note
        return reply

    def for_block(self, caller: AgentCaller, query: str, now: datetime, room: int) -> FoundMessages:
        """The current thread is left out, since the prompt has it already."""
        space = searched_conversations(caller)
        if space is None or not query or room <= len(_OPENING):
            return FoundMessages()
        count = min(_MOST_IN_A_BLOCK, room // _SHORT_LINE + 1)
        return self._searcher.search(
            space, query, now, count=count, room=room, without_thread=caller.thread
        )


def room_wanted(messages: Sequence[FoundMessage]) -> int:
    """About what all of them would take."""
    lines = sum(len(found.message.text) + _SHORT_LINE for found in messages)
    return lines and len(_OPENING) + lines


def pack_messages(best_first: Sequence[FoundMessage], room: int, zone: tzinfo) -> PastMessages:
    """As many as fit, under their dates and in the order said."""
    longest = max(_LEAST_EXCERPT, min(EXCERPT_CHARS, room // 2))
    left = room - len(_OPENING)
    chosen: list[_Shown] = []
    for found in best_first:
        if min(len(found.message.text), longest) >= left:
            continue
        view = found_view(found, longest)
        day = datetime.fromisoformat(found.message.at).astimezone(zone).date().isoformat()
        new = _Shown(found.message.order, found, view, day, _line(found.message, view["text"]))
        at = bisect(chosen, new.order, key=attrgetter("order"))
        before = chosen[at - 1] if at else None
        chars = len(_between(before, new)) + len(new.line)
        for after in chosen[at : at + 1]:
            chars += len(_between(new, after)) - len(_between(before, after))
        if chars <= left:
            left -= chars
            chosen.insert(at, new)
    text = "".join(
        _between(*pair) + pair[1].line for pair in zip([None, *chosen], chosen, strict=False)
    )
    return PastMessages(text and _OPENING + text, [shown.view for shown in chosen])


def _between(before: _Shown | None, after: _Shown) -> str:
    """A gap is marked, or a "yes" would seem to answer a question that it did not."""
    if before is None or (before.view["thread"], before.day) != (after.view["thread"], after.day):
        return f"{after.day}\n"
    return "" if before.found.places.stop == after.found.places.start else _GAP


def _line(message: Message, text: str) -> str:
    name = f" {quoted(message.name)}" if message.name else ""
    return f"{_SPEAKERS[message.role]}{name} {quoted(text)}\n"


def _in_order(found: Iterable[FoundMessage]) -> list[FoundMessage]:
    return sorted(found, key=lambda one: one.message.order)
