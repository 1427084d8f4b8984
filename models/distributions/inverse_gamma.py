"""The inverse gamma distribution, which is how a variance's posterior is claimed."""

from dataclasses import dataclass

import numpy as np

from bayescheck.models.distributions.base import Marginal, Numbers
from bayescheck.models.distributions.gamma import Gamma
from bayescheck.models.parameters import POSITIVE


@dataclass(frozen=True)
class InverseGamma(Marginal):
    """Density proportional to x^(-alpha - 1) exp(-beta / x): 1 / x is Gamma(alpha, beta)."""

    alpha: float
    beta: float
    support = POSITIVE

    @property
    def tail_index(self) -> float:
        return self.alpha

    @property
    def mean(self) -> float | None:
        return self.beta / (self.alpha - 1) if self.alpha > 1 else None

    @property
    def sd(self) -> float | None:
        return self.beta / (self.alpha - 1) / (self.alpha - 2) ** 0.5 if self.alpha > 2 else None

    def logpdf(self, x: Numbers) -> Numbers:
        return self._reciprocal.logpdf(1 / x) - 2 * np.log(x)

    def cdf(self, x: Numbers) -> Numbers:
        return self._reciprocal.sf(1 / np.maximum(x, 0))

    def sf(self, x: Numbers) -> Numbers:
        return self._reciprocal.cdf(1 / np.maximum(x, 0))

    def ppf(self, p: Numbers) -> Numbers:
        return 1 / self._reciprocal.ppf(1 - p)

    @property
    def _reciprocal(self) -> Gamma:
        return Gamma(self.alpha, self.beta)
