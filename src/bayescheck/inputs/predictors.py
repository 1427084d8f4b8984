"""What a table says of each group besides its data: its parent, its covariates and its size."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa

from bayescheck.analysis.groups.distinct import Indices
from bayescheck.analysis.groups.tallies.tally import Tally
from bayescheck.inputs.group_options import GroupOptions
from bayescheck.inputs.terms import Levels, coded, levels_of, near_twins, recoded_by, wanted_by
from bayescheck.models.columns import Array
from bayescheck.models.errors import Caveat, InputError
from bayescheck.models.populations.structured.shape import Predictors
from bayescheck.models.regression.design import Design
from bayescheck.models.regression.syntax import Formula
from bayescheck.reading import ReadOptions
from bayescheck.reading.labels import labeller
from bayescheck.reading.numbering import numbered
from bayescheck.reading.table import locate

MOST_COEFFICIENTS = 30

_SIZES = "trials", "exposure", "errors"

type Keys = Mapping[str, Any]
"""Arrow arrays, with one entry a group."""


@dataclass(frozen=True)
class Described:
    predictors: Predictors
    levels: Levels = field(default_factory=dict)
    """Of the factors among the covariates."""
    least_size: float | None = None
    """What a covariate takes as the size of a group with no data."""
    caveats: tuple[Caveat, ...] = ()


def labels_among(keys: Keys, options: GroupOptions) -> dict[str, Any]:
    """The keys, less the covariates."""
    names = list(keys)
    return {(own := names[locate(names, name)]): keys[own] for name in options.labels}


def parents_among(keys: Keys, options: GroupOptions) -> Any:
    return list(keys.values())[locate(list(keys), str(options.within))]


def describe(keys: Keys, tally: Tally, options: GroupOptions) -> Described:
    observed, groups = tally.observed, tally.groups
    name = "rows" if groups.measured else groups.population.fields[1]
    sizes = observed.get(name, groups.size)
    parents: Indices | None = None
    if options.within is not None:
        parents = numbered([parents_among(keys, options)])
    size_name = options.roles.get("errors" if name == "error" else name, name)
    predictors, is_seen = Predictors(sizes, size_name, parents), groups.size > 0
    if options.formula is None:
        return Described(predictors)
    _refuse_varying(keys, options)
    # A group that was never shown counts as the smallest that was, so that its log is finite.
    least = float(sizes[is_seen].min()) if is_seen.any() else 1.0
    least = options.learnt["least_size"] if options.learnt else least
    totals = pa.array(np.where(is_seen, sizes, least))
    summed = {options.roles[role]: totals for role in _SIZES if role in options.roles}
    design, matrix = _design(options.formula, {**keys, **summed}, options)
    if options.learnt is None:
        _refuse_unlearnable(design.names[1:], matrix[is_seen])
    predictors = replace(predictors, names=design.names[1:], design=matrix)
    return Described(predictors, design.levels, least, tuple(near_twins(design)))


def _design(formula: Formula, table: Keys, options: GroupOptions) -> tuple[Design, Array]:
    from bayescheck.reading.variables import as_variables

    header, cells = list(table), list(table.values())
    columns = {name: cells[locate(header, name)] for name in formula.columns[1:]}
    wanted, known = wanted_by(formula, {}, {}, None), (options.learnt or {}).get("levels")
    if known is not None:
        wanted = wanted.decided(lambda name: not any(formula.name_of(key) == name for key in known))
    own, rows = coded(as_variables(columns, wanted, ReadOptions(**options.reading)))
    design = Design(formula, levels_of(formula, [own], None) if known is None else known)
    if len(design.names) - 1 > MOST_COEFFICIENTS:
        raise InputError(
            f"The covariates make {len(design.names) - 1} coefficients, and the limit is "
            f"{MOST_COEFFICIENTS}. A column with many labels belongs in --within."
        )
    return design, design.matrix(recoded_by(design, [(own, rows)]))[:, 1:]


def _refuse_unlearnable(names: tuple[str, ...], matrix: Array) -> None:
    for name, column in zip(names, matrix.T, strict=True):
        if len(column) and not np.ptp(column):
            raise InputError(
                f"{name} is the same in every group that has data, so its effect cannot be learnt."
            )


def _refuse_varying(keys: Keys, options: GroupOptions) -> None:
    labels = labels_among(keys, options)
    groups = numbered(labels.values())
    if groups.max() + 1 == len(groups):
        return
    first, second = np.flatnonzero(groups == np.bincount(groups).argmax())[:2]
    name = next(name for name, key in keys.items() if key[first] != key[second])
    remedy = f"Add --by {name} for a row for each"
    if options.within is None and len(labels) == 1:
        remedy += f", and --within {next(iter(labels))} to pool those"
    raise InputError(
        f"A covariate has one value a group, but {name!r} varies among the rows of "
        f"{labeller(labels)(first)!r}. {remedy}."
    )
