"""The hyperparameters' posterior, reduced to a few weighted cells.

The second hyperparameter is sliced at Gauss-Legendre nodes on the quadrature's panels. Each slice
is cut into cells along the first, and two points stand for a cell. Neighbouring cells overlap, so
their mixture stays smooth even where a group's posterior is far narrower than a cell.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import ndtri, roots_legendre

from bayescheck.analysis.groups.distinct import Indices
from bayescheck.analysis.groups.mixtures import quantiles
from bayescheck.analysis.groups.rows import Posteriors, in_chunks, summarise
from bayescheck.analysis.references.summaries import Interval
from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import GroupDistribution

if TYPE_CHECKING:
    from bayescheck.analysis.density import Density
    from bayescheck.analysis.references.quadrature.grid import Quadrature

FAR = 120.0
"""The furthest from its median that a log or logit is taken. A prior's parameters go as the
square of one hyperparameter times the other, and must stay within floats."""

_LAST_SCORE = 8.0
"""Cells reach this many normal scores into a slice's tails, as far as a float tells them apart."""
_LEAST_ORDER = 8
"""Nodes on a panel within a slice: half of the quadrature's, for half of its digits."""
_LEAST_WEIGHT = 1e-30
"""A lighter cell could only matter to a moment that is withheld."""
_DROPPED = 1e-5
"""The share of a tail's probability that the quantiles leave out, in the lightest cells."""
_UNSEEN = 1e-7
"""The weight that a probability leaves out, in the lightest cells."""
_APART = 0.1
"""The variance between a cell's two posteriors, over that within, above which they are merged."""


@dataclass(frozen=True)
class Cells:
    weights: Array
    """Ascending."""
    points: Array
    """Hyperparameter by side by cell."""
    whole_slices: bool
    """Each slice is one cell."""

    @property
    def heaviest(self) -> Array:
        """Typical hyperparameters."""
        return np.asarray(self.points[..., -1].mean(axis=1))

    def rows(self, posteriors: Posteriors, interval: Interval, near: Array | None = None) -> Array:
        """One row for each of `COLUMNS`. The search for the ends starts from the table `near`."""

        def compute(part: Indices) -> Array:
            return self._rows(posteriors[part], interval, None if near is None else near[:, part])

        return in_chunks(compute, len(posteriors), len(self.weights))

    def below(self, posteriors: Posteriors, threshold: float) -> Array:
        """Each group's probability of lying below a value."""
        free = posteriors.population.distribution.support.to_free(threshold)
        kept = np.s_[np.searchsorted(np.cumsum(self.weights), _UNSEEN) :]
        points, weights = self.points[..., kept], self.weights[kept] / self.weights[kept].sum()

        def compute(part: Indices) -> Array:
            left, right, means, between, within = _sides(posteriors[part], points)
            merged = posteriors.population.distribution.matching(means, between + within)
            if self.whole_slices:
                return np.asarray(merged.free_cdf(free) @ weights)
            parts = _either(between > _APART * within, merged, left, right)
            return np.asarray(parts.free_cdf(free) @ np.tile(weights / 2, 2))

        return in_chunks(compute, len(posteriors), len(weights))

    def _rows(self, posteriors: Posteriors, interval: Interval, near: Array | None) -> Array:
        population, weights = posteriors.population, self.weights
        left, right, means, between, within = _sides(posteriors, self.points)
        variances = between + within
        merged = population.distribution.matching(means, variances)
        if len(weights) == 1:
            return np.array([means, variances**0.5, *summarise(merged, interval)[2:]])[..., 0]
        mean, variance = _pooled(means, variances, weights)

        kept = np.s_[:, np.searchsorted(np.cumsum(weights), _DROPPED * interval.tails[0]) :]
        weights = weights[kept[1]] / weights[kept[1]].sum()
        alike = population.distribution.matching(*_pooled(means[kept], variances[kept], weights))
        parts = merged[kept]
        if not self.whole_slices:
            # Exact posteriors keep their shape at a bound; merged ones fill the gap between them.
            apart = (between > _APART * within)[kept]
            parts = _either(apart, parts, left[kept], right[kept])
            weights = np.tile(weights / 2, 2)
        guesses = (summarise(alike, interval) if near is None else near)[2:]
        ends = [
            quantiles(parts, weights, p, guess, alike)
            for p, guess in zip(interval.tails, guesses, strict=True)
        ]
        return np.array([mean, variance**0.5, *ends])


def cutter(density: Density, quadrature: Quadrature) -> Callable[[int, int], Cells]:
    """Cells at any two levels of detail: within a slice, and across slices.

    Level 0 is one cell, or one slice. Each further level halves the spacing.
    """
    first, second = quadrature.marginals
    centre = medians(quadrature)

    @cache
    def slices(order: int, across: int) -> tuple[Array, Array, Array]:
        u, u_weights = gauss_legendre(first.edges, order)
        v, v_weights = centre[1:], np.ones(1)
        if across:
            v, v_weights = gauss_legendre(second.edges, 2 ** (across - 1))
        logs = density.log(np.stack(np.meshgrid(u, v), axis=-1)).reshape(len(v), len(u))
        masses = np.exp(logs - logs.max()) * np.outer(v_weights, u_weights)
        kept = masses.sum(axis=1) > _LEAST_WEIGHT * masses.sum()
        return u, v[kept], masses[kept] / masses.sum()

    @cache
    def cut(within: int, across: int) -> Cells:
        u, v, masses = slices(max(_LEAST_ORDER, 2 ** (within + 1)), across)
        weights, mean, sd = _cells_of_slices(u - centre[0], masses, within)
        which, cell = np.nonzero(weights > _LEAST_WEIGHT)
        order = np.argsort(weights[which, cell])
        kept = which[order], cell[order]
        sides = centre[0] + mean[kept] + np.outer([-1, 1], sd[kept])
        free = np.stack(np.broadcast_arrays(sides, v[kept[0]]), axis=-1)
        return Cells(weights[kept], values_at(density, free, centre), within == 0)

    return cut


def medians(quadrature: Quadrature) -> Array:
    """On the free coordinates."""
    return np.array([marginal.free_ppf(0.5) for marginal in quadrature.marginals])


def gauss_legendre(edges: Array, order: int) -> tuple[Array, Array]:
    """The nodes and weights of `order` points on each panel."""
    nodes, weights = roots_legendre(order)
    halves = np.diff(edges)[:, None] / 2
    return (edges[:-1, None] + halves * (nodes + 1)).ravel(), (halves * weights).ravel()


def values_at(density: Density, free: Array, centre: Array) -> Array:
    """The hyperparameters, along the first axis, from free coordinates along the last."""
    reach = np.where(density.space.curved, FAR, np.inf)
    free = free.clip(centre - reach, centre + reach)
    return np.array(
        [
            np.minimum(support.to_value(free[..., axis]), np.nextafter(support.upper, -np.inf))
            for axis, support in enumerate(density.space.ranges)
        ]
    )


def _cells_of_slices(u: Array, masses: Array, level: int) -> tuple[Array, Array, Array]:
    """The mass of each slice's cells, and the mean and sd of `u` in them."""
    per_score = 2.0 ** (level - 1) if level else 0.0
    last = int(_LAST_SCORE * per_score)
    places = per_score * _scores(u, masses / masses.sum(axis=1, keepdims=True))
    nearest = np.rint(places)
    # A quadratic B-spline shares each node among three cells.
    offset = places - nearest
    shares = masses * np.array([(0.5 - offset) ** 2 / 2, 0.75 - offset**2, (0.5 + offset) ** 2 / 2])
    cells = np.add.outer([-1, 0, 1], nearest.astype(int)).clip(-last, last) + last
    count = 2 * last + 1
    cells += count * np.arange(len(masses))[:, None]

    def total(x: Array) -> Array:
        return np.bincount(cells.ravel(), x.ravel(), count * len(masses))

    weights = total(shares)
    divisor = np.maximum(weights, _LEAST_WEIGHT)
    mean = total(shares * u) / divisor
    sd = np.sqrt(total(shares * (u - mean[cells]) ** 2) / divisor)
    return weights.reshape(-1, count), mean.reshape(-1, count), sd.reshape(-1, count)


def _scores(u: Array, masses: Array) -> Array:
    """Half by probability and half by distance, so no cell spans a long tail or a valley."""
    by_probability = ndtri((np.cumsum(masses, axis=1) - masses / 2).clip(0, 1))
    distances = u - (masses @ u)[:, None]
    by_distance = distances / np.sqrt((masses * distances**2).sum(axis=1, keepdims=True))
    both = np.nan_to_num([by_probability, by_distance]).clip(-_LAST_SCORE, _LAST_SCORE)
    return np.asarray(both.mean(axis=0))


def _sides(
    posteriors: Posteriors, points: Array
) -> tuple[GroupDistribution, GroupDistribution, Array, Array, Array]:
    """Each cell's two posteriors, their mean, and the variance between and within them."""
    left, right = (posteriors.given(posteriors.population.prior(*points[:, i])) for i in (0, 1))
    between, within = ((left.mean - right.mean) / 2) ** 2, (left.sd**2 + right.sd**2) / 2
    return left, right, (left.mean + right.mean) / 2, between, within


def _pooled(means: Array, variances: Array, weights: Array) -> tuple[Array, Array]:
    """The mean and variance of each mixture."""
    origin = means[:, -1:]  # the heaviest cell's, so that a narrow mixture keeps its digits
    mean = origin[:, 0] + (means - origin) @ weights
    return mean, (variances + (means - mean[:, None]) ** 2) @ weights


def _either(
    apart: Array, merged: GroupDistribution, *sides: GroupDistribution
) -> GroupDistribution:
    """The sides one after another, with `merged` in their place wherever they are apart."""
    return type(merged)(
        *(
            np.hstack([np.where(apart, field, getattr(side, name)) for side in sides])
            for name, field in vars(merged).items()
        )
    )
