"""The two ways to work out a claim: in floats, and precisely to settle a mismatch."""

import ast
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from bayescheck.analysis.density import EPSILON
from bayescheck.analysis.formulas.cases import Case
from bayescheck.models import formula
from bayescheck.models.columns import Array

NUDGE = 4 * EPSILON


@dataclass(frozen=True)
class Arithmetic:
    case: Case
    is_precise: bool
    factor: float = 1.0

    def number(self, tree: ast.expr) -> float:
        if not self.is_precise:
            return float(formula.evaluate(tree, self.case.scope))
        value = formula.evaluate_precisely(tree, self.case.exact_scope)
        return value * self.factor if value % 1 else value

    def log(self, tree: ast.expr) -> float:
        if not self.is_precise:
            return float(formula.evaluate_log(tree, self.case.scope))
        return self.number(formula.filled("log(x)", x=tree))

    @property
    def nudged(self) -> "Arithmetic":
        """Moves each fraction by its rounding, which even a precise argument has as a float."""
        return replace(self, factor=1 - NUDGE)

    def logs(self, tree: ast.expr, **columns: Array) -> Array:
        """Of a formula in further names. Precisely, a NaN is unknown and -inf is no density."""
        count = len(next(iter(columns.values())))
        if not self.is_precise:
            return np.asarray(
                formula.evaluate_log(tree, self.case.scope | columns) + np.zeros(count)
            )
        log, logs = formula.filled("log(x)", x=tree), np.full(count, np.nan)
        for i in range(count):
            scope = self.case.exact_scope | {name: x[i] for name, x in columns.items()}
            with suppress(formula.UndeterminedError):
                logs[i] = np.fmax(formula.evaluate_precisely(log, scope), -np.inf)
        return logs


def response(value: Array, *moved: Array) -> Array:
    """The furthest that a log density moves; NaN if any is not known."""
    return np.asarray(np.max([np.where(x == value, 0, np.abs(x - value)) for x in moved], axis=0))
