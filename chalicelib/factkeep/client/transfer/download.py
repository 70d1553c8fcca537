"""The client's side of an export: it joins the pieces that the service sends."""

import os
import tempfile
from base64 import b64decode
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Literal

from factkeep.client.base import escape, given
from factkeep.client.errors import BadInput
from factkeep.client.results import Language, Scope
from factkeep.client.transfer.calls import File, Post, exchange

FileFormat = Literal["jsonl", "csv", "xlsx"]
_BY_SUFFIX: dict[str, FileFormat] = {".csv": "csv", ".xlsx": "xlsx"}


def export_file(
    post: Post,
    target: File,
    *,
    project: str | None = None,
    format: FileFormat | None = None,
    scope: Scope | None = None,
    user: str | None = None,
    language: Language = "en",
    on_progress: Callable[[int], object] | None = None,
) -> int:
    """Export a project, or with none everything. Returns the number of rows."""
    if format is None and isinstance(target, str | os.PathLike):
        format = _BY_SUFFIX.get(Path(target).suffix.lower())
    if project is not None:
        path = f"/v1/admin/projects/{escape('project id', project)}/export"
    elif format in (None, "jsonl") and scope is None and user is None:
        path = "/v1/admin/export"
    else:
        raise BadInput(
            "An export of everything is JSON Lines, and takes no scope or user.",
            "Name a project for CSV, XLSX or a filter.",
        )
    options = given(format=format, scope=scope, user=user, language=language)
    rows, cursor = 0, None
    with _opened(target) as file:
        while True:
            piece = exchange(post, path, {**options, "cursor": cursor})
            file.write(b64decode(piece["data"]))
            rows += int(piece["rows"])
            if on_progress:
                on_progress(rows)
            if not (cursor := piece["next_cursor"]):
                file.flush()
                return rows


@contextmanager
def _opened(target: File) -> Iterator[IO[bytes]]:
    """A path gets the whole export or stays as it was, and only its owner can read it."""
    if not isinstance(target, str | os.PathLike):
        yield target
        return
    path = Path(target)
    if path.exists() and not path.is_file():
        with path.open("wb") as device:
            yield device
        return
    path = path.resolve()
    handle, partial = tempfile.mkstemp(".part", f".{path.name}.", path.parent)
    try:
        with os.fdopen(handle, "wb") as file:
            yield file
            os.fsync(handle)
        Path(partial).replace(path)
    finally:
        Path(partial).unlink(missing_ok=True)
