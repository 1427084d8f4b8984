"""The Beta distribution, conjugate to successes in trials."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from bayescheck.models.columns import Array
from bayescheck.models.distributions import log_gamma
from bayescheck.models.distributions.base import GroupDistribution, Mode, Numbers
from bayescheck.models.distributions.log_gamma import FAR, HUGE
from bayescheck.models.distributions.ratios import xlog_ratio
from bayescheck.models.libraries import Frozen, scipy_stats
from bayescheck.models.parameters import UNIT


@dataclass(frozen=True)
class Beta(GroupDistribution):
    """Density proportional to x^(alpha - 1) (1 - x)^(beta - 1)."""

    alpha: Numbers
    beta: Numbers
    support = UNIT

    @classmethod
    def matching(cls, mean: Numbers, variance: Numbers) -> Self:
        total = np.maximum(mean * (1 - mean) / variance - 1, 1e-12)
        return cls(mean * total, (1 - mean) * total)

    def to_scipy(self) -> Frozen:
        return scipy_stats().beta(self.alpha, self.beta)

    def draw(self, rng: np.random.Generator, size: tuple[int, ...] | None = None) -> Array:
        return np.asarray(rng.beta(self.alpha, self.beta, size))

    @property
    def mean(self) -> Numbers:
        return self.alpha / (self.alpha + self.beta)

    @property
    def sd(self) -> Numbers:
        total = self.alpha + self.beta
        return (self.mean * (self.beta / total) / (total + 1)) ** 0.5

    @property
    def typical(self) -> float:
        return float(min(self.mean, 1 - 2**-53))

    @property
    def mode(self) -> Mode:
        a, b = self.alpha, self.beta
        if a > 1 and b > 1:
            return Mode("interior", ((a - 1) / ((a - 1) + (b - 1)),))
        if (a < 1 and b < 1) or a == b:
            return Mode("none")
        return Mode("boundary", (0.0 if a < b else 1.0,))

    def logpdf(self, x: Numbers) -> Numbers:
        a, b = self.alpha, self.beta
        centre = self.mean * (1 - 2.0**-52) + 2.0**-1000  # clear of both bounds
        at_centre = (a - 1) * np.log(centre) + (b - 1) * np.log1p(-centre) - special.betaln(a, b)
        # Relative to the mean, so that large counts do not bury the curve in rounding.
        successes = xlog_ratio(a - 1, x, centre, x - centre)
        failures = xlog_ratio(b - 1, 1 - x, 1 - centre, centre - x)
        return successes + failures + at_centre

    def score(self, x: Numbers) -> Numbers:
        return (self.alpha - 1) / x - (self.beta - 1) / (1 - x)

    def cdf(self, x: Numbers) -> Numbers:
        if np.all(self._huge):
            return self.free_cdf(UNIT.to_free(x))[()]
        return special.betainc(self.alpha, self.beta, np.clip(x, 0, 1))

    def sf(self, x: Numbers) -> Numbers:
        return special.betaincc(self.alpha, self.beta, np.clip(x, 0, 1))

    def ppf(self, p: Numbers) -> Numbers:
        if np.all(self._huge):
            return UNIT.to_value(self.free_ppf(p))[()]
        return special.betaincinv(self.alpha, self.beta, p)

    @property
    def free_mode(self) -> Numbers:
        return np.log(self.alpha / self.beta)

    def free_logpdf(self, u: Numbers) -> Numbers:
        # Relative to the mode, so that large counts do not bury the curve in rounding.
        a, b, step = self.alpha, self.beta, u - self.free_mode
        peak = log_gamma.log_peak(a) + log_gamma.log_peak(b) - log_gamma.log_peak(a + b)
        return peak - a * _log_blend(b / (a + b), -step) - b * _log_blend(a / (a + b), step)

    def free_cdf(self, u: Numbers) -> Numbers:
        upper, distance = u > 0, np.abs(u)
        a, b = self._mirrored(upper)
        tail = special.betainc(a, b, special.expit(-np.minimum(distance, FAR)))
        tail = tail * np.exp(-a * np.maximum(distance - FAR, 0))
        exact = np.where(upper, 1 - tail, tail)
        if not np.any(self._huge):
            return exact
        near_normal = log_gamma.near_normal_cdf(u - self.free_mode, self.alpha, self.beta)
        return np.where(self._huge, near_normal, exact)

    def free_ppf(self, p: Numbers) -> Numbers:
        upper = p > self.cdf(0.5)
        a, b = self._mirrored(upper)
        tail = np.where(upper, 1 - p, p)
        series = (np.log(tail * a) + special.betaln(self.alpha, self.beta)) / a
        u = np.where(series < -FAR, series, special.logit(special.betaincinv(a, b, tail)))
        near_normal = self.free_mode + log_gamma.near_normal_ppf(p, self.alpha, self.beta)
        return np.where(self._huge, near_normal, np.where(upper, -u, u))

    @property
    def _huge(self) -> Numbers:
        return np.minimum(self.alpha, self.beta) >= HUGE

    def _mirrored(self, where: Numbers) -> tuple[Numbers, Numbers]:
        """The shapes of 1 - x, where that is the nearer to 0 and so has the more digits.

        Huge shapes become NaN, which spares SciPy a slow answer that would not be used.
        """
        a, b = np.where(self._huge, np.nan, self.alpha), self.beta
        return np.where(where, b, a), np.where(where, a, b)


def _log_blend(weight: Numbers, step: Numbers) -> Numbers:
    """log(1 - weight + weight exp(step)), finite for any step."""
    change = np.minimum(weight, 1 - 2**-53) * np.expm1(np.minimum(step, FAR))
    return np.log1p(change) + np.maximum(step - FAR, 0)
