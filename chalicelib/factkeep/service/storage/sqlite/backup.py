"""A consistent copy of a data folder, made while other processes use it."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from factkeep.service.domain import limits
from factkeep.service.domain.errors import BadInput
from factkeep.service.storage.sqlite.database import FILE_NAME, unavailable


def back_up(folder: Path, destination: Path) -> Path:
    """Makes `destination` a data folder that holds all of `folder`, or nothing if this fails."""
    source, copy = folder / FILE_NAME, destination / FILE_NAME
    if not source.is_file():
        raise BadInput(f"{folder} is not a factkeep data folder.", "Name one with --data.")
    destination.mkdir(mode=0o700, parents=True, exist_ok=True)
    if any(destination.iterdir()):
        raise BadInput(f"{destination} is not empty.", "Name a new folder for each backup.")
    with TemporaryDirectory(prefix="unfinished-", dir=destination) as work:
        unfinished = Path(work, FILE_NAME)
        unfinished.touch(mode=0o600)
        _copy(source, unfinished)
        with unfinished.open("rb+") as file:
            os.fsync(file.fileno())
        unfinished.rename(copy)
    return copy


def _copy(source: Path, target: Path) -> None:
    # Read-only, so that closing it never checkpoints outside the writers' lock.
    address = f"{source.resolve().as_uri()}?mode=ro"
    try:
        with closing(sqlite3.connect(address, uri=True, timeout=limits.STORE_CALL_SECONDS)) as db:
            # One read transaction. It copies rows and not pages, so no deleted text comes along.
            db.execute("VACUUM INTO ?", [str(target)])
    except sqlite3.DatabaseError as error:
        raise unavailable(error) from error
