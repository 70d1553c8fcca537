"""The client's side of an import: it reads the file, has every record checked, then written."""

import os
import pickle
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO, Any, Literal

from msgspec import convert

from factkeep.client import errors
from factkeep.client.base import given
from factkeep.client.results import Scope
from factkeep.client.transfer.batches import BatchSender, Reply
from factkeep.client.transfer.calls import File, Post
from factkeep.client.transfer.repeats import FirstRow, SeenFacts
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
    job = _Import(
        BatchSender(post, options | {"overwrite": overwrite, "force": force}), on_progress
    )
    # What was checked is what gets written, and the file is parsed only once.
    with (
        _client_errors(),
        _seekable(source) as file,
        tempfile.TemporaryFile() as checked,
        closing(SeenFacts()) as seen,
    ):
        reader = Reader(reading)
        size, kept = max(1, file.seek(0, os.SEEK_END)), 0
        file.seek(0)
        for batch in job.check(reader.batches(file), seen, dry_run=dry_run):
            job.show("check", file.tell() / size)
            if not dry_run:
                pickle.dump(batch, checked)
                kept += 1
        written = not (dry_run or job.counts["bad"])
        if written:
            checked.seek(0)
            for number, _ in enumerate(job.write(pickle.load(checked) for _ in range(kept)), 1):
                job.show("write", number / kept)
    job.problems.sort(key=lambda problem: (problem.sheet or "", problem.row))
    counts = convert(job.counts, Counts)
    return ImportReport(written, counts, job.problems, job.changes, reader.notes)


class _Import:
    """Makes the report out of the service's replies."""

    def __init__(
        self, sender: BatchSender, on_progress: Callable[[ImportProgress], object] | None
    ) -> None:
        self._sender = sender
        self._on_progress = on_progress
        self._listed: Counter[str] = Counter()
        self.counts: Counter[str] = Counter()
        self.problems: list[RowProblem] = []
        self.changes: list[RowChange] = []

    def check(
        self, items: Iterator[Batch | RowProblem], seen: SeenFacts, *, dry_run: bool
    ) -> Iterator[Batch]:
        """Yields each batch once it is checked."""
        for batch, reply in self._sender.check(self._readable(items), dry_run=dry_run):
            results = self._count(batch, reply)
            sheet, repeats = batch.sheet, seen.repeats(batch.sheet, results)
            for row, result in results.items():
                if problem := result.get("problem"):
                    self._list_problem(RowProblem(row, sheet, problem["code"], problem["message"]))
                elif row in repeats:
                    self._count_repeat(sheet, row, result, repeats[row])
                else:
                    self._list_change(sheet, row, result)
            yield batch

    def write(self, batches: Iterator[Batch]) -> Iterator[Batch]:
        """Yields each batch once it is written."""
        self.counts.clear()
        self._listed.clear()
        self.changes.clear()
        self.show("write", 0.0)
        for batch, reply in self._sender.write(batches):
            results = self._count(batch, reply)
            for row, result in results.items():
                if problem := result.get("problem"):
                    where = f"Row {row}" + (f" of {batch.sheet!r}" if batch.sheet else "")
                    raise errors.BadInput(
                        f"{where} passed the check, and is refused now: {problem['message']}",
                        "Its project changed meanwhile. Run the import again.",
                        "changed",
                    )
                self._list_change(batch.sheet, row, result)
            yield batch

    def show(self, phase: Literal["check", "write"], progress: float) -> None:
        if self._on_progress:
            self._on_progress(ImportProgress(phase, progress, convert(self.counts, Counts)))

    def _readable(self, items: Iterator[Batch | RowProblem]) -> Iterator[Batch]:
        for item in items:
            if isinstance(item, Batch):
                yield item
            else:
                self.counts.update(rows=1, bad=1)
                self._list_problem(item)

    def _count(self, batch: Batch, reply: Reply) -> dict[int, Reply]:
        """Returns the results by row."""
        self.counts.update(reply["counts"])
        return dict(zip(batch.rows, reply["results"], strict=True))

    def _list_problem(self, problem: RowProblem) -> None:
        if len(self.problems) < MOST_LISTED:
            self.problems.append(problem)

    def _list_change(self, sheet: str | None, row: int, result: dict[str, Any]) -> None:
        if "preview" in result:
            status, preview = result["status"], result["preview"]
            self._listed[kind := f"{status} {preview['type']}"] += 1
            if self._listed[kind] <= (_NEW_LISTED if status == "created" else MOST_LISTED):
                place = {"row": row, "sheet": sheet, "status": status}
                self.changes.append(convert(preview | place, RowChange))

    def _count_repeat(
        self, sheet: str | None, row: int, result: dict[str, Any], first: FirstRow
    ) -> None:
        status, differs = result["status"], result["content"] != first.content
        if differs or status in ("created", "updated"):
            self.counts[status] -= 1
            self.counts["bad" if differs else "unchanged"] += 1
        if differs:
            where = f"row {first.row}" + (f" of {first.sheet!r}" if first.sheet != sheet else "")
            message = f"The same fact is in {where}, with other content. Keep one of the two."
            self._list_problem(RowProblem(row, sheet, "duplicate", message))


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
