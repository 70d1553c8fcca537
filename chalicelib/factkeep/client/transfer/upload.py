"""The client's side of an import: it reads the file, has every record checked, then written."""

import os
import pickle
import shutil
import sqlite3
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO, Any, Literal

from msgspec import Raw, convert

from factkeep.client import errors
from factkeep.client.base import given
from factkeep.client.exact import encode
from factkeep.client.results import Scope
from factkeep.client.transfer.calls import File, Post, exchange
from factkeep.client.transfer.reports import Counts, ImportProgress, ImportReport, RowChange
from factkeep.files.rows import MOST_LISTED, Batch, ReadOptions, RowProblem
from factkeep.service.domain.errors import BadInput, TooLarge

_NEW_LISTED = 20


def import_file(
    post: Post,
    source: File,
    *,
    project: str | None = None,
    dry_run: bool = False,
    overwrite: bool = False,
    force: bool = False,
    scope: Scope | None = None,
    user: str | None = None,
    thread: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    columns: Mapping[str, str] | None = None,
    ignore: Iterable[str] = (),
    namespaces: Iterable[str] = (),
    on_progress: Callable[[ImportProgress], object] | None = None,
) -> ImportReport:
    """Import JSON, CSV or XLSX. If any row is bad, the report says so and none is written."""
    from factkeep.files.reading import Reader

    reading = ReadOptions(encoding or "utf-8", sheet, columns or {}, [*ignore], [*namespaces])
    options = given(project=project, scope=scope, user=user, thread=thread)
    job = _Import(post, options | {"overwrite": overwrite, "force": force}, on_progress)
    # What was checked is what gets written, and the file is parsed only once.
    with (
        _client_errors(),
        _seekable(source) as file,
        tempfile.TemporaryFile() as checked,
        closing(_Seen()) as seen,
    ):
        reader = Reader(reading)
        size, batches = max(1, file.seek(0, os.SEEK_END)), 0
        file.seek(0)
        for item in _one_ahead(reader.batches(file)):
            if isinstance(item, RowProblem):
                job.counts.update(rows=1, bad=1)
                job.list_problem(item)
                continue
            job.check(item, seen, dry_run=dry_run)
            job.show("check", file.tell() / size)
            if not dry_run:
                pickle.dump(item, checked)
                batches += 1
        if job.state is None:
            # Even a file with no records learns of a wrong key or project.
            job.check(Batch(None, [], b"[]"), seen, dry_run=dry_run)
        written = not (dry_run or job.counts["bad"])
        if written:
            checked.seek(0)
            job.start_writing()
            for number in range(batches):
                job.write(pickle.load(checked))
                job.show("write", (number + 1) / batches)
    job.problems.sort(key=lambda problem: (problem.sheet or "", problem.row))
    counts = convert(job.counts, Counts)
    return ImportReport(written, counts, job.problems, job.changes, reader.notes)


class _Seen:
    """The first row of each fact, in a temporary database, so that memory stays flat."""

    def __init__(self) -> None:
        self._db = sqlite3.connect("")
        self._db.execute(
            "CREATE TABLE seen (identity PRIMARY KEY, content, sheet, row) WITHOUT ROWID"
        )

    def repeats(
        self, sheet: str | None, results: list[tuple[int, dict[str, Any]]]
    ) -> dict[int, tuple[str, str | None, int]]:
        """Adds a batch. For each row whose fact came before: the first's content, sheet and row."""
        rows = [(r["identity"], r["content"], sheet, row) for row, r in results if "identity" in r]
        added = self._db.executemany("INSERT OR IGNORE INTO seen VALUES (?, ?, ?, ?)", rows)
        if added.rowcount == len(rows):
            return {}
        find = "SELECT content, sheet, row FROM seen WHERE identity = ?"
        firsts = {row: self._db.execute(find, (identity,)).fetchone() for identity, *_, row in rows}
        return {row: first for row, first in firsts.items() if first[1:] != (sheet, row)}

    def close(self) -> None:
        self._db.close()


class _Import:
    def __init__(
        self,
        post: Post,
        options: dict[str, Any],
        on_progress: Callable[[ImportProgress], object] | None,
    ) -> None:
        self._post = post
        self._options = options
        self._on_progress = on_progress
        self._listed: Counter[str] = Counter()
        self.state: str | None = None
        self.counts: Counter[str] = Counter()
        self.problems: list[RowProblem] = []
        self.changes: list[RowChange] = []

    def check(self, batch: Batch, seen: _Seen, *, dry_run: bool) -> None:
        sheet = batch.sheet
        results = [*self._send(batch, dry_run=dry_run, check_only=not dry_run)]
        repeats = seen.repeats(sheet, results)
        for row, result in results:
            if problem := result.get("problem"):
                self.list_problem(RowProblem(row, sheet, problem["code"], problem["message"]))
            elif row in repeats:
                self._count_repeat(sheet, row, result, *repeats[row])
            else:
                self._list_change(sheet, row, result)

    def start_writing(self) -> None:
        self.counts.clear()
        self._listed.clear()
        self.changes.clear()
        self.show("write", 0.0)

    def write(self, batch: Batch) -> None:
        for row, result in self._send(batch):
            if problem := result.get("problem"):
                where = f"Row {row}" + (f" of {batch.sheet!r}" if batch.sheet else "")
                raise errors.BadInput(
                    f"{where} passed the check, and is refused now: {problem['message']}",
                    "Its project changed meanwhile. Run the import again.",
                    "changed",
                )
            self._list_change(batch.sheet, row, result)

    def show(self, phase: Literal["check", "write"], progress: float) -> None:
        if self._on_progress:
            self._on_progress(ImportProgress(phase, progress, convert(self.counts, Counts)))

    def list_problem(self, problem: RowProblem) -> None:
        if len(self.problems) < MOST_LISTED:
            self.problems.append(problem)

    def _send(self, batch: Batch, **mode: bool) -> Iterator[tuple[int, dict[str, Any]]]:
        body = {**self._options, **mode, "state": self.state, "records": Raw(batch.records)}
        reply = exchange(self._post, "/v1/admin/import", encode(body))
        self.state = reply["state"]
        self.counts.update(reply["counts"])
        return zip(batch.rows, reply["results"], strict=True)

    def _list_change(self, sheet: str | None, row: int, result: dict[str, Any]) -> None:
        if "preview" in result:
            status, preview = result["status"], result["preview"]
            self._listed[kind := f"{status} {preview['type']}"] += 1
            if self._listed[kind] <= (_NEW_LISTED if status == "created" else MOST_LISTED):
                place = {"row": row, "sheet": sheet, "status": status}
                self.changes.append(convert(preview | place, RowChange))

    def _count_repeat(
        self,
        sheet: str | None,
        row: int,
        result: dict[str, Any],
        first_content: str,
        first_sheet: str | None,
        first_row: int,
    ) -> None:
        status, differs = result["status"], result["content"] != first_content
        if differs or status in ("created", "updated"):
            self.counts[status] -= 1
            self.counts["bad" if differs else "unchanged"] += 1
        if differs:
            where = f"row {first_row}" + (f" of {first_sheet!r}" if first_sheet != sheet else "")
            message = f"The same fact is in {where}, with other content. Keep one of the two."
            self.list_problem(RowProblem(row, sheet, "duplicate", message))


def _one_ahead(items: Iterator[Batch | RowProblem]) -> Iterator[Batch | RowProblem]:
    """Reads the next batch while the service checks this one."""
    with ThreadPoolExecutor(1, "read") as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item


@contextmanager
def _client_errors() -> Iterator[None]:
    """The readers also run in the service, and so raise its errors."""
    try:
        yield
    except BadInput as error:
        kind = errors.TooLarge if isinstance(error, TooLarge) else errors.BadInput
        raise kind(error.message, error.hint, error.code) from None


@contextmanager
def _seekable(source: File) -> Iterator[IO[bytes]]:
    """A workbook is not read from start to end, so a pipe is copied first."""
    if isinstance(source, str | os.PathLike):
        with Path(source).open("rb") as opened, _seekable(opened) as file:
            yield file
    elif source.seekable() and source.tell() == 0:
        yield source
    else:
        with tempfile.TemporaryFile() as copy:
            shutil.copyfileobj(source, copy)
            yield copy
