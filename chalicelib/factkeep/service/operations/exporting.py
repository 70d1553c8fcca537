"""Exporting a project, a user or everything, a piece of the file in each reply."""

import re
from base64 import b64encode
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Annotated, Any, Literal, NamedTuple

from msgspec import Struct, field
from msgspec.structs import replace
from typing_extensions import TypedDict

from factkeep.files.rows import FORMAT
from factkeep.files.words import Language
from factkeep.files.writing import CONTENT_TYPES, FileFormat, Layout, write_piece
from factkeep.files.xlsx import Archive
from factkeep.service.domain import inputs, limits
from factkeep.service.domain.audit import Details
from factkeep.service.domain.clock import Clock, Deadline, iso
from factkeep.service.domain.cursors import make_cursor, read_cursor
from factkeep.service.domain.facts import Fact, Scope
from factkeep.service.domain.identity import AdminCaller, Project, ProjectAdmin
from factkeep.service.domain.inputs import Input
from factkeep.service.domain.views import author_view
from factkeep.service.operations.audit import Audit
from factkeep.service.operations.conversations.transfer import exported_messages
from factkeep.service.operations.export_stamps import agent_stamp, fact_stamp
from factkeep.service.operations.projects import agent_view
from factkeep.service.storage.addresses import space_of
from factkeep.service.storage.directory import Directory
from factkeep.service.storage.export_scan import (
    ScanPosition,
    authored_facts,
    fact_at,
    private_facts,
)
from factkeep.service.storage.facts import FactStore, Stored
from factkeep.service.storage.messages import MessageStore
from factkeep.service.storage.proposals import ProposalStore
from factkeep.service.storage.store_id import ensure_store_id

# About what a record takes besides its value and description.
_RECORD_BYTES = 450
_FIELDS = (
    *("scope", "key", "value", "description", "user", "thread", "memory_type", "source"),
    *("confidence", "locked", "expires_at", "happened_at", "created_at", "updated_at"),
)
_UNSAFE_IN_NAME = re.compile(r"[^\w@.-]+")
_IF_SET = ("cites", "said_at")
_PRIVATE: tuple[Scope, ...] = ("thread", "user")


class ExportRequest(Input):
    format: Annotated[FileFormat, inputs.AnyCase] = "jsonl"
    language: Language = "en"
    scope: inputs.ScopeName | None = None
    user: inputs.OwnerId | None = None
    cursor: inputs.Cursor | None = None


class BackupRequest(Input):
    format: Literal["jsonl"] = "jsonl"
    language: Language = "en"
    cursor: inputs.Cursor | None = None


class ExportPiece(TypedDict):
    data: str
    rows: int
    next_cursor: str | None
    filename: str
    content_type: str


class _Position(NamedTuple):
    project: str = ""
    section: int = 0
    scan: ScanPosition = ScanPosition()
    version: str = ""
    """Set where the fact at `scan` has revisions before this one still to come."""


class _Cursor(Struct, array_like=True):
    position: _Position = _Position()
    archive: Archive = field(default_factory=Archive)


_Record = dict[str, Any]
_Steps = Iterator[tuple[_Record | None, _Position]]
"""Records, or only progress, each with the position after it."""
_Section = Callable[[_Position], _Steps]


class Exporter:
    def __init__(
        self,
        facts: FactStore,
        messages: MessageStore,
        directory: Directory,
        audit: Audit,
        clock: Clock,
    ) -> None:
        self._audit = audit
        self._facts = facts
        self._messages = messages
        self._directory = directory
        self._clock = clock

    def project(self, caller: ProjectAdmin, request: ExportRequest) -> ExportPiece:
        project, scope, user = caller.project, request.scope, request.user
        whole_organization = caller.admin.project is None
        sections: list[_Section] = []
        if scope in (None, *_PRIVATE):
            sections.append(partial(self._private, project, user, (scope,) if scope else _PRIVATE))
        if user is not None:
            # A project's admin must not learn which organization facts this user wrote.
            shared = {"project", "organization"} if whole_organization else {"project"}
            sections.append(
                partial(self._authored, project, user, shared & {scope} if scope else shared)
            )
            if scope is None:
                sections.append(partial(self._recorded, project, user))
                sections.append(partial(self._proposals, project, user))
        elif scope not in _PRIVATE:
            authors = whole_organization or scope != "organization"
            sections.append(partial(self._shared, scope or "project", project.uid, authors))
        details: Details = {"format": request.format, **({"scope": scope} if scope else {})}
        self._audit.record(
            caller.admin,
            "export",
            project,
            user=user,
            details=details,
            continues=bool(request.cursor),
        )
        name = project.id + ("" if user is None else f"-user-{_UNSAFE_IN_NAME.sub('_', user)[:64]}")
        layout = Layout(request.format, request.language, history=user is not None)
        listing = repr((project.uid, scope, user, layout))
        return self._piece(listing, request.cursor, partial(_chain, sections), layout, name)

    def everything(self, admin: AdminCaller, request: BackupRequest) -> ExportPiece:
        admin.check_project(None)
        self._audit.record(admin, "export", continues=bool(request.cursor))
        layout = Layout("jsonl", request.language, history=False)
        return self._piece("everything", request.cursor, self._everything, layout, "all")

    def _piece(
        self, listing: str, given: str | None, steps: _Section, layout: Layout, name: str
    ) -> ExportPiece:
        cursor = read_cursor(listing, given, _Cursor) if given else _Cursor()
        deadline = Deadline()
        records: list[_Record] = []
        size, last = 0, True
        for record, position in steps(cursor.position):
            cursor.position = position
            if record is not None:
                records.append(record)
                size += _weight(record)
            if size > limits.PAGE_BYTES or deadline.passed:
                last = False
                break
        data = write_piece(layout, records, cursor.archive, first=given is None, last=last)
        return {
            "data": b64encode(data).decode(),
            "rows": len(records),
            "next_cursor": None if last else make_cursor(listing, cursor),
            "filename": f"factkeep-{name}-{iso(self._clock())[:10]}.{layout.format}",
            "content_type": CONTENT_TYPES[layout.format],
        }

    def _everything(self, start: _Position) -> _Steps:
        """The organization's facts come last, since their authors belong to the projects."""
        past_projects, finished = "~", "~~"
        if start.project == finished:
            return
        projects = self._directory.projects
        begun = [found] if start.project and (found := projects.get(start.project)) else []
        for rows in (begun, projects.scan(start.project, 100)):
            for project, _ in rows:
                if not project.deleting:
                    yield from self._whole(project, start)
        resumed = start if start.project == past_projects else _Position(past_projects)
        yield from self._shared("organization", "", True, resumed)
        # Without this line an import knows that the file was cut.
        yield {"format": FORMAT, "type": "end"}, _Position(finished)

    def _whole(self, project: Project, start: _Position) -> _Steps:
        if start.project != project.id:
            start = _Position(project.id)
            yield {"format": FORMAT, "type": "project", "project": project.id}, start
        sections: list[_Section] = [
            partial(self._agents, project),
            partial(self._private, project, None, _PRIVATE),
            partial(self._shared, "project", project.uid, True),
            partial(self._recorded, project, None),
            partial(self._proposals, project, None),
        ]
        for record, position in _chain(sections, start):
            yield record and record | {"project": project.id}, position

    def _agents(self, project: Project, start: _Position) -> _Steps:
        for agent, _ in self._directory.agents(project.uid).scan(start.scan.ref):
            record: _Record = {"format": FORMAT, "type": "agent", **agent_view(agent)}
            record["agent"] = record.pop("id")
            record["export_stamp"] = str(agent_stamp(project.uid, agent))
            yield record, start._replace(scan=ScanPosition(ref=agent.id))

    def _proposals(self, project: Project, user: str | None, start: _Position) -> _Steps:
        store, now = ProposalStore(self._facts.table, project.uid), iso(self._clock())
        before = start.scan.ref
        for proposal in store.newest(before, 100) if user is None else store.of_user(user, before):
            record = {"format": FORMAT, "type": "proposal", **_fields(proposal.as_revision())}
            record["action"] = "updated" if proposal.fact else "deleted"
            position = start._replace(scan=ScanPosition(ref=proposal.id))
            yield record if proposal.expires_at > now else None, position

    def _shared(self, scope: Scope, project_uid: str, authors: bool, start: _Position) -> _Steps:
        now = self._clock()
        for stored in self._facts.scan(space_of(scope, project_uid), start.scan.ref):
            fact = stored.fact if authors else replace(stored.fact, updated_by=None)
            record = self._record(stored, fact) if fact.live(now) else None
            yield record, start._replace(scan=ScanPosition(ref=stored.ref))

    def _private(
        self, project: Project, user: str | None, scopes: tuple[Scope, ...], start: _Position
    ) -> _Steps:
        now = self._clock()
        if start.version:
            yield from self._rest_of_history(start, lambda _: True)
        for stored, at in private_facts(self._facts, project.uid, user, scopes, start.scan):
            position = _Position(start.project, start.section, at)
            if stored is None or not stored.fact.live(now):
                yield None, position
            elif user is None:
                yield self._record(stored, stored.fact), position
            else:
                yield from self._with_history(stored, position, lambda _: True)

    def _recorded(self, project: Project, user: str | None, start: _Position) -> _Steps:
        for record, at in exported_messages(self._messages, project.uid, user, start.scan):
            yield record, start._replace(scan=at)

    def _authored(self, project: Project, user: str, scopes: set[str], start: _Position) -> _Steps:
        """The shared facts and revisions that have the user as their author."""

        def names_user(fact: Fact) -> bool:
            author = fact.updated_by
            if author is None or author.user != user:
                return False
            return fact.scope == "project" or author.project == project.id

        if start.version:
            yield from self._rest_of_history(start, names_user)
        for stored, at in authored_facts(self._facts, project.uid, user, scopes, start.scan):
            position = start._replace(scan=at, version="")
            if stored:
                yield from self._with_history(stored, position, names_user)
            yield None, position

    def _with_history(
        self, stored: Stored, position: _Position, keep: Callable[[Fact], bool]
    ) -> _Steps:
        fact, now = stored.fact, self._clock()
        if stored.has_history(now):
            record = self._record(stored, fact) if fact.live(now) else _revision(fact)
            position = position._replace(version=fact.version)
            yield record if keep(fact) else None, position
            yield from self._history(stored, position, keep)

    def _rest_of_history(self, start: _Position, keep: Callable[[Fact], bool]) -> _Steps:
        if stored := fact_at(self._facts, start.scan):
            yield from self._history(stored, start, keep)

    def _history(self, stored: Stored, start: _Position, keep: Callable[[Fact], bool]) -> _Steps:
        if stored.space.shared or stored.fact.action != "created":
            for fact in self._facts.history(stored, self._clock(), start.version):
                yield _revision(fact) if keep(fact) else None, start._replace(version=fact.version)

    def _record(self, stored: Stored, fact: Fact) -> _Record:
        origin = self._store_id if fact.scope == "organization" else stored.space.project
        return {"format": FORMAT, **_fields(fact), "export_stamp": str(fact_stamp(origin, fact))}

    @cached_property
    def _store_id(self) -> str:
        return ensure_store_id(self._facts.table)


def _chain(sections: list[_Section], start: _Position) -> _Steps:
    for number, section in enumerate(sections[start.section :], start.section):
        yield from section(start if number == start.section else _Position(start.project, number))


def _fields(fact: Fact) -> _Record:
    record = {name: getattr(fact, name) for name in _FIELDS}
    record["updated_by"] = author_view(fact.updated_by) if fact.updated_by else None
    return record | {name: given for name in _IF_SET if (given := getattr(fact, name))}


def _revision(fact: Fact) -> _Record:
    return {"format": FORMAT, "type": "revision", "action": fact.action, **_fields(fact)}


def _weight(record: _Record) -> int:
    """Estimates a record's bytes in the file. Escaping can make the real size up to double."""
    texts = (record.get(name) or "" for name in ("key", "description", "user", "thread", "content"))
    return _RECORD_BYTES + len(record.get("value", b"")) + 4 * sum(map(len, texts))
