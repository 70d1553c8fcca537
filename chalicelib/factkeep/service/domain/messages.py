"""A message of a conversation: as it is sent, kept and shown."""

from typing import Annotated, Literal, NotRequired

from msgspec import Struct
from pydantic import AfterValidator, Field
from typing_extensions import TypedDict

from factkeep.service.domain import inputs

MESSAGE_CHARS = 20_000
MESSAGES_AT_ONCE = 200
NAME_CHARS = 100

Speaker = Literal["user", "assistant"]


class Message(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    """It is stored as this JSON, so the defaults are part of the format."""

    id: str
    user: str
    thread: str
    role: Speaker
    name: str | None = None
    at: str
    text: str
    expires_at: str
    learnable: bool = True
    """False where extraction must pass it over, as when it seems to state a forgotten fact."""
    sequence: str = ""
    """Sorts a user's messages in the order of their recording. The store fills it in."""

    @property
    def order(self) -> tuple[str, str]:
        """Sorts messages as they were said."""
        return self.at, self.sequence


class MessageView(TypedDict):
    id: str
    thread: str
    role: Speaker
    name: str | None
    at: str
    text: str
    handle: str
    """What `delete_memory` takes as `message`."""
    truncated: NotRequired[bool]


def message_view(message: Message, handle: str) -> MessageView:
    return {
        "id": message.id,
        "thread": message.thread,
        "role": message.role,
        "name": message.name,
        "at": message.at,
        "text": message.text,
        "handle": handle,
    }


def _within_limit(text: str) -> str:
    if len(text) > MESSAGE_CHARS:
        raise ValueError(f"has {len(text):,} characters; the limit is {MESSAGE_CHARS:,}")
    return text


MessageText = Annotated[
    str, AfterValidator(_within_limit), Field(json_schema_extra={"maxLength": MESSAGE_CHARS})
]


class NewMessage(inputs.Input):
    role: Annotated[Speaker, inputs.AnyCase]
    content: MessageText
    """A blank one is passed over."""
    id: inputs.OwnerId | None = None
    """Unique within the thread. A message whose id is already there is passed over."""
    name: Annotated[str, Field(max_length=NAME_CHARS)] | None = None
    at: inputs.Moment | None = None


class NewMessages(inputs.Input):
    messages: Annotated[list[NewMessage], Field(max_length=MESSAGES_AT_ONCE)]
