"""What is remembered of a fact between searches. Values are not: hits are read from the store."""

from math import inf

from msgspec import Struct

from chalicelib.domain.clock import seconds
from chalicelib.domain.facts import Fact, MemoryType


class Card(Struct, gc=False):
    ref: str
    key: str
    version: str
    memory_type: MemoryType
    expires: float
    chars: int
    """Roughly how much room it takes in a prompt."""
    row: int = 0
    """Its first passage in the index."""
    passages: int = 0
    embedded: int = 0
    """How many of its passages have vectors."""


def card_of(ref: str, fact: Fact) -> Card:
    expires = seconds(fact.expires_at) if fact.expires_at else inf
    chars = len(fact.key) + len(str(fact.value, "utf-8")) + len(fact.description or "")
    return Card(ref, fact.key, fact.version, fact.memory_type, expires, chars)
