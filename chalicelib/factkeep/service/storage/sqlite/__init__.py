"""The table interface on one SQLite file, which several processes may share."""

from factkeep.service.storage.sqlite.database import FILE_NAME
from factkeep.service.storage.sqlite.table import SqliteTable

__all__ = ["FILE_NAME", "SqliteTable"]
