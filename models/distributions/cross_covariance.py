"""An entry of an inverse Wishart matrix, off its diagonal."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import logsumexp, ndtr, softmax

from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import Marginal, Numbers
from bayescheck.models.distributions.inverse_gamma import InverseGamma
from bayescheck.models.distributions.inversion import quantiles
from bayescheck.models.distributions.student_t import StudentT
from bayescheck.models.parameters import REAL

_SCORES = np.linspace(-7, 7, 71)
_LEVELS, _WEIGHTS = ndtr(_SCORES), softmax(-(_SCORES**2) / 2)
"""The trapezoid rule in normal scores."""


@dataclass(frozen=True)
class CrossCovariance(Marginal):
    """One column's variance, times the slope of the other on it. The two are independent."""

    variance: InverseGamma
    slope: StudentT
    support = REAL

    @property
    def tail_index(self) -> float:
        return self.variance.alpha

    @property
    def mean(self) -> float | None:
        return self.variance.mean and self.variance.mean * self.slope.mu

    @property
    def sd(self) -> float | None:
        mean, sd, slope = self.variance.mean, self.variance.sd, self.slope
        if mean is None or sd is None or slope.sd is None:
            return None
        return float(np.linalg.norm([sd * slope.mu, sd * slope.sd, mean * slope.sd]))

    def logpdf(self, x: Numbers) -> Numbers:
        nodes, other = self._averaging
        logs = other.logpdf(np.asarray(x)[..., None] / nodes) - np.log(np.abs(nodes))
        return logsumexp(np.where(np.isnan(logs), -np.inf, logs), axis=-1, b=_WEIGHTS)

    def cdf(self, x: Numbers) -> Numbers:
        nodes, other = self._averaging
        below = other.cdf(np.asarray(x)[..., None] / nodes)
        return np.where(nodes > 0, below, 1 - below) @ _WEIGHTS

    def ppf(self, p: Numbers) -> Numbers:
        typical = self.variance.beta / self.variance.alpha
        scale = typical * np.hypot(self.slope.sigma, self.slope.mu / self.variance.alpha**0.5)
        return quantiles(lambda x, _: self.cdf(x), p, typical * self.slope.mu, scale)

    @cached_property
    def _averaging(self) -> tuple[Array, Marginal]:
        """Nodes of whichever is the better known, so that the other is smooth across them."""
        if self.slope.sigma * self.variance.alpha**0.5 < abs(self.slope.mu) / 3:
            return self.slope.ppf(_LEVELS), self.variance
        return self.variance.ppf(_LEVELS), self.slope
