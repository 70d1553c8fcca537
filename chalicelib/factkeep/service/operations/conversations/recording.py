"""Recording a turn's messages."""

from secrets import token_hex

from typing_extensions import TypedDict

from factkeep.service.domain.clock import DAY, Clock, iso
from factkeep.service.domain.errors import BadInput, Forbidden
from factkeep.service.domain.identity import AgentCaller
from factkeep.service.domain.messages import Message, NewMessages
from factkeep.service.domain.secrets import mask_secrets
from factkeep.service.storage.addresses import Space, conversations_of, spaces_of
from factkeep.service.storage.messages import MessageStore


class Recorded(TypedDict):
    recorded: int


def conversations_for(caller: AgentCaller) -> Space:
    """Where the caller's messages are, if it may record them and learn from them."""
    [space] = spaces_of(caller, [caller.writable("user")])
    if not caller.agent.conversations:
        raise Forbidden(
            "Conversations are switched off for this agent.",
            "An admin can switch `conversations` on in the agent's settings.",
            code="conversations_off",
        )
    return conversations_of(space)


class Recorder:
    def __init__(self, messages: MessageStore, clock: Clock) -> None:
        self._messages = messages
        self._clock = clock

    def record(self, caller: AgentCaller, call: NewMessages, call_id: str | None) -> Recorded:
        space = conversations_for(caller)
        if caller.user is None or caller.thread is None:
            raise BadInput(
                "A message belongs to a thread, and this call has no thread id.",
                "Send the X-Thread-Id header, with one id for each conversation.",
                code="thread_required",
            )
        now = self._clock()
        masked = mask_secrets if caller.agent.secrets == "refuse" else str
        messages = [
            Message(
                id=new.id or token_hex(6),
                user=caller.user,
                thread=caller.thread,
                role=new.role,
                name=masked(new.name) if new.name else None,
                at=iso(new.at or now),
                text=masked(new.content),
                expires_at=iso(now + caller.agent.conversation_days * DAY),
            )
            for new in call.messages
            if new.content.strip()
        ]
        return {"recorded": self._messages.add(space, messages, call_id)}
