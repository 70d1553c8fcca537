"""Projects, agents and keys as items."""

from collections.abc import Iterable, Iterator
from secrets import token_hex
from typing import Generic, NamedTuple, TypeVar

import msgspec

from factkeep.service.domain.identity import Agent, ApiKey, Project
from factkeep.service.storage.table import (
    Check,
    Delete,
    Item,
    ItemKey,
    Put,
    Range,
    Table,
    Write,
    get_one,
    scan,
    try_write,
)

_FIRST_RUN_KEY = ("store", "first-run")

R = TypeVar("R", Project, Agent, ApiKey)


DirectoryChange = Write
"""What `Records` prepares and `Directory.commit` takes."""


class Versioned(NamedTuple, Generic[R]):
    record: R
    ver: str


class Records(Generic[R]):
    """The records of one kind in one partition, by id."""

    def __init__(self, table: Table, partition: str, kind: type[R]) -> None:
        self._table = table
        self.partition = partition
        self._kind: type[R] = kind

    def key(self, record_id: str) -> ItemKey:
        return self.partition, record_id

    def read(self, item: Item) -> Versioned[R]:
        return Versioned(msgspec.json.decode(item.body, type=self._kind), item.ver)

    def get(self, record_id: str) -> Versioned[R] | None:
        item = get_one(self._table, self.key(record_id))
        return self.read(item) if item else None

    def scan(self, after: str = "", page: int = 1_000) -> Iterator[Versioned[R]]:
        return map(self.read, scan(self._table, Range(self.partition, limit=page).after(after)))

    def put(self, record: R, replacing: Versioned[R] | None = None) -> Put:
        item = Item(*self.key(record.id), token_hex(8), msgspec.json.encode(record))
        return Put(item, replacing.ver if replacing else None)

    def delete(self, found: Versioned[R]) -> Delete:
        return Delete(self.key(found.record.id), found.ver)

    def remove(self, record_ids: Iterable[str]) -> None:
        self._table.remove([self.key(record_id) for record_id in record_ids])

    def unchanged(self, found: Versioned[R]) -> Check:
        return Check(self.key(found.record.id), found.ver)


class Directory:
    def __init__(self, table: Table) -> None:
        self.table = table
        self.projects = Records(table, "projects", Project)
        self.keys = Records(table, "keys", ApiKey)

    def agents(self, project_uid: str) -> Records[Agent]:
        return Records(self.table, f"agents#{project_uid}", Agent)

    def commit(self, *changes: Write) -> bool:
        """All or nothing. False where another writer came first."""
        return try_write(self.table, changes)

    def first_run(self) -> str | None:
        """The id of the agent key that the store's first start issued."""
        item = get_one(self.table, _FIRST_RUN_KEY)
        return item.ver if item else None

    def note_first_run(self, key_id: str) -> Put:
        return Put(Item(*_FIRST_RUN_KEY, key_id, b""), None)

    def project_and_agent(self, key: ApiKey) -> tuple[Project | None, Agent | None]:
        """What a key was issued for, in one round trip. None for what is gone or made anew."""
        if key.project is None or key.project_uid is None:
            return None, None
        agents = self.agents(key.project_uid)
        wanted = [self.projects.key(key.project), *([agents.key(key.agent)] if key.agent else [])]
        project = agent = None
        for item in self.table.get(wanted).values():
            if item.pk == agents.partition:
                agent = agents.read(item).record
            else:
                project = self.projects.read(item).record
        return (
            project if project and project.uid == key.project_uid else None,
            agent if agent and agent.uid == key.agent_uid else None,
        )
