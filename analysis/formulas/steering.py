"""Find a value for one name that brings a case nearer to meeting `--where`.

Chance alone would never meet `n == 137`, or `a + b == 1`.
"""

import ast
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from bayescheck.models import formula
from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import Numbers
from bayescheck.models.formula import Scope

_MAGNITUDES = 10.0 ** np.arange(-30, 31)
_LADDER = np.concatenate([-_MAGNITUDES[::-1], [0], _MAGNITUDES])
_PLAIN_STEPS = np.array([-3, -2, -1, -0.5, 0, 0.5, 1, 2, 3])
_STEPS = 6
"""On each side of a boundary, and between two."""


@dataclass(frozen=True)
class Condition:
    tree: ast.expr

    @cached_property
    def names(self) -> set[str]:
        return formula.free_names(self.tree)

    def holds(self, scope: Scope) -> bool:
        return all(formula.evaluate(part, scope) > 0 for part in self._parts)

    def blamed(self, scope: Scope) -> list[str]:
        """The names in the parts that do not hold."""
        broken = (part for part in self._parts if not formula.evaluate(part, scope) > 0)
        return sorted(set().union(*map(formula.free_names, broken)))

    def better_value(
        self, name: str, scope: Scope, rng: np.random.Generator, whole: bool, simple: bool
    ) -> float:
        """At random, among the candidates with which the most parts hold."""
        values = _around(self._boundaries(name, scope), rng, simple)
        values = np.append(np.round(values) if whole else values, scope[name])
        at = {**scope, name: values}
        held = sum((formula.evaluate(part, at) > 0 for part in self._parts), np.zeros(len(values)))
        return float(rng.choice(values[held == held.max()])) + 0.0

    @cached_property
    def _parts(self) -> list[ast.expr]:
        return [formula.rewritten(part, _within_rounding) for part in _conjuncts(self.tree)]

    @cached_property
    def _gaps(self) -> list[tuple[ast.expr, set[str]]]:
        """The difference across each comparison, with its names."""
        comparisons = (node for node in ast.walk(self.tree) if isinstance(node, ast.Compare))
        sides = (pair for one in comparisons for pair in pairwise([one.left, *one.comparators]))
        gaps = (ast.BinOp(left, ast.Sub(), right) for left, right in sides)
        return [(gap, formula.free_names(gap)) for gap in gaps]

    def _boundaries(self, name: str, scope: Scope) -> Array:
        def along(gap: ast.expr) -> Callable[[Numbers], Numbers]:
            return lambda x: formula.evaluate(gap, {**scope, name: x})

        gaps = (along(gap) for gap, names in self._gaps if name in names)
        return np.unique([root for gap in gaps for root in _roots(gap)])


def _conjuncts(tree: ast.expr) -> list[ast.expr]:
    match tree:
        case ast.BoolOp(ast.And(), parts):
            return [conjunct for part in parts for conjunct in _conjuncts(part)]
        case ast.Compare(left, ops, rest):
            pairs = zip(ops, pairwise([left, *rest]), strict=True)
            return [ast.Compare(one, [op], [other]) for op, (one, other) in pairs]
    return [tree]


def _within_rounding(part: ast.expr) -> ast.expr | None:
    """No float meets `tau^2 == 2` exactly."""
    match part:
        case ast.Compare(left, [ast.Eq()], [right]):
            return formula.filled("abs(x - y) <= 5e-16 * min(abs(x), abs(y))", x=left, y=right)
    return None


def _roots(gap: Callable[[Numbers], Numbers]) -> list[float]:
    from scipy.optimize import brentq

    signs = np.sign(gap(_LADDER))
    brackets = np.flatnonzero(signs[:-1] * signs[1:] < 0)
    found = (brentq(gap, *_LADDER[i : i + 2], xtol=1e-300, disp=False) for i in brackets)
    tidied = (float(f"{x:.14g}") if gap(float(f"{x:.14g}")) == 0 else x for x in found)
    return [*tidied, *_LADDER[signs == 0][:_STEPS]]


def _around(boundaries: Array, rng: np.random.Generator, simple: bool) -> Array:
    """On each boundary, beside it, and between two."""
    column = boundaries[:, None]
    if simple:
        beside = column + _PLAIN_STEPS
    else:
        sizes = 10 ** rng.uniform(-5, 2, (len(column), _STEPS)) * (np.abs(column) + (column == 0))
        beside = np.hstack([column - sizes, column + sizes, column / (1 + sizes)])
    between = column[:-1] + np.diff(column, axis=0) * rng.random(_STEPS)
    shortened = [float(f"{x:.6g}") for x in np.append(beside, between)]
    return np.concatenate([shortened, boundaries])
