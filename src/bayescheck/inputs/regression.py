"""A regression and its data together, since the data name a factor's levels."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from bayescheck.inputs.arguments import Given, column_names, layout_for
from bayescheck.models.columns import Array, BadValueError, Columns, Kind, validate
from bayescheck.models.errors import Caveat, InputError, unknown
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
from bayescheck.reading import ReadOptions, is_dask, is_frame
from bayescheck.reading.ledger import quote
from bayescheck.reading.table import fold, label_text
from bayescheck.reading.variables import Piece, Wanted, dtypes_of, read_variables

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
    wanted, pieces = _wanted(formula, column_names(roles), kinds, role), _Pieces(kind is Linear)
    holds_rows = not (pieces.is_linear and is_dask(source))
    reduce = partial(_reduce, formula, kinds, role, pieces.is_linear, holds_rows)
    caveats = read_variables(source, wanted, options, reduce, pieces.keep)
    design = Design(formula, _levels(formula, pieces.found, source))
    regression, caveats = kind(family, design), (*caveats, *_near_twins(design))
    if all(one.rows for one in pieces.found):
        rows = _joined(design, [(one.levels, one.rows or {}) for one in pieces.found])
        if not pieces.is_linear:
            return regression, Data.of(regression, _informative(rows)), caveats
    batches = [_on(design, one) for one in pieces.found]
    statistics = sum(batches[1:], batches[0])
    if all(one.rows for one in pieces.found):
        return regression, Data(statistics, rows, subsample_of(rows)), caveats
    sample = _joined(design, [(one.levels, one.sample) for one in pieces.found])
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
    wanted = _wanted(design.formula, roles, kinds, None)
    names = {**wanted.labels, **wanted.either}
    labels = {key: name for key, name in names.items() if key in design.levels}
    wanted = replace(
        wanted, labels=labels, either={k: x for k, x in names.items() if k not in labels}
    )
    found: list[tuple[Mapping[str, Sequence[str]], Columns]] = []
    caveats = read_variables(source, wanted.decided(lambda _: True), options, _coded, found.append)
    if any(caveat.code == "rows-dropped" for caveat in caveats):
        raise InputError("A new row has a blank predictor. Fill it in, or leave the row out.")
    return _joined(design, found)


def _wanted(
    formula: Formula, roles: Mapping[str, str], kinds: Mapping[str, Kind], response: str | None
) -> Wanted:
    numbers, variables = dict(roles), list(formula.variables)
    if response and formula.response.column:
        numbers[response] = formula.name_of(formula.response.column)
    elif response:
        variables.append(formula.response)
    kinds = {role: kind for role, kind in kinds.items() if role in numbers}
    for key in (key for x in variables if not x.column for key in x.keys):
        numbers[key], kinds[key] = formula.name_of(key), Kind.REAL
    bare = {x.column: formula.name_of(x.column) for x in variables if x.column}
    labels = {key: name for key, name in bare.items() if key.startswith("label")}
    either = {key: name for key, name in bare.items() if key not in {*numbers, *labels}}
    return Wanted(numbers, kinds, labels, either)


def _coded(piece: Piece) -> tuple[Mapping[str, Sequence[str]], dict[str, Array]]:
    levels = {key: list(x.categories) for key, x in piece.items() if hasattr(x, "categories")}
    return levels, {k: x.codes.astype(float) if k in levels else x for k, x in piece.items()}


def _reduce(
    formula: Formula,
    kinds: Mapping[str, Kind],
    role: str,
    is_linear: bool,
    holds_rows: bool,
    piece: Piece,
) -> _Reduced:
    levels, rows = _coded(piece)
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


def _levels(formula: Formula, pieces: Sequence[_Reduced], source: Any) -> dict[str, list[str]]:
    """In a Categorical's own order, or else by number or by alphabet. The baseline comes first."""
    levels = {}
    for variable in formula.variables:
        if (key := variable.column or "") not in pieces[0].levels:
            continue
        name, seen = formula.name_of(key), {label for one in pieces for label in one.levels[key]}
        try:
            labels = sorted(seen, key=lambda label: (float(label), label))
        except ValueError:
            labels = sorted(seen)
        if is_frame(source) and hasattr(source, "iloc"):
            own = map(label_text, getattr(dtypes_of(source)(name), "categories", ()))
            labels = list(dict.fromkeys([*(label for label in own if label in seen), *labels]))
        if variable.baseline is not None:
            if variable.baseline not in seen:
                raise unknown(f"baseline for {name}:", variable.baseline, labels)
            labels = list(dict.fromkeys([variable.baseline, *labels]))
        if len(labels) < 2:
            raise InputError(f"{name} is {labels[0]!r} in every row. Take it out of the formula.")
        levels[key] = labels
    return levels


def _informative(rows: Columns) -> Columns:
    """Without the rows that have no trials or exposure, which say nothing."""
    if (sizes := rows.get("trials", rows.get("exposure"))) is None:
        return rows
    if not sizes.any():
        raise InputError("No row has any trials or exposure.")
    return {key: x[sizes > 0] for key, x in rows.items()}


def _near_twins(design: Design) -> Iterator[Caveat]:
    for key, labels in design.levels.items():
        seen: dict[str, str] = {}
        for label in labels:
            if (twin := seen.setdefault(fold(label).rstrip("."), label)) != label:
                yield Caveat(
                    "similar-labels",
                    f"Column {design.formula.name_of(key)!r} has both {quote(twin)} and "
                    f"{quote(label)}, which count as two levels. If they are one, spell "
                    "them alike.",
                )
                break


def _joined(
    design: Design, parts: Sequence[tuple[Mapping[str, Sequence[str]], Columns]]
) -> Columns:
    """With every factor coded by the design's levels."""

    def recoded(key: str, levels: Mapping[str, Sequence[str]], x: Array) -> Array:
        if key not in levels:
            return x
        codes = {label: float(i) for i, label in enumerate(design.levels[key])}
        for label in set(levels[key]) - codes.keys():
            raise unknown(f"level of {design.formula.name_of(key)}:", label, codes)
        return np.take([codes[label] for label in levels[key]], x.astype(int))

    return {
        k: np.concatenate([recoded(k, own, rows[k]) for own, rows in parts]) for k in parts[0][1]
    }


def _on(design: Design, piece: _Reduced) -> Scatter:
    """A piece's statistics for the final columns. One whose level it lacks is all zeros."""
    assert piece.scatter is not None
    places = {frozenset(key): i for i, key in enumerate(piece.keys)}
    wanted = [places.get(frozenset(key), -1) for key in design.keys]
    return piece.scatter.columns(np.array([*wanted, len(piece.keys)]))
