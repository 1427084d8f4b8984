"""Likelihoods written on sufficient statistics, so their cost does not grow with the data.

Each has two forms. `log_likelihood` is the textbook one, in NumPy. `centred` is the PyMC model's:
the same less its value at `anchor`, a point near the MLE, arranged so that nothing cancels. At
1e12 observations the textbook form has rounding errors of 1e-4 and the centred one of 1e-10.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

import numpy as np
from scipy.special import xlog1py, xlogy

from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import Numbers
from bayescheck.models.libraries import Tensor

if TYPE_CHECKING:
    from bayescheck.models.point import Point


class Likelihood(Protocol):
    """Parameters are passed in the model's order. Factors free of them are left out."""

    @property
    def anchor(self) -> tuple[Numbers, ...]: ...
    def centred(self, *points: Point) -> Tensor: ...


class Kernel(Likelihood, Protocol):
    def log_likelihood(self, *values: Numbers) -> Numbers: ...


@dataclass(frozen=True)
class NoData:
    anchor = ()

    def centred(self, *points: Point) -> Tensor:
        return points[0].source.zeros_like()


@dataclass(frozen=True)
class Binomial:
    """theta^successes (1 - theta)^failures."""

    successes: float
    failures: float

    @property
    def anchor(self) -> tuple[Numbers, ...]:
        return ((self.successes + 0.5) / (self.successes + self.failures + 1),)

    def log_likelihood(self, *values: Numbers) -> Numbers:
        (theta,) = values
        return xlogy(self.successes, theta) + xlog1py(self.failures, -theta)

    def centred(self, *points: Point) -> Tensor:
        import pytensor.tensor as pt

        odds = (self.successes + 0.5) / (self.failures + 0.5)
        step = points[0].logit - pt.log(odds)
        near = pt.clip(step, -300, 300)  # beyond this both terms are straight lines
        # Minus log(theta / anchor) and minus log((1 - theta) / (1 - anchor)).
        fall = pt.log1p(pt.expm1(-near) / (1 + odds)) + pt.maximum(near - step, 0)
        rise = pt.log1p(pt.expm1(near) / (1 + 1 / odds)) + pt.maximum(step - near, 0)
        return -self.successes * fall - self.failures * rise


@dataclass(frozen=True)
class Rate:
    """rate^count exp(-rate * exposure)."""

    count: float
    exposure: float

    @property
    def anchor(self) -> tuple[Numbers, ...]:
        return ((self.count + 0.5) / (self.exposure + (self.exposure == 0)),)

    def log_likelihood(self, *values: Numbers) -> Numbers:
        (rate,) = values
        return xlogy(self.count, rate) - rate * self.exposure

    def centred(self, *points: Point) -> Tensor:
        return self.centred_on_log(points[0].log)

    def centred_on_log(self, log_rate: Tensor) -> Tensor:
        import pytensor.tensor as pt

        anchor = (self.count + 0.5) / (self.exposure + pt.eq(self.exposure, 0))
        step = log_rate - pt.log(anchor)
        # Short of overflowing, the exponential goes on as a straight line.
        growth = pt.expm1(pt.minimum(step, 500)) + np.exp(500.0) * pt.maximum(step - 500, 0)
        return self.count * step - self.exposure * anchor * growth


@dataclass(frozen=True)
class Location:
    """exp(-precision (mu - mean)^2 / 2)."""

    mean: float
    precision: float

    @property
    def anchor(self) -> tuple[Numbers, ...]:
        return (self.mean,)

    def log_likelihood(self, *values: Numbers) -> Numbers:
        return -0.5 * self.precision * (values[0] - self.mean) ** 2

    def centred(self, *points: Point) -> Tensor:
        return self.log_likelihood(points[0].value)


@dataclass(frozen=True)
class Scale:
    """sigma^-n exp(-squares / (2 sigma^2)), which is a `Rate` kernel in 1 / sigma^2."""

    n: float
    squares: float

    @property
    def anchor(self) -> tuple[Numbers, ...]:
        return (self._in_precision.anchor[0] ** -0.5,)

    @property
    def _in_precision(self) -> Rate:
        return Rate(self.n / 2, self.squares / 2)

    def log_likelihood(self, *values: Numbers) -> Numbers:
        return self._in_precision.log_likelihood(values[0] ** -2.0)

    def centred(self, *points: Point) -> Tensor:
        return self._in_precision.centred_on_log(-2 * points[0].log)


@dataclass(frozen=True)
class LocationScale:
    """sigma^-n exp(-(squares + n (mu - mean)^2) / (2 sigma^2))."""

    mean: float
    scale: Scale

    @property
    def anchor(self) -> tuple[Numbers, ...]:
        return (self.mean, *self.scale.anchor)

    def log_likelihood(self, *values: Numbers) -> Numbers:
        return self.scale.log_likelihood(values[1]) - self._misfit(*values)

    def centred(self, *points: Point) -> Tensor:
        return self.scale.centred(points[1]) - self._misfit(points[0].value, points[1].value)

    def _misfit(self, mu: Numbers, sigma: Numbers) -> Numbers:
        return 0.5 * self.scale.n * ((mu - self.mean) / sigma) ** 2


@dataclass(frozen=True)
class Multinomial:
    """The product of theta[i]^counts[i]. Its one parameter is the vector theta."""

    counts: Array

    @property
    def anchor(self) -> tuple[Numbers, ...]:
        return ((self.counts + 0.5) / (self.counts + 0.5).sum(),)

    def log_likelihood(self, *values: Numbers) -> Numbers:
        return xlogy(self.counts, values[0]).sum(axis=-1)

    def centred(self, *points: Point) -> Tensor:
        import pytensor.tensor as pt

        return (self.counts * (points[0].log - pt.log(self.anchor[0]))).sum()
