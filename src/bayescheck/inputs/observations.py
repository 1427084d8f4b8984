"""A family's data, from numbers, a file, a data frame or a Dask cluster."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from bayescheck.inputs.arguments import Given, column_names, columns_of, items_of, layout_for
from bayescheck.models.columns import Array, Columns, Kind
from bayescheck.models.errors import Caveat, InputError, unknown
from bayescheck.models.families.categorical import Categorical, Multinomial
from bayescheck.models.families.family import AnyFamily
from bayescheck.models.families.model import Data, FamilyModel, subsample_of
from bayescheck.models.families.mvnormal import MvNormal
from bayescheck.models.families.statistics import Totals
from bayescheck.reading import (
    LONE,
    Groups,
    ReadOptions,
    is_dask,
    is_frame,
    paths_in,
    read_groups,
    read_rows,
    reduce_rows,
)

type Counts = dict[Any, float]
"""By label, or by position where the counts came with no labels."""

_ROWS_A_PARTITION = 200


def as_table(data: Any) -> Any:
    """Paths or a data frame; None if `data` is no table."""
    if isinstance(data, Mapping) and any(np.ndim(column) for column in data.values()):
        import pandas as pd

        try:
            return pd.DataFrame(data)
        except ValueError as error:
            raise InputError(f"The data are not a table: {error}.") from None
    return data if paths_in(data) or is_frame(data) else None


def sort_out(data: Any, roles: dict[str, Given]) -> tuple[Any, dict[str, Given]]:
    """The table, if any, and the roles. Bare numbers in the table's place are the values."""
    # With no column named, a list of strings is a list of labels, and not of files.
    are_labels = isinstance(data, list | tuple) and all(isinstance(item, str) for item in data)
    are_labels &= not any(isinstance(name, str) for name in roles.values())
    table = None if are_labels else as_table(data)
    if table is not None or data is None:
        return table, roles or ({} if table is None else {"values": LONE})
    if "values" in roles or "successes" in roles:
        raise InputError("The data were given twice: as numbers, and by name.")
    return None, {"values": data, **roles}


def observe(
    family: AnyFamily, source: Any, roles: Mapping[str, Given], options: ReadOptions
) -> tuple[Data, Sequence[Caveat]]:
    if isinstance(family, MvNormal):
        roles = _one_role_a_column(source, roles)
    kinds = layout_for(roles, family.layouts, "This family")
    if source is None:
        return Data.of(family, columns_of(roles, kinds)), ()
    if not is_dask(source):
        read = read_rows(source, column_names(roles), kinds, options)
        return Data.of(family, read.columns), read.caveats
    if family.needs_rows:
        whole, caveats = reduce_rows(source, column_names(roles), kinds, options, dict)
        return Data.of(family, {k: np.concatenate([x[k] for x in whole]) for k in kinds}), caveats
    reduce = partial(_reduce, family)
    parts, caveats = reduce_rows(source, column_names(roles), kinds, options, reduce)
    batches = [statistics for statistics, _ in parts]
    rows = {role: np.concatenate([some[role] for _, some in parts]) for role in kinds}
    return Data(sum(batches[1:], batches[0]), None, subsample_of(rows), batches), caveats


def column_labels(source: Any, roles: Mapping[str, Given]) -> list[str]:
    """Of several `values`: their names in a table, and otherwise their positions."""
    own = [x for role, x in _one_role_a_column(source, roles).items() if role.startswith("values")]
    return list(map(str, range(len(own)) if source is None else own))


def _one_role_a_column(source: Any, roles: Mapping[str, Given]) -> dict[str, Given]:
    given, others = roles.get("values", ()), {k: x for k, x in roles.items() if k != "values"}
    if source is not None and isinstance(given, str):
        given = list(getattr(source, "columns", ())) if given == LONE else items_of(given)
    elif source is None:
        is_table = not isinstance(given, str) and np.ndim(np.asarray(given, dtype=object)) == 2
        if not is_table:
            raise InputError("mvnormal takes a table, or an array with one row an observation.")
        given = np.asarray(given).T
    return {f"values_{i}": column for i, column in enumerate(given)} | others


def _reduce(family: AnyFamily, rows: Columns) -> tuple[Totals, Columns]:
    """On a worker: the statistics, and a few rows to hold the likelihood to."""
    return family.statistics(rows), subsample_of(rows, _ROWS_A_PARTITION)


def with_more(
    model: FamilyModel,
    source: Any,
    roles: Mapping[str, Given],
    by: str | None,
    options: ReadOptions,
) -> tuple[Data, Sequence[Caveat]]:
    """A model's data, and a further batch."""
    family, old = model.family, model.data
    if isinstance(family, Categorical):
        counts, caveats = category_counts(type(family), source, roles, by, options)
        total = old.statistics.total + in_order(counts, family.categories)
        return Data.of(family, {"values": total}), caveats
    new, caveats = observe(family, source, roles, options)
    if family.needs_rows and old.rows and new.rows:
        return Data.of(family, _joined(family, old.rows, new.rows)), caveats
    statistics = old.statistics + new.statistics
    if old.rows is None or new.rows is None:
        batches = [old.statistics, *(new.batches or [new.statistics])]
        return Data(statistics, None, new.subsample, batches), caveats
    rows = _joined(family, old.rows, new.rows)
    return Data(statistics, rows, subsample_of(rows)), caveats


def _joined(family: AnyFamily, old: Columns, new: Columns) -> Columns:
    """Batches in different layouts join in the fuller one, with sizes of 1 and no censoring."""
    if old.keys() == new.keys():
        return {role: np.concatenate([old[role], new[role]]) for role in old}
    roles = max(map(list, family.layouts), key=len)

    def column(rows: Columns, role: str) -> Any:
        outcomes = family.outcomes(rows)
        return (
            outcomes
            if role == roles[0]
            else rows.get(role, np.full(len(outcomes), float(role != "censored")))
        )

    return {role: np.concatenate([column(old, role), column(new, role)]) for role in roles}


def category_counts(
    kind: type[AnyFamily],
    source: Any,
    roles: Mapping[str, Given],
    by: str | None,
    options: ReadOptions,
) -> tuple[Counts, Sequence[Caveat]]:
    layout_for(roles, [{"values": Kind.COUNT}], "This family")
    if kind is Multinomial:
        return read_counts(source, roles["values"], by, options)
    return count_labels(source, roles["values"], options)


def count_labels(
    source: Any, given: Given, options: ReadOptions
) -> tuple[Counts, Sequence[Caveat]]:
    """How often each label occurs, in numeric or else alphabetical order."""
    caveats: Sequence[Caveat] = ()
    if source is not None:
        read = read_groups(source, [str(given)], {}, {}, options)
        counts = dict(zip(_labels(read), read.sums["rows"].tolist(), strict=True))
        caveats = read.caveats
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
    source: Any, given: Given, by: str | None, options: ReadOptions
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
        labels, counts, caveats = _labels(read), read.sums["values"], read.caveats
    return dict(zip(labels or range(len(counts)), counts.tolist(), strict=True)), caveats


def _labels(read: Groups) -> list[str]:
    from bayescheck.reading.labels import joined_labels

    return list(joined_labels(read.keys).to_pylist())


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
