"""Looking into a store behind the product's back."""

import sqlite3
import subprocess
import zlib
from contextlib import closing

from factkeep.service.storage.sqlite import SqliteTable
from factkeep.service.storage.table import Page


def rows(table):
    """Every item, as one text each."""
    if isinstance(table, SqliteTable):
        with closing(sqlite3.connect(table.path)) as db:
            found = db.execute("SELECT * FROM items").fetchall()
        return [" ".join(f.decode() if isinstance(f, bytes) else str(f) for f in r) for r in found]
    pages = table.client.get_paginator("scan").paginate(TableName=table.name)
    return [" ".join(map(_text, item.values())) for page in pages for item in page["Items"]]


def holds(table, *texts):
    """Whether any of the texts is in the store: for SQLite, in any byte of its files."""
    if any(text in row for row in rows(table) for text in texts):
        return True
    if not isinstance(table, SqliteTable):
        return False
    # Closing a file drops this process's locks on it, so the files are read by another.
    found = subprocess.run(["grep", "-rqaF", "\n".join(texts), table.path.parent], check=False)
    return found.returncode == 0


def _text(attribute):
    if "B" in attribute:
        return zlib.decompress(attribute["B"]).decode()
    return attribute.get("S") or attribute["N"]


def hold_indexes_back(table, monkeypatch):
    """The longest lag: no write has reached any index yet."""
    monkeypatch.setattr(table, "lookup", lambda _, ranges: [Page([], False) for _ in ranges])
