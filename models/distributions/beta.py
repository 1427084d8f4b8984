"""The Beta distribution, conjugate to successes in trials."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import GroupDistribution, Mode, Numbers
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
        a, b, centre = self.alpha, self.beta, np.clip(self.mean, 2.0**-1000, 1 - 2.0**-53)
        at_centre = (a - 1) * np.log(centre) + (b - 1) * np.log1p(-centre) - special.betaln(a, b)
        # Relative to the mean, so that large counts do not bury the curve in rounding.
        successes = xlog_ratio(a - 1, x, centre, x - centre)
        failures = xlog_ratio(b - 1, 1 - x, 1 - centre, centre - x)
        return successes + failures + at_centre

    def score(self, x: Numbers) -> Numbers:
        return (self.alpha - 1) / x - (self.beta - 1) / (1 - x)

    def cdf(self, x: Numbers) -> Numbers:
        return special.betainc(self.alpha, self.beta, np.clip(x, 0, 1))

    def sf(self, x: Numbers) -> Numbers:
        return special.betaincc(self.alpha, self.beta, np.clip(x, 0, 1))

    def ppf(self, p: Numbers) -> Numbers:
        return special.betaincinv(self.alpha, self.beta, p)
