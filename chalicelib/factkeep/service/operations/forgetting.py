"""An agent forgets a fact, a message, its thread, or all about its user. Locked facts stay."""

from factkeep.service.domain.arguments import DeleteMemory
from factkeep.service.domain.clock import Clock, Deadline
from factkeep.service.domain.facts import check_unlocked
from factkeep.service.domain.identity import AgentCaller
from factkeep.service.domain.replies import Deleted, Progress
from factkeep.service.operations.conversations.forgetting import MessageForgetting
from factkeep.service.operations.conversations.recall import searched_conversations
from factkeep.service.operations.proposing import HINT, Proposing
from factkeep.service.storage.addresses import Space, conversations_of, ref_of, spaces_of
from factkeep.service.storage.facts import FactStore
from factkeep.service.storage.purge import Purge
from factkeep.service.storage.receipts import find_counts, keep_counts
from factkeep.service.storage.writer import Origin, Writer

_NOT_DONE = "Not all is forgotten yet. Call again before you confirm it."
_LOCKED = "Locked facts stay, and only an admin can remove them. Tell the user so."
_STILL_STATED = "If the user wants this forgotten, also delete each of these messages that says it."


class Forgetting:
    def __init__(
        self,
        facts: FactStore,
        writer: Writer,
        messages: MessageForgetting,
        proposing: Proposing,
        clock: Clock,
    ) -> None:
        self._proposing = proposing
        self._facts = facts
        self._writer = writer
        self._messages = messages
        self._clock = clock

    def delete(
        self, caller: AgentCaller, call: DeleteMemory, call_id: str | None = None
    ) -> Deleted:
        """Delete a fact, a past message, or everything about the user."""
        if call.message is not None:
            [own] = spaces_of(caller, [caller.writable("user")])
            gone = self._messages.message(conversations_of(own), caller.thread, call.message)
            return {"deleted": gone}
        if call.key is None:
            return self._everything(caller, call_id)
        if reviewed := caller.proposes_in(call.scope):
            proposed, _ = self._proposing.propose(
                caller, reviewed, call.key, lambda live, _: check_unlocked(live), call_id
            )
            return (
                {"status": "proposed", "deleted": False, "hint": HINT}
                if proposed
                else {"deleted": False}
            )
        scope = caller.writable(call.scope)
        [space] = spaces_of(caller, [scope])
        ref = ref_of(call.key)
        days = caller.agent.conversation_days if caller.agent.conversations else 0
        stating = self._messages.before_deleting(space, ref, check_unlocked, call_id, days)
        reply: Deleted = {"deleted": self._delete(caller, space, ref, call_id)}
        if stating and searched_conversations(caller):
            reply["messages"], reply["hint"] = stating, _STILL_STATED
        if call.scope is None:
            others = spaces_of(caller, [other for other in caller.reachable() if other != scope])
            if elsewhere := self._facts.live(others, ref, self._clock()):
                reply["also_in"] = [fact.scope for fact in elsewhere]
        return reply

    def thread(self, caller: AgentCaller) -> Progress:
        # An agent that records conversations may forget one, even with no thread scope.
        scopes, named = caller.agent.scopes, caller.thread is not None
        only_messages = named and caller.agent.conversations and scopes.get("thread") != "write"
        [space] = spaces_of(caller, [caller.writable("user" if only_messages else "thread")])
        deadline = Deadline()
        progress: Progress = {"deleted": 0, "done": True}
        if caller.user is not None and caller.thread is not None:
            [own] = spaces_of(caller, ["user"])
            progress = self._messages.thread(conversations_of(own), caller.thread, deadline)
        if only_messages or not progress["done"]:
            return progress
        purge = Purge(self._facts, self._clock(), deadline)
        done, _ = self._empty(caller, space, purge, deadline)
        self._facts.scrub()
        return {"deleted": progress["deleted"] + purge.deleted, "done": done}

    def _everything(self, caller: AgentCaller, call_id: str | None) -> Deleted:
        caller.writable("user")
        # A late retry must not take what the user has said since.
        if call_id and (first := find_counts(self._facts.table, call_id)):
            return _summary(*first, done=True)
        uid, user, deadline = caller.project.uid, caller.user or "", Deadline()
        purge = Purge(self._facts, self._clock(), deadline, caller.project.id)
        locked: dict[Space, int] = {}
        done = True
        for space in purge.spaces_of_user(uid, user):
            done, locked[space] = self._empty(caller, space, purge, deadline)
            if not done:
                break
        done = done and purge.user(uid, user, sparing={s for s in locked if locked[s]})
        self._facts.scrub()
        counts = purge.deleted, sum(locked.values())
        if done and call_id:
            keep_counts(self._facts.table, call_id, counts, self._clock())
        return _summary(*counts, done=done)

    def _empty(
        self, caller: AgentCaller, space: Space, purge: Purge, deadline: Deadline
    ) -> tuple[bool, int]:
        """Whether it finished, and how many locked facts stay. `purge` counts what went."""
        now = self._clock()
        unlocked: list[str] = []
        locked, seen_all = 0, True
        for stored in self._facts.scan(space):
            if unlocked and deadline.passed:
                seen_all = False
                break
            if stored.fact.locked and stored.fact.live(now):
                locked += 1
            else:
                unlocked.append(stored.ref)
        if seen_all and not locked:
            return purge.space(space), 0
        for index, ref in enumerate(unlocked):
            if index and deadline.passed:
                return False, locked
            purge.deleted += self._delete(caller, space, ref)
        return seen_all, locked

    def _delete(
        self, caller: AgentCaller, space: Space, ref: str, call_id: str | None = None
    ) -> bool:
        origin = Origin(caller.author, caller.project.uid, call_id)
        result = self._writer.change(space, ref, lambda found: check_unlocked(found.live), origin)
        return result.status == "deleted"


def _summary(deleted: int, locked: int, *, done: bool) -> Deleted:
    reply: Deleted = {"deleted": deleted, "done": done}
    if locked:
        reply["locked"] = locked
    if locked or not done:
        reply["hint"] = _LOCKED if done else _NOT_DONE
    return reply
