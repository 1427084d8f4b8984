"""The function of a parameter that a claim is about, such as sigma^2 or logit(theta)."""

import ast
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache

import numpy as np

from bayescheck.analysis.formulas.cases import Case
from bayescheck.models import formula
from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import Numbers
from bayescheck.models.formula import Scope
from bayescheck.models.parameters import ROUNDS_TO_BOUND, Support

_DISTANCES = np.geomspace(1e-8, 1e8, 65)
_PROBES = np.concatenate([-_DISTANCES[::-1], [0], _DISTANCES])
"""Free coordinates. Past `ROUNDS_TO_BOUND`, a function may overflow and still be sound."""
_NEAR = np.abs(_PROBES) < ROUNDS_TO_BOUND


@dataclass(frozen=True, eq=False)
class Subject:
    name: str
    """The parameter's."""
    tree: ast.expr

    @classmethod
    @cache  # hints ask for the same few in every case, and each has derivatives to work out
    def of(cls, name: str, function: str = "x") -> Subject:
        return cls(name, formula.filled(function, x=ast.Name(name)))

    def __str__(self) -> str:
        return self._text

    @property
    def is_plain(self) -> bool:
        return isinstance(self.tree, ast.Name)

    @cached_property
    def slope(self) -> ast.expr:
        return formula.derivative(self.outline, self.name)

    @cached_property
    def bend(self) -> ast.expr:
        """The slope of the log of the slope."""
        return ast.BinOp(formula.derivative(self.slope, self.name), ast.Div(), self.slope)

    @property
    def outline(self) -> ast.expr:
        """With a name in place of each coefficient."""
        return self._outlined[0]

    def at(self, case: Case) -> Scale:
        """Coefficients are worked out once, and precisely."""
        index = case.variables.index(self.name)
        support = case.model.space.ranges[index]
        if self._is_the_same_in_every_case:
            return _fixed(self, index, support)
        values = {
            name: formula.evaluate_precisely(part, case.exact_scope)
            for name, part in self._outlined[1].items()
        }
        return Scale(self, index, support, case.scope | values)

    @cached_property
    def _is_the_same_in_every_case(self) -> bool:
        return formula.free_names(self.tree) == {self.name}

    @cached_property
    def _text(self) -> str:
        return formula.shown(self.tree)

    @cached_property
    def _outlined(self) -> tuple[ast.expr, dict[str, ast.expr]]:
        if self._is_the_same_in_every_case:
            return self.tree, {}
        return formula.outlined(self.tree, [self.name])


@dataclass(frozen=True)
class Scale:
    """A subject in one case, as a function."""

    subject: Subject
    index: int
    """The parameter's place in the case's model."""
    support: Support
    """The parameter's."""
    scope: Scope

    def __call__(self, x: Numbers) -> Numbers:
        return self._at(self.subject.outline, x)

    def log_slope(self, x: Numbers) -> Numbers:
        """The log Jacobian."""
        return np.log(np.abs(self._at(self.subject.slope, x)))

    def bend(self, x: Numbers) -> Numbers:
        return self._at(self.subject.bend, x)

    def log_size(self, x: Array) -> Array:
        """log |value|, even where the value overflows."""
        logs = formula.evaluate_log(self.subject.outline, {**self.scope, self.subject.name: x})
        return np.asarray(np.where(np.isnan(logs), np.log(np.abs(self(x))), logs))

    def inverse(self, y: Numbers) -> Numbers:
        from scipy.optimize.elementwise import bracket_root, find_root

        def gap(free: Array, y: Array) -> Numbers:
            return np.arctan(self(self.support.to_value(free)) - y)  # finite past an overflow

        bracket = bracket_root(gap, -1.0, 1.0, args=(y,)).bracket
        return self.support.to_value(find_root(gap, bracket, args=(y,)).x)[()]

    @cached_property
    def is_defined(self) -> bool:
        """Throughout the parameter's range."""
        if self.subject.is_plain:
            return True
        x = self.support.to_value(_PROBES[_NEAR])
        return not (np.isnan(self(x)).any() or np.isinf(self(x[len(x) // 2])))

    @cached_property
    def direction(self) -> int:
        """1 if it rises throughout the parameter's range, -1 if it falls, and otherwise 0."""
        if self.subject.is_plain:
            return 1
        x = self.support.to_value(_PROBES[_NEAR] if any(self.support.bounded) else _PROBES)
        slopes = self._at(self.subject.slope, x)
        return (int((slopes > 0).any()) - int((slopes < 0).any())) * self.is_defined

    @cached_property
    def image(self) -> Support:
        """Of the parameter's range. An end that the formula cannot give is left open."""
        ends = self(np.array([self.support.lower, self.support.upper], float))[:: self.direction]
        return Support(*np.where(np.isnan(ends), [-np.inf, np.inf], ends))

    def _at(self, tree: ast.expr, x: Numbers) -> Numbers:
        value = formula.evaluate(tree, {**self.scope, self.subject.name: x})
        return value if np.shape(value) == np.shape(x) else np.full(np.shape(x), value)


@lru_cache(maxsize=32)
def _fixed(subject: Subject, index: int, support: Support) -> Scale:
    """One object for a whole sweep, so that its range is probed once."""
    return Scale(subject, index, support, {})
