"""A change to a shared fact that waits for an admin."""

from msgspec import Raw, Struct
from msgspec.structs import replace

from factkeep.service.domain.clock import DAY
from factkeep.service.domain.facts import Author, Fact, Scope
from factkeep.service.domain.values import appended

KEPT_SECONDS = 30 * DAY
NO_VERSION = "none"
"""Stands for the version of a fact that does not exist."""
_PROPOSED = (
    "value",
    "description",
    "memory_type",
    "source",
    "confidence",
    "happened_at",
    "expires_at",
)


class Proposal(Struct, frozen=True, kw_only=True, omit_defaults=True):
    id: str
    """Sorts by time. What an id proposes never changes, so an admin approves what they read."""
    scope: Scope
    key: str
    fact: Fact | None = None
    """What the agent's save would have stored. None proposes to delete."""
    append: bool = False
    """Then the fact's value is only what is to be added."""
    base_version: str
    author: Author
    created_at: str
    expires_at: str

    def applied_to(self, live: Fact | None) -> Fact | None:
        """What approval stores over `live`, which may have changed since. A lock stays."""
        if self.fact is None:
            return None
        fields = {name: getattr(self.fact, name) for name in _PROPOSED}
        if self.append:
            fields["value"] = appended(live.value if live else None, self.fact.value)
        return (live or Fact(scope=self.scope, key=self.key, value=fields["value"])).edited(fields)

    def as_revision(self) -> Fact:
        """For an export. A proposal to delete has a blank value."""
        fact = self.fact or Fact(scope=self.scope, key=self.key, value=Raw(b'""'))
        return replace(
            fact, created_at=self.created_at, updated_at=self.created_at, updated_by=self.author
        )


def version_of(live: Fact | None) -> str:
    return live.version if live else NO_VERSION
