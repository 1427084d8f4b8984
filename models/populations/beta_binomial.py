"""Successes in trials, with rates from a Beta(alpha, beta) whose mean is `mean`.

`spread` is 1 / sqrt(alpha + beta). `logit_spread` is sqrt(1 / alpha + 1 / beta), about the sd of
the rates' logit, so one prior on it suits common and rare events alike.
"""

from dataclasses import dataclass
from math import log
from types import MappingProxyType
from typing import TYPE_CHECKING

import numpy as np

from bayescheck.models.columns import Array, Columns
from bayescheck.models.distributions.base import Numbers
from bayescheck.models.distributions.beta import Beta
from bayescheck.models.families.bernoulli import Bernoulli
from bayescheck.models.families.family import AnyFamily
from bayescheck.models.families.statistics import Totals
from bayescheck.models.libraries import Frozen, Tensor, pymc, scipy_stats
from bayescheck.models.model import cancellation
from bayescheck.models.parameters import POSITIVE, UNIT, ParameterSpace
from bayescheck.models.populations.deviances import Deviances
from bayescheck.models.populations.histogram import NO_SPREAD, Histogram
from bayescheck.models.populations.population import SHAPES, Form, Population

if TYPE_CHECKING:
    from bayescheck.models.point import Point


@dataclass(frozen=True)
class _Likelihood:
    pooled_rate: float
    counts: Histogram
    """Successes, failures and trials."""
    deviances: Deviances | None
    form: Form

    @property
    def anchor(self) -> tuple[Numbers, ...]:
        mean = self.pooled_rate
        if self.form == "shapes":
            return 10 * mean, 10 * (1 - mean)
        return mean, 0.3 * (1 if self.form == "logit" else min(mean, 1 - mean) ** 0.5)

    def centred(self, *points: Point) -> Tensor:
        import pytensor.tensor as pt

        first, second = points
        if self.form == "shapes":
            log_odds, log_c = first.log - second.log, pt.logaddexp(first.log, second.log)
        else:
            log_odds, log_c = first.logit, -2 * second.log
        if self.form == "logit":
            log_c += pt.softplus(log_odds) + pt.softplus(-log_odds)
        log_c = pt.minimum(log_c, NO_SPREAD)
        shapes = log_c - pt.softplus(-log_odds), log_c - pt.softplus(log_odds)
        total = self.counts.rising(*shapes, log_c, large_terms=self.deviances is None)
        return (
            total if self.deviances is None else total + self.deviances.large_terms(log_c, *shapes)
        )


@dataclass(frozen=True)
class BetaBinomial(Population):
    form: Form = "logit"
    distribution = Beta
    fields = ("successes", "trials")
    spaces = MappingProxyType(
        {
            "spread": ParameterSpace.of(mean=UNIT, spread=POSITIVE),
            "logit": ParameterSpace.of(mean=UNIT, logit_spread=POSITIVE),
            "shapes": SHAPES,
        }
    )
    family = Bernoulli()

    def default_hyperpriors(self, x: Array, size: Array, rows: Numbers) -> dict[str, str]:
        if self.form != "logit":
            return {"mean": "Uniform(0, 1)", "spread": "HalfNormal(0.5)"}
        log_odds = log((x.sum() + 0.5) / ((size - x).sum() + 0.5))
        return {"mean": f"LogitNormal({log_odds!r}, 2)", "logit_spread": "HalfNormal(1)"}

    def likelihood(self, x: Array, size: Array) -> _Likelihood:
        pooled = float((x.sum() + 0.5) / (size.sum() + 1))
        counts = Histogram.stacked([Histogram.of(c) for c in (x, size - x, size)], (1, 1, -1))
        deviances = Deviances.if_needed(size.sum(), self.on_link(x, size), size, x, size - x)
        return _Likelihood(pooled, counts, deviances, self.form)

    def prior(self, first: Numbers, second: Numbers) -> Beta:
        if self.form == "shapes":
            return Beta(first, second)
        if self.form == "logit":
            return Beta(second**-2.0 / (1 - first), second**-2.0 / first)
        return Beta(first / second**2, (1 - first) / second**2)

    def hyperparameters(self, prior: Beta) -> tuple[Numbers, Numbers]:
        return prior.mean, (1 / prior.alpha + 1 / prior.beta) ** 0.5

    def as_statistics(self, x: Numbers, size: Numbers) -> tuple[AnyFamily, Totals]:
        return self.family, Totals(size, x)

    def rounding(self, prior: Beta, x: Array, size: Array) -> Array:
        return np.asarray(cancellation(prior.alpha + prior.beta + size))

    def marginal(self, prior: Beta, size: Array) -> Frozen:
        return scipy_stats().betabinom(size.astype("int64"), prior.alpha, prior.beta)

    def as_family(self, x: Array, size: Array) -> tuple[AnyFamily, Columns]:
        return self.family, {"successes": x, "trials": size}

    def plain(self, size: Array, first: Tensor, second: Tensor) -> Tensor:
        prior, trials = self.prior(first, second), size.astype("int64")
        return pymc().BetaBinomial.dist(n=trials, alpha=prior.alpha, beta=prior.beta)

    def on_link(self, x: Array, size: Array) -> tuple[Array, Array]:
        successes, failures = x + 0.5, size - x + 0.5
        return np.log(successes / failures), 1 / successes + 1 / failures
