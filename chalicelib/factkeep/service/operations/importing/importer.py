"""One batch of an import: check every record, then write them if none is bad."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from factkeep.files.rows import FORMAT
from factkeep.files.words import quoted
from factkeep.service.auth.authenticator import Authenticator
from factkeep.service.domain.audit import Details
from factkeep.service.domain.clock import Clock, iso
from factkeep.service.domain.cursors import make_cursor, read_cursor
from factkeep.service.domain.errors import BadInput, Forbidden, NotFound
from factkeep.service.domain.identity import AdminCaller
from factkeep.service.operations.audit import Audit
from factkeep.service.operations.importing.drafts import BadRecordField
from factkeep.service.operations.importing.facts import FactRecords
from factkeep.service.operations.importing.protocol import (
    ImportReply,
    ImportRequest,
    RecordResult,
    no_counts,
)
from factkeep.service.operations.importing.run import RecordType, Run, State
from factkeep.service.operations.importing.settings import AgentRecords, ProjectRecords
from factkeep.service.operations.importing.targets import Targets
from factkeep.service.operations.projects import Projects
from factkeep.service.storage.facts import FactStore
from factkeep.service.storage.writer import Writer

_FORMATS = (None, *range(1, FORMAT + 1), *map(str, range(1, FORMAT + 1)))


class Importer:
    def __init__(
        self,
        facts: FactStore,
        writer: Writer,
        projects: Projects,
        auth: Authenticator,
        audit: Audit,
        clock: Clock,
    ) -> None:
        self._audit = audit
        self._facts = facts
        self._auth = auth
        self._clock = clock
        self.types: dict[str, Callable[[Run], RecordType]] = {
            "project": partial(ProjectRecords, projects),
            "agent": partial(AgentRecords, projects, auth),
            "fact": partial(FactRecords, facts, writer),
            "revision": _Revisions,
            "proposal": _PassedOver,
            "end": _PassedOver,
        }
        """By a record's `type`, in the order in which a batch's records are written."""

    def batch(
        self, admin: AdminCaller, project: str | None, request: ImportRequest, *, confined: bool
    ) -> ImportReply:
        """`project` takes the records that name none. If `confined`, none may name another."""
        now, name = self._clock(), repr(("import", project, confined))
        state = _read_state(name, request.state) if request.state else State(now)
        targets = Targets(
            self._auth, self._facts, admin, project, state.declared, state.empty, now, confined
        )
        run = Run(admin, request, targets, no_counts(), state.started, now)
        types = {kind: make(run) for kind, make in self.types.items()}
        checked: dict[str, dict[int, Any]] = {kind: {} for kind in types}
        results: dict[int, RecordResult] = {}
        for index, record in enumerate(request.records):
            try:
                kind = self._type_of(record)
                checked[kind][index] = types[kind].check(record)
            except (BadInput, Forbidden) as error:
                results[index] = _refusal(error)
        run.counts["bad"] = run.counts["rows"] = len(results)
        write = not (results or request.dry_run or request.check_only)
        if write and request.records:
            self._record_event(admin, project, request, state.started)
        for kind, items in checked.items():
            results.update(
                zip(items, types[kind].apply([*items.values()], write=write), strict=True)
            )
        return {
            "written": write,
            "counts": run.counts,
            "results": [results[index] for index in range(len(results))],
            "state": make_cursor(name, state),
        }

    def _record_event(
        self, admin: AdminCaller, project_id: str | None, request: ImportRequest, started: float
    ) -> None:
        """One for all the batches of a file, which `started` tells from another."""
        project = None
        # The batch itself may be about to create the project.
        with suppress(NotFound):
            project = self._auth.enter(admin, project_id).project if project_id else None
        details: Details = {"started": iso(started), "overwrite": request.overwrite}
        self._audit.record(admin, "import", project, details=details, continues=True)

    def _type_of(self, record: Any) -> str:
        if not isinstance(record, dict):
            raise BadInput("The record is not a JSON object.", "", code="bad_json")
        if record.get("format") not in _FORMATS:
            raise BadInput(
                f"The row has export format {str(record['format'])[:20]}, "
                f"and this release reads formats up to {FORMAT}.",
                "Upgrade factkeep.",
                code="unknown_format",
            )
        if (kind := str(record.get("type", "fact"))) not in self.types:
            raise BadRecordField(
                "type",
                f"is {quoted(kind)}, and should be one of: {', '.join(self.types)}",
                "The kind of a fact goes in `memory_type`.",
            )
        return kind


class _PassedOver:
    def __init__(self, run: Run) -> None:
        self._run = run

    def check(self, record: dict[str, Any]) -> None:
        pass

    def apply(self, checked: Sequence[None], *, write: bool) -> list[RecordResult]:
        return [{"status": "valid"} for _ in checked]


class _Revisions(_PassedOver):
    """History is exported for people to read, and never imported."""

    def check(self, record: dict[str, Any]) -> None:
        self._run.counts["revisions"] += 1


def _refusal(error: BadInput | Forbidden) -> RecordResult:
    field = error.field if isinstance(error, BadRecordField) else None
    message = f"{error.message} {error.hint}".strip()[:500]
    return {"status": "bad", "problem": {"code": error.code, "field": field, "message": message}}


def _read_state(name: str, text: str) -> State:
    try:
        return read_cursor(name, text, State)
    except BadInput:
        raise BadInput(
            "The state belongs to another import.",
            "Send it unchanged, to the same project, or leave it out to start over.",
            code="bad_state",
        ) from None
