"""Imported facts: what becomes of each, given what is stored."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from factkeep.service.domain.facts import CONTENT, SHARED_SCOPES, Author, Fact
from factkeep.service.operations.export_stamps import Stamp, fact_stamp, short_digest
from factkeep.service.operations.importing.drafts import Draft, draft_of
from factkeep.service.operations.importing.previews import differences
from factkeep.service.operations.importing.protocol import Preview, RecordResult, Status
from factkeep.service.operations.importing.run import Run
from factkeep.service.operations.importing.slips import check_ids, check_old_export, check_value
from factkeep.service.operations.importing.targets import ORGANIZATION
from factkeep.service.storage.addresses import ref_of, space_of
from factkeep.service.storage.facts import FactStore
from factkeep.service.storage.writer import Edit, Found, Origin, Writer

_NEW_PREVIEWS = 20


class _Row(Struct, gc=False):
    draft: Draft
    project: str
    fact: Fact
    """As it would be if it were new."""
    stamp: Stamp | None
    """Set where the row was exported from the very place that it is going to."""
    edited: bool
    """Whether it is an exported row that someone has changed in the file."""
    may_be_erased: bool = False
    """A user's row in an export of format 1, which does not say what project it came from."""
    status: Status = "valid"
    live: Fact | None = None


class FactRecords:
    def __init__(self, facts: FactStore, writer: Writer, run: Run) -> None:
        self._facts = facts
        self._writer = writer
        self._run = run
        self._by_admin = Origin(run.admin.author)
        self._new_previews = 0

    def check(self, record: dict[str, Any]) -> _Row:
        run = self._run
        draft = draft_of(record, run.request, run.started, run.now)
        if draft.scope == "organization":
            run.admin.check_project(None)
            project = ORGANIZATION
        else:
            project = run.targets.project(record.get("project"))
        run.targets.was_empty(project)
        fields = {"source": "system", "locked": draft.scope in SHARED_SCOPES, **draft.content}
        fact = Fact(
            scope=draft.scope, key=draft.key, user=draft.user, thread=draft.thread, **fields
        )
        if (stamp := Stamp.read(record.get("export_stamp"))) is None:
            if "format" in record:
                check_old_export(fact, partial(self._stored, project))
            else:
                check_ids(fact)
            may_be_erased = record.get("format") in (1, "1") and draft.user is not None
            return _Row(draft, project, fact, None, edited=False, may_be_erased=may_be_erased)
        now = fact_stamp(run.targets.origin(project), fact)
        from_here, edited = stamp.place == now.place, stamp.content != now.content
        if edited:
            check_value(fact)
            if not from_here:
                check_ids(fact)
        return _Row(draft, project, fact, stamp if from_here else None, edited)

    def apply(self, checked: Sequence[_Row], *, write: bool) -> list[RecordResult]:
        if write:
            self._writer.change_many([self._edit(row) for row in checked], "imported")
        elif self._run.request.dry_run:
            edits = [self._edit(row) for row in checked]
            for edit, found in zip(edits, self._writer.find(edits), strict=True):
                edit.decide(found)
        self._run.counts["rows"] += len(checked)
        return [self._result(row, written=write) for row in checked]

    def _uid(self, project: str) -> str:
        return "" if project == ORGANIZATION else self._run.targets.uid(project) or ""

    def _stored(self, project: str, fact: Fact) -> Fact | None:
        space = space_of(fact.scope, self._uid(project), fact.user, fact.thread)
        return next(iter(self._facts.live([space], ref_of(fact.key), self._run.now)), None)

    def _edit(self, row: _Row) -> Edit:
        draft, targets, uid = row.draft, self._run.targets, self._uid(row.project)
        space = space_of(draft.scope, uid, draft.user, draft.thread)
        by_admin = first = self._by_admin
        # A fact that is only moved here keeps its author and its time.
        is_moved = not row.edited and (row.stamp is None or targets.takes_everything(row.project))
        if is_moved and (draft.updated_at or draft.has_author):
            author = draft.author if draft.has_author else by_admin.author
            first = self._reachable(author, draft, uid)._replace(at=draft.updated_at)
        return Edit(space, ref_of(draft.key), partial(self._decide, row), by_admin, first)

    def _reachable(self, author: Author | None, draft: Draft, uid: str) -> Origin:
        """Erasure must reach every place that names a user. Where it could not, the name goes."""
        if author is None or author.user is None:
            return Origin(author)
        home = uid or (self._run.targets.uid(author.project) if author.project else None)
        if home is None or (draft.scope not in SHARED_SCOPES and author.user != draft.user):
            return Origin(replace(author, user=None))
        return Origin(author, home)

    def _decide(self, row: _Row, found: Found) -> Fact | None:
        row.live = live = found.live
        row.status = self._status(row, live, found.now)
        if row.status == "created":
            draft = row.draft
            created_at = draft.created_at or draft.updated_at or ""
            return replace(
                row.fact, created_at=created_at, cites=draft.cites, said_at=draft.said_at
            )
        if row.status != "updated" or live is None:
            return live
        # Source and confidence describe the value, so a new value starts them afresh.
        afresh = {"source": "system", "confidence": 1.0} if live.value != row.fact.value else {}
        return live.edited(afresh | _overwrite(row, live))

    def _status(self, row: _Row, live: Fact | None, now: float) -> Status:
        request = self._run.request
        if row.fact.expired(now):
            return "expired"
        if live is not None and live.edited(row.draft.content) is live:
            return "unchanged"
        if not request.force and self._is_stale(row, live):
            return "stale"
        if live is None:
            return "created"
        return "updated" if request.overwrite else "skipped"

    def _is_stale(self, row: _Row, live: Fact | None) -> bool:
        targets, draft = self._run.targets, row.draft
        if row.stamp is None:
            if live is None:
                return row.may_be_erased and targets.had_erasure(row.project)
            # With no stamp from here, only the times can show a later state of the same fact.
            if not draft.updated_at or live.created_at != draft.created_at:
                return False
            return live.updated_at > draft.updated_at
        if live is None:
            return not targets.takes_everything(row.project)
        return fact_stamp(targets.origin(row.project), live) != row.stamp

    def _result(self, row: _Row, *, written: bool) -> RecordResult:
        draft, status = row.draft, row.status
        result: RecordResult = {"status": status}
        if not written:
            owner = row.project, draft.scope, draft.user, draft.thread
            result["identity"] = short_digest((*owner, draft.key), 12)
            result["content"] = short_digest(draft.content, 6)
        if status != "valid":
            self._run.counts[status] += 1
        self._new_previews += status == "created"
        if status in ("updated", "skipped", "stale") or (
            status == "created" and self._new_previews <= _NEW_PREVIEWS
        ):
            result["preview"] = _preview(row)
        return result


def _overwrite(row: _Row, live: Fact) -> dict[str, Any]:
    """A shared fact is locked unless its row says otherwise."""
    content = row.draft.content
    return content if "locked" in content else content | {"locked": live.locked or row.fact.locked}


def _preview(row: _Row) -> Preview:
    draft = row.draft
    if row.live is None:
        changed = differences({}, {"value": row.fact.value, "description": row.fact.description})
    else:
        stored = {name: getattr(row.live, name) for name in CONTENT}
        changed = differences(stored, _overwrite(row, row.live))
    return {
        "type": "fact",
        "project": row.project or None,
        "scope": draft.scope,
        "user": draft.user,
        "thread": draft.thread,
        "key": draft.key,
        "exists": row.live is not None,
        "differences": changed,
    }
