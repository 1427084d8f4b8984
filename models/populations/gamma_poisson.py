"""Counts over an exposure, with rates from a Gamma whose sd is spread times its mean."""

from dataclasses import dataclass
from math import log
from types import MappingProxyType
from typing import TYPE_CHECKING

import numpy as np

from bayescheck.models.columns import Array, Columns
from bayescheck.models.distributions.base import Numbers
from bayescheck.models.distributions.gamma import Gamma
from bayescheck.models.families.family import AnyFamily
from bayescheck.models.families.poisson import Events, Poisson
from bayescheck.models.families.statistics import Totals
from bayescheck.models.libraries import Frozen, Tensor, pymc
from bayescheck.models.model import cancellation
from bayescheck.models.parameters import POSITIVE, ParameterSpace
from bayescheck.models.populations.deviances import Deviances
from bayescheck.models.populations.histogram import NO_SPREAD, Histogram
from bayescheck.models.populations.population import SHAPES, Population

if TYPE_CHECKING:
    from bayescheck.models.point import Point

_AS_POISSON = 1e10
"""Beyond this shape, PyMC's negative binomial is a Poisson, which shows in counts as large."""


@dataclass(frozen=True)
class _Likelihood:
    pooled_rate: float
    counts: Histogram
    exposures: Histogram
    """Weighted by groups, and by their counts."""
    deviances: Deviances | None
    by_shape: bool

    @property
    def anchor(self) -> tuple[Numbers, ...]:
        return (2.0, 2 / self.pooled_rate) if self.by_shape else (self.pooled_rate, 0.5)

    def centred(self, *points: Point) -> Tensor:
        import pytensor.tensor as pt

        first, second = points[0].log, points[1].log
        log_mean, log_shape = (first - second, first) if self.by_shape else (first, -2 * second)
        log_shape = pt.minimum(log_shape, NO_SPREAD)
        if self.deviances is not None:
            large = self.deviances.large_terms(log_shape - log_mean, log_shape)
            return self.counts.rising(log_shape, large_terms=False) + large
        groups, counts = self.exposures.weights
        odds = self.exposures.x * pt.exp(log_mean - log_shape)
        terms = pt.exp(log_shape) * groups * pt.log1p(odds) + counts * pt.log1p(1 / odds)
        return self.counts.rising(log_shape) - terms.sum()


@dataclass(frozen=True)
class GammaPoisson(Population):
    distribution = Gamma
    fields = ("count", "exposure")
    spaces = MappingProxyType(
        {"spread": ParameterSpace.of(mean=POSITIVE, spread=POSITIVE), "shapes": SHAPES}
    )
    family = Poisson()

    def default_hyperpriors(self, x: Array, size: Array, rows: Numbers) -> dict[str, str]:
        # Centred on the pooled rate, so that the unit of exposure changes nothing.
        return {"mean": f"LogNormal({log(_pooled(x, size))!r}, 2)", "spread": "HalfNormal(1)"}

    def likelihood(self, x: Array, size: Array) -> _Likelihood:
        histograms = Histogram.of(x), Histogram.of(size, x)
        deviances = Deviances.if_needed(x.sum(), self.on_link(x, size), size, x)
        return _Likelihood(_pooled(x, size), *histograms, deviances, by_shape=self.form == "shapes")

    def prior(self, first: Numbers, second: Numbers) -> Gamma:
        if self.form == "shapes":
            return Gamma(first, second)
        return Gamma(second**-2.0, second**-2.0 / first)

    def hyperparameters(self, prior: Gamma) -> tuple[Numbers, Numbers]:
        return prior.mean, prior.alpha**-0.5

    def as_statistics(self, x: Numbers, size: Numbers) -> tuple[AnyFamily, Totals]:
        return self.family, Events(1.0, x, exposure=size)

    def rounding(self, prior: Gamma, x: Array, size: Array) -> Array:
        # Its negative binomial takes 1 - p, which is inexact where the exposure is small.
        lost = cancellation(prior.alpha + x * (1 + prior.beta / size))
        as_poisson = ((x - prior.mean * size) ** 2 + x) / (2 * prior.alpha)
        return np.asarray(lost + np.where(prior.alpha > _AS_POISSON, as_poisson, 0))

    def marginal(self, prior: Gamma, size: Array) -> Frozen:
        return self.family.predictive(prior, {"exposure": size})

    def as_family(self, x: Array, size: Array) -> tuple[AnyFamily, Columns]:
        return self.family, {"values": x, "exposure": size}

    def plain(self, size: Array, first: Tensor, second: Tensor) -> Tensor:
        prior = self.prior(first, second)
        return pymc().NegativeBinomial.dist(prior.mean * size, prior.alpha)

    def on_link(self, x: Array, size: Array) -> tuple[Array, Array]:
        return np.log((x + 0.5) / size), 1 / (x + 0.5)


def _pooled(x: Array, size: Array) -> float:
    return float((x.sum() + 0.5) / size.sum())
