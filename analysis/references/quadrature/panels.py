"""A density tabulated on Gauss-Legendre panels, as a distribution."""

from collections.abc import Callable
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
    tails: tuple[float, float] = (inf, inf)
    """The tail index of each side."""
    order: int = 2
    """The highest moment that the panels are good for."""
    exact_logpdf: Callable[[Array], Array] | None = None
    """Of the free coordinate, where the density is known and need not be interpolated."""

    @property
    def tail_index(self) -> float:
        return min(self.tails)

    @cached_property
    def mean(self) -> float | None:
        if self.tail_index <= 1 or self.order < 1:
            return None
        origin = self.grid()[self.masses.argmax()]
        return float(origin + self.masses @ (self.grid() - origin) + self._beyond(1, origin))

    @cached_property
    def sd(self) -> float | None:
        if self.tail_index <= 2 or self.order < 2 or self.mean is None:
            return None
        within = np.linalg.norm(np.sqrt(self.masses) * (self.grid() - self.mean))
        return float(np.hypot(within, self._beyond(2, self.mean) ** 0.5))

    def _beyond(self, order: int, origin: float) -> float:
        """The part of a moment that power-law tails hold past the last panels.

        For one that barely exists, that is most of it, and lies further out than floats reach.
        """
        total = 0.0
        nodes, weights = nodes_and_weights(self.edges)
        for end, index in zip((0, -1), self.tails, strict=True):
            if index < inf and self.masses[end] > 0:
                to_node, to_edge = self.support.to_value([nodes[end], self.edges[end]]) - origin
                height = np.log(self.masses[end]) - np.log(weights[end])
                height -= self.support.log_jacobian(nodes[end])
                log_part = height + (index + 1) * np.log(abs(to_node))
                log_part += (order - index) * np.log(abs(to_edge))
                total += np.sign(to_edge) ** order * np.exp(log_part) / (index - order)
        return total

    @cached_property
    def central(self) -> Array:
        return super().central

    def grid(self) -> Array:
        return self.support.to_value(nodes_and_weights(self.edges)[0])

    def logpdf(self, x: Numbers) -> Numbers:
        free = self.support.to_free(x)
        with np.errstate(all="ignore"):
            height = (self.exact_logpdf or self._interpolated)(free)
            inside = np.isfinite(free) & (height > -inf)
            return np.where(inside, height - self.support.log_jacobian(free), -inf)[()]

    def _interpolated(self, free: Array) -> Array:
        panel, t = self._locate(free)
        density = 2 * _series_at(self._density[panel], t) / np.diff(self.edges)[panel]
        return np.asarray(np.log(density * (free >= self.edges[0]) * (free <= self.edges[-1])))

    def cdf(self, x: Numbers) -> Numbers:
        panel, t = self._locate(self.support.to_free(x))
        return np.clip(self._before[panel] + _series_at(self._integral[panel], t), 0, 1)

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
            if (np.abs(excess) < 4 * np.finfo(float).eps).all():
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
