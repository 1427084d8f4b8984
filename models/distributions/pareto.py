"""The Pareto distribution, conjugate to the upper end of a Uniform."""

from dataclasses import dataclass

import numpy as np

from bayescheck.models.distributions.base import Distribution, Mode, Numbers
from bayescheck.models.parameters import Support


@dataclass(frozen=True)
class Pareto(Distribution):
    """Density proportional to x^(-alpha - 1), from m upwards. With m = 0 it is improper."""

    alpha: float
    m: float

    @property
    def support(self) -> Support:  # type: ignore[override]
        return Support(self.m)

    @property
    def tail_index(self) -> float:
        return self.alpha

    @property
    def mean(self) -> float | None:
        return self.alpha * self.m / (self.alpha - 1) if self.alpha > 1 else None

    @property
    def sd(self) -> float | None:
        a = self.alpha
        return self.m / (a - 1) * (a / (a - 2)) ** 0.5 if a > 2 else None

    @property
    def typical(self) -> float:
        return self.m * (1 + 1 / (1 + self.alpha))

    @property
    def mode(self) -> Mode:
        return Mode("boundary", (self.m,))

    def logpdf(self, x: Numbers) -> Numbers:
        if not self.proper:
            return -(self.alpha + 1) * np.log(x)
        inside = np.log(self.alpha / self.m) - (self.alpha + 1) * self._log_ratio(x)
        return np.where(x < self.m, -np.inf, inside)[()]

    def score(self, x: Numbers) -> Numbers:
        return -(self.alpha + 1) / x

    def cdf(self, x: Numbers) -> Numbers:
        return -np.expm1(-self.alpha * self._log_ratio(x))

    def sf(self, x: Numbers) -> Numbers:
        return np.exp(-self.alpha * self._log_ratio(x))

    def ppf(self, p: Numbers) -> Numbers:
        return self.m * np.exp(-np.log1p(-np.asarray(p)) / self.alpha)

    def _log_ratio(self, x: Numbers) -> Numbers:
        return np.log1p(np.maximum(x - self.m, 0) / self.m)
