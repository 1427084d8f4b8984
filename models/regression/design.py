"""A formula's design matrix, from formulaic.

Among the rows, a factor holds each label's position in its levels.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from math import prod
from typing import Any

import numpy as np

from bayescheck.models import formula as arithmetic
from bayescheck.models.columns import Array, Columns, Kind
from bayescheck.models.errors import InputError
from bayescheck.models.model import SUBSAMPLE
from bayescheck.models.regression.syntax import MOST_COEFFICIENTS, Formula, Variable

INTERCEPT = "Intercept"

type Key = tuple[tuple[int, str | None], ...]
"""A column of the matrix: the variables that it multiplies, each factor with its label."""

_MOST_INDICATORS = 5 * MOST_COEFFICIENTS


@dataclass(frozen=True)
class Design:
    formula: Formula
    levels: Mapping[str, Sequence[str]]
    """By key of the rows. The first of each is its baseline."""
    is_saturated: bool = False
    """It has an indicator for every level, so that it holds the columns of any baseline."""

    def __post_init__(self) -> None:
        if sum(prod(map(self._size, term)) for term in self._terms) > _MOST_INDICATORS:
            raise self._too_wide()

    @cached_property
    def keys(self) -> list[Key]:
        keys = [self._key(name) for name in self._specification.column_names]
        if len(keys) > MOST_COEFFICIENTS and not self.is_saturated:
            raise self._too_wide()
        return keys

    @cached_property
    def names(self) -> tuple[str, ...]:
        def written(i: int, label: str | None) -> str:
            return self.formula.variables[i].name + ("" if label is None else f"[{label}]")

        # A semicolon would end a prior's clause.
        names = (":".join(written(*part) for part in key).replace(";", ",") for key in self.keys)
        return tuple(name or INTERCEPT for name in names)

    @cached_property
    def terms(self) -> list[str]:
        """The one that each column belongs to."""
        return [":".join(self.formula.variables[i].name for i, _ in key) for key in self.keys]

    @property
    def baselines(self) -> list[str]:
        """The levels that have no coefficient of their own."""
        first = (f"{self.formula.name_of(key)}[{own[0]}]" for key, own in self.levels.items())
        return [name for name in first if not any(name in own for own in self.names)]

    @property
    def has_intercept(self) -> bool:
        return () in self.formula.terms

    def matrix(self, rows: Columns) -> Array:
        """The checks come back to the same sample of rows, so its matrix is kept."""
        last, matrix = self._last.get("kept", (None, np.empty(0)))
        if last is rows:
            return matrix
        found = self._specification.get_model_matrix(self._frame(rows), context={})
        matrix = np.asarray(found, float)
        if len(matrix) <= SUBSAMPLE:
            self._last["kept"] = rows, matrix
        return matrix

    @cached_property
    def _last(self) -> dict[str, tuple[Columns, Array]]:
        return {}

    def values_of(self, variable: Variable, rows: Columns) -> Array:
        if variable.column is not None:
            return rows[variable.column]
        values = np.asarray(arithmetic.evaluate(variable.tree, rows))
        if not (is_valid := Kind.REAL.admits(values)).all():
            keys = variable.keys
            row = is_valid.argmin()
            where = " and ".join(f"{self.formula.name_of(k)} is {rows[k][row]:.15g}" for k in keys)
            raise InputError(
                f"{variable.name} is {values[row]:.6g} where {where}. Change the formula, or leave "
                "such rows out."
            )
        return values

    @cached_property
    def _terms(self) -> list[tuple[int, ...]]:
        terms = list(self.formula.terms)
        for term in self.formula.terms * self.is_saturated:
            factors = [i for i in term if self._levels(i) is not None]
            if prod(1 + self._size(i) for i in factors) > _MOST_INDICATORS:
                raise self._too_wide()
            dropped = (x for k in range(len(factors)) for x in combinations(factors, k + 1))
            terms += [tuple(i for i in term if i not in some) for some in dropped]
        return list({frozenset(term): term for term in terms}.values())

    @cached_property
    def _specification(self) -> Any:
        import formulaic

        text = " + ".join(["0", *(":".join(f"v{i}" for i in term) or "1" for term in self._terms)])
        frame = self._table([np.zeros(1)] * len(self.formula.variables), 1)
        options = {
            "output": "numpy",
            "na_action": "ignore",
            "ensure_full_rank": not self.is_saturated,
        }
        return formulaic.model_matrix(text, frame, context={}, **options).model_spec

    def _frame(self, rows: Columns) -> Any:
        columns = [self.values_of(variable, rows) for variable in self.formula.variables]
        return self._table(columns, max(map(len, rows.values())))

    def _table(self, columns: Sequence[Array], length: int) -> Any:
        import pandas as pd

        def typed(i: int, x: Array) -> Any:
            if self._levels(i) is None:
                return x
            return pd.Categorical.from_codes(x.astype(int), range(self._size(i)))

        named = {f"v{i}": typed(i, x) for i, x in enumerate(columns)}
        return pd.DataFrame(named, index=pd.RangeIndex(length), copy=False)

    def _key(self, name: str) -> Key:
        parts = ((int(i), code) for i, code in re.findall(r"v(\d+)(?:\[(?:T\.)?(\d+)\])?", name))
        return tuple((i, (self._levels(i) or ())[int(code)] if code else None) for i, code in parts)

    def _levels(self, i: int) -> Sequence[str] | None:
        return self.levels.get(self.formula.variables[i].column or "")

    def _size(self, i: int) -> int:
        return len(self._levels(i) or [None])

    def _too_wide(self) -> InputError:
        message = f"The formula makes over {MOST_COEFFICIENTS} coefficients, which is the limit."
        if self.levels:
            key, levels = max(self.levels.items(), key=lambda item: len(item[1]))
            message += (
                f" Column {self.formula.name_of(key)!r} has at least {len(levels):,} labels, such "
                f"as {levels[0][:40]!r}. For a rate for each of many groups, use smooth."
            )
        return InputError(message)
