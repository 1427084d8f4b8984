"""Many Normals, mixed by the weights of a quadrature rule."""

from dataclasses import dataclass
from functools import cached_property
from math import inf

import numpy as np
from scipy.special import logsumexp, ndtr

from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import Marginal, Numbers
from bayescheck.models.distributions.inversion import quantiles
from bayescheck.models.distributions.normal import Normal
from bayescheck.models.parameters import REAL

_FAINT = 1e-16
"""A lighter component moves no probability, though it may move a moment."""


@dataclass(frozen=True, eq=False)
class NormalMixture(Marginal):
    """Components lie along the last axis. With rows before it, there is one mixture a row."""

    weights: Array
    means: Array
    sds: Array
    tails: float = inf
    support = REAL

    @property
    def tail_index(self) -> float:
        return self.tails

    @cached_property
    def mean(self) -> Numbers:
        return self._centre + self._shifts @ self.weights if self.tails > 1 else None

    @cached_property
    def sd(self) -> Numbers:
        squares = (self._shifts**2 + self.sds**2) @ self.weights
        return np.sqrt(squares - (self._shifts @ self.weights) ** 2) if self.tails > 2 else None

    def logpdf(self, x: Numbers) -> Numbers:
        logs = Normal(self.means, self.sds).logpdf(np.asarray(x)[..., None])
        return logsumexp(logs, axis=-1, b=self.weights)

    def cdf(self, x: Numbers) -> Numbers:
        return ndtr((np.asarray(x)[..., None] - self.means) / self.sds) @ self.weights

    def sf(self, x: Numbers) -> Numbers:
        return ndtr((self.means - np.asarray(x)[..., None]) / self.sds) @ self.weights

    def ppf(self, p: Numbers) -> Numbers:
        kept = self.weights > _FAINT
        means, sds = (np.atleast_2d(x)[:, kept] for x in (self.means, self.sds))

        def cdf(x: Array, places: Array) -> Array:
            rows = places % len(means)
            return np.asarray(ndtr((x[..., None] - means[rows]) / sds[rows]) @ self.weights[kept])

        return quantiles(cdf, p, self._centre, self.sds[..., self.weights.argmax()])

    @property
    def _centre(self) -> Numbers:
        return self.means[..., self.weights.argmax()]

    @property
    def _shifts(self) -> Array:
        return np.asarray(self.means - self._centre[..., None])
