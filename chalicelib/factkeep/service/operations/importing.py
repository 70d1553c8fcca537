"""Importing a file: check every row, then write them, over as many requests as that takes."""

from collections.abc import Iterator
from contextlib import suppress
from typing import get_args

from factkeep.files.reading import Place, open_file, read_slice, sheet_names
from factkeep.files.records import Defaults, Record, Slice, draft_of
from factkeep.files.repeats import print_of
from factkeep.files.supply import Missing, Supply
from factkeep.files.words import quoted
from factkeep.service.auth.authenticator import Authenticator
from factkeep.service.domain.clock import Clock, Deadline
from factkeep.service.domain.cursors import make_cursor, read_cursor
from factkeep.service.domain.errors import BadInput, Forbidden
from factkeep.service.domain.identity import AdminCaller
from factkeep.service.operations.importing_protocol import (
    ImportReply,
    ImportRequest,
    Need,
    RowProblem,
    State,
    addition,
    no_counts,
)
from factkeep.service.operations.importing_targets import Targets
from factkeep.service.operations.importing_writes import WRITTEN, Job, Loader, Outcome
from factkeep.service.operations.projects import Projects
from factkeep.service.storage.facts import FactStore
from factkeep.service.storage.writer import Writer

MOST_PROBLEMS = 1_000
_BATCH_BYTES = 4 * 1024 * 1024
_OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)
_PER_REQUEST = {"parts", "state"}


class Importer:
    def __init__(
        self,
        facts: FactStore,
        writer: Writer,
        projects: Projects,
        auth: Authenticator,
        clock: Clock,
    ) -> None:
        self._facts = facts
        self._writer = writer
        self._projects = projects
        self._auth = auth
        self._clock = clock

    def advance(
        self, admin: AdminCaller, project: str | None, request: ImportRequest, *, confined: bool
    ) -> ImportReply:
        """`project` takes the rows that name none. If `confined`, no row may name another."""
        run = repr((project, confined, request.model_dump(exclude=_PER_REQUEST)))
        state = _read_state(run, request.state) if request.state else State(self._clock())
        targets = Targets(
            self._auth, self._projects, admin, project, state.planned, confined=confined
        )
        loader = Loader(
            self._facts, self._writer, self._clock, admin.author, overwrite=request.overwrite
        )
        return _Turn(request, state, targets, loader).run(run)


def _read_state(run: str, text: str) -> State:
    try:
        return read_cursor(run, text, State)
    except BadInput:
        raise BadInput(
            "The state belongs to another import.",
            "Send it unchanged, with the same size and options, or leave it out to start over.",
            code="bad_state",
        ) from None


class _Turn:
    """One request's share. A step reads all its bytes before it changes the state."""

    def __init__(
        self, request: ImportRequest, state: State, targets: Targets, loader: Loader
    ) -> None:
        self._request = request
        self._state = state
        self._targets = targets
        self._loader = loader
        parts = ((part.source, part.offset, part.data) for part in request.parts)
        self._supply = Supply(request.size, state.scratch_size, parts)
        self._defaults = Defaults(request.scope, request.user, request.thread)
        self._deadline = Deadline()
        self._problems: list[RowProblem] = []
        self._writing = state.stage == "write"

    def run(self, name: str) -> ImportReply:
        state, supply = self._state, self._supply
        with suppress(Missing):
            while state.stage != "done":
                supply.asked.clear()
                self._step()
                if self._deadline.passed:
                    # The next step still runs as far as saying what it needs.
                    supply.drop_parts()
        state.scratch_size = supply.scratch_size
        done = state.stage == "done"
        reading = state.place is not None and state.stage in ("check", "write")
        progress = state.place.progress(supply.size) if state.place and reading else 1.0
        return {
            "done": done,
            "state": None if done else make_cursor(name, state),
            "need": []
            if done
            else [Need(source=s, offset=o, length=n) for s, o, n in supply.asked],
            "append": [] if done else [*map(addition, supply.appended)],
            "phase": "write" if self._writing else "check",
            "progress": 0.0 if state.stage == "open" else progress,
            "counts": state.counts,
            "problems": sorted(self._problems, key=lambda p: (p["sheet"] or "", p["row"])),
            "written": self._writing,
        }

    def _step(self) -> None:
        state, request = self._state, self._request
        if state.place is None:
            state.place = open_file(self._supply, request.encoding, request.sheet, request.ignore)
            state.stage = "check"
        elif state.stage != "merge":
            self._read(state.place)
        elif state.runs.spans:
            self._merge()
        elif state.counts["bad"] or request.dry_run:
            state.stage = "done"
        else:
            state.stage, state.place, state.counts = "write", state.place.rewound(), no_counts()
            state.planned.clear()
            self._writing = True

    def _read(self, place: Place) -> None:
        state = self._state
        piece, after = read_slice(self._supply, place, self._request.ignore)
        prints: list[bytes] = []
        for batch in self._batches(piece):
            jobs = [job for _, job in batch]
            if self._writing:
                self._loader.write(jobs)
            elif self._request.dry_run:
                self._loader.compare(jobs)
            if self._writing or self._request.dry_run:
                for job in jobs:
                    state.counts[job.outcome] += 1
            if not self._writing:
                prints += (_print(piece.sheet, row, job) for row, job in batch)
        state.runs.add(self._supply, prints)
        if state.taken < len(piece.rows):
            return
        state.taken = 0
        if after is not None:
            state.place = after
        else:
            state.stage = "done" if self._writing else "merge"

    def _batches(self, piece: Slice) -> Iterator[list[tuple[int, Job]]]:
        """The slice's facts with their row numbers, until the time is up."""
        state, most = self._state, self._loader.batch_rows
        batch: list[tuple[int, Job]] = []
        size = 0
        for number, content in piece.rows[state.taken :]:
            state.taken += 1
            try:
                if job := self._take(piece.parse(content)):
                    batch.append((number, job))
                    size += len(job.draft.fields["value"])
            except (BadInput, Forbidden) as error:
                state.counts["rows"] += 1
                self._refuse(piece.sheet, number, error.code, f"{error.message} {error.hint}")
            if len(batch) == most or size > _BATCH_BYTES:
                yield batch
                batch, size = [], 0
            if self._deadline.passed:
                break
        yield batch

    def _take(self, record: Record) -> Job | None:
        counts, targets = self._state.counts, self._targets
        match record.type:
            case "fact":
                job = targets.job(record, draft_of(record, self._defaults, self._state.started))
                counts["rows"] += 1
                return job
            case "revision":
                counts["revisions"] += 1
            case "project":
                counts["projects"] += targets.add_project(record, write=self._writing)
            case "agent":
                overwrite = self._request.overwrite
                counts["agents"] += targets.set_agent(
                    record, overwrite=overwrite, write=self._writing
                )
            case other:
                raise BadInput(
                    f"`type` is {quoted(other)}, and should be fact, project, agent or revision.",
                    "The kind of a fact goes in `memory_type`.",
                )
        return None

    def _merge(self) -> None:
        counts = self._state.counts
        for first, again in self._state.runs.merge_some(self._supply):
            outcome, differs = _OUTCOMES[again.outcome], again.content != first.content
            if self._request.dry_run and (differs or outcome in WRITTEN):
                counts[outcome] -= 1
                counts["unchanged"] += not differs
            if differs:
                where = f"row {first.row}"
                if first.sheet != again.sheet:
                    where += f" of {quoted(sheet_names(self._state.place)[first.sheet])}"
                message = f"The same fact is in {where}, with other content. Keep one of the two."
                self._refuse(again.sheet, again.row, "duplicate", message)["first_row"] = first.row

    def _refuse(self, sheet: int, row: int, code: str, message: str) -> RowProblem:
        if self._writing:
            raise BadInput(
                f"Row {row} passed the check, and is refused now: {message.strip()}",
                "The file or its project changed meanwhile. Run the import again.",
                code="changed",
            )
        names = sheet_names(self._state.place)
        name = names[sheet] if names else None
        problem = RowProblem(row=row, sheet=name, code=code, message=message.strip()[:500])
        self._state.counts["bad"] += 1
        if self._state.counts["bad"] <= MOST_PROBLEMS:
            self._problems.append(problem)
        return problem


def _print(sheet: int, row: int, job: Job) -> bytes:
    draft = job.draft
    place = job.project_uid, draft.scope, draft.user, draft.thread, draft.key
    return print_of(place, sheet, row, _OUTCOMES.index(job.outcome), draft.fields)
