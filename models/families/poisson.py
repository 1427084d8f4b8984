"""Counts over an exposure t: p(x | rate) = (rate t)^x exp(-rate t) / x!.

A Gamma(alpha, beta) prior gives the posterior Gamma(alpha + sum x, beta + sum t).
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln, xlogy

from bayescheck.models import kernels
from bayescheck.models.columns import Columns, Kind
from bayescheck.models.distributions.base import Distribution, Numbers
from bayescheck.models.distributions.gamma import Gamma
from bayescheck.models.families.family import Family, ratio
from bayescheck.models.families.statistics import Totals, sum_over_counts
from bayescheck.models.libraries import Frozen, Tensor, pymc, scipy_stats
from bayescheck.models.parameters import POSITIVE, ParameterSpace


@dataclass(frozen=True)
class Events(Totals):
    exposure: Numbers = 0.0

    @property
    def size(self) -> float:
        return float(self.n + self.total)


@dataclass(frozen=True)
class Poisson(Family[Events]):
    space = ParameterSpace.of(rate=POSITIVE)
    default_priors = ("PowerLaw(-0.5)",)  # Jeffreys' prior, the same in any units
    layouts = ({"values": Kind.COUNT}, {"values": Kind.COUNT, "exposure": Kind.NON_NEGATIVE})
    record = Events
    enough_data = "some exposure"

    def statistics(self, data: Columns) -> Events:
        x = data["values"]
        n = exposure = float(len(x))
        log_base = -sum_over_counts(lambda k: gammaln(k + 1), x)
        if "exposure" in data:
            exposure = float(data["exposure"].sum())
            log_base += xlogy(x, data["exposure"]).sum()
        return Events(n, float(x.sum()), exposure=exposure, log_base=float(log_base))

    def of_size(self, n: float) -> Events:
        return Events(n, exposure=n)

    def symbols(self, stats: Events) -> dict[str, float]:
        return super().symbols(stats) | {"k": stats.total, "exposure": stats.exposure}

    def possible_log_base(self, stats: Events) -> float:
        exposures = xlogy(stats.total, stats.exposure / (stats.n or 1.0))  # shared equally
        return float(super().possible_log_base(stats) + exposures)

    def mle(self, stats: Events) -> tuple[Numbers, ...]:
        return (ratio(stats.total, stats.exposure),)

    def kernel(self, stats: Events) -> kernels.Rate:
        return kernels.Rate(stats.total, stats.exposure)

    def update(self, prior: Distribution, stats: Events) -> Distribution | None:
        if isinstance(prior, Gamma):
            return Gamma(prior.alpha + stats.total, prior.beta + stats.exposure)
        return None

    def observe(self, data: Columns, *values: Tensor) -> None:
        pymc().Poisson("y", values[0] * data.get("exposure", 1.0), observed=data["values"])

    def sampling(self, data: Columns, *values: Numbers) -> Frozen:
        return scipy_stats().poisson(values[0] * data.get("exposure", 1.0))

    def predictive(self, posterior: Gamma, data: Columns) -> Frozen:
        return scipy_stats().nbinom(
            posterior.alpha, posterior.beta / (posterior.beta + data.get("exposure", 1.0))
        )

    def simulate(self, like: Events, rng: np.random.Generator, *values: Numbers) -> Events:
        total = 1.0 * rng.poisson(np.minimum(values[0] * like.exposure, 1e18))
        return Events(like.n, total, exposure=like.exposure)
