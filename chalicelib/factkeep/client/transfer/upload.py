"""The client's side of an import: it supplies the bytes that the service asks for."""

import os
import shutil
import tempfile
import zlib
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, Literal

from msgspec import Struct, convert

from factkeep.client.base import given
from factkeep.client.errors import BadInput
from factkeep.client.results import Scope
from factkeep.client.transfer.calls import File, Post, exchange

_CHUNK = 2**20


class Counts(Struct, frozen=True):
    rows: int
    created: int
    updated: int
    unchanged: int
    skipped: int
    """Facts that exist with other content, where `overwrite` is off."""
    expired: int
    bad: int
    revisions: int
    """Rows of history, which are never imported."""
    projects: int
    agents: int


class RowProblem(Struct, frozen=True):
    row: int
    sheet: str | None
    code: str
    message: str


class ImportProgress(Struct, frozen=True):
    phase: Literal["check", "write"]
    progress: float
    counts: Counts


class ImportReport(Struct, frozen=True):
    written: bool
    counts: Counts
    problems: list[RowProblem]
    """The first thousand."""

    @property
    def ok(self) -> bool:
        return not self.counts.bad


def import_file(
    post: Post,
    source: File,
    *,
    project: str | None = None,
    dry_run: bool = False,
    overwrite: bool = False,
    scope: Scope | None = None,
    user: str | None = None,
    thread: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    ignore: Iterable[str] = (),
    on_progress: Callable[[ImportProgress], object] | None = None,
) -> ImportReport:
    """Import JSON Lines, CSV or XLSX. If any row is bad, the report says so and none is written."""
    options = given(
        project=project, scope=scope, user=user, thread=thread, encoding=encoding, sheet=sheet
    )
    options.update(dry_run=dry_run, overwrite=overwrite, ignore=list(ignore))
    problems: list[RowProblem] = []
    with _seekable(source) as file, tempfile.TemporaryFile() as scratch:
        for reply in _replies(post, file, scratch, options):
            problems += convert(reply["problems"], list[RowProblem])
            if on_progress:
                on_progress(convert(reply, ImportProgress))
    problems.sort(key=lambda problem: (problem.sheet or "", problem.row))
    return ImportReport(reply["written"], convert(reply["counts"], Counts), problems)


@contextmanager
def _seekable(source: File) -> Iterator[IO[bytes]]:
    """The file is read twice, so a pipe is copied first."""
    if isinstance(source, str | os.PathLike):
        with Path(source).open("rb") as opened, _seekable(opened) as file:
            yield file
    elif source.seekable() and source.tell() == 0:
        yield source
    else:
        with tempfile.TemporaryFile() as copy:
            shutil.copyfileobj(source, copy)
            yield copy


def _replies(
    post: Post, file: IO[bytes], scratch: IO[bytes], options: dict[str, Any]
) -> Iterator[dict[str, Any]]:
    sources = {"file": file, "scratch": scratch}
    size = file.seek(0, os.SEEK_END)
    reply: dict[str, Any] = {"done": False, "state": None, "need": [], "append": []}
    while not reply["done"]:
        scratch.seek(0, os.SEEK_END)
        for addition in reply["append"]:
            if "data" in addition:
                scratch.write(b64decode(addition["data"]))
            else:
                _unpack(file, scratch, addition["unpack"])
        parts = []
        for need in reply["need"]:
            data = _read(sources[need["source"]], need["offset"], need["length"])
            part = {"source": need["source"], "offset": need["offset"]}
            parts.append(part | {"data": b64encode(data).decode()})
        body = {**options, "size": size, "state": reply["state"], "parts": parts}
        yield (reply := exchange(post, "/v1/admin/import", body))


def _read(file: IO[bytes], offset: int, length: int) -> bytes:
    file.seek(offset)
    if len(data := file.read(length)) < length:
        raise BadInput("The file shrank while it was read.", "Run the import again.", "changed")
    return data


def _unpack(file: IO[bytes], scratch: IO[bytes], order: dict[str, Any]) -> None:
    def chunks() -> Iterator[bytes]:
        yield b64decode(order["before"])
        end = order["offset"] + order["length"]
        for at in range(order["offset"], end, _CHUNK):
            yield _read(file, at, min(_CHUNK, end - at))
        yield b64decode(order["after"])

    damaged = BadInput(
        "The file is not a readable XLSX workbook: its compressed data is damaged.",
        "Open it in a spreadsheet program, and save it again as XLSX or CSV UTF-8.",
        "bad_file",
    )
    stream, left = zlib.decompressobj(16 + zlib.MAX_WBITS), order["size"]
    try:
        for chunk in chunks():
            while chunk and not stream.eof:
                left -= scratch.write(stream.decompress(chunk, _CHUNK))
                chunk = stream.unconsumed_tail
                if left < 0:
                    raise damaged
    except zlib.error:
        raise damaged from None
    if left or not stream.eof:
        raise damaged
