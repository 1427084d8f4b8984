"""A density tabulated on Gauss-Legendre panels, as a distribution."""

from dataclasses import dataclass
from functools import cached_property
from math import inf

import numpy as np
from numpy.polynomial import chebyshev, legendre

from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import Marginal, Numbers
from bayescheck.models.parameters import Support

ORDER = 16
NODES, WEIGHTS = legendre.leggauss(ORDER)
TO_SERIES = (legendre.legvander(NODES, ORDER - 1) * WEIGHTS[:, None]) * (np.arange(ORDER) + 0.5)
"""Takes a panel's values at the nodes to the coefficients of their Legendre series."""

_INTEGRATE = legendre.legint(np.eye(ORDER), lbnd=-1).T
_POINTS = chebyshev.chebpts1(ORDER + 1)
_TO_COSINES = np.linalg.solve(
    chebyshev.chebvander(_POINTS, ORDER), legendre.legvander(_POINTS, ORDER)
).T


def nodes_and_weights(edges: Array) -> tuple[Array, Array]:
    halves = np.diff(edges)[:, None] / 2
    return (edges[:-1, None] + halves * (NODES + 1)).ravel(), (halves * WEIGHTS).ravel()


def _series_at(cosines: Array, t: Array) -> Array:
    """Each row's series at its own t in [-1, 1]. Cosines need no slow recurrence."""
    angles = np.arccos(t)[..., None] * np.arange(cosines.shape[-1])
    return np.asarray((cosines * np.cos(angles)).sum(axis=-1))


@dataclass(frozen=True, eq=False)
class Tabulated(Marginal):
    support: Support
    edges: Array
    """Of the panels, on the free coordinate."""
    masses: Array
    """The probability at each node."""
    tails: float = inf

    @property
    def tail_index(self) -> float:
        return self.tails

    @cached_property
    def mean(self) -> float | None:
        if self.tails <= 1:
            return None
        origin = self.grid()[self.masses.argmax()]
        return float(origin + self.masses @ (self.grid() - origin))

    @cached_property
    def sd(self) -> float | None:
        if self.tails <= 2 or self.mean is None:
            return None
        return float(np.linalg.norm(np.sqrt(self.masses) * (self.grid() - self.mean)))

    def grid(self) -> Array:
        return self.support.to_value(nodes_and_weights(self.edges)[0])

    def logpdf(self, x: Numbers) -> Numbers:
        free = self.support.to_free(x)
        panel, t = self._locate(free)
        density = 2 * _series_at(self._density[panel], t) / np.diff(self.edges)[panel]
        inside = (free >= self.edges[0]) & (free <= self.edges[-1]) & (density > 0)
        with np.errstate(all="ignore"):
            return np.where(inside, np.log(density) - self.support.log_jacobian(free), -inf)[()]

    def cdf(self, x: Numbers) -> Numbers:
        panel, t = self._locate(self.support.to_free(x))
        return np.clip(self._before[panel] + _series_at(self._integral[panel], t), 0, 1)

    def sf(self, x: Numbers) -> Numbers:
        return 1 - self.cdf(x)

    def ppf(self, p: Numbers) -> Numbers:
        return self.support.to_value(self.free_ppf(p))[()]

    def free_ppf(self, p: Numbers) -> Array:
        p = np.asarray(p, dtype=float)
        panel = np.clip(np.searchsorted(self._before, p) - 1, 0, len(self.edges) - 2)
        wanted, low, high = p - self._before[panel], np.full(p.shape, -1.0), np.ones(p.shape)
        density, integral = self._density[panel], self._integral[panel]
        t = np.zeros(p.shape)
        for _ in range(60):  # Newton's method, bisecting whenever it would leave the bracket
            excess = _series_at(integral, t) - wanted
            if (np.abs(excess) < 1e-15).all():
                break
            low, high = np.where(excess < 0, t, low), np.where(excess > 0, t, high)
            with np.errstate(all="ignore"):
                t = t - excess / _series_at(density, t)
            t = np.where((low <= t) & (t <= high), t, (low + high) / 2)
        return np.asarray(self.edges[panel] + np.diff(self.edges)[panel] * (t + 1) / 2)

    @cached_property
    def _series(self) -> Array:
        return np.asarray((self.masses.reshape(-1, ORDER) / WEIGHTS) @ TO_SERIES)

    @cached_property
    def _density(self) -> Array:
        return np.asarray(self._series @ _TO_COSINES[:-1])

    @cached_property
    def _integral(self) -> Array:
        return np.asarray(self._series @ _INTEGRATE @ _TO_COSINES)

    @cached_property
    def _before(self) -> Array:
        return np.append(0, np.cumsum(self.masses.reshape(-1, ORDER).sum(axis=1)))

    def _locate(self, free: Array) -> tuple[Numbers, Array]:
        panel = np.clip(np.searchsorted(self.edges, free) - 1, 0, len(self.edges) - 2)
        return panel, np.clip(
            2 * (free - self.edges[panel]) / np.diff(self.edges)[panel] - 1, -1, 1
        )
