"""The square root of an inverse gamma, conjugate to a Normal sigma."""

from dataclasses import dataclass
from math import exp, log, sqrt

import numpy as np
from scipy import special

from bayescheck.models.distributions.base import Distribution, Mode, Numbers
from bayescheck.models.parameters import POSITIVE


@dataclass(frozen=True)
class RootInverseGamma(Distribution):
    """Of sigma, when sigma^2 is InverseGamma: sigma^(-2 alpha - 1) exp(-beta / sigma^2)."""

    alpha: float
    beta: float
    support = POSITIVE

    def __str__(self) -> str:
        return f"sqrt(InverseGamma(alpha={self.alpha:.10g}, beta={self.beta:.10g}))"

    @property
    def tail_index(self) -> float:
        return 2 * self.alpha

    @property
    def mean(self) -> float | None:
        if self.alpha <= 0.5:
            return None
        if self.alpha <= 2:
            return sqrt(self.beta) / float(special.poch(self.alpha - 0.5, 0.5))
        return sqrt(self.beta / (self.alpha - 1) * exp(self._log_ratio))

    @property
    def sd(self) -> float | None:
        if self.alpha <= 1:
            return None
        return sqrt(-self.beta / (self.alpha - 1) * special.expm1(self._log_ratio))

    @property
    def _log_ratio(self) -> float:
        """log(mean^2 / E[sigma^2]). The exact form loses digits where the series has them all."""
        if (z := self.alpha - 1) < 50:
            return log(z) - 2 * log(special.poch(z + 0.5, 0.5))
        return -1 / (4 * z) + 1 / (96 * z**3) - 1 / (320 * z**5)

    @property
    def typical(self) -> float:
        return sqrt(self.beta / (self.alpha + 0.5))

    @property
    def mode(self) -> Mode:
        return Mode("interior", (self.typical,))

    def logpdf(self, x: Numbers) -> Numbers:
        kernel = -(2 * self.alpha + 1) * np.log(x) - self.beta / x**2
        if not self.proper:
            return kernel
        return kernel + log(2) + self.alpha * log(self.beta) - special.gammaln(self.alpha)

    def score(self, x: Numbers) -> Numbers:
        return (2 * self.beta / x**2 - 2 * self.alpha - 1) / x

    def cdf(self, x: Numbers) -> Numbers:
        return special.gammaincc(self.alpha, self.beta / np.maximum(x, exp(-300)) ** 2)

    def sf(self, x: Numbers) -> Numbers:
        return special.gammainc(self.alpha, self.beta / np.maximum(x, exp(-300)) ** 2)

    def ppf(self, p: Numbers) -> Numbers:
        with np.errstate(divide="ignore", over="ignore"):
            return np.sqrt(self.beta / special.gammainccinv(self.alpha, p))
