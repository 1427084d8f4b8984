"""The two ways to work out a claim: in floats, and precisely to settle a mismatch."""

import ast
from dataclasses import dataclass, field, replace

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
    is_thorough: bool = False
    """It is one of the few cases in which a claim is tried at many points."""
    factor: float = 1.0
    settled: dict[ast.expr, float] = field(default_factory=dict)

    def number(self, tree: ast.expr) -> float:
        if not self.is_precise:
            return float(formula.evaluate(tree, self.case.scope))
        if tree not in self.settled:
            self.settled[tree] = formula.evaluate_precisely(tree, self.case.exact_scope)
        value = self.settled[tree]
        return value * self.factor if value % 1 else value

    def log(self, tree: ast.expr) -> float:
        if not self.is_precise:
            return float(formula.evaluate_log(tree, self.case.scope))
        return self.number(formula.filled("log(x)", x=tree))

    @property
    def nudged(self) -> Arithmetic:
        """Moves each fraction by its rounding, which even a precise argument has as a float."""
        return replace(self, factor=1 - NUDGE)

    def logs(self, tree: ast.expr, **columns: Array) -> Array:
        """Of a formula in further names. Precisely, a NaN is unknown and -inf is no density."""
        if not self.is_precise:
            count = len(next(iter(columns.values())))
            return np.asarray(
                formula.evaluate_log(tree, self.case.scope | columns) + np.zeros(count)
            )
        log = formula.filled("log(x)", x=tree)
        values = formula.evaluate_precisely_along(log, self.case.exact_scope, columns)
        return np.array([np.nan if x is None else np.fmax(x, -np.inf) for x in values])


def response(value: Array, *moved: Array) -> Array:
    """The furthest that a log density moves; NaN if any is not known."""
    return np.asarray(np.max([np.where(x == value, 0, np.abs(x - value)) for x in moved], axis=0))
