"""A family's data, from numbers, a file, a data frame or a Dask cluster."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from os import PathLike
from typing import Any

import numpy as np

from bayescheck.analysis.fit import witness_of
from bayescheck.api.arguments import Data, column_names, columns_of, items_of, layout_for
from bayescheck.models.columns import LARGEST_COUNT, Array, Columns, Kind
from bayescheck.models.errors import Caveat, InputError, unknown
from bayescheck.models.families.family import Family
from bayescheck.models.families.statistics import Stats
from bayescheck.reading import ReadOptions, is_dask, read_groups, read_rows, reduce_rows

type Counts = dict[Any, float]
"""By label, or by position where the counts came with no labels."""


@dataclass(frozen=True)
class Observed:
    stats: Stats
    witness: Columns
    rows: Columns | None
    """None when they stay on a cluster."""
    caveats: Sequence[Caveat] = ()

    def __post_init__(self) -> None:
        if self.stats.n > LARGEST_COUNT:
            raise InputError(f"The counts add up to {self.stats.n:.3g}; the limit is 1e15.")

    @classmethod
    def of(cls, family: Family, rows: Columns, caveats: Sequence[Caveat] = ()) -> "Observed":
        return cls(family.statistics(rows), witness_of(rows), rows, caveats)


def as_table(data: Any) -> Any:
    """A path or a data frame; None if `data` is no table."""
    if isinstance(data, Mapping) and any(np.ndim(column) for column in data.values()):
        import pandas as pd

        try:
            return pd.DataFrame(data)
        except ValueError as error:
            raise InputError(f"The data are not a table: {error}.") from None
    return data if isinstance(data, str | PathLike) or hasattr(data, "columns") else None


def sort_out(data: Any, roles: dict[str, Data]) -> tuple[Any, dict[str, Data]]:
    """The table, if any, and the roles. Bare numbers in the table's place are the values."""
    if (table := as_table(data)) is not None or data is None:
        return table, roles
    if "values" in roles or "successes" in roles:
        raise InputError("The data were given twice: as numbers, and by name.")
    return None, {"values": data, **roles}


def observe(
    family: Family, source: Any, roles: Mapping[str, Data], options: ReadOptions
) -> Observed:
    kinds = layout_for(roles, family.layouts, "This family")
    if source is None:
        return Observed.of(family, columns_of(roles, kinds))
    if not is_dask(source):
        read = read_rows(source, column_names(roles), kinds, options)
        return Observed.of(family, read.columns, read.caveats)
    parts, caveats = reduce_rows(
        source, column_names(roles), kinds, options, partial(_reduce, family)
    )
    witness = {role: np.concatenate([rows[role] for _, rows in parts]) for role in kinds}
    return Observed(sum((stats for stats, _ in parts), Stats()), witness_of(witness), None, caveats)


def _reduce(family: Family, rows: Columns) -> tuple[Stats, Columns]:
    """On a worker: the statistics, and a few rows to hold the likelihood to."""
    return family.statistics(rows), witness_of(rows, 200)


def count_labels(source: Any, given: Data, options: ReadOptions) -> tuple[Counts, Sequence[Caveat]]:
    """How often each label occurs, in numeric or else alphabetical order."""
    caveats: Sequence[Caveat] = ()
    if source is not None:
        read = read_groups(source, [str(given)], {}, {}, options)
        (labels,), caveats = read.keys.values(), read.caveats
        counts = dict(zip(labels.to_pylist(), read.sums["rows"].tolist(), strict=True))
    else:
        items = items_of(given) if isinstance(given, str) else np.ravel(np.asarray(given, object))
        counts = {}
        for item, count in Counter(items).items():
            if item is None or item != item or item == "":
                raise InputError("--values has a blank label; leave it out, or give it a name.")
            label = f"{item:.15g}" if isinstance(item, float) else str(item)
            counts[label] = counts.get(label, 0.0) + count
    numeric = all(label.isdecimal() for label in counts)
    return {label: counts[label] for label in sorted(counts, key=int if numeric else str)}, caveats


def read_counts(
    source: Any, given: Data, by: str | None, options: ReadOptions
) -> tuple[Counts, Sequence[Caveat]]:
    """One count for each category, in the order given."""
    roles, kinds = {"values": given}, {"values": Kind.COUNT}
    caveats: Sequence[Caveat] = ()
    labels: Any = None
    if source is None and hasattr(given, "keys"):
        labels, roles = map(str, given.keys()), {"values": [given[key] for key in given.keys()]}  # noqa: SIM118
    if source is None:
        counts = columns_of(roles, kinds)["values"]
    elif by is None:
        rows = read_rows(source, column_names(roles), kinds, options)
        counts, caveats = rows.columns["values"], rows.caveats
    else:
        read = read_groups(source, [by], column_names(roles), kinds, options)
        labels, counts, caveats = (
            next(iter(read.keys.values())).to_pylist(),
            read.sums["values"],
            read.caveats,
        )
    return dict(zip(labels or range(len(counts)), counts.tolist(), strict=True)), caveats


def in_order(counts: Counts, categories: Sequence[str]) -> Array:
    if len(set(categories)) < len(categories):
        raise InputError("--categories names a category twice.")
    if 0 in counts:
        if len(counts) != len(categories):
            raise InputError(f"There are {len(counts)} counts for {len(categories)} categories.")
        return np.array(list(counts.values()))
    for label in counts.keys() - set(categories):
        raise unknown("category", label, categories)
    return np.array([counts.get(label, 0.0) for label in categories])
