"""Past messages in a search's reply, and in the context block."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, tzinfo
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
_MOST_LISTED = 50


class PastMessages(NamedTuple):
    text: str
    views: list[MessageView]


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
        if note := f"{reply.get('note', '')} {result.note}".strip():
            reply["note"] = note
        return reply

    def for_block(self, caller: AgentCaller, query: str, now: datetime, room: int) -> FoundMessages:
        """The current thread is left out, since the prompt has it already."""
        space = searched_conversations(caller)
        if space is None or not query or room <= len(_OPENING):
            return FoundMessages()
        return self._searcher.search(space, query, now, room=room, without_thread=caller.thread)


def pack_messages(best_first: Sequence[FoundMessage], room: int, zone: tzinfo) -> PastMessages:
    """As many as fit, under their dates and in the order said."""
    longest = max(_LEAST_EXCERPT, min(EXCERPT_CHARS, room // 2))
    chosen: list[tuple[FoundMessage, str, str]] = []
    for found in best_first:
        line = _line(found.message, found_view(found, longest)["text"])
        if sum(len(line) for _, _, line in chosen) + len(line) > room:
            continue
        day = f"{datetime.fromisoformat(found.message.at).astimezone(zone):%Y-%m-%d}"
        with_it = sorted([*chosen, (found, day, line)], key=lambda one: one[0].message.order)
        if len(_OPENING) + sum(map(len, _lines(with_it))) <= room:
            chosen = with_it
    text = "".join(_lines(chosen))
    return PastMessages(text and _OPENING + text, [found_view(c[0], longest) for c in chosen])


def _lines(in_order: Iterable[tuple[FoundMessage, str, str]]) -> Iterator[str]:
    """A gap is marked, or a "yes" would seem to answer a question that it did not."""
    heading, end = None, 0
    for found, day, line in in_order:
        if heading != (found.message.thread, day):
            heading = found.message.thread, day
            yield f"{day}\n"
        elif found.places.start != end:
            yield _GAP
        end = found.places.stop
        yield line


def _line(message: Message, text: str) -> str:
    name = f" {quoted(message.name)}" if message.name else ""
    return f"{_SPEAKERS[message.role]}{name} {quoted(text)}\n"


def _in_order(found: Iterable[FoundMessage]) -> list[FoundMessage]:
    return sorted(found, key=lambda one: one.message.order)
