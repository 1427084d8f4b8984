"""The columns that a formula's terms need, and the levels of its factors."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from bayescheck.models.columns import Array, Columns, Kind
from bayescheck.models.errors import Caveat, InputError, unknown
from bayescheck.models.regression.design import Design
from bayescheck.models.regression.syntax import Formula
from bayescheck.reading import is_dask, is_pandas
from bayescheck.reading.labels import look_alikes
from bayescheck.reading.table import label_text, texts
from bayescheck.reading.variables import Piece, Wanted, dtypes_of

type Levels = Mapping[str, Sequence[str]]


def wanted_by(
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


def coded(piece: Piece) -> tuple[Levels, dict[str, Array]]:
    levels = {key: list(x.categories) for key, x in piece.items() if hasattr(x, "categories")}
    return levels, {k: x.codes.astype(float) if k in levels else x for k, x in piece.items()}


def levels_of(formula: Formula, pieces: Sequence[Levels], source: Any) -> dict[str, list[str]]:
    """In a Categorical's own order, or else by number or by alphabet. The baseline comes first."""
    levels = {}
    for variable in formula.variables:
        if (key := variable.column or "") not in pieces[0]:
            continue
        name, seen = formula.name_of(key), {label for one in pieces for label in one[key]}
        try:
            labels = sorted(seen, key=lambda label: (float(label), label))
        except ValueError:
            labels = sorted(seen)
        if is_pandas(source) or is_dask(source):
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


def recoded_by(design: Design, parts: Sequence[tuple[Levels, Columns]]) -> Columns:
    """With every factor coded by the design's levels."""

    def recoded(key: str, levels: Levels, x: Array) -> Array:
        if key not in levels:
            return x
        codes = {label: float(i) for i, label in enumerate(design.levels[key])}
        for label in set(levels[key]) - codes.keys():
            raise unknown(f"level of {design.formula.name_of(key)}:", label, codes)
        return np.take([codes[label] for label in levels[key]], x.astype(int))

    return {
        k: np.concatenate([recoded(k, own, rows[k]) for own, rows in parts]) for k in parts[0][1]
    }


def near_twins(design: Design) -> Iterator[Caveat]:
    for key, labels in design.levels.items():
        yield from look_alikes(design.formula.name_of(key), texts(labels))
