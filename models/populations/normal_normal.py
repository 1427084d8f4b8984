"""Estimates with standard errors, whose true values come from Normal(mu, tau)."""

from dataclasses import dataclass
from types import MappingProxyType
from typing import TYPE_CHECKING

import numpy as np

from bayescheck.models.columns import Array, Columns
from bayescheck.models.distributions.base import Numbers
from bayescheck.models.distributions.normal import Normal
from bayescheck.models.families.family import AnyFamily
from bayescheck.models.families.measurements import Moments
from bayescheck.models.families.normal_mean import NormalMean
from bayescheck.models.families.statistics import Totals
from bayescheck.models.libraries import Frozen, Tensor, pymc, scipy_stats
from bayescheck.models.parameters import POSITIVE, REAL, ParameterSpace
from bayescheck.models.populations.histogram import Histogram
from bayescheck.models.populations.population import Population

if TYPE_CHECKING:
    from bayescheck.models.point import Point

_MOST_ROWS = 100
"""A prior wider than so many errors changes little, and is slower to integrate."""


@dataclass(frozen=True)
class _Likelihood:
    centre: float
    scale: float
    variances: Histogram
    """Weighted by groups, by their distances from `centre`, and by those squared."""

    @property
    def anchor(self) -> tuple[Numbers, ...]:
        return self.centre, self.scale / 2

    def centred(self, *points: Point) -> Tensor:
        import pytensor.tensor as pt

        shift, total = points[0].value - self.centre, self.variances.x + points[1].value ** 2
        groups, distances, squares = self.variances.weights
        misfit = squares - 2 * shift * distances + shift**2 * groups
        return -0.5 * (groups * pt.log(total / self.scale**2) + misfit / total).sum()


@dataclass(frozen=True)
class NormalNormal(Population):
    distribution = Normal
    fields = ("estimate", "error")
    spaces = MappingProxyType({"spread": ParameterSpace.of(mu=REAL, tau=POSITIVE)})
    family = NormalMean(1.0)

    def raw(self, x: Array, size: Array) -> Array:
        return x

    def default_hyperpriors(self, x: Array, size: Array, rows: Numbers) -> dict[str, str]:
        # In the data's own location and scale, so that their units change nothing.
        # A prior as narrow as the errors of many rows' means would hide real differences.
        centre, scale = _location_and_scale(x, size * np.minimum(rows, _MOST_ROWS))
        return {"mu": f"Normal({centre!r}, {10 * scale!r})", "tau": f"HalfNormal({2 * scale!r})"}

    def likelihood(self, x: Array, size: Array) -> _Likelihood:
        centre, scale = _location_and_scale(x, size)
        return _Likelihood(centre, scale, Histogram.of(size**2, x - centre, (x - centre) ** 2))

    def prior(self, first: Numbers, second: Numbers) -> Normal:
        return Normal(first, second)

    def hyperparameters(self, prior: Normal) -> tuple[Numbers, Numbers]:
        return prior.mu, prior.sigma

    def as_statistics(self, x: Numbers, size: Numbers) -> tuple[AnyFamily, Totals]:
        return NormalMean(size), Moments(1.0, x)

    def rounding(self, prior: Normal, x: Array, size: Array) -> Array:
        return np.zeros(np.broadcast(prior.mu, x).shape)

    def marginal(self, prior: Normal, size: Array) -> Frozen:
        return scipy_stats().norm(prior.mu, np.hypot(prior.sigma, size))

    def as_family(self, x: Array, size: Array) -> tuple[AnyFamily, Columns]:
        return NormalMean(size if len(size) > 1 else float(size[0])), {"values": x}

    def plain(self, size: Array, first: Tensor, second: Tensor) -> Tensor:
        return pymc().Normal.dist(first, (second**2 + size**2) ** 0.5)

    def on_link(self, x: Array, size: Array) -> tuple[Array, Array]:
        return x, size**2


def _location_and_scale(x: Array, size: Array) -> tuple[float, float]:
    return float(x.mean()), float(np.hypot(x.std(), np.median(size)))
