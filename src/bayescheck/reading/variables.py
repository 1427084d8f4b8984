"""A formula's columns, piece by piece: each as numbers, or as labels."""

import gc
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayescheck.models.blas import one_blas_thread
from bayescheck.models.columns import Kind
from bayescheck.models.errors import Caveat, InputError
from bayescheck.reading import is_dask, is_pandas, numerals
from bayescheck.reading.labels import tidied
from bayescheck.reading.ledger import Ledger
from bayescheck.reading.observations import Observations, observe
from bayescheck.reading.overlap import one_behind
from bayescheck.reading.partitions import gather
from bayescheck.reading.records import ReadOptions, Request, Source
from bayescheck.reading.sources import open_tables
from bayescheck.reading.table import (
    BATCH_ROWS,
    TEXT,
    Batch,
    Table,
    as_cells,
    as_text,
    label_text,
    locate,
    matches,
    texts,
)

type Piece = dict[str, Any]
"""Arrays of numbers and `pd.Categorical`s, by role."""

_MOST_CELLS = 3_000_000


@dataclass(frozen=True)
class Wanted:
    """Columns' names, by role."""

    numbers: Mapping[str, str]
    kinds: Mapping[str, Kind]
    labels: Mapping[str, str]
    either: Mapping[str, str]
    """Whichever their cells turn out to be."""

    def decided(self, are_numbers: Callable[[str], bool]) -> Wanted:
        numbers = {role: name for role, name in self.either.items() if are_numbers(name)}
        labels = {role: name for role, name in self.either.items() if role not in numbers}
        kinds = {**self.kinds, **dict.fromkeys(numbers, Kind.REAL)}
        return Wanted({**self.numbers, **numbers}, kinds, {**self.labels, **labels}, {})

    def request(self, options: ReadOptions) -> Request:
        by = (*self.labels.values(), *self.either.values())
        return Request(by, self.numbers, self.kinds, options, is_summed=False)


def read_variables[T](
    source: Source,
    wanted: Wanted,
    options: ReadOptions,
    reduce: Callable[[Piece], T],
    keep: Callable[[T], None],
) -> tuple[Caveat, ...]:
    """Hand each piece to `reduce`, on the workers if there are any, and the result to `keep`."""
    if is_dask(source):
        types = dtypes_of(source)
        decided = wanted.decided(lambda name: types(name).kind in "iufmM")

        def work(tables: list[Table], request: Request, ledger: Ledger) -> list[T]:
            return list(map(reduce, _pieces(tables, decided, request, ledger)))

        results, ledger = gather(source, decided.request(options), work)
        for result in results:
            keep(result)
        return ledger.close()
    if is_pandas(source):
        types = dtypes_of(source)
        categorical = {k: x for k, x in wanted.either.items() if hasattr(types(x), "categories")}
        either = {k: x for k, x in wanted.either.items() if k not in categorical}
        wanted = replace(wanted, labels={**wanted.labels, **categorical}, either=either)
    ledger = Ledger()
    with open_tables(source, wanted.request(options), ledger) as tables:
        first = next(tables := iter(tables))
        batches = filter(len, first.batches)
        head = [batch for batch in [next(batches, None)] if batch is not None]

        def are_numbers(name: str) -> bool:
            cells = head[0].columns[locate(first.header, name)] if head else texts([])
            return _are_numbers(cells, first.is_export)

        wanted = wanted.decided(are_numbers)
        every = chain([replace(first, batches=chain(head, first.batches))], tables)
        pieces = _pieces(every, wanted, wanted.request(options), ledger)
        with one_blas_thread():
            for result in one_behind(reduce, pieces):
                keep(result)
                gc.collect(0)  # Design matrices lie in cycles, and the command line never collects.
    pa.default_memory_pool().release_unused()
    return ledger.close()


def as_variables(columns: Mapping[str, pa.Array], wanted: Wanted, options: ReadOptions) -> Piece:
    """Columns that are already in memory, with one row a group."""
    header, cells = list(columns), list(map(as_cells, columns.values()))
    wanted = wanted.decided(lambda name: _are_numbers(cells[locate(header, name)], is_export=True))
    for name, column in zip(header, cells, strict=True):
        is_blank = pc.is_in(pc.utf8_lower(as_text(column)), texts(numerals.BLANKS))
        is_blank = is_blank if name in wanted.numbers.values() else pc.equal(as_text(column), "")
        if count := pc.sum(is_blank).as_py():
            raise InputError(
                f"The covariate {name!r} is blank for {count:,} of the groups. Fill it in, or "
                "leave those rows out."
            )
    table = Table(header, [Batch(cells, np.arange(1, len(cells[0]) + 1))], unit="group")
    request = wanted.request(ReadOptions(decimal=options.decimal, keep_totals=True))
    return _joined(list(observe([table], request, Ledger(source="The table"))), wanted)


def dtypes_of(frame: Any) -> Callable[[str], Any]:
    """Of a pandas or Dask frame's columns, and of its index's named levels."""
    frame = getattr(frame, "_meta", frame).iloc[:0]
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(levels) if levels else frame
    header, types = list(map(label_text, frame.columns)), list(frame.dtypes)
    return lambda name: types[locate(header, name)]


def _are_numbers(cells: pa.Array, is_export: bool) -> bool:
    """By most of the cells, so that a stray word among numbers is refused and makes no factor."""
    if cells.type != TEXT:
        return not pa.types.is_boolean(cells.type)
    cells = pc.utf8_lower(pc.utf8_trim_whitespace(cells))
    cells = cells.filter(pc.invert(pc.is_in(cells, texts(numerals.BLANKS))))[: numerals.GLANCE]
    cells = numerals.plain(pc.replace_substring(cells, "%", ""))
    is_numeral = matches(cells, numerals.NUMBER)
    # Whole numbers that were stored as text are codes.
    is_code = not is_export and not matches(cells, r".*\d[.,]\d.*").any()
    return not len(cells) or bool(is_numeral.mean() > 0.5 and not is_code)


def _pieces(
    tables: Iterable[Table], wanted: Wanted, request: Request, ledger: Ledger
) -> Iterator[Piece]:
    most = min(BATCH_ROWS, _MOST_CELLS // len(request.wanted))
    waiting: list[Observations] = []
    for observations in observe(tables, request, ledger):
        waiting.append(observations)
        if sum(one.rows for one in waiting) >= most:
            yield _joined(waiting, wanted)
            waiting = []
    if waiting:
        yield _joined(waiting, wanted)


def _joined(parts: list[Observations], wanted: Wanted) -> Piece:
    piece: Piece = {k: np.concatenate([one.columns[k] for one in parts]) for k in wanted.numbers}
    for role, name in wanted.labels.items():
        columns = (list(one.labels.values())[locate(list(one.labels), name)] for one in parts)
        encoded = pa.concat_arrays(list(map(as_text, columns))).dictionary_encode()
        # A spreadsheet's 2.0 is a frame's 2.
        labels = pc.replace_substring_regex(
            tidied(encoded.dictionary), r"^(-?\d+)[.,]0$|^(-?\d+)\.0+$", r"\1\2"
        )
        merged = labels.dictionary_encode()
        codes = np.array(merged.indices)[np.array(encoded.indices)]
        piece[role] = pd.Categorical.from_codes(codes, merged.dictionary.to_pylist())
    return piece
