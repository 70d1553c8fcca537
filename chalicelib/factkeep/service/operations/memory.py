"""What agents do with memory."""

from collections.abc import Iterator, Sequence
from typing import Any, cast

from factkeep.service.domain.arguments import DeleteMemory, ListMemories, RetrieveMemory, SaveMemory
from factkeep.service.domain.clock import Clock, Deadline
from factkeep.service.domain.facts import Fact, check_unlocked, check_version, expiry
from factkeep.service.domain.identity import AgentCaller
from factkeep.service.domain.limits import EXCERPT_CHARS, PAGE_CHARS
from factkeep.service.domain.replies import Deleted, Listed, Progress, Retrieved, Saved
from factkeep.service.domain.values import make_value
from factkeep.service.domain.views import brief_view, fact_view
from factkeep.service.operations.paging import page_of
from factkeep.service.search.searcher import Searcher
from factkeep.service.storage.addresses import Space, ref_of, spaces_of
from factkeep.service.storage.facts import FactStore, Stored
from factkeep.service.storage.purge import Purge
from factkeep.service.storage.writer import Found, Origin, Writer


class Memory:
    def __init__(self, facts: FactStore, writer: Writer, searcher: Searcher, clock: Clock) -> None:
        self._facts = facts
        self._writer = writer
        self._searcher = searcher
        self._clock = clock

    def save(self, caller: AgentCaller, call: SaveMemory, call_id: str | None = None) -> Saved:
        """Save a fact, or replace its value."""
        scope = caller.writable(call.scope)
        [space] = spaces_of(caller, [scope])
        fields: dict[str, Any] = call.kept_unless_given() | {
            "value": make_value(call.value, call.value_format),
            "source": call.source,
            "confidence": call.confidence,
        }
        draft = Fact(
            scope=scope,
            key=call.key,
            user=None if space.shared else caller.user,
            thread=caller.thread if scope == "thread" else None,
            **fields,
        )

        def decide(found: Found) -> Fact:
            check_version(found.live, call.expected_version)
            check_unlocked(found.live)
            ttl = call.ttl_seconds
            if ttl is None and found.live is None and scope == "thread":
                ttl = caller.agent.thread_ttl_seconds
            timed = {} if ttl is None else {"expires_at": expiry(ttl, found.now)}
            return (found.live or draft).edited(fields | timed)

        origin = Origin(caller.author, caller.project.uid, call_id)
        status, fact, variants = self._writer.change(
            space, ref_of(call.key), decide, origin, draft=draft
        )
        reply: Saved = {"status": cast(Any, status), "fact": fact_view(fact or draft)}
        if variants:
            reply["similar"] = [brief_view(variant) for variant in variants]
        return reply

    def retrieve(self, caller: AgentCaller, call: RetrieveMemory) -> Retrieved:
        """Read a fact by its key."""
        spaces = spaces_of(caller, caller.readable(call.scope))
        facts = self._facts.live(spaces, ref_of(call.key), self._clock())
        if not facts:
            near = self._searcher.near_keys(spaces, call.key)
            return {"found": False, "similar": [brief_view(fact) for fact in near]}
        if len(facts) == 1:
            return {"found": True, "fact": fact_view(facts[0])}
        default = caller.agent.default_scope
        best = next((fact for fact in facts if fact.scope == default), facts[0])
        others = [fact.scope for fact in facts if fact is not best]
        return {"found": True, "fact": fact_view(best), "also_in": others}

    def list_facts(self, caller: AgentCaller, call: ListMemories) -> Listed:
        """List facts, or rank them by a query."""
        spaces = spaces_of(caller, caller.readable(call.scope))
        if call.query and not call.query.isspace():
            return self._searcher.search(spaces, call)
        now = self._clock()
        order = {space.scope: index for index, space in enumerate(spaces)}
        # A filter may pass over most of what is read, so it reads more at a time.
        size = 1_000 if call.memory_type else call.limit + 1
        rows, cursor = page_of(
            repr((call.memory_type, spaces)),
            call,
            lambda after: self._scan(spaces, after, size),
            lambda stored: f"{order[stored.space.scope]}{stored.ref}",
            keep=lambda s: s.fact.live(now) and call.memory_type in (None, s.fact.memory_type),
            size=lambda s: min(len(s.fact.value), EXCERPT_CHARS) + len(s.fact.description or ""),
            room=PAGE_CHARS,
        )
        # Facts are stored in the order of their digests, which means nothing to a reader.
        facts = sorted((row.fact for row in rows), key=lambda fact: (order[fact.scope], fact.key))
        return {"facts": [brief_view(fact) for fact in facts], "next_cursor": cursor}

    def delete(
        self, caller: AgentCaller, call: DeleteMemory, call_id: str | None = None
    ) -> Deleted:
        """Delete a fact."""
        scope = caller.writable(call.scope)
        [space] = spaces_of(caller, [scope])
        ref = ref_of(call.key)
        reply: Deleted = {"deleted": self._delete(caller, space, ref, call_id)}
        if call.scope is None:
            others = spaces_of(caller, [other for other in caller.reachable() if other != scope])
            if elsewhere := self._facts.live(others, ref, self._clock()):
                reply["also_in"] = [fact.scope for fact in elsewhere]
        return reply

    def forget_thread(self, caller: AgentCaller) -> Progress:
        [space] = spaces_of(caller, [caller.writable("thread")])
        now, deadline = self._clock(), Deadline()
        unlocked: list[str] = []
        any_locked, seen_all = False, True
        for stored in self._facts.scan(space):
            if unlocked and deadline.passed:
                seen_all = False
                break
            if stored.fact.locked and stored.fact.live(now):
                any_locked = True
            else:
                unlocked.append(stored.ref)
        if seen_all and not any_locked:
            purge = Purge(self._facts, now, deadline)
            done = purge.space(space)
            self._facts.scrub()
            return {"deleted": purge.deleted, "done": done}
        deleted = 0
        for index, ref in enumerate(unlocked):
            if index and deadline.passed:
                return {"deleted": deleted, "done": False}
            deleted += self._delete(caller, space, ref)
        return {"deleted": deleted, "done": seen_all}

    def _delete(
        self, caller: AgentCaller, space: Space, ref: str, call_id: str | None = None
    ) -> bool:
        origin = Origin(caller.author, caller.project.uid, call_id)
        outcome = self._writer.change(space, ref, lambda found: check_unlocked(found.live), origin)
        return outcome.status == "deleted"

    def _scan(self, spaces: Sequence[Space], after: str, size: int) -> Iterator[Stored]:
        """A position is the space's number, then a ref."""
        for index, space in enumerate(spaces):
            if str(index) >= after[:1]:
                yield from self._facts.scan(
                    space, after[1:] if str(index) == after[:1] else "", size
                )
