"""An agent's save or delete in a scope where it may only propose."""

from collections.abc import Callable
from secrets import token_hex

from msgspec import Raw

from factkeep.service.domain.clock import Clock, attempts, iso
from factkeep.service.domain.errors import Busy, Conflict, DiskFull
from factkeep.service.domain.facts import Fact, Scope
from factkeep.service.domain.identity import AgentCaller
from factkeep.service.domain.proposals import KEPT_SECONDS, Proposal, version_of
from factkeep.service.storage.addresses import ref_of, spaces_of
from factkeep.service.storage.facts import FactStore
from factkeep.service.storage.proposals import ProposalStore, summarize

HINT = (
    "An admin must approve this first, and until then memory stays as it was. "
    "Do not send it again. Tell the user that it awaits review."
)
_MOST_FOR_ONE_FACT = 50
_MOST_REPLACED = 20


class Proposing:
    def __init__(self, facts: FactStore, clock: Clock) -> None:
        self._facts = facts
        self._clock = clock

    def propose(
        self,
        caller: AgentCaller,
        scope: Scope,
        key: str,
        decide: Callable[[Fact | None, float], Fact | None],
        call_id: str | None,
        added: Raw | None = None,
    ) -> tuple[bool, Fact | None]:
        """Whether there was a change to propose, and the fact as it stands.

        `decide` is the rule of the write itself: it refuses, or says what should replace the fact.
        """
        now = self._clock()
        [space] = spaces_of(caller, [scope])
        live = self._facts.live_at(space, ref_of(key), now)
        if (wanted := decide(live, now)) is live:
            return False, live
        if self._facts.table.full():
            raise DiskFull
        ends = iso(now + KEPT_SECONDS)
        proposal = Proposal(
            id=f"{int(now * 1_000_000):014x}{token_hex(5)}",
            scope=scope,
            key=key,
            fact=wanted and wanted.edited({"updated_by": None, "value": added or wanted.value}),
            append=added is not None,
            base_version=version_of(live),
            author=caller.author,
            created_at=iso(now),
            expires_at=min(ends, (wanted and wanted.expires_at) or ends),
        )
        self._add(ProposalStore(self._facts.table, caller.project.uid), proposal, call_id, now)
        return True, live

    def _add(self, store: ProposalStore, new: Proposal, call_id: str | None, now: float) -> None:
        own = summarize(new)
        for _ in attempts():
            others = list(store.summaries(new))
            waiting = [old for old in others if old.expires_at > iso(now)]
            if any(
                (old.content, old.base_version) == (own.content, own.base_version)
                for old in waiting
            ):
                return
            replaced = [old for old in others if old.content == own.content]
            if not own.appends:
                # A new proposal replaces its author's earlier ones, unless it adds to a list.
                mine = (old for old in waiting if (old.author, old.user) == (own.author, own.user))
                replaced += [old for old in mine if old not in replaced][:_MOST_REPLACED]
            if len(waiting) >= _MOST_FOR_ONE_FACT and not replaced:
                raise Conflict(
                    f"{_MOST_FOR_ONE_FACT} proposals for this fact already await review.",
                    "Do not send it again. An admin must decide those first.",
                    code="too_many_proposals",
                )
            if store.add(new, replaced, call_id, now):
                if replaced:
                    self._facts.scrub()
                return
        raise Busy
