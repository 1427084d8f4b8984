"""A regression and its data together, since the data name a factor's levels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from bayescheck.inputs.arguments import Given, column_names, layout_for
from bayescheck.inputs.terms import coded, levels_of, near_twins, recoded_by, wanted_by
from bayescheck.models.columns import BadValueError, Columns, Kind, validate
from bayescheck.models.errors import Caveat, InputError
from bayescheck.models.families.family import AnyFamily
from bayescheck.models.families.model import Data, subsample_of
from bayescheck.models.families.rowwise import distinct
from bayescheck.models.regression.design import Design, Key
from bayescheck.models.regression.generalised import require_room
from bayescheck.models.regression.linear import Linear, scatter_of
from bayescheck.models.regression.registry import regression_for
from bayescheck.models.regression.regression import Regression
from bayescheck.models.regression.syntax import Formula
from bayescheck.models.scatter import Scatter
from bayescheck.reading import ReadOptions, is_dask
from bayescheck.reading.variables import Piece, read_variables

MOST_KEPT = 10_000_000
"""Numbers. Past this, a linear regression keeps only its statistics, and others are refused."""

_MOST_HELD = 10 * MOST_KEPT
_ROWS_A_PIECE = 500
_MOST_CELLS = 1_000_000
"""Of a design matrix at one time."""


@dataclass(frozen=True)
class _Reduced:
    """One piece of the table, with its factors coded by its own levels."""

    levels: Mapping[str, Sequence[str]]
    sample: Columns
    rows: Columns | None
    keys: Sequence[Key] = ()
    scatter: Scatter | None = None
    """Of the columns that `keys` name, and of the response."""


@dataclass
class _Pieces:
    is_linear: bool
    found: list[_Reduced] = field(default_factory=list)
    numbers: int = 0

    def keep(self, piece: _Reduced) -> None:
        self.found.append(piece)
        self.numbers += sum(map(len, (piece.rows or {}).values()))
        if self.is_linear and self.numbers > MOST_KEPT:
            self.found = [replace(one, rows=None) if one.rows else one for one in self.found]
        elif self.numbers > _MOST_HELD:
            raise InputError(
                f"The table has over {_MOST_HELD:,} numbers in the formula's columns. Add up the "
                "rows that have the same predictors, with --trials or --exposure."
            )


def observed_regression(
    family: AnyFamily, text: str, source: Any, roles: Mapping[str, Given], options: ReadOptions
) -> tuple[Regression[Any], Data, Sequence[Caveat]]:
    kind, formula = regression_for(family), Formula.parse(text)
    if source is None:
        raise InputError("A formula names the columns of a table, so give a file or a data frame.")
    sizes = {"trials", "exposure"} & {role for layout in family.layouts for role in layout}
    if extra := roles.keys() - sizes:
        raise InputError(f"With --formula, this family takes no --{min(extra)}.")
    role = "successes" if "trials" in roles else "values"
    kinds = layout_for({role: None, **roles}, family.layouts, "This regression")
    wanted, pieces = wanted_by(formula, column_names(roles), kinds, role), _Pieces(kind is Linear)
    holds_rows = not (pieces.is_linear and is_dask(source))
    reduce = partial(_reduce, formula, kinds, role, pieces.is_linear, holds_rows)
    caveats = read_variables(source, wanted, options, reduce, pieces.keep)
    design = Design(formula, levels_of(formula, [one.levels for one in pieces.found], source))
    regression, caveats = kind(family, design), (*caveats, *near_twins(design))
    rows = None
    if all(one.rows for one in pieces.found):
        rows = recoded_by(design, [(one.levels, one.rows or {}) for one in pieces.found])
        if not pieces.is_linear:
            return regression, Data.of(regression, _informative(rows)), caveats
    batches = [_on(design, one) for one in pieces.found]
    statistics = sum(batches[1:], batches[0])
    if rows is not None:
        return regression, Data(statistics, rows, subsample_of(rows)), caveats
    sample = recoded_by(design, [(one.levels, one.sample) for one in pieces.found])
    return regression, Data(statistics, None, subsample_of(sample), batches), caveats


def new_rows(
    design: Design, source: Any, roles: Mapping[str, str], options: ReadOptions
) -> Columns:
    """The predictors, with any columns of trials or exposure. No row may be left out."""
    if options.missing or options.exclusions:
        raise InputError("Every new row gets a prediction. Leave rows out beforehand.")
    if not design.formula.predictors:
        raise InputError("This formula has no predictors. Fit without one, and use predictive().")
    options = replace(options, keep_totals=True)
    kinds = {role: Kind.COUNT if role == "trials" else Kind.NON_NEGATIVE for role in roles}
    wanted = wanted_by(design.formula, roles, kinds, None)
    names = {**wanted.labels, **wanted.either}
    labels = {key: name for key, name in names.items() if key in design.levels}
    wanted = replace(
        wanted, labels=labels, either={k: x for k, x in names.items() if k not in labels}
    )
    found: list[tuple[Mapping[str, Sequence[str]], Columns]] = []
    caveats = read_variables(source, wanted.decided(lambda _: True), options, coded, found.append)
    if any(caveat.code == "rows-dropped" for caveat in caveats):
        raise InputError("A new row has a blank predictor. Fill it in, or leave the row out.")
    return recoded_by(design, found)


def _reduce(
    formula: Formula,
    kinds: Mapping[str, Kind],
    role: str,
    is_linear: bool,
    holds_rows: bool,
    piece: Piece,
) -> _Reduced:
    levels, rows = coded(piece)
    design = Design(formula, levels, is_saturated=True)
    if role not in rows:
        rows[role] = design.values_of(formula.response, rows)
        try:
            validate(rows, kinds)
        except BadValueError as error:
            raise InputError(f"The response, {formula.response.name}: {error.problem}") from None
    reduced = _Reduced(levels, subsample_of(rows, _ROWS_A_PIECE), rows if holds_rows else None)
    if not is_linear:  # what is too large already need not be read to its end
        predictors = {key: rows[key] for key in formula.predictors}
        require_room(len(distinct(predictors or rows)[2]), len(Design(formula, levels).keys) or 1)
        return reduced
    step = _MOST_CELLS // len(design.keys)
    parts = ({k: x[i : i + step] for k, x in rows.items()} for i in range(0, len(rows[role]), step))
    first, *others = (scatter_of(design.matrix(part), part[role]) for part in parts)
    return replace(reduced, keys=design.keys, scatter=sum(others, first))


def _informative(rows: Columns) -> Columns:
    """Without the rows that have no trials or exposure, which say nothing."""
    if (sizes := rows.get("trials", rows.get("exposure"))) is None:
        return rows
    if not sizes.any():
        raise InputError("No row has any trials or exposure.")
    return {key: x[sizes > 0] for key, x in rows.items()}


def _on(design: Design, piece: _Reduced) -> Scatter:
    """A piece's statistics for the final columns. One whose level it lacks is all zeros."""
    assert piece.scatter is not None
    places = {frozenset(key): i for i, key in enumerate(piece.keys)}
    wanted = [places.get(frozenset(key), -1) for key in design.keys]
    return piece.scatter.columns(np.array([*wanted, len(piece.keys)]))
