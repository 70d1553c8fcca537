"""Makes the vectors that messages lack: for a search that waits, and in the background."""

from collections.abc import Sequence

from factkeep.service.domain.clock import Deadline
from factkeep.service.search.meaning import embed_passage
from factkeep.service.search.messages.passages import passages
from factkeep.service.search.model.embedder import Embedder
from factkeep.service.search.text import Passage
from factkeep.service.storage.messages import StoredMessage
from factkeep.service.storage.vectors import PassageVectors

# Later passages go without their words' vectors, so that any message's fit in one item.
_PASSAGES_WITH_WORDS = 24

Made = list[tuple[StoredMessage, list[PassageVectors]]]


def embed_messages(
    embedder: Embedder, lacking: Sequence[StoredMessage], deadline: Deadline
) -> Made:
    """Embeds the first message, and as many more as there is time for."""
    made: Made = []
    for stored in lacking:
        if made and deadline.passed:
            break
        packed = [embed_passage(embedder, Passage(t, 0)) for t in passages(stored.message.text)]
        packed[_PASSAGES_WITH_WORDS:] = [(v, b"") for v, _ in packed[_PASSAGES_WITH_WORDS:]]
        made.append((stored, packed))
    return made
