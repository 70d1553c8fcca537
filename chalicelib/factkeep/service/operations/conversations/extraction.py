"""Learning facts from messages. The service writes the prompt and checks the reply."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime, tzinfo
from hashlib import blake2b
from itertools import islice, takewhile
from typing import Annotated, Any, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from factkeep.service.domain import inputs, jsontext
from factkeep.service.domain.arguments import ListMemories
from factkeep.service.domain.clock import Clock, Deadline, attempts
from factkeep.service.domain.cursors import make_cursor, read_cursor
from factkeep.service.domain.errors import BadInput, Busy
from factkeep.service.domain.identity import AgentCaller
from factkeep.service.domain.messages import Message
from factkeep.service.domain.views import FactView, brief_view
from factkeep.service.operations.conversations.extracted_facts import ExtractedFacts, FactResult
from factkeep.service.operations.conversations.model_reply import listed_facts
from factkeep.service.operations.conversations.prompt import ASSISTANT_CHARS, SCHEMA, write_prompt
from factkeep.service.operations.conversations.recording import conversations_for
from factkeep.service.search.searcher import Searcher
from factkeep.service.storage.addresses import Space, spaces_of
from factkeep.service.storage.extractions import ExtractionProgress, ExtractionStore, Tracked
from factkeep.service.storage.facts import FactStore
from factkeep.service.storage.messages import MessageStore, StoredMessage
from factkeep.service.storage.writer import Writer

# What a message adds to the prompt besides its text.
_LINE_CHARS = 40
# A user with no more facts than this has them all shown. Of more, the related ones are.
_ALL_FACTS = 80
_RELATED_TO_A_MESSAGE = 3
_SEARCH_SECONDS = 4.0
_FACTS_CHARS = 8_000
_EARLIER_LOOKED_AT, _EARLIER_OF_A_THREAD = 20, 2
# No request runs longer, so a worker that has been applying a reply for longer has died.
_APPLY_SECONDS = 30


class ExtractionRequest(inputs.Input):
    max_chars: Annotated[int, Field(ge=200, le=100_000), inputs.Numeric] = 8_000
    """About how much of the messages one prompt holds. A longer message still goes in whole."""
    after: inputs.Cursor | None = None
    """A ticket that has not been applied: a dry run goes on to the messages after it."""


class Extraction(TypedDict):
    done: bool
    prompt: NotRequired[str]
    schema: NotRequired[dict[str, Any]]
    ticket: NotRequired[str]
    messages: NotRequired[int]
    """How many messages the ticket covers."""


class ApplyRequest(inputs.Input):
    ticket: inputs.Cursor
    output: Any
    """The model's reply, as JSON or as its text."""
    dry_run: bool = False


class Applied(TypedDict):
    results: list[FactResult]


class Extractor:
    def __init__(
        self,
        messages: MessageStore,
        facts: FactStore,
        writer: Writer,
        searcher: Searcher,
        clock: Clock,
    ) -> None:
        self._messages = messages
        self._store = ExtractionStore(messages)
        self._facts = facts
        self._saver = ExtractedFacts(facts, writer, self._store, clock)
        self._searcher = searcher
        self._clock = clock

    def next_piece(self, caller: AgentCaller, request: ExtractionRequest) -> Extraction:
        space = conversations_for(caller)
        start = self._store.progress(space).progress.covered
        if request.after:
            start = max(start, _read_ticket(space, request.after)[1])
        piece = list(_piece(self._learnable(space, start), request.max_chars))
        if not any(message.role == "user" for message in piece):
            return {"done": True}
        earlier = self._leading_up(space, start, {message.thread for message in piece})
        return {
            "done": False,
            "prompt": write_prompt(self._related(caller, piece), earlier, piece, caller.time_zone),
            "schema": SCHEMA,
            "ticket": make_cursor(space.pk, (start, piece[-1].sequence)),
            "messages": len(piece),
        }

    def apply(self, caller: AgentCaller, request: ApplyRequest) -> Applied:
        space = conversations_for(caller)
        start, end = _read_ticket(space, request.ticket)
        entries = listed_facts(request.output)
        sources = list(self._users_own(space, start, end))
        tracked = self._store.progress(space)
        # A ticket from a dry run may start past messages that are not covered yet.
        covered = tracked.progress.covered
        if start > covered and not request.dry_run and any(self._users_own(space, covered, start)):
            raise _bad_ticket("Earlier messages have not been covered yet.")
        if sources and not request.dry_run:
            tracked = self._claim(space, end, blake2b(jsontext.encode(entries)).hexdigest()[:16])
        covered = tracked.progress.covered
        results = self._saver.save(caller, entries, sources, covered, dry_run=request.dry_run)
        if sources and covered < end and not request.dry_run:
            self._finish(space, tracked, end)
        return {"results": results}

    def _learnable(self, space: Space, start: str) -> Iterator[StoredMessage]:
        return (s for s in self._messages.recorded(space, start) if s.message.learnable)

    def _users_own(self, space: Space, start: str, end: str) -> Iterator[StoredMessage]:
        between = takewhile(lambda s: s.message.sequence <= end, self._learnable(space, start))
        return (stored for stored in between if stored.message.role == "user")

    def _claim(self, space: Space, end: str, reply: str) -> Tracked:
        """Two workers' replies would give one thing two keys, so only one of them is applied."""
        for _ in attempts():
            tracked, now = self._store.progress(space), self._clock()
            progress = tracked.progress
            if progress.covered >= end or self._messages.last_entry(space) is None:
                return tracked
            free = progress.applying in ("", reply) or now > progress.since + _APPLY_SECONDS
            claim = ExtractionProgress(progress.covered, reply, now)
            if free and (claimed := self._store.update(space, tracked, claim)):
                return claimed
        raise Busy("Another worker is applying a reply to these messages.")

    def _finish(self, space: Space, tracked: Tracked, end: str) -> None:
        for _ in attempts():
            if self._store.update(space, tracked, ExtractionProgress(end)):
                return
            tracked = self._store.progress(space)
            if tracked.ver is None or tracked.progress.covered >= end:
                return
        raise Busy

    def _leading_up(self, space: Space, start: str, threads: set[str]) -> list[Message]:
        """A piece may begin with the answer to a question in the piece before."""
        if not start:
            return []
        found: dict[str, list[Message]] = {thread: [] for thread in threads}
        before = self._messages.recorded(space, start, backwards=True)
        for _, message, _ in islice(before, _EARLIER_LOOKED_AT):
            if message.learnable and message.thread in found:
                found[message.thread].append(message)
        return [message for some in found.values() for message in some[:_EARLIER_OF_A_THREAD]]

    def _related(self, caller: AgentCaller, piece: Sequence[Message]) -> list[FactView]:
        [space], now = spaces_of(caller, ["user"]), self._clock()
        live = (s.fact for s in self._facts.scan(space, page=2 * _ALL_FACTS) if s.fact.live(now))
        views = [brief_view(fact) for fact in islice(live, _ALL_FACTS + 1)]
        if len(views) > _ALL_FACTS or sum(map(_chars, views)) > _FACTS_CHARS:
            views = self._searched(space, piece, caller.time_zone)
        room, shown = _FACTS_CHARS, {}
        for view in views:
            if view["key"] not in shown and _chars(view) <= room:
                shown[view["key"]] = view
                room -= _chars(view)
        return [shown[key] for key in sorted(shown)]

    def _searched(self, space: Space, piece: Sequence[Message], zone: tzinfo) -> list[FactView]:
        """Each message's best fact, then each one's second best, and so on."""
        deadline = Deadline(_SEARCH_SECONDS)
        ranked: list[tuple[int, FactView]] = []
        for message in piece:
            if message.role == "user" and not deadline.passed:
                call = ListMemories(query=message.text[:2_000], limit=_RELATED_TO_A_MESSAGE)
                said = datetime.fromisoformat(message.at).astimezone(zone)
                ranked += enumerate(self._searcher.search([space], call, said)["facts"])
        return [view for _, view in sorted(ranked, key=lambda pair: pair[0])]


def _piece(backlog: Iterator[StoredMessage], room: int) -> Iterator[Message]:
    """The first messages that fit, with at least one of the user's."""
    waiting: list[Message] = []
    for _, message, _ in backlog:
        if message.role == "user":
            waiting.append(message)
            break
        # Of a long run of the assistant's messages, only the last ones explain the user's.
        waiting = [*waiting[-_EARLIER_OF_A_THREAD:], message]
    yield from waiting
    room -= sum(map(_prompt_chars, waiting))
    for _, message, _ in backlog:
        if (room := room - _prompt_chars(message)) < 0:
            return
        yield message


def _prompt_chars(message: Message) -> int:
    chars = len(message.text)
    return _LINE_CHARS + (chars if message.role == "user" else min(chars, ASSISTANT_CHARS))


def _chars(view: FactView) -> int:
    return len(view["key"]) + len(jsontext.encode(view["value"]).decode())


def _read_ticket(space: Space, ticket: str) -> tuple[str, str]:
    """It names a range of its caller's own messages, so a made-up one opens nothing more."""
    with suppress(BadInput):
        return read_cursor(space.pk, ticket, tuple[str, str])
    raise _bad_ticket("The ticket was not issued for this user.")


def _bad_ticket(message: str) -> BadInput:
    hint = "Ask POST /v1/extractions for a ticket, and pass it unchanged, for the same user."
    return BadInput(message, hint, code="bad_ticket")
