"""The Normal distribution, conjugate to a Normal mean."""

from dataclasses import dataclass
from math import inf, pi, sqrt
from typing import Self

import numpy as np
from scipy import special

from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import GroupDistribution, Mode, Numbers, OnTheLine
from bayescheck.models.libraries import Frozen, scipy_stats
from bayescheck.models.parameters import REAL


@dataclass(frozen=True)
class Normal(GroupDistribution, OnTheLine):
    """With an infinite sigma, the flat prior."""

    mu: Numbers
    sigma: Numbers
    support = REAL

    @classmethod
    def matching(cls, mean: Numbers, variance: Numbers) -> Self:
        return cls(mean, variance**0.5)

    def to_scipy(self) -> Frozen:
        return scipy_stats().norm(self.mu, self.sigma)

    def draw(self, rng: np.random.Generator, size: tuple[int, ...] | None = None) -> Array:
        return np.asarray(rng.normal(self.mu, self.sigma, size))

    @property
    def proper(self) -> bool:
        return bool(np.all(self.sigma < inf))

    @property
    def mean(self) -> Numbers:
        return self.mu

    @property
    def sd(self) -> Numbers:
        return self.sigma

    @property
    def typical(self) -> float:
        return float(self.mu)

    @property
    def mode(self) -> Mode:
        return Mode("interior", (self.mu,))

    def logpdf(self, x: Numbers) -> Numbers:
        kernel = -0.5 * ((x - self.mu) / self.sigma) ** 2
        return kernel - np.log(self.sigma * sqrt(2 * pi)) if self.proper else kernel

    def score(self, x: Numbers) -> Numbers:
        return (self.mu - x) / self.sigma**2

    def cdf(self, x: Numbers) -> Numbers:
        return special.ndtr((x - self.mu) / self.sigma)

    def sf(self, x: Numbers) -> Numbers:
        return special.ndtr((self.mu - x) / self.sigma)

    def ppf(self, p: Numbers) -> Numbers:
        return self.mu + self.sigma * special.ndtri(p)

    @property
    def free_mode(self) -> Numbers:
        return self.mu
