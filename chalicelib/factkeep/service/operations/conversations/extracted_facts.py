"""The rules by which a fact that a model extracted is saved, or is not."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Literal, NamedTuple, NotRequired

from msgspec import Raw
from typing_extensions import TypedDict

from factkeep.service.domain.clock import Clock, iso
from factkeep.service.domain.dates import date_in_key, stored_time
from factkeep.service.domain.errors import BadInput
from factkeep.service.domain.facts import Fact
from factkeep.service.domain.identity import AgentCaller
from factkeep.service.domain.inputs import parse
from factkeep.service.domain.keys import normalized_key
from factkeep.service.domain.limits import EXCERPT_CHARS, KEY_CHARS
from factkeep.service.domain.secrets import check_no_secret
from factkeep.service.domain.values import as_text, is_blank_value, is_text, make_value
from factkeep.service.operations.conversations.model_reply import ExtractedFact, Quotes
from factkeep.service.storage.addresses import Space, conversations_of, ref_of, spaces_of
from factkeep.service.storage.extractions import ExtractionStore, SourceForgotten
from factkeep.service.storage.facts import FactStore
from factkeep.service.storage.messages import StoredMessage
from factkeep.service.storage.writer import Found, Origin, Writer

_MOST_CITED = 32

Status = Literal["created", "updated", "unchanged", "rejected"]


class FactResult(TypedDict):
    key: str
    status: Status
    value: NotRequired[Any]
    """Of a fact that was accepted."""
    reason: NotRequired[str]


class _Rejected(Exception):
    """Its text is the reason."""


class _Candidate(NamedTuple):
    fact: ExtractedFact
    value: Raw
    source: StoredMessage


class ExtractedFacts:
    def __init__(
        self, facts: FactStore, writer: Writer, store: ExtractionStore, clock: Clock
    ) -> None:
        self._facts = facts
        self._writer = writer
        self._store = store
        self._clock = clock

    def save(
        self,
        caller: AgentCaller,
        entries: Sequence[Any],
        sources: Sequence[StoredMessage],
        covered: str,
        *,
        dry_run: bool,
    ) -> list[FactResult]:
        """A result for each entry. Messages up to `covered` were handled by an earlier reply."""
        [space] = spaces_of(caller, ["user"])
        quotes = Quotes(sources)
        results: dict[int, FactResult] = {}
        candidates: dict[int, _Candidate] = {}
        for index, entry in enumerate(entries):
            try:
                candidates[index] = _checked(caller, entry, quotes)
            except (BadInput, _Rejected) as error:
                key = entry.get("key") if isinstance(entry, dict) else None
                results[index] = _rejection(key[:KEY_CHARS] if isinstance(key, str) else "", error)
        # In the order said, so that of two values for one key the later one stays.
        in_order = sorted(candidates.items(), key=lambda pair: pair[1].source.message.order)
        of_message: set[tuple[str, str]] = set()
        for index, candidate in in_order:
            key, source = candidate.fact.key, candidate.source
            try:
                if (pair := (normalized_key(key), source.handle)) in of_message:
                    raise _Rejected("The reply gives this key twice for one message.")
                of_message.add(pair)
                repeated = source.message.sequence <= covered
                results[index] = self._save(caller, space, candidate, repeated, dry_run)
            except _Rejected as error:
                results[index] = _rejection(key, error)
        return [results[index] for index in range(len(entries))]

    def _save(
        self, caller: AgentCaller, space: Space, new: _Candidate, repeated: bool, dry_run: bool
    ) -> FactResult:
        key, live = self._existing(space, new.fact.key)
        ref, status = ref_of(key), [_status(live, new)]
        guards: list[Any] = []

        def decide(found: Found) -> Fact:
            try:
                # The writer commits these conditions with the fact.
                guards[:] = self._store.guard(conversations_of(space), ref, new.source)
            except SourceForgotten:
                raise _Rejected("It has been forgotten since the user said it.") from None
            status[0] = _status(found.live, new)
            return _merged(caller, key, found, new)

        if repeated and status[0] != "unchanged":
            raise _Rejected("Another reply has already been applied to its message.")
        if dry_run or repeated:
            decide(Found(live, None, self._clock()))
        else:
            self._writer.change(
                space, ref, decide, Origin(caller.author, caller.project.uid, also=guards)
            )
        return {"key": key, "status": status[0], "value": _value_for(live, new)}

    def _existing(self, space: Space, key: str) -> tuple[str, Fact | None]:
        """A model that writes `home_city` for the saved `Home city` means that fact."""
        own, variants = self._facts.get_with_variants(space, ref_of(key))
        now = self._clock()
        live = next((s.fact for s in (own, *variants) if s and s.fact.live(now)), None)
        return live.key if live else key, live


def _checked(caller: AgentCaller, entry: Any, quotes: Quotes) -> _Candidate:
    if not isinstance(entry, dict):
        raise _Rejected("A fact must be a JSON object with a key, a value and a quote.")
    fact = parse(ExtractedFact, entry)
    value = make_value(fact.value)
    if is_blank_value(value):
        raise _Rejected("The value is blank.")
    if (source := quotes.source(fact.quote)) is None:
        raise _Rejected("The quote is not in any of the user's own messages under this ticket.")
    if caller.agent.secrets == "refuse":
        check_no_secret(fact.key, fact.value)
    return _Candidate(fact, value, source)


def _value_for(live: Fact | None, new: _Candidate) -> Raw:
    """A model writes every value as text, and a list must stay a list."""
    if live and not is_text(live.value):
        with suppress(BadInput):
            return make_value(new.fact.value, "json")
    return new.value


def _status(live: Fact | None, new: _Candidate) -> Status:
    if live is None:
        return "created"
    return "unchanged" if live.value == _value_for(live, new) else "updated"


def _merged(caller: AgentCaller, key: str, found: Found, new: _Candidate) -> Fact:
    live, (given, _, (handle, message, _)) = found.live, new
    # A time in the future would keep every later statement out.
    said_at = min(message.at, iso(found.now))
    value = _value_for(live, new)
    cites = tuple(dict.fromkeys((handle, *(live.cites if live else ()))))[:_MOST_CITED]
    if live and live.value == value:
        # A repeated fact takes the later time, and also cites the new message.
        again = live.said_at and not _protected(live) and handle not in live.cites
        said_at = max(said_at, live.said_at or "")
        return live.edited({"cites": cites, "said_at": said_at}) if again else live
    if live and (reason := _protected(live)):
        raise _Rejected(reason)
    if live and (live.said_at or live.updated_at) > said_at:
        raise _Rejected("The saved fact is newer than the message.")
    if live and len(as_text(live.value)) > EXCERPT_CHARS:
        raise _Rejected("The saved fact is too long for the prompt to have shown it whole.")
    happened_at = given.happened_at and stored_time(given.happened_at, caller.time_zone)
    # An event keeps its date when a later message adds to it.
    happened_at = happened_at or (live.event_time if live and live.is_event else date_in_key(key))
    fields: dict[str, Any] = {
        "value": value,
        "source": "extracted",
        "confidence": given.confidence,
        "happened_at": happened_at or message.at,
        "said_at": said_at,
        "cites": cites,
    }
    if given.memory_type:
        fields["memory_type"] = given.memory_type
    return live.edited(fields) if live else Fact(scope="user", key=key, user=caller.user, **fields)


def _protected(fact: Fact) -> str | None:
    if fact.locked:
        return "The saved fact is locked."
    # A backup is restored by an admin, but its facts keep the source that they had.
    by_admin = fact.updated_by and fact.updated_by.role == "admin" and fact.action != "imported"
    if by_admin or fact.source in ("manual", "system"):
        return "An admin entered the saved fact."
    return None


def _rejection(key: str, error: Exception) -> FactResult:
    return {
        "key": key,
        "status": "rejected",
        "reason": error.message if isinstance(error, BadInput) else str(error),
    }
