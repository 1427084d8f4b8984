"""Successes in trials, with rates from Beta(mean c, (1 - mean) c), where spread = 1 / sqrt(c)."""

from dataclasses import dataclass

import numpy as np

from bayescheck.models.columns import Array, Columns, Kind
from bayescheck.models.distributions.base import Numbers
from bayescheck.models.distributions.beta import Beta
from bayescheck.models.families.bernoulli import Bernoulli
from bayescheck.models.families.family import Family
from bayescheck.models.libraries import Frozen, Tensor, pymc, scipy_stats
from bayescheck.models.parameters import POSITIVE, UNIT
from bayescheck.models.populations.histogram import NO_SPREAD, Histogram
from bayescheck.models.populations.population import Population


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

    def centred(self, *values: Tensor) -> Tensor:
        import pytensor.tensor as pt

        from bayescheck.models.transforms import logit

        if self.by_shape:
            log_odds, log_c = pt.log(values[0]) - pt.log(values[1]), pt.log(values[0] + values[1])
        else:
            log_odds, log_c = logit(values[0]), -2 * pt.log(values[1])
        log_c = pt.minimum(log_c, NO_SPREAD)
        return self.counts.rising(
            log_c - pt.softplus(-log_odds), log_c - pt.softplus(log_odds), log_c
        )


@dataclass(frozen=True)
class BetaBinomial(Population):
    law = Beta
    fields = ("successes", "trials")
    layouts = ({"successes": Kind.COUNT, "trials": Kind.COUNT}, {"successes": Kind.OUTCOME})
    mean_and_spread = {"mean": UNIT, "spread": POSITIVE}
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

    def update(self, prior: Beta, x: Numbers, size: Numbers) -> Beta:
        return Beta(prior.alpha + x, prior.beta + (size - x))

    def marginal(self, prior: Beta, size: Array) -> Frozen:
        return scipy_stats().betabinom(size.astype("int64"), prior.alpha, prior.beta)

    def as_family(self, x: Array, size: Array) -> tuple[Family, Columns]:
        return self.family, {"successes": x, "trials": size}

    def observe(self, x: Array, size: Array, first: Tensor, second: Tensor) -> None:
        prior, seen = self.prior(first, second), size > 0
        trials, observed = size[seen].astype("int64"), x[seen].astype("int64")
        pymc().BetaBinomial("y", n=trials, alpha=prior.alpha, beta=prior.beta, observed=observed)
