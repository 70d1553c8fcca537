"""Finding facts without their exact key."""

from collections.abc import Sequence

from chalicelib.domain.arguments import ListMemories
from chalicelib.domain.clock import Clock, Deadline
from chalicelib.domain.errors import BadInput
from chalicelib.domain.facts import Fact
from chalicelib.domain.replies import Listed
from chalicelib.storage.facts import FactStore
from chalicelib.storage.layout import Space, ref_of


class Recall:
    def __init__(self, facts: FactStore, clock: Clock) -> None:
        self._facts = facts
        self._clock = clock

    def search(self, spaces: Sequence[Space], call: ListMemories) -> Listed:
        raise BadInput("Search by query is not available.", "Leave `query` out.")

    def near_keys(self, spaces: Sequence[Space], key: str) -> list[Fact]:
        now = self._clock()
        twins = (t for space in spaces for t in self._facts.get_with_twins(space, ref_of(key))[1])
        return [twin.fact for twin in twins if twin.fact.live(now)]

    def catch_up(self, space: Space, deadline: Deadline) -> bool:
        """Brings a space's derived data up to date. Returns whether nothing is left to do."""
        return True
