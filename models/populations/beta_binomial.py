"""Successes in trials, with rates from Beta(mean c, (1 - mean) c), where spread = 1 / sqrt(c)."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from bayescheck.models.columns import Array, Columns, Kind
from bayescheck.models.distributions.base import Numbers
from bayescheck.models.distributions.beta import Beta
from bayescheck.models.families.bernoulli import Bernoulli
from bayescheck.models.families.family import AnyFamily
from bayescheck.models.families.statistics import Totals
from bayescheck.models.libraries import Frozen, Tensor, pymc, scipy_stats
from bayescheck.models.model import cancellation
from bayescheck.models.parameters import POSITIVE, UNIT, ParameterSpace
from bayescheck.models.populations.histogram import NO_SPREAD, Histogram
from bayescheck.models.populations.population import Population

if TYPE_CHECKING:
    from bayescheck.models.point import Point


@dataclass(frozen=True)
class _Likelihood:
    pooled_rate: float
    counts: Histogram
    """Successes, failures and trials."""
    by_shape: bool

    @property
    def anchor(self) -> tuple[Numbers, ...]:
        mean = self.pooled_rate
        return (
            (10 * mean, 10 * (1 - mean))
            if self.by_shape
            else (mean, 0.3 * min(mean, 1 - mean) ** 0.5)
        )

    def centred(self, *points: "Point") -> Tensor:
        import pytensor.tensor as pt

        if self.by_shape:
            log_odds, log_c = (
                points[0].log - points[1].log,
                pt.logaddexp(points[0].log, points[1].log),
            )
        else:
            log_odds, log_c = points[0].logit, -2 * points[1].log
        log_c = pt.minimum(log_c, NO_SPREAD)
        return self.counts.rising(
            log_c - pt.softplus(-log_odds), log_c - pt.softplus(log_odds), log_c
        )


@dataclass(frozen=True)
class BetaBinomial(Population):
    distribution = Beta
    fields = ("successes", "trials")
    layouts = ({"successes": Kind.COUNT, "trials": Kind.COUNT}, {"successes": Kind.OUTCOME})
    mean_and_spread = ParameterSpace.of(mean=UNIT, spread=POSITIVE)
    family = Bernoulli()

    def addends(self, rows: Columns) -> Columns:
        return {"x": rows["successes"], "size": rows.get("trials", np.ones(len(rows["successes"])))}

    def default_hyperpriors(self, x: Array, size: Array) -> dict[str, str]:
        return {"mean": "Uniform(0, 1)", "spread": "HalfNormal(0.5)"}

    def likelihood(self, x: Array, size: Array) -> _Likelihood:
        pooled = float((x.sum() + 0.5) / (size.sum() + 1))
        counts = Histogram.stacked([Histogram.of(c) for c in (x, size - x, size)], (1, 1, -1))
        return _Likelihood(pooled, counts, self.by_shape)

    def prior(self, first: Numbers, second: Numbers) -> Beta:
        return (
            Beta(first, second)
            if self.by_shape
            else Beta(first / second**2, (1 - first) / second**2)
        )

    def as_statistics(self, x: Numbers, size: Numbers) -> tuple[AnyFamily, Totals]:
        return self.family, Totals(size, x)

    def rounding(self, prior: Beta, x: Array, size: Array) -> Array:
        return np.asarray(cancellation(prior.alpha + prior.beta + size))

    def marginal(self, prior: Beta, size: Array) -> Frozen:
        return scipy_stats().betabinom(size.astype("int64"), prior.alpha, prior.beta)

    def as_family(self, x: Array, size: Array) -> tuple[AnyFamily, Columns]:
        return self.family, {"successes": x, "trials": size}

    def observe(self, x: Array, size: Array, first: Tensor, second: Tensor) -> None:
        prior = self.prior(first, second)
        trials = size.astype("int64")
        pymc().BetaBinomial("y", n=trials, alpha=prior.alpha, beta=prior.beta, observed=x)
