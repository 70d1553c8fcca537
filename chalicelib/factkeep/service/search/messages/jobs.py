"""What follows a recording, in the background."""

from collections.abc import Sequence

from factkeep.service.domain.clock import Deadline
from factkeep.service.search.model.loader import ModelLoader
from factkeep.service.storage.addresses import Space
from factkeep.service.storage.message_expiry import MessageExpiry
from factkeep.service.storage.message_vectors import MessageVectors
from factkeep.service.storage.messages import MessageStore


class MessageJobs:
    def __init__(self, messages: MessageStore, expiry: MessageExpiry, model: ModelLoader) -> None:
        self._messages = messages
        self._expiry = expiry
        self._model = model

    def embed(self, space: Space, handles: Sequence[str], deadline: Deadline) -> int:
        """Embeds the messages in order. Returns how many now have vectors, or need none."""
        self._expiry.watch(space)
        if (embedder := self._model.loaded) is None:
            return len(handles)
        from factkeep.service.search.messages.embedding import embed_messages

        vectors = MessageVectors(self._messages.table, embedder.id)
        done = vectors.get(space, handles)
        found = self._messages.get(space, handles).values()
        lacking = [stored for stored in found if stored.message.sequence not in done]
        vectors.put(space, made := embed_messages(embedder, lacking, deadline))
        return handles.index(lacking[len(made)].handle) if lacking[len(made) :] else len(handles)
