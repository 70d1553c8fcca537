"""Finds the rows of a file that name the same fact, however far apart they are."""

import sqlite3
from typing import Any, NamedTuple


class FirstRow(NamedTuple):
    content: str
    sheet: str | None
    row: int


class SeenFacts:
    """The first row of each fact, in a temporary database, so that memory stays flat."""

    def __init__(self) -> None:
        self._db = sqlite3.connect("")
        self._db.execute(
            "CREATE TABLE seen (identity PRIMARY KEY, content, sheet, row) WITHOUT ROWID"
        )

    def repeats(self, sheet: str | None, results: dict[int, dict[str, Any]]) -> dict[int, FirstRow]:
        """Adds a batch's results, by row. Returns the rows whose fact came before."""
        rows = [
            (result["identity"], result["content"], sheet, row)
            for row, result in results.items()
            if "identity" in result
        ]
        added = self._db.executemany("INSERT OR IGNORE INTO seen VALUES (?, ?, ?, ?)", rows)
        if added.rowcount == len(rows):
            return {}
        find = "SELECT content, sheet, row FROM seen WHERE identity = ?"
        firsts = {row: self._db.execute(find, (identity,)).fetchone() for identity, *_, row in rows}
        return {row: FirstRow(*first) for row, first in firsts.items() if first[1:] != (sheet, row)}

    def close(self) -> None:
        self._db.close()
