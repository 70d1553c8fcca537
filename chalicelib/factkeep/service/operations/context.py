"""The block of facts that an application puts into the prompt before each turn.

Its steady part, the user's profile, depends on neither the message nor the clock. It comes first,
so that a provider's prompt cache keeps it.
"""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Annotated, NamedTuple, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from factkeep.service.domain import inputs, limits
from factkeep.service.domain.clock import Clock
from factkeep.service.domain.facts import Fact, Scope
from factkeep.service.domain.identity import AgentCaller
from factkeep.service.domain.messages import MessageView
from factkeep.service.domain.values import as_text
from factkeep.service.domain.views import FactView, fact_view
from factkeep.service.operations.block_lines import (
    CLOSING,
    OPENING,
    enclosed,
    fact_line,
    today_line,
)
from factkeep.service.operations.conversations.recall import (
    Recall,
    pack_messages,
    room_wanted,
    searched_conversations,
)
from factkeep.service.search.searcher import Match, Searcher, SearchView, excerpt
from factkeep.service.storage.addresses import spaces_of
from factkeep.times import local_time

_ORDER: tuple[Scope, ...] = ("user", "organization", "project", "thread")
_MOST_CHARS = 100_000
_MOST_FACTS = 300
_PROFILE_SHARE = 0.4
# Past messages get the room that facts leave. Up to this share, they also displace unrelated facts.
_MESSAGES_SHARE = 0.4
# About what a line takes besides the fact's own text.
_LINE_CHARS = 24
_LEAST_EXCERPT = 60
# In a smaller block, facts need the room more than today's date does.
_ROOM_FOR_DATE = 200


class ContextRequest(inputs.Input):
    query: str | None = None
    """The user's message. Of a very long one, its start and its end are used."""
    max_chars: Annotated[int, Field(ge=0), inputs.Numeric] = 4_000
    now: inputs.Moment | None = None
    """For replaying an old conversation: when the message was sent."""
    parts: bool = False
    """Whether to add `steady` and `changing` to the reply."""


class ContextBlock(TypedDict):
    text: str
    facts: list[FactView]
    messages: NotRequired[list[MessageView]]
    """With conversations on: the past messages in `text`, in the order said."""
    steady: NotRequired[str]
    """The profile as a block of its own, which stays the same until the profile changes."""
    changing: NotRequired[str]
    """The rest of `text`, as a block of its own."""
    pending: NotRequired[int]
    """How many facts and messages could be found by keywords only. Absent when there are none."""
    note: NotRequired[str]
    """Present if the facts were read in part, or chosen without the model."""


class _Line(NamedTuple):
    text: str
    fact: Fact
    view: FactView


class Context:
    def __init__(self, searcher: Searcher, recall: Recall, clock: Clock) -> None:
        self._searcher = searcher
        self._recall = recall
        self._clock = clock

    def block(self, caller: AgentCaller, request: ContextRequest) -> ContextBlock:
        """With memory off, or no room, the block is empty: the turn goes on without it."""
        room = min(request.max_chars, _MOST_CHARS) - len(OPENING) - len(CLOSING)
        spaces = spaces_of(caller, caller.reachable())
        if room <= 0 or not spaces:
            return _block([], "", [], request.parts)
        query = (request.query or "").strip()
        if len(query) > limits.QUERY_CHARS:
            query = f"{query[: limits.QUERY_CHARS // 2]} {query[-limits.QUERY_CHARS // 2 :]}"
        now = self._now(caller, request)
        view = self._searcher.open(spaces, searchable=bool(query))
        relevant = self._searcher.relevant(view, query, now) if query else []

        # Always the same length, whatever the weekday, so that it cannot shift the steady part.
        date_chars = len("Today is Wednesday 2030-01-31.\n") if room >= _ROOM_FOR_DATE else 0
        packer = _Packer(caller, room - date_chars)
        profile, rest = self._wanted(view, relevant, packer, everything=not query)
        found = self._searcher.fetch_with_namesakes(view, [*profile, *rest])
        in_profile = {(match.space, match.summary.ref) for match in profile}
        steady = packer.pack(f for f in found if (f[0].space, f[0].summary.ref) in in_profile)
        matched = {(match.space, match.summary.ref) for match in relevant}
        changing = packer.pack(
            f for f in found if (f[0].space, f[0].summary.ref) in matched or f[1].scope == "thread"
        )
        past = self._recall.for_block(caller, query, now, packer.room)
        share = min(packer.room, int(room * _MESSAGES_SHARE))
        reserved = min(share, room_wanted(past.found))
        packer.room -= reserved
        changing = sorted([*changing, *packer.pack(found)], key=packer.place)
        said = pack_messages(past.found, packer.room + reserved, caller.time_zone)

        today = today_line(now) if date_chars else ""
        block = _block(steady, today, changing, request.parts, said.text)
        if searched_conversations(caller):
            block["messages"] = said.views
        pending = self._searcher.pending(view) if query else 0
        if pending or past.pending:
            block["pending"] = pending + past.pending
        note = self._searcher.note(view, pending, searched=bool(query))
        if note := f"{note} {past.note}".strip():
            block["note"] = note
        return block

    def _now(self, caller: AgentCaller, request: ContextRequest) -> datetime:
        if request.now is None:
            return datetime.fromtimestamp(self._clock(), caller.time_zone)
        return request.now.astimezone(caller.time_zone) if caller.names_time_zone else request.now

    def _wanted(
        self, view: SearchView, relevant: list[Match], packer: "_Packer", *, everything: bool
    ) -> tuple[list[Match], list[Match]]:
        """The steady facts, and about as many others as fit, the most needed first."""
        most = min(_MOST_FACTS, packer.room // _LINE_CHARS + 1)
        standing = self._searcher.most_needed(view, most, shared=everything)
        # Past events come up only when the message is about them.
        about_user = [m for m in standing if m.space.scope == "user" and not m.summary.is_event]
        # A long value's excerpt depends on the message, so it is not steady.
        whole = [match for match in about_user if match.summary.chars <= packer.longest]
        share = list(packer.within(whole, int(packer.room * _PROFILE_SHARE)))
        # However small its share, the profile's first fact is wanted.
        profile = share if share[:1] == whole[:1] else whole[:1]
        others = [m for m in standing if everything or m.space.scope != "user" or m in about_user]
        # Of two entries for one fact the earlier stays, with the passage that matched.
        chosen: dict[tuple[object, str], Match] = {}
        for match in (*profile, *relevant, *others):
            chosen.setdefault((match.space, match.summary.ref), match)
        # A little more than fits, since the sizes so far are estimates.
        wanted = list(packer.within(chosen.values(), packer.room + packer.longest))
        return profile, [match for match in wanted if match not in profile][:_MOST_FACTS]


class _Packer:
    """Turns facts into lines until the room is used up. No fact gets two lines."""

    def __init__(self, caller: AgentCaller, room: int) -> None:
        self._caller = caller
        self.room = room
        self.longest = max(_LEAST_EXCERPT, min(limits.EXCERPT_CHARS, room // 2))
        self._shown: set[tuple[Scope, str]] = set()

    def within(self, matches: Iterable[Match], room: int) -> Iterator[Match]:
        for match in matches:
            summary = match.summary
            if (chars := _LINE_CHARS + min(summary.chars, self.longest + len(summary.key))) <= room:
                room -= chars
                yield match

    def pack(self, found: Iterable[tuple[Match, Fact, list[Fact]]]) -> list[_Line]:
        """A user's fact and a locked rule under the same key are shown together, or not at all."""
        lines: list[_Line] = []
        for match, fact, namesakes in found:
            group = [fact, *(other for other in namesakes if _contradicts(fact, other))]
            group = [f for f in group if (f.scope, f.key) not in self._shown]
            made: list[_Line] = []
            room = self.room
            # The rule comes first, so that it is never the one left out.
            for one in sorted(group, key=lambda one: not one.is_rule):
                if (line := self._line(one, match if one is fact else None, room)) is None:
                    break
                made.append(line)
                room -= len(line.text)
            self._shown |= {(line.fact.scope, line.fact.key) for line in made}
            self.room = room
            lines += made
        return sorted(lines, key=self.place)

    def place(self, line: _Line) -> tuple[int, float, str]:
        """Oldest first, so that the later of two rivals comes last, and a new fact at the end."""
        moment = local_time(line.fact.time, self._caller.time_zone)
        return _ORDER.index(line.fact.scope), moment.timestamp(), line.fact.version

    def _line(self, fact: Fact, match: Match | None, room: int) -> _Line | None:
        """With a long value cut to fit. None if there is no room."""
        view, text = fact_view(fact), as_text(fact.value)
        if (
            len(text) <= self.longest
            and len(line := fact_line(fact, fact.value, self._caller)) <= room
        ):
            return _Line(line, fact, view)
        chars = min(self.longest, len(text) - 1)
        while chars >= _LEAST_EXCERPT:
            view["value"] = (excerpt(fact, match, chars) if match else text[:chars]) + "…"
            view["truncated"] = True
            if len(line := fact_line(fact, view["value"], self._caller)) <= room:
                return _Line(line, fact, view)
            chars -= max(min(len(line) - room, chars // 2), 10)
        return None


def _contradicts(one: Fact, other: Fact) -> bool:
    return (one.is_rule and other.is_private) or (other.is_rule and one.is_private)


def _block(
    steady: list[_Line], today: str, changing: list[_Line], parts: bool, messages: str = ""
) -> ContextBlock:
    first, second = ("".join(line.text for line in lines) for lines in (steady, changing))
    second = today + second + messages if first or second or messages else ""
    views = [line.view for line in (*steady, *changing)]
    block: ContextBlock = {"text": enclosed(first + second), "facts": views}
    if parts:
        block["steady"], block["changing"] = enclosed(first), enclosed(second)
    return block
