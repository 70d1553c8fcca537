"""The stamp on an exported row, by which an import tells what has changed since, and where.

It has two digests. If the row no longer gives the `content` digest, it was edited in the file; if
the stored fact no longer does, the fact has changed. `place` says whether the row is going back to
the very project and key that it came from, since only there can a missing fact have been deleted.
"""

import re
from hashlib import blake2s
from typing import NamedTuple

from factkeep.service.domain import jsontext
from factkeep.service.domain.facts import CONTENT, Fact
from factkeep.service.domain.identity import Agent
from factkeep.service.operations.importing.drafts import BadRecordField
from factkeep.service.operations.projects import agent_view

# It starts with a letter, so that no spreadsheet takes it for a number.
_WRITTEN = re.compile(r"\s*s([0-9a-f]{8})([0-9a-f]{10})\s*")


class Stamp(NamedTuple):
    place: str
    content: str

    def __str__(self) -> str:
        return f"s{self.place}{self.content}"

    @classmethod
    def read(cls, given: object) -> "Stamp | None":
        if given is None or given == "":
            return None
        if (found := _WRITTEN.fullmatch(str(given))) is None:
            raise BadRecordField("export_stamp", "is not as the export wrote it", "Clear it.")
        return cls(*found.groups())


def fact_stamp(origin: str, fact: Fact) -> Stamp:
    """`origin` is the project's uid, or for the organization's facts the store's id."""
    address = fact.scope, fact.user, fact.thread, fact.key
    # A field that a later release adds leaves the digest of a fact without it as it was.
    content = {name: given for name in CONTENT if (given := getattr(fact, name)) is not None}
    return _stamp(origin, address, content)


def agent_stamp(project_uid: str, agent: Agent) -> Stamp:
    return _stamp(project_uid, agent.id, agent_view(agent))


def _stamp(origin: str, address: object, content: object) -> Stamp:
    return Stamp(short_digest((origin, address), 4), short_digest((address, content), 5))


def short_digest(content: object, size: int) -> str:
    return blake2s(jsontext.encode(content), digest_size=size).hexdigest()
