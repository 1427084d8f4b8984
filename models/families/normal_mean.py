"""The mean of Normal data whose sigma is known.

A Normal(m, tau) prior gives a Normal posterior with precision 1 / tau^2 + n / sigma^2, centred on
the precision-weighted average of m and the sample mean.
"""

from dataclasses import dataclass
from math import hypot, log

from bayescheck.models import kernels
from bayescheck.models.columns import Columns
from bayescheck.models.distributions.base import Distribution, Numbers
from bayescheck.models.distributions.normal import Normal
from bayescheck.models.families.family import ratio
from bayescheck.models.families.measurements import Measurements, Moments
from bayescheck.models.libraries import Frozen, scipy_stats
from bayescheck.models.parameters import REAL, ParameterSpace


@dataclass(frozen=True)
class NormalMean(Measurements):
    sigma: Numbers
    space = ParameterSpace.of(mu=REAL)
    default_priors = ("Flat()",)

    def mu_and_sigma(self, *values: Numbers) -> tuple[Numbers, Numbers]:
        return values[0], self.sigma

    def log_base(self, stats: Moments) -> float:
        return float(stats.log_base - stats.n * log(self.sigma) - stats.squares / self.sigma**2 / 2)

    def mle(self, stats: Moments) -> tuple[Numbers, ...]:
        return (ratio(stats.total, stats.n),)

    def kernel(self, stats: Moments) -> kernels.Location:
        return kernels.Location(stats.mean, stats.n / self.sigma**2)

    def update(self, prior: Distribution, stats: Moments) -> Distribution | None:
        if not isinstance(prior, Normal):
            return None
        before, gained = prior.sigma**-2, stats.n / self.sigma**2
        # Written as two shares, it survives a prior that is flat or that has no width.
        kept, moved = 1 / (1 + ratio(gained, before)), 1 / (1 + ratio(before, gained))
        return Normal(kept * prior.mu + moved * stats.mean, ratio(1, (before + gained) ** 0.5))

    def predictive(self, posterior: Normal, data: Columns) -> Frozen:
        return scipy_stats().norm(posterior.mu, hypot(posterior.sigma, self.sigma))
