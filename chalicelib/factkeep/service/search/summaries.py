"""What a process caches of a fact between searches. A fact is always read from the store too."""

import re

from msgspec import Struct

from factkeep.service.domain.clock import seconds
from factkeep.service.domain.facts import Fact, MemoryType
from factkeep.service.domain.keys import normalized_key
from factkeep.service.search.stated_name import states_name

NEVER = 1e12
_SHORT_CHARS = 160
_KINDS = {"procedural": 2, "semantic": 3, "episodic": 4}
_WHO = re.compile(
    "(?:user|customer|client|my)?(?:preferred|first|full)?"
    "(?:(?P<name>name|имя|фио)|language|locale|timezone|city|location|pronouns|allerg.*"
    "|язык|часовойпояс|город|аллерг.*)(?:клиента|пользователя)?"
)


class FactSummary(Struct, array_like=True, gc=False):
    """A stored index holds these, so their fields are part of the format."""

    ref: str
    key: str
    version: str
    memory_type: MemoryType
    expires: float
    """NEVER if it does not."""
    chars: int
    """Roughly how much room it takes in a prompt."""
    need: int
    """Lower for what a profile needs more."""
    is_event: bool
    row: int = 0
    """Its first passage in the index."""
    passages: int = 0
    embedded: int = 0
    """How many of its passages have vectors."""
    layout: tuple[str, tuple[int, ...]] | None = None
    """A long value as text, and where its passages start. Kept from its first excerpt."""

    @property
    def priority(self) -> int:
        """The lower, the sooner it gets into a profile. Of equal needs, the newer comes first."""
        return self.need * 2**96 - int(self.version, 16)


def summarize(ref: str, fact: Fact) -> FactSummary:
    expires = seconds(fact.expires_at) if fact.expires_at else NEVER
    chars = len(fact.key) + len(str(fact.value, "utf-8")) + len(fact.description or "")
    return FactSummary(
        ref,
        fact.key,
        fact.version,
        fact.memory_type,
        expires,
        chars,
        _need(fact, chars),
        fact.is_event,
    )


def _need(fact: Fact, chars: int) -> int:
    """The name, other basics, rules, facts, events. Within each, short before long."""
    who = _WHO.fullmatch(normalized_key(fact.key))
    if (who and who["name"]) or states_name(fact):
        kind = 0
    else:
        kind = 1 if who else _KINDS["episodic" if fact.is_event else fact.memory_type]
    return kind << 16 | chars // _SHORT_CHARS
