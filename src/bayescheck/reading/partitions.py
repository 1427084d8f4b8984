"""Dask DataFrames: each partition is read where it lives, and only its summary travels."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import batched
from typing import TYPE_CHECKING, Any

import pandas as pd

from bayescheck.models.columns import Columns
from bayescheck.models.moments import Reduction
from bayescheck.reading.ledger import Ledger
from bayescheck.reading.observations import collect
from bayescheck.reading.records import Request
from bayescheck.reading.sums import Sums, merge, sum_tables
from bayescheck.reading.table import Table
from bayescheck.reading.typed import read_frame

if TYPE_CHECKING:
    import dask.dataframe as dd

MERGED_AT_ONCE = 8


def reduce_partitions[T](
    frame: dd.DataFrame, request: Request, reduce: Callable[[Columns], T]
) -> tuple[list[T], Ledger]:
    def work(tables: list[Table], request: Request, ledger: Ledger) -> list[T]:
        columns = collect(tables, request, ledger)
        return [reduce(columns)] if ledger.used else []

    return gather(frame, request, work)


def gather[T](
    frame: dd.DataFrame, request: Request, work: Callable[[list[Table], Request, Ledger], list[T]]
) -> tuple[list[T], Ledger]:
    import dask

    outcomes = dask.compute(*_tasks(frame, request, work))
    return [result for results, _ in outcomes for result in results], _one_ledger(outcomes)


def sum_partitions(
    frame: dd.DataFrame, request: Request, reduction: Reduction
) -> tuple[Sums, Ledger]:
    import dask

    tasks = _tasks(frame, request, partial(sum_tables, reduction=reduction))
    while len(tasks) > 1:  # A fixed tree, so that the order of finishing changes no bit.
        tasks = [
            dask.delayed(_merge)(reduction, *some)
            for some in batched(tasks, MERGED_AT_ONCE, strict=False)
        ]
    sums, ledger = tasks[0].compute()
    return sums, ledger


def _tasks[T](
    frame: dd.DataFrame, request: Request, work: Callable[[list[Table], Request, Ledger], T]
) -> list[Any]:
    import dask

    def run(partition: pd.DataFrame, index: int) -> tuple[T, Ledger]:
        table, ledger = read_frame(partition, request, f"partition {index}, row"), Ledger()
        return work([table], request, ledger), ledger

    # An unknown column is refused before any work, and idle columns are never loaded.
    needed = read_frame(frame._meta, request).header
    frame = frame[[name for name in frame.columns if str(name) in needed]]
    task = dask.delayed(run)
    return [task(partition, index) for index, partition in enumerate(frame.to_delayed())]


def _merge(reduction: Reduction, *outcomes: tuple[Sums, Ledger]) -> tuple[Sums, Ledger]:
    return merge([sums for sums, _ in outcomes], reduction), _one_ledger(outcomes)


def _one_ledger(outcomes: Sequence[tuple[object, Ledger]]) -> Ledger:
    total = Ledger()
    for _, ledger in outcomes:
        total.absorb(ledger)
    return total
