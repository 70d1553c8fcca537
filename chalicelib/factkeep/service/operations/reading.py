"""An agent reads a fact by its key, or lists facts."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import partial
from itertools import chain, islice, pairwise

from factkeep.service.domain.arguments import ListMemories, RetrieveMemory
from factkeep.service.domain.clock import Clock
from factkeep.service.domain.facts import SHARED_SCOPES, Fact
from factkeep.service.domain.identity import AgentCaller
from factkeep.service.domain.keys import plain_key
from factkeep.service.domain.limits import EXCERPT_CHARS, PAGE_CHARS
from factkeep.service.domain.replies import Listed, PastValue, Retrieved
from factkeep.service.domain.views import brief_view, fact_view
from factkeep.service.operations.conversations.recall import Recall
from factkeep.service.operations.paging import page_of
from factkeep.service.operations.saving import past_value
from factkeep.service.search.searcher import Searcher
from factkeep.service.storage.addresses import Space, ref_of, spaces_of
from factkeep.service.storage.facts import FactStore, Stored
from factkeep.service.storage.timeline import newest_first, timeline_position

_MOST_EARLIER = 10
_MOST_REVISIONS = 200
_OVERRULED = "The locked fact is the company's rule. A user's own fact cannot change it."


class Reading:
    def __init__(self, facts: FactStore, searcher: Searcher, recall: Recall, clock: Clock) -> None:
        self._recall = recall
        self._facts = facts
        self._searcher = searcher
        self._clock = clock

    def retrieve(self, caller: AgentCaller, call: RetrieveMemory) -> Retrieved:
        """Read a fact by its key."""
        asked = caller.readable(call.scope)
        # Even when one private scope is named, a locked rule under the same key is shown.
        rules = SHARED_SCOPES if call.scope in ("thread", "user") else ()
        spaces = spaces_of(caller, [*asked, *(s for s in rules if s in caller.agent.scopes)])
        ref, now = ref_of(call.key), self._clock()
        addresses = [(space, ref) for space in spaces]
        # The same round trip also looks for a rule under the key's plain spelling.
        if (plain := plain_key(call.key)) != call.key:
            addresses += [(space, ref_of(plain)) for space in spaces if space.shared]
        live = [s for s in self._facts.get(addresses) if s and s.fact.live(now)]
        answers = [s for s in live if s.fact.scope in asked and s.ref == ref]
        if not answers:
            near = self._searcher.near_keys(spaces[: len(asked)], call.key)
            return {"found": False, "similar": [brief_view(fact) for fact in near]}
        default = caller.agent.default_scope
        best = next((stored for stored in answers if stored.fact.scope == default), answers[0])
        reply: Retrieved = {"found": True, "fact": fact_view(best.fact)}
        if others := [s.fact for s in live if s is not best and (s in answers or s.fact.locked)]:
            if call.scope is None and len(answers) > 1:
                reply["also_in"] = [s.fact.scope for s in answers if s is not best]
            reply["others"] = [brief_view(fact) for fact in others]
            if not best.fact.locked and any(fact.is_rule for fact in others):
                reply["hint"] = _OVERRULED
        if call.history and not best.space.shared:
            reply["earlier"] = list(islice(self._earlier(best, now), _MOST_EARLIER))
        return reply

    def list_facts(self, caller: AgentCaller, call: ListMemories) -> Listed:
        """List facts, or rank them by a query."""
        spaces = spaces_of(caller, caller.readable(call.scope))
        if not spaces:
            return {"facts": [], "next_cursor": None, "note": caller.why_nothing_is_reachable()}
        if call.query:
            moment = datetime.fromtimestamp(self._clock(), caller.time_zone)
            found = self._searcher.search(spaces, call, moment)
            return self._recall.added_to(found, caller, call, moment)
        now, period = self._clock(), call.period(caller.time_zone)
        by_time, zone = bool(period or call.order), caller.time_zone
        position = partial(timeline_position, zone=zone)
        order = {space.scope: index for index, space in enumerate(spaces)}
        # A filter may pass over most of what is read, so it reads more at a time.
        size = 1_000 if call.memory_type else call.limit + 1

        def read(after: str) -> Iterator[Stored]:
            if by_time:
                return newest_first(self._facts, spaces, period, call.memory_type, after, zone)
            return self._scan(spaces, after, size)

        rows, cursor = page_of(
            repr((call.memory_type, spaces, by_time and str(zone), period)),
            call,
            read,
            position if by_time else lambda s: f"{order[s.space.scope]}{s.ref}",
            keep=lambda s: s.fact.live(now) and call.memory_type in (None, s.fact.memory_type),
            size=lambda s: min(len(s.fact.value), EXCERPT_CHARS) + len(s.fact.description or ""),
            room=PAGE_CHARS,
        )
        facts = [row.fact for row in rows]
        if not by_time:
            # Facts are stored in the order of their digests, which means nothing to a reader.
            facts.sort(key=lambda fact: (order[fact.scope], fact.key))
        return {"facts": [brief_view(fact) for fact in facts], "next_cursor": cursor}

    def _earlier(self, stored: Stored, now: float) -> Iterator[PastValue]:
        """Earlier values, back to an admin's edit, which may have removed something on purpose."""
        if stored.fact.action == "created":
            return
        revisions = islice(self._facts.history(stored, now), _MOST_REVISIONS)
        for newer, older in pairwise(chain([stored.fact], revisions)):
            if older.value != newer.value:
                if not _saved_by_agent(newer):
                    return
                yield past_value(older) | {"replaced_at": newer.updated_at}

    def _scan(self, spaces: Sequence[Space], after: str, size: int) -> Iterator[Stored]:
        """A position is the space's number, then a ref."""
        for index, space in enumerate(spaces):
            if str(index) >= after[:1]:
                start = after[1:] if str(index) == after[:1] else ""
                yield from self._facts.scan(space, start, size)


def _saved_by_agent(revision: Fact) -> bool:
    author = revision.updated_by
    return revision.action == "updated" and author is not None and author.role == "agent"
