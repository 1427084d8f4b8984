"""The one table reader: files, standard input and data frames become validated observations."""

from bayescheck.reading.api import is_dask, read_groups, read_rows, reduce_rows
from bayescheck.reading.records import Groups, ReadOptions, Rows, Source

__all__ = [
    "Groups",
    "ReadOptions",
    "Rows",
    "Source",
    "is_dask",
    "read_groups",
    "read_rows",
    "reduce_rows",
]
