"""Where a density is evaluated, in the forms that outlast the rounding of the value itself.

A posterior piled against a bound has its mass where the value underflows, or rounds to the bound.
The free coordinate still knows the distance, and the log of it.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import pytensor.tensor as pt

from bayescheck.models.libraries import Tensor
from bayescheck.models.parameters import UNIT, Support
from bayescheck.models.transforms import Between


@dataclass(frozen=True)
class Point:
    source: Tensor

    @property
    def value(self) -> Tensor:
        return self.source

    @property
    def log(self) -> Tensor:
        return pt.log(self.value)

    @property
    def log1m(self) -> Tensor:
        """log(1 - value)."""
        return pt.log1p(-self.value)

    @property
    def logit(self) -> Tensor:
        return self.log - self.log1m

    def above(self, bound: Tensor) -> Tensor:
        return self.value - bound

    def below(self, bound: Tensor) -> Tensor:
        return bound - self.value

    def where(self, condition: Tensor) -> Self:
        """The same point, through which no gradient flows unless `condition` holds."""
        return self.changed(lambda source: pt.switch(condition, source, 0.5))

    def changed(self, change: Callable[[Tensor], Tensor]) -> Self:
        return replace(self, source=change(self.source))


@dataclass(frozen=True)
class FreePoint(Point):
    """Its source is the free coordinate of `support`. Bounds of 0 and 1 are plain numbers, and
    any other may be a tensor."""

    support: Support

    @property
    def value(self) -> Tensor:
        return Between(self.support).backward(self.source)

    @property
    def log(self) -> Tensor:
        if self.support.lower == 0:
            return self._log_gap(self.source)
        if self.support.upper == 1:
            near = self.value > 0.5
            return pt.switch(near, pt.log1p(-self.where(near).below(1)), pt.log(self.value))
        return super().log

    @property
    def log1m(self) -> Tensor:
        if self.support.upper != 1:
            return super().log1m
        return self._log_gap(-self.source)

    @property
    def logit(self) -> Tensor:
        return self.source if self.support == UNIT else super().logit

    def above(self, bound: Tensor) -> Tensor:
        if not self.support.bounded[0]:
            return super().above(bound)
        gap = pt.exp(self._log_gap(self.source))
        return pt.switch(pt.eq(bound, self.support.lower), gap, super().above(bound))

    def below(self, bound: Tensor) -> Tensor:
        if not self.support.bounded[1]:
            return super().below(bound)
        gap = pt.exp(self._log_gap(-self.source))
        return pt.switch(pt.eq(bound, self.support.upper), gap, super().below(bound))

    def _log_gap(self, inwards: Tensor) -> Tensor:
        """The log distance from a bound, given the free coordinate signed away from it."""
        if not all(self.support.bounded):
            return inwards
        width = pt.cast(self.support.upper - self.support.lower, "float64")
        return pt.log(width) - pt.softplus(-inwards)


@dataclass(frozen=True)
class Square(Point):
    """Its source is the `Point` of its root."""

    @property
    def value(self) -> Tensor:
        return pt.sqr(self.source.value)

    @property
    def log(self) -> Tensor:
        return 2 * self.source.log

    @property
    def log1m(self) -> Tensor:
        near = self.source.value > 0.5  # nearer 0 the two factors' logs would cancel
        factors = self.source.log1m + pt.log1p(self.source.value)
        return pt.switch(near, factors, pt.log1p(-self.where(~near).value))

    def changed(self, change: Callable[[Tensor], Tensor]) -> Self:
        return replace(self, source=self.source.changed(change))


@dataclass(frozen=True)
class Shares(Point):
    """A point of a simplex. Its source is the log of each share."""

    @property
    def value(self) -> Tensor:
        return pt.exp(self.source)

    @property
    def log(self) -> Tensor:
        return self.source


@dataclass(frozen=True)
class Assembled(Point):
    """A vector, whose source is its value, with the points of the blocks that make it up."""

    parts: tuple[Point, ...]


@dataclass(frozen=True)
class Factored(Point):
    """A covariance. Its source is its Cholesky factor."""

    half_log_determinant: Tensor

    @property
    def value(self) -> Tensor:
        return self.source @ self.source.T

    def misfit(self, rows: Tensor) -> Tensor:
        """The sum of row @ inverse @ row."""
        return pt.sqr(pt.linalg.solve_triangular(self.source, rows.T, lower=True)).sum()
