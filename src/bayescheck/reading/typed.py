"""Sources whose columns have types: Parquet files and pandas frames."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import IO, TYPE_CHECKING

import numpy as np
import pyarrow as pa

from bayescheck.reading.cells import as_cells, is_text, label_text, number_text, texts
from bayescheck.reading.records import Request
from bayescheck.reading.table import BATCH_ROWS, Batch, Table, locate

if TYPE_CHECKING:
    import pandas as pd


def read_parquet(stream: IO[bytes], request: Request) -> Table:
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(stream, pre_buffer=False, buffer_size=2**20)
    schema = file.schema_arrow
    needed = _needed(schema.names, map(is_text, schema.types), request)
    header = [schema.names[i] for i in needed]
    parts = file.iter_batches(BATCH_ROWS, columns=header, use_threads=False)
    return Table(header, _numbered(part.columns for part in parts))


def read_frame(frame: pd.DataFrame, request: Request, unit: str = "row") -> Table:
    header = [label_text(name) for name in frame.columns]
    columns = [frame.iloc[:, i] for i in range(len(header))]
    # The index may hold the labels, or the word "Total".
    for level, name in enumerate(frame.index.names):
        header.append("" if label_text(name) in header else label_text(name))
        columns.append(frame.index.get_level_values(level))
    needed = _needed(header, (column.dtype.kind in "OU" for column in columns), request)
    values = {locate(header, name) for name in request.names.values()}
    parts = (
        [_to_arrow(columns[i].array[start : start + BATCH_ROWS], i in values) for i in needed]
        for start in range(0, len(frame), BATCH_ROWS)
    )
    return Table([header[i] for i in needed], _numbered(parts), unit)


def _needed(header: Sequence[str], textual: Iterable[bool], request: Request) -> list[int]:
    """The user's columns, and any other that could mark a row as a total."""
    wanted = {locate(header, name) for name in request.wanted}
    return [i for i, text in enumerate(textual) if text or i in wanted]


def _to_arrow(column: pd.api.extensions.ExtensionArray, holds_values: bool) -> pa.Array:
    with suppress(pa.ArrowException, OverflowError, TypeError, UnicodeError):
        array = pa.array(column, from_pandas=True)
        if not isinstance(getattr(array.type, "value_type", array.type), pa.ExtensionType):
            return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
    # Objects of several types, or periods and intervals, which only pandas can spell.
    text = number_text if holds_values else label_text
    cells = zip(column, column.isna(), strict=True)
    return texts("" if blank else text(value) for value, blank in cells)


def _numbered(parts: Iterable[Sequence[pa.Array]]) -> Iterator[Batch]:
    end = 1
    for columns in parts:
        start, end = end, end + len(columns[0])
        yield Batch([as_cells(column) for column in columns], np.arange(start, end))
