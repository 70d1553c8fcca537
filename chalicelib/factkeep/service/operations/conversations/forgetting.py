"""Forgetting messages, and seeing to it that a forgotten fact does not come back through them."""

from collections.abc import Callable

from factkeep.service.domain.clock import DAY, Clock, Deadline, attempts
from factkeep.service.domain.errors import Busy
from factkeep.service.domain.facts import Fact
from factkeep.service.domain.messages import MessageView
from factkeep.service.domain.replies import Progress
from factkeep.service.search.messages.searcher import MessageSearcher, found_view
from factkeep.service.storage.addresses import Space, conversations_of
from factkeep.service.storage.extractions import ExtractionStore
from factkeep.service.storage.facts import FactStore
from factkeep.service.storage.messages import MessageStore, handle_of, is_handle
from factkeep.service.storage.receipts import find_receipt

_MOST_NAMED = 10


class MessageForgetting:
    def __init__(
        self, messages: MessageStore, facts: FactStore, searcher: MessageSearcher, clock: Clock
    ) -> None:
        self._messages = messages
        self._extractions = ExtractionStore(messages)
        self._facts = facts
        self._searcher = searcher
        self._clock = clock

    def message(self, space: Space, thread: str | None, name: str) -> bool:
        """`name` is a handle, or the id that the application gave a message of this thread."""
        handles = [name] if is_handle(name) else []
        if thread is not None:
            handles.append(handle_of(thread, name))
        return bool(self._messages.forget(space, list(self._messages.get(space, handles))[:1]))

    def thread(self, space: Space, thread: str, deadline: Deadline) -> Progress:
        deleted, done = 0, True
        for count in self._messages.forget_thread(space, thread):
            deleted += count
            if deadline.passed:
                done = False
                break
        if deleted:
            self._facts.scrub()
        return {"deleted": deleted, "done": done}

    def before_deleting(
        self,
        of: Space,
        ref: str,
        check: Callable[[Fact | None], None],
        call_id: str | None,
        recording_days: int = 0,
    ) -> list[MessageView]:
        """Removes the messages that a fact cites, and returns others that seem to state it.

        `check` raises where the fact may not be deleted. The fact itself goes afterwards, so that
        after a failure it is still there to lead the retry to its messages. `recording_days` is
        how long the caller keeps messages, if it records any.
        """
        if of.scope != "user":
            return []
        space = conversations_of(of)
        for _ in attempts():
            if (last := self._messages.last_entry(space)) is None and not recording_days:
                return []
            # A late retry must not take the messages of a fact that was learned since.
            if call_id and find_receipt(self._facts.table, call_id):
                return []
            check(self._facts.live_at(of, ref, self._clock()))
            if last is None:
                # The user's first conversation may be recorded only when it ends.
                self._messages.begin(space, self._clock() + recording_days * DAY)
            elif self._extractions.forget_key(space, ref, last, self._clock()):
                break
        else:
            raise Busy
        # Read again: from here on no extraction can add to what the fact cites.
        if (fact := self._facts.live_at(of, ref, self._clock())) is None:
            return []
        self._messages.forget(space, fact.cites)
        stating = self._searcher.stating(space, fact)
        # Under another key, a later extraction could learn the fact from these again.
        self._messages.withhold(space, [found.handle for found in stating])
        return [found_view(found) for found in stating[:_MOST_NAMED]]
