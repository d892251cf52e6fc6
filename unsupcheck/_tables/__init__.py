"""Reading a user's CSV, TSV, Parquet or .npy file."""

from unsupcheck._settings import TableOptions
from unsupcheck._tables.reading import Table, read_labels, read_table

__all__ = ["Table", "TableOptions", "read_labels", "read_table"]
