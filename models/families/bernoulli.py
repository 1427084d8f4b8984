"""Successes in trials: p(k | theta) = C(n, k) theta^k (1 - theta)^(n - k).

A Beta(alpha, beta) prior gives the posterior Beta(alpha + k, beta + n - k).
"""

from dataclasses import dataclass

import numpy as np

from bayescheck.models import kernels
from bayescheck.models.columns import Array, Columns, Kind
from bayescheck.models.distributions.base import Distribution, Numbers
from bayescheck.models.distributions.beta import Beta
from bayescheck.models.families.family import Family, ratio
from bayescheck.models.families.statistics import Totals, log_choose, sum_over_counts
from bayescheck.models.libraries import Frozen, Tensor, pymc, scipy_stats
from bayescheck.models.parameters import UNIT, ParameterSpace


@dataclass(frozen=True)
class Bernoulli(Family[Totals]):
    space = ParameterSpace.of(theta=UNIT)
    default_priors = ("Beta(1, 1)",)
    layouts = (
        {"values": Kind.OUTCOME},
        {"successes": Kind.COUNT, "trials": Kind.COUNT},
        {"successes": Kind.OUTCOME},
    )

    def statistics(self, data: Columns) -> Totals:
        k = self.outcomes(data)
        if "trials" not in data:
            return Totals(float(len(k)), float(k.sum()))
        n = data["trials"]
        return Totals(float(n.sum()), float(k.sum()), log_base=_log_choices(n, k))

    def symbols(self, stats: Totals) -> dict[str, float]:
        return super().symbols(stats) | {"k": stats.total}

    def mle(self, stats: Totals) -> tuple[Numbers, ...]:
        return (ratio(stats.total, stats.n),)

    def kernel(self, stats: Totals) -> kernels.Binomial:
        return kernels.Binomial(stats.total, stats.n - stats.total)

    def update(self, prior: Distribution, stats: Totals) -> Distribution | None:
        if isinstance(prior, Beta):
            return Beta(prior.alpha + stats.total, prior.beta + (stats.n - stats.total))
        return None

    def observe(self, data: Columns, *values: Tensor) -> None:
        observed = self.outcomes(data)
        if "trials" in data:
            pymc().Binomial("y", data["trials"].astype("int64"), *values, observed=observed)
        else:
            pymc().Bernoulli("y", *values, observed=observed)

    def sampling(self, data: Columns, *values: Numbers) -> Frozen:
        return scipy_stats().binom(np.int64(data.get("trials", 1)), *values)

    def predictive(self, posterior: Beta, data: Columns) -> Frozen:
        return scipy_stats().betabinom(
            np.int64(data.get("trials", 1)), posterior.alpha, posterior.beta
        )

    def simulate(self, like: Totals, rng: np.random.Generator, *values: Numbers) -> Totals:
        return Totals(like.n, 1.0 * rng.binomial(int(like.n), *values))


def _log_choices(n: Array, k: Array) -> float:
    """Where many rows share a few pairs of counts, each pair is numbered and evaluated once."""
    width = k.max(initial=0) + 1
    if n.max(initial=0) * width >= len(n):
        return float(log_choose(n, k).sum())
    return sum_over_counts(lambda pairs: log_choose(*np.divmod(pairs, width)), n * width + k)
