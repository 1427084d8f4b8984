"""A distribution known through weighted points, or through a table of its quantiles."""

from dataclasses import dataclass
from functools import cached_property
from math import inf

import numpy as np
from scipy.special import ndtr

from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import Marginal, Numbers
from bayescheck.models.parameters import REAL, Support

LEVELS = ndtr(np.linspace(-5, 5, 1001))
"""Where a distribution function is kept. Between these, a straight line is within 4e-6 of it."""
_SMOOTHING = 15
"""Steps of `LEVELS` either side of a point, over which its density is averaged."""


@dataclass(frozen=True, eq=False)
class Interpolated(Marginal):
    """Its cdf runs straight between knots. A knot that is repeated is an atom."""

    knots: Array
    levels: Array
    moments: tuple[float | None, float | None]
    support: Support = REAL

    @property
    def mean(self) -> float | None:
        return self.moments[0]

    @property
    def sd(self) -> float | None:
        return self.moments[1]

    def logpdf(self, x: Numbers) -> Numbers:
        places, heights = self._density
        with np.errstate(divide="ignore"):
            return np.log(np.interp(x, places, heights, left=0, right=0))

    def cdf(self, x: Numbers) -> Numbers:
        return np.interp(x, self.knots, self.levels, left=0, right=1)

    def ppf(self, p: Numbers) -> Numbers:
        return np.interp(p, self.levels, self.knots)

    @cached_property
    def _density(self) -> tuple[Array, Array]:
        steps, points = np.arange(len(LEVELS)), self.ppf(LEVELS)
        low, high = ((steps + side * _SMOOTHING).clip(0, steps[-1]) for side in (-1, 1))
        with np.errstate(divide="ignore"):
            return points, (LEVELS[high] - LEVELS[low]) / (points[high] - points[low])


@dataclass(frozen=True)
class Errors:
    """Bounds, each of which holds 99 times in 100."""

    mean: float = 0.0
    sd: float = 0.0
    """Both in `unit`s."""
    probability: float = 0.0
    score: float = 0.0
    """Of a probability as a normal score, which holds a tail as tightly as the middle."""
    quantiles: tuple[float, ...] = (0.0, 0.0, 0.0)
    """In `unit`s: at the median, between the ends of the 95% interval or of a wider one."""
    unit: float = 1.0
    """The sd, unless a heavy tail puts that out of reach."""


@dataclass(frozen=True, eq=False)
class Weighted(Interpolated):
    errors: Errors = Errors()

    @property
    def error(self) -> float:
        """In a probability, and in each moment that it gives."""
        errors = self.errors
        given = zip((errors.mean, errors.sd), self.moments, strict=True)
        return max([errors.probability, *(error for error, moment in given if moment is not None)])

    @property
    def relative_quantile_errors(self) -> Array:
        """In units; or, if that is less, as a share of the quantile's distance from the median."""
        quantiles = self.ppf(np.array([0.025, 0.5, 0.975]))
        reach = np.maximum(np.abs(quantiles - quantiles[1]) / self.errors.unit, 1)
        return np.asarray(self.errors.quantiles / reach)

    @property
    def size(self) -> float:  # type: ignore[override]
        # Independent draws have these bounds: 3 / sqrt(size), and 8 / sqrt(size) in a 2.5% score.
        worst = max(self.error / 3, self.errors.score / 8)
        return worst**-2 if worst else inf
