"""Files of any size in and out, in constant memory. The service reads and writes the formats."""

from factkeep.client.transfer.download import export_file
from factkeep.client.transfer.upload import (
    Counts,
    ImportProgress,
    ImportReport,
    RowProblem,
    import_file,
)

__all__ = ["Counts", "ImportProgress", "ImportReport", "RowProblem", "export_file", "import_file"]
