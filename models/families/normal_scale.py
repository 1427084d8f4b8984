"""The sigma of Normal data whose mean mu is known.

sigma^2 ~ InverseGamma(alpha, beta) gives the posterior
sigma^2 ~ InverseGamma(alpha + n / 2, beta + sum (x - mu)^2 / 2).
"""

from dataclasses import dataclass

from bayescheck.models import kernels
from bayescheck.models.columns import Columns
from bayescheck.models.distributions.base import Distribution, Numbers
from bayescheck.models.distributions.gamma import Gamma
from bayescheck.models.distributions.root_inverse_gamma import RootInverseGamma
from bayescheck.models.families.family import ratio
from bayescheck.models.families.measurements import Measurements, Moments
from bayescheck.models.libraries import Frozen, scipy_stats
from bayescheck.models.parameters import POSITIVE, ParameterSpace


def conjugate_for_sigma(prior: Distribution | None) -> RootInverseGamma | None:
    if isinstance(prior, Gamma) and prior.beta == 0:  # a power of sigma
        return RootInverseGamma(-prior.alpha / 2, 0.0)
    return prior if isinstance(prior, RootInverseGamma) else None


@dataclass(frozen=True)
class NormalScale(Measurements):
    mu: float
    space = ParameterSpace.of(sigma=POSITIVE)
    default_priors = ("PowerLaw(-1)",)
    enough_data = "at least one value other than mu"

    def mu_and_sigma(self, *values: Numbers) -> tuple[Numbers, Numbers]:
        return self.mu, values[0]

    def _squares(self, stats: Moments) -> Numbers:
        return stats.squares + stats.n * (stats.mean - self.mu) ** 2

    def mle(self, stats: Moments) -> tuple[Numbers, ...]:
        return (ratio(self._squares(stats), stats.n) ** 0.5,)

    def kernel(self, stats: Moments) -> kernels.Scale:
        return kernels.Scale(stats.n, self._squares(stats))

    def update(self, prior: Distribution, stats: Moments) -> Distribution | None:
        if (distribution := conjugate_for_sigma(prior)) is None:
            return None
        return RootInverseGamma(
            distribution.alpha + stats.n / 2, distribution.beta + self._squares(stats) / 2
        )

    def predictive(self, distribution: RootInverseGamma, data: Columns) -> Frozen:
        return scipy_stats().t(
            2 * distribution.alpha, self.mu, (distribution.beta / distribution.alpha) ** 0.5
        )
