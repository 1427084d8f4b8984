"""Student's t distribution."""

from dataclasses import dataclass
from math import log, sqrt

import numpy as np
from scipy import special

from bayescheck.models.distributions.base import Marginal, Numbers
from bayescheck.models.parameters import REAL


@dataclass(frozen=True)
class StudentT(Marginal):
    """The marginal of a Normal mean when sigma is unknown."""

    nu: float
    mu: float
    sigma: float
    support = REAL

    @property
    def tail_index(self) -> float:
        return self.nu

    @property
    def mean(self) -> float | None:
        return self.mu if self.nu > 1 else None

    @property
    def sd(self) -> float | None:
        return self.sigma * sqrt(self.nu / (self.nu - 2)) if self.nu > 2 else None

    def logpdf(self, x: Numbers) -> Numbers:
        kernel = -(self.nu + 1) / 2 * np.log1p(((x - self.mu) / self.sigma) ** 2 / self.nu)
        return kernel - special.betaln(0.5, self.nu / 2) - log(self.sigma * sqrt(self.nu))

    def cdf(self, x: Numbers) -> Numbers:
        return special.stdtr(self.nu, (x - self.mu) / self.sigma)

    def sf(self, x: Numbers) -> Numbers:
        return special.stdtr(self.nu, (self.mu - x) / self.sigma)

    def ppf(self, p: Numbers) -> Numbers:
        return self.mu + self.sigma * special.stdtrit(self.nu, p)
