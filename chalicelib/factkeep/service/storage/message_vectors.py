"""Messages' vectors as items. They are derived: any of them may be dropped and made again."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import msgspec

from factkeep.service.domain.clock import seconds
from factkeep.service.storage.addresses import Space
from factkeep.service.storage.messages import AT_ONCE, StoredMessage
from factkeep.service.storage.table import Check, Item, Put, Table, Write, try_write
from factkeep.service.storage.vectors import PassageVectors

_decode = msgspec.json.Decoder(list[PassageVectors]).decode


class MessageVectors:
    def __init__(self, table: Table, model: str) -> None:
        self._table = table
        self._model = model

    def get(self, space: Space, handles: Sequence[str]) -> dict[str, list[PassageVectors]]:
        """By the messages' sequences, since a handle may have passed to a new message."""
        found = self._table.get([space.vector_key(handle) for handle in handles])
        return dict(self._unpacked(found.values()))

    def put(self, space: Space, made: Iterable[tuple[StoredMessage, list[PassageVectors]]]) -> None:
        """Each is written only if its message is still there, so nothing forgotten comes back."""
        waiting = (self._pair(space, *one) for one in made)
        while pairs := list(islice(waiting, AT_ONCE // 4)):
            together = try_write(self._table, [write for pair in pairs for write in pair])
            if not together and len(pairs) > 1:
                for pair in pairs:
                    try_write(self._table, pair)

    def _pair(self, space: Space, of: StoredMessage, passages: list[PassageVectors]) -> list[Write]:
        ver, body = f"{of.message.sequence}/{self._model}", msgspec.json.encode(passages)
        item = Item(*space.vector_key(of.handle), ver, body, int(seconds(of.message.expires_at)))
        return [Check(space.record_key(of.handle), of.ver), Put(item)]

    def _unpacked(self, items: Iterable[Item]) -> Iterator[tuple[str, list[PassageVectors]]]:
        for item in items:
            sequence, _, model = item.ver.partition("/")
            if model == self._model:
                yield sequence, _decode(item.body)
