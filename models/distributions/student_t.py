"""Student's t distribution."""

from dataclasses import dataclass
from math import sqrt

import numpy as np
from scipy import special

from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import Marginal, Numbers, OnTheLine
from bayescheck.models.libraries import Frozen, scipy_stats
from bayescheck.models.parameters import REAL


@dataclass(frozen=True)
class StudentT(Marginal):
    """The marginal of a Normal mean when sigma is unknown."""

    nu: Numbers
    mu: Numbers
    sigma: Numbers
    support = REAL

    def __str__(self) -> str:
        return f"StudentT(nu={self.nu:.10g}, mu={self.mu:.10g}, sigma={self.sigma:.10g})"

    @property
    def tail_index(self) -> float:
        return float(self.nu)

    @property
    def mean(self) -> float | None:
        return self.mu if self.nu > 1 else None

    @property
    def sd(self) -> float | None:
        return self.sigma * sqrt(self.nu / (self.nu - 2)) if self.nu > 2 else None

    def logpdf(self, x: Numbers) -> Numbers:
        kernel = -(self.nu + 1) / 2 * np.log1p(((x - self.mu) / self.sigma) ** 2 / self.nu)
        return kernel - special.betaln(0.5, self.nu / 2) - np.log(self.sigma * np.sqrt(self.nu))

    def score(self, x: Numbers) -> Numbers:
        return (self.nu + 1) * (self.mu - x) / (self.nu * self.sigma**2 + (x - self.mu) ** 2)

    def cdf(self, x: Numbers) -> Numbers:
        return special.stdtr(self.nu, (x - self.mu) / self.sigma)

    def sf(self, x: Numbers) -> Numbers:
        return special.stdtr(self.nu, (self.mu - x) / self.sigma)

    def ppf(self, p: Numbers) -> Numbers:
        return self.mu + self.sigma * special.stdtrit(self.nu, p)


@dataclass(frozen=True)
class StudentTs(StudentT, OnTheLine):
    """One for each of many groups."""

    def to_scipy(self) -> Frozen:
        return scipy_stats().t(self.nu, self.mu, self.sigma)

    def draw(self, rng: np.random.Generator, size: tuple[int, ...] | None = None) -> Array:
        return np.asarray(self.mu + self.sigma * rng.standard_t(self.nu, size))

    @property
    def mean(self) -> Numbers:
        return np.where(self.nu > 1, self.mu, np.nan)

    @property
    def sd(self) -> Numbers:
        return self.sigma * np.sqrt(self.nu / np.where(self.nu > 2, self.nu - 2, np.nan))

    @property
    def scale(self) -> Numbers:
        return self.sigma

    @property
    def free_mode(self) -> Numbers:
        return self.mu
