"""The one table reader: files, standard input and data frames become validated observations.

Each function imports Arrow only when called, to keep start-up quick.
"""

import sys
from collections.abc import Callable, Mapping, Sequence

from bayescheck.models.columns import Columns, Kind
from bayescheck.models.errors import Caveat, InputError
from bayescheck.models.moments import Reduction
from bayescheck.reading.ledger import Ledger
from bayescheck.reading.records import (
    LONE,
    Groups,
    ReadOptions,
    Request,
    Rows,
    Source,
    expanded,
    paths_in,
    refuse_repeats,
)

__all__ = [
    "LONE",
    "Groups",
    "ReadOptions",
    "Source",
    "expanded",
    "is_dask",
    "is_frame",
    "is_pandas",
    "paths_in",
    "read_groups",
    "read_rows",
    "reduce_rows",
    "refuse_repeats",
]

_PLAIN_SUMS = Reduction()


def is_dask(source: object) -> bool:
    return _is_frame_of("dask.dataframe", source)


def is_pandas(source: object) -> bool:
    return _is_frame_of("pandas", source)


def _is_frame_of(library: str, source: object) -> bool:
    module = sys.modules.get(library)
    return module is not None and isinstance(source, module.DataFrame)


def is_frame(source: object) -> bool:
    """A lone Series speaks Arrow's stream interface too, but has one type."""
    is_column = hasattr(source, "dtype") or hasattr(source, "type")
    has_stream = hasattr(source, "__arrow_c_stream__") and not is_column
    return has_stream or hasattr(type(source), "columns")


def read_rows(
    source: Source, names: Mapping[str, str], kinds: Mapping[str, Kind], options: ReadOptions
) -> Rows:
    """Read the named columns of files or a frame into memory."""
    from bayescheck.reading.observations import collect
    from bayescheck.reading.sources import open_tables

    request, ledger = Request((), names, kinds, options), Ledger()
    with open_tables(source, request, ledger) as tables:
        columns = collect(tables, request, ledger)
    return Rows(columns, ledger.close())


def reduce_rows[T](
    dask_frame: Source,
    names: Mapping[str, str],
    kinds: Mapping[str, Kind],
    options: ReadOptions,
    reduce: Callable[[Columns], T],
) -> tuple[list[T], tuple[Caveat, ...]]:
    """Apply `reduce`, on the workers, to each partition that holds observations."""
    from bayescheck.reading.partitions import reduce_partitions

    results, ledger = reduce_partitions(dask_frame, Request((), names, kinds, options), reduce)
    return results, ledger.close()


def read_groups(
    source: Source,
    by: Sequence[str],
    names: Mapping[str, str],
    kinds: Mapping[str, Kind],
    options: ReadOptions,
    reduction: Reduction = _PLAIN_SUMS,
    earlier: Groups | None = None,
) -> Groups:
    """Reduce the named columns to sums for each label, without holding the rows.

    With `earlier`, from the same columns and reduction, the rows are added to those.
    """
    from bayescheck.reading.partitions import sum_partitions
    from bayescheck.reading.sources import open_tables
    from bayescheck.reading.sums import continued, finished, sum_tables

    if not by:
        raise InputError("Name the column of group labels with --by.")
    request = Request(tuple(by), names, kinds, options)
    if is_dask(source):
        sums, ledger = sum_partitions(source, request, reduction)
    else:
        ledger = Ledger()
        with open_tables(source, request, ledger) as tables:
            sums = sum_tables(tables, request, ledger, reduction)
    if earlier is not None:
        return continued(earlier, sums, reduction, request, ledger)
    return finished(sums, reduction, request, ledger)
