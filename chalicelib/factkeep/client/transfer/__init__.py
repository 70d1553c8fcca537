"""Files of any size in and out, in constant memory."""

from factkeep.client.transfer.download import export_file
from factkeep.client.transfer.reports import Counts, ImportProgress, ImportReport, RowChange
from factkeep.client.transfer.upload import import_file
from factkeep.files.rows import Note, RowProblem

__all__ = [
    "Counts",
    "ImportProgress",
    "ImportReport",
    "Note",
    "RowChange",
    "RowProblem",
    "export_file",
    "import_file",
]
