"""What a table says of each group besides its data: its parent, its covariates and its size."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bayescheck.analysis.groups.distinct import Indices
from bayescheck.analysis.groups.tallies.tally import Tally
from bayescheck.inputs.group_options import GroupOptions
from bayescheck.inputs.terms import Levels, coded, levels_of, near_twins, recoded_by, wanted_by
from bayescheck.models.errors import Caveat, InputError
from bayescheck.models.populations.structured.shape import Predictors
from bayescheck.models.regression.design import Design
from bayescheck.models.regression.syntax import Formula
from bayescheck.reading import ReadOptions
from bayescheck.reading.labels import labeller
from bayescheck.reading.sums import numbered
from bayescheck.reading.table import locate

MOST_COEFFICIENTS = 30

type Keys = Mapping[str, Any]
"""Arrow arrays, with one entry a group."""


@dataclass(frozen=True)
class Described:
    predictors: Predictors
    levels: Levels = field(default_factory=dict)
    """Of the factors among the covariates."""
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
    if options.formula is None:
        return Described(Predictors(sizes, size_name, parents))
    _refuse_varying(keys, options)
    totals = {
        options.roles[role]: sizes
        for role in ("trials", "exposure", "errors")
        if role in options.roles
    }
    design, matrix = _design(options.formula, keys, totals, options, groups.size > 0)
    names = design.names[1:]
    return Described(
        Predictors(sizes, size_name, parents, names, matrix),
        design.levels,
        tuple(near_twins(design)),
    )


def _design(
    formula: Formula, keys: Keys, totals: Keys, options: GroupOptions, seen: Any
) -> tuple[Design, Any]:
    import pyarrow as pa

    from bayescheck.reading.variables import as_variables

    # A group that was never shown counts as the smallest that was, so that its log is finite.
    every = {
        **keys,
        **{
            k: pa.array(np.where(seen, x, x[seen].min(initial=np.inf).clip(max=x.max() or 1)))
            for k, x in totals.items()
        },
    }
    columns = {
        name: list(every.values())[locate(list(every), name)] for name in formula.columns[1:]
    }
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
    matrix = design.matrix(recoded_by(design, [(own, rows)]))[:, 1:]
    if known is None:
        _refuse_unlearnable(design.names[1:], matrix[seen])
    return design, matrix


def _refuse_unlearnable(names: tuple[str, ...], matrix: Any) -> None:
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
