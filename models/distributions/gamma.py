"""The Gamma distribution, conjugate to a rate."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from bayescheck.models.columns import Array
from bayescheck.models.distributions import log_gamma
from bayescheck.models.distributions.base import GroupDistribution, Mode, Numbers
from bayescheck.models.distributions.log_gamma import FAR, HUGE
from bayescheck.models.libraries import Frozen, scipy_stats
from bayescheck.models.parameters import POSITIVE


@dataclass(frozen=True)
class Gamma(GroupDistribution):
    """Density proportional to x^(alpha - 1) exp(-beta x): alpha is the shape, beta the rate."""

    alpha: Numbers
    beta: Numbers
    support = POSITIVE

    @classmethod
    def matching(cls, mean: Numbers, variance: Numbers) -> Self:
        return cls(mean**2 / variance, mean / variance)

    def to_scipy(self) -> Frozen:
        return scipy_stats().gamma(self.alpha, scale=1 / self.beta)

    def draw(self, rng: np.random.Generator, size: tuple[int, ...] | None = None) -> Array:
        return np.asarray(rng.gamma(self.alpha, 1 / self.beta, size))

    @property
    def mean(self) -> Numbers:
        return self.alpha / self.beta

    @property
    def sd(self) -> Numbers:
        return self.alpha**0.5 / self.beta

    @property
    def typical(self) -> float:
        return float(self.mean)

    @property
    def mode(self) -> Mode:
        if self.alpha > 1:
            return Mode("interior", ((self.alpha - 1) / self.beta,))
        return Mode("boundary", (0.0,))

    def logpdf(self, x: Numbers) -> Numbers:
        if not self.proper:
            return special.xlogy(self.alpha - 1, x)
        # Relative to the mean, so that a large shape does not bury the curve in rounding.
        a, y = self.alpha, x / self.mean
        at_mean = (a - 1) * np.log(a) - a - special.gammaln(a) + np.log(self.beta)
        return special.xlogy(a - 1, y) - a * (y - 1) + at_mean

    def score(self, x: Numbers) -> Numbers:
        return (self.alpha - 1) / x - self.beta

    def cdf(self, x: Numbers) -> Numbers:
        if np.all(self.alpha >= HUGE):
            return self.free_cdf(POSITIVE.to_free(x))[()]
        return special.gammainc(self.alpha, self.beta * np.maximum(x, 0))

    def sf(self, x: Numbers) -> Numbers:
        return special.gammaincc(self.alpha, self.beta * np.maximum(x, 0))

    def ppf(self, p: Numbers) -> Numbers:
        if np.all(self.alpha >= HUGE):
            return POSITIVE.to_value(self.free_ppf(p))[()]
        return special.gammaincinv(self.alpha, p) / self.beta

    @property
    def free_mode(self) -> Numbers:
        return np.log(self.mean)

    def free_logpdf(self, u: Numbers) -> Numbers:
        step = np.minimum(u - self.free_mode, FAR)
        return log_gamma.log_peak(self.alpha) - self.alpha * (np.expm1(step) - step)

    def free_cdf(self, u: Numbers) -> Numbers:
        a, step = self.alpha, np.minimum(u - self.free_mode, FAR)
        exact = special.gammainc(a, a * np.exp(np.maximum(step, -FAR)))
        exact = exact * np.exp(a * np.minimum(step + FAR, 0))
        if np.all(a < HUGE):
            return exact
        return np.where(a < HUGE, exact, log_gamma.near_normal_cdf(step, a))

    def free_ppf(self, p: Numbers) -> Numbers:
        a = self.alpha
        series = (np.log(p) + special.gammaln(a + 1)) / a
        exact = np.where(series < -FAR, series, np.log(special.gammaincinv(a, p)))
        step = np.where(a < HUGE, exact - np.log(a), log_gamma.near_normal_ppf(p, a))
        return self.free_mode + step
