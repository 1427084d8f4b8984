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
from bayescheck.models.families.statistics import Stats, sum_over_counts
from bayescheck.models.libraries import Frozen, Tensor, pymc, scipy_stats
from bayescheck.models.parameters import POSITIVE


@dataclass(frozen=True)
class Poisson(Family):
    domains = {"rate": POSITIVE}
    default_priors = {"rate": "PowerLaw(-0.5)"}  # Jeffreys' prior, the same in any units
    layouts = ({"values": Kind.COUNT}, {"values": Kind.COUNT, "exposure": Kind.NON_NEGATIVE})
    enough_data = "some exposure"

    def statistics(self, data: Columns) -> Stats:
        x = data["values"]
        n = exposure = float(len(x))
        log_base = -sum_over_counts(lambda k: gammaln(k + 1), x)
        if "exposure" in data:
            exposure = float(data["exposure"].sum())
            log_base += xlogy(x, data["exposure"]).sum()
        return Stats(n, float(x.sum()), exposure=exposure, log_base=float(log_base))

    def symbols(self, stats: Stats) -> dict[str, float]:
        return super().symbols(stats) | {"k": stats.total, "exposure": stats.exposure}

    def mle(self, stats: Stats) -> tuple[Numbers, ...]:
        return (ratio(stats.total, stats.exposure),)

    def kernel(self, stats: Stats) -> kernels.Rate:
        return kernels.Rate(stats.total, stats.exposure)

    def update(self, prior: Distribution, stats: Stats) -> Distribution | None:
        if isinstance(prior, Gamma):
            return Gamma(prior.alpha + stats.total, prior.beta + stats.exposure)
        return None

    def observe(self, data: Columns, *values: Tensor) -> None:
        observed = data["values"].astype("int64")
        pymc().Poisson("y", values[0] * data.get("exposure", 1.0), observed=observed)

    def sampling(self, data: Columns, *values: Numbers) -> Frozen:
        return scipy_stats().poisson(values[0] * data.get("exposure", 1.0))

    def predictive(self, law: Gamma, data: Columns) -> Frozen:
        return scipy_stats().nbinom(law.alpha, law.beta / (law.beta + data.get("exposure", 1.0)))

    def simulate(self, like: Stats, rng: np.random.Generator, *values: Numbers) -> Stats:
        total = 1.0 * rng.poisson(np.minimum(values[0] * like.exposure, 1e18))
        return Stats(like.n, total, exposure=like.exposure)
