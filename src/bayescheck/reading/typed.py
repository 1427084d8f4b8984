"""Sources whose cells have types: Parquet, JSON Lines and data frames. Every row is data."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from importlib import import_module
from itertools import chain
from typing import IO, TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.json

from bayescheck.models.errors import InputError
from bayescheck.reading.ledger import quote
from bayescheck.reading.records import Request
from bayescheck.reading.table import (
    BATCH_ROWS,
    Batch,
    Table,
    as_cells,
    from_objects,
    label_text,
    locate,
    value_columns,
)

if TYPE_CHECKING:
    import pandas as pd
    from pyarrow.parquet import ParquetFile


def open_parquet(stream: IO[bytes]) -> ParquetFile:
    from pyarrow.parquet import ParquetFile

    # Until this registers them, pandas' periods and intervals are read as their bare numbers.
    import_module("pandas.core.arrays.arrow.extension_types")
    return ParquetFile(stream, pre_buffer=False, buffer_size=2**20)


def read_parquet(stream: IO[bytes], request: Request, keys: Mapping[str, str]) -> Table:
    """`keys` are the columns that a partitioned folder keeps in the file's path."""
    file = open_parquet(stream)
    own = file.schema_arrow.names
    names = [*own, *(key for key in keys if key not in own)]
    header = [names[i] for i in _wanted(names, request)]

    def columns(part: pa.RecordBatch) -> list[pa.Array]:
        return [part[name] if name in own else pa.repeat(keys[name], len(part)) for name in header]

    stored = [name for name in header if name in own]
    parts = file.iter_batches(BATCH_ROWS, columns=stored, use_threads=False)
    return _table(header, map(columns, parts), request)


def read_stream(frame: object, request: Request) -> Table:
    """Anything with Arrow's stream interface, such as a Polars frame."""
    try:
        reader = pa.RecordBatchReader.from_stream(frame)
    except pa.ArrowException as error:
        raise InputError(
            f"Arrow cannot take one of the frame's columns ({error}). Cast it, or drop it."
        ) from None
    places = _wanted(reader.schema.names, request)
    parts = (
        [part.column(i).slice(start, BATCH_ROWS) for i in places]
        for part in reader
        for start in range(0, len(part), BATCH_ROWS)
    )
    return _table([reader.schema.names[i] for i in places], parts, request)


def read_frame(frame: pd.DataFrame, request: Request, unit: str = "row") -> Table:
    """Column by column, since pandas' own stream fails if any column has mixed types."""
    header = [label_text(name) for name in frame.columns]
    columns = [frame.iloc[:, i] for i in range(len(header))]
    for level, name in enumerate(frame.index.names):
        if name is not None and label_text(name) not in header:
            header.append(label_text(name))
            columns.append(frame.index.get_level_values(level))
    places, numeric = _wanted(header, request), value_columns(header, request)
    parts = (
        [from_objects(columns[i].array[start : start + BATCH_ROWS], i in numeric) for i in places]
        for start in range(0, len(frame), BATCH_ROWS)
    )
    return _table([header[i] for i in places], parts, request, unit)


def read_json_lines(blocks: Iterator[str], request: Request, source: str) -> Table:
    """The first block shows the keys and their types, and Arrow parses those that keep to them."""
    start = next(blocks)
    head = _objects(start, 1, source)
    keys = list(dict.fromkeys(chain.from_iterable(head.values())))
    header = [keys[i] for i in _wanted(keys, request)]
    numeric = value_columns(header, request)

    def batch(records: Mapping[int, dict[str, object]]) -> Batch:
        cells = ([record.get(key) for record in records.values()] for key in header)
        columns = [as_cells(from_objects(some, i in numeric)) for i, some in enumerate(cells)]
        return Batch(columns, np.fromiter(records, np.int64))

    def batches() -> Iterator[Batch]:
        yield (first := batch(head))
        schema = pa.schema(zip(header, (column.type for column in first.columns), strict=True))
        line = 1 + start.count("\n")
        for block in blocks:
            yield _uniform(block, line, schema) or batch(_objects(block, line, source))
            line += block.count("\n")

    return Table(header, batches(), "line")


def _uniform(block: str, line: int, schema: pa.Schema) -> Batch | None:
    """None unless each line is one object with these types."""
    options = pyarrow.json.ParseOptions(schema, unexpected_field_behavior="ignore")
    with suppress(pa.ArrowException):
        table = pyarrow.json.read_json(pa.BufferReader(block.encode()), parse_options=options)
        if len(table) == block.count("\n"):
            columns = [as_cells(column.combine_chunks()) for column in table.columns]
            return Batch(columns, line + np.arange(len(table)))
    return None


def _objects(block: str, first: int, source: str) -> dict[int, dict[str, object]]:
    """By line number."""
    records = {}
    for number, line in enumerate(block.split("\n"), first):
        try:
            if line.strip():
                records[number] = {**json.loads(line)}
        except ValueError, TypeError, RecursionError:
            raise InputError(
                f"{source}, line {number}: {quote(line)} is not a JSON object. "
                "JSON Lines has one whole object on each line."
            ) from None
    return records


def _wanted(header: Sequence[str], request: Request) -> list[int]:
    return sorted({locate(header, name) for name in request.wanted})


def _table(
    header: Sequence[str], parts: Iterable[Sequence[pa.Array]], request: Request, unit: str = "row"
) -> Table:
    labels = {locate(header, name) for name in request.by if request.is_summed}
    labels.difference_update(value_columns(header, request))

    def batches() -> Iterator[Batch]:
        end = 1
        for part in parts:
            start, end = end, end + len(part[0])
            cells = [x if i in labels and _is_coded(x) else as_cells(x) for i, x in enumerate(part)]
            yield Batch(cells, np.arange(start, end))

    return Table(header, batches(), unit)


def _is_coded(labels: pa.Array) -> bool:
    """Whether they are quicker to group by their codes, as a Categorical's are."""
    is_dictionary = pa.types.is_dictionary(labels.type) and not labels.null_count
    return is_dictionary and 2 * len(labels.dictionary) < len(labels)
