"""An agent's save: what it may store, and what it is told about the facts around it."""

from typing import Any, cast

from factkeep.service.domain import jsontext
from factkeep.service.domain.arguments import SaveMemory
from factkeep.service.domain.dates import stored_time
from factkeep.service.domain.errors import BadInput, FieldProblem
from factkeep.service.domain.facts import Fact, Scope, check_unlocked, check_version, expiry
from factkeep.service.domain.identity import AgentCaller
from factkeep.service.domain.replies import PastValue, Saved
from factkeep.service.domain.secrets import check_no_secret
from factkeep.service.domain.values import appended, is_blank_value, is_text, make_value
from factkeep.service.domain.views import brief_view, fact_view
from factkeep.service.operations.proposing import HINT, Proposing
from factkeep.service.search.searcher import Searcher
from factkeep.service.storage.addresses import Address, ref_of, spaces_of
from factkeep.service.storage.facts import FactStore
from factkeep.service.storage.writer import Found, Origin, Writer

_MOST_SIMILAR = 3
_REPLACED = "This replaced `previous`. If that is still true too, save it back with append"
# A model gives every value as text, and a list's text would join the new list as one item.
_AS_JSON = " and value_format json."
_SIMILAR = (
    "If a `similar` fact is about the same thing, keep one key: delete the outdated fact, or "
    "append to it and delete this one. If they are different things, do nothing."
)


class Save:
    """One call, checked. `draft` is the fact as the call gives it."""

    def __init__(self, caller: AgentCaller, call: SaveMemory, scope: Scope) -> None:
        self._caller, self._call = caller, call
        value = make_value(call.value, call.value_format)
        if caller.agent.secrets == "refuse":
            check_no_secret(call.key, jsontext.decode(value), call.description)
        if call.append and is_blank_value(value):
            raise _blank()
        self._value = value
        self._fields: dict[str, Any] = call.kept_unless_given() | {
            "value": appended(None, value) if call.append else value,
            "source": call.source,
            "confidence": call.confidence,
        }
        if call.happened_at:
            self._fields["happened_at"] = stored_time(call.happened_at, caller.time_zone)
        self.draft = Fact(
            scope=scope,
            key=call.key,
            user=caller.user if scope in ("thread", "user") else None,
            thread=caller.thread if scope == "thread" else None,
            **self._fields,
        )

    def applied_to(self, live: Fact | None, now: float) -> Fact:
        """The fact to store in place of `live`, or `live` itself if nothing changes."""
        check_version(live, self._call.expected_version)
        check_unlocked(live)
        ttl = self._call.ttl_seconds
        if ttl is None and live is None and self.draft.scope == "thread":
            ttl = self._caller.agent.thread_ttl_seconds
        timed = {} if ttl is None else {"expires_at": expiry(ttl, now)}
        return live.edited(self._over(live) | timed) if live else self.draft.edited(timed)

    def _over(self, live: Fact) -> dict[str, Any]:
        call, fields = self._call, self._fields
        if call.append:
            # A list is only as sure as its least sure item.
            value = appended(live.value, self._value)
            grew = value != live.value
            return fields | {
                "value": value,
                "source": "extracted" if grew and call.source == "extracted" else live.source,
                "confidence": min(live.confidence, call.confidence if grew else 1),
            }
        if is_blank_value(self._value) and not (
            call.expected_version or is_blank_value(live.value)
        ):
            raise _blank()
        # An event keeps `happened_at` when edited. In other facts it dated the old value.
        outdated = live.value != self._value and not live.is_event
        return ({"happened_at": None} if outdated else {}) | fields


class Saving:
    def __init__(
        self, facts: FactStore, writer: Writer, searcher: Searcher, proposing: Proposing
    ) -> None:
        self._proposing = proposing
        self._facts = facts
        self._writer = writer
        self._searcher = searcher

    def save(self, caller: AgentCaller, call: SaveMemory, call_id: str | None = None) -> Saved:
        """Save a fact, replace its value, or add to its list."""
        if scope := caller.proposes_in(call.scope):
            return self._propose(caller, call, scope, call_id)
        save = Save(caller, call, caller.writable(call.scope))
        [space] = spaces_of(caller, [save.draft.scope])
        address = space, ref_of(call.key)
        seen: list[Found] = []

        def decide(found: Found) -> Fact:
            seen.append(found)
            return save.applied_to(found.live, found.now)

        origin = Origin(caller.author, caller.project.uid, call_id)
        result = self._writer.change(*address, decide, origin, draft=save.draft)
        fact = result.fact or save.draft
        reply: Saved = {"status": cast(Any, result.status), "fact": fact_view(fact)}
        hints = []
        if result.status == "updated" and (old := self._replaced(address, fact, seen[-1])):
            reply["previous"] = past_value(old)
            if old.value != fact.value and not call.append:
                hints.append(_REPLACED + ("." if is_text(old.value) else _AS_JSON))
        similar = {variant.key: variant for variant in result.variants}
        if result.status == "created" and call.check_similar:
            similar |= {rival.key: rival for rival in self._searcher.rivals(space, fact)}
        if similar:
            reply["similar"] = [*map(brief_view, similar.values())][:_MOST_SIMILAR]
            hints.append(_SIMILAR)
        if hints:
            reply["hint"] = " ".join(hints)
        return reply

    def _propose(
        self, caller: AgentCaller, call: SaveMemory, scope: Scope, call_id: str | None
    ) -> Saved:
        save = Save(caller, call, scope)
        added = make_value(call.value, call.value_format) if call.append else None
        proposed, live = self._proposing.propose(
            caller, scope, call.key, save.applied_to, call_id, added
        )
        if proposed or live is None:
            return {"status": "proposed", "hint": HINT}
        return {"status": "unchanged", "fact": fact_view(live)}

    def _replaced(self, address: Address, fact: Fact, found: Found) -> Fact | None:
        if found.live and found.live.version < fact.version:
            return found.live
        # This call is a retry, and its first attempt moved the old value into the history.
        [stored] = self._facts.get([address])
        return next(self._facts.history(stored, found.now, fact.version), None) if stored else None


def past_value(fact: Fact) -> PastValue:
    view = brief_view(fact)
    past: PastValue = {"value": view["value"], "updated_at": fact.updated_at}
    if view.get("truncated"):
        past["truncated"] = True
    return past


def _blank() -> BadInput:
    return BadInput(
        "The value is blank, so the fact was left as it is.",
        "To remove the fact, use delete_memory. To blank it on purpose, pass expected_version.",
        code="blank_value",
        at=FieldProblem("value", "required"),
    )
