"""Integrate a density in one or two parameters, with an estimate of the error.

Each axis is cut into Gauss-Legendre panels, graded away from every peak and broken at every
landmark. Panels split while their Legendre series has not converged, and the range grows while
its ends still carry any of the mass, the mean or the variance.
"""

from dataclasses import dataclass, replace
from functools import reduce
from math import inf, log

import numpy as np

from bayescheck.analysis.density import Density
from bayescheck.analysis.references.quadrature.errors import Weighting
from bayescheck.analysis.references.quadrature.panels import ORDER, Tabulated, nodes_and_weights
from bayescheck.analysis.references.quadrature.peaks import Peak, find_peaks
from bayescheck.analysis.references.quadrature.tails import tail_indices
from bayescheck.models.columns import Array
from bayescheck.models.parameters import EDGE, Support

ROUGH = 1e-4
"""An error above this, in sds, could show in the last printed digit."""

_TOLERANCE = {1: 1e-10, 2: 1e-7}
"""For one panel's share of the integral, by number of parameters."""
_MOST_POINTS = {1: 100_000, 2: 3_000_000}
_GRADING = np.append(2.0, 4.5 * 2.5 ** np.arange(300))
"""Panel edges, in widths from a peak."""
_REACH = 1e120
"""In widths: about as far out as a variance and a density are both floats."""
_NARROWEST = 256
"""In floats: a panel any narrower could not tell its nodes apart."""
_NEGLIGIBLE_PEAK = 150
"""A peak this far below the heaviest, in log mass, moves no moment that floats can hold."""


class DivergentError(ArithmeticError):
    """The density has no finite integral."""


@dataclass(frozen=True)
class Quadrature:
    marginals: tuple[Tabulated, ...]
    masses: Array
    """The probability at each node of the grid, one axis for each parameter."""
    log_integral: float
    error: float
    """Bounds the error in a probability, and in a mean or sd as a share of the sd."""
    peaks: list[Peak]

    def draw(self, rng: np.random.Generator, count: int) -> Array:
        """Rows of parameter values: nodes of the grid, each as often as its mass."""
        chosen = rng.choice(self.masses.size, count, p=self.masses.ravel())
        places = np.unravel_index(chosen, self.masses.shape)
        return np.column_stack(
            [marginal.grid()[i] for marginal, i in zip(self.marginals, places, strict=True)]
        )


def integrate(density: Density, landmarks: list[Array]) -> Quadrature:
    peaks, axes, supports = (
        find_peaks(density, landmarks),
        range(density.size),
        density.space.ranges,
    )
    anchors = _anchors(density, peaks, landmarks)
    centre, scale = anchors[0][0], anchors[0][1].min(axis=0)
    tails = [tail_indices(density, axis, centre, scale) for axis in axes]
    if np.min(tails) <= 0:
        raise DivergentError
    limits = list(map(_limits, supports, centre, scale, strict=True))
    grid = _Grid(density, [_first_edges(i, anchors, landmarks[i], limits[i]) for i in axes])
    noise, tolerance = density.noise(centre, scale), _TOLERANCE[density.size]
    while True:
        masses, log_integral = grid.masses()
        weighting = Weighting(supports, tuple(grid.edges), masses, centre, tails)
        better, error = [], noise
        for axis, edges in enumerate(grid.edges):
            errors, shares, ends = weighting.of_everything(axis)
            error += errors.sum() + ends.sum()
            rough = errors > np.maximum(tolerance, 4 * noise * shares)
            rough &= np.diff(edges) > _NARROWEST * np.spacing(np.abs(edges[1:]))
            open_ends = ends > tolerance / 1000
            grown = _grown(edges, open_ends, centre[axis], landmarks[axis], limits[axis])
            better.append(np.union1d(grown, (edges[:-1] + np.diff(edges) / 2)[rough]))
        size = np.prod([ORDER * (len(edges) - 1) for edges in better])
        if size == masses.size or size > _MOST_POINTS[density.size]:
            break
        grid.refine(better)
    orders = [2] * density.size
    if error > 100 * tolerance:  # perhaps only a moment is to blame, and the rest can stand
        if weighting.escapes():
            raise DivergentError
        orders, error = weighting.trusted_orders(ROUGH + 4 * noise)
        error += noise
    error += weighting.lost_at_bounds(grid.heights)
    marginals = tuple(
        Tabulated(supports[i], grid.edges[i], weighting.marginal(i), tails[i], orders[i])
        for i in axes
    )
    if density.size == 1:

        def exact(free: Array) -> Array:
            return np.asarray(density.log(free).reshape(np.shape(free)) - log_integral)

        marginals = (replace(marginals[0], exact_logpdf=exact),)
    return Quadrature(marginals, masses, log_integral, float(error), peaks)


class _Grid:
    """The log density on a product of panels. Refining evaluates only the new nodes."""

    def __init__(self, density: Density, edges: list[Array]) -> None:
        self.density, self.edges = density, edges
        self.nodes = [nodes_and_weights(axis)[0] for axis in edges]
        self.heights = self._evaluate(self.nodes)

    def refine(self, better: list[Array]) -> None:
        for axis, edges in enumerate(better):
            old, nodes = self.nodes[axis], nodes_and_weights(edges)[0]
            source = np.minimum(np.searchsorted(old, nodes), len(old) - 1)
            new = old[source] != nodes
            self.heights = np.take(self.heights, source, axis)
            self.nodes[axis] = nodes[new]
            np.moveaxis(self.heights, axis, 0)[new] = np.moveaxis(
                self._evaluate(self.nodes), axis, 0
            )
            self.nodes[axis], self.edges[axis] = nodes, edges

    def masses(self) -> tuple[Array, float]:
        log_weights = [np.log(nodes_and_weights(edges)[1]) for edges in self.edges]
        logs = self.heights + reduce(np.add.outer, log_weights)
        masses = np.exp(logs - logs.max())
        return masses / masses.sum(), float(logs.max()) + log(masses.sum())

    def _evaluate(self, nodes: list[Array]) -> Array:
        points = np.stack(np.meshgrid(*nodes, indexing="ij"), axis=-1)
        return self.density.log(points).reshape(points.shape[:-1])


def _anchors(
    density: Density, peaks: list[Peak], landmarks: list[Array]
) -> list[tuple[Array, Array]]:
    """The peaks that can matter, each with its widths; the heaviest first."""
    if not peaks or any(_escapes(density, peak) for peak in peaks):
        raise DivergentError
    points = [peak.point for peak in peaks if not peak.on_edge]
    found = [(p, density.half_widths(p)) for p in points or [np.array([m[0] for m in landmarks])]]
    if not points:  # a ridge that narrows towards a bound: start from the data, at a modest size
        found = [(point, np.minimum(size, 1e3 * size.min())) for point, size in found]
    log_masses = np.array([density.log(p)[0] + np.log(w.sum(axis=0)).sum() for p, w in found])
    return [
        found[i]
        for i in np.argsort(-log_masses)
        if log_masses[i] >= log_masses.max() - _NEGLIGIBLE_PEAK
    ]


def _escapes(density: Density, peak: Peak) -> bool:
    """Whether mass runs off towards a bound. With two parameters, a ridge can rise towards one
    and still hold finite mass if it narrows faster, as a Normal mean's does with sigma."""
    if not peak.on_edge or density.size == 1:
        return peak.on_edge
    inside = np.where(np.abs(peak.point) == EDGE, np.sign(peak.point) * 100, peak.point)
    slopes = density.log_and_gradient(inside)[1][0][inside != peak.point]
    return bool(np.abs(slopes).max() > 0.999)


def _limits(support: Support, centre: float, scale: float) -> tuple[float, float]:
    """How far the panels may reach. Towards a bound nothing overflows, so there is no limit."""
    has_lower, has_upper = support.bounded
    if not (has_lower or has_upper):
        reach = min(_REACH * scale, _REACH**1.25)
        return centre - reach, centre + reach
    low = -_REACH if has_lower else max(centre - log(_REACH), 10 - EDGE)
    return low, _REACH if has_upper else min(centre + log(_REACH), EDGE - 10)


def _first_edges(
    axis: int, peaks: list[tuple[Array, Array]], landmarks: Array, limits: tuple[float, float]
) -> Array:
    # A peak on a ledge has no width on that side, though the density goes on below it.
    reaches = [np.maximum(9 * size[:, axis], size[::-1, axis] / 1000) for _, size in peaks]
    low = min(point[axis] - reach[0] for (point, _), reach in zip(peaks, reaches, strict=True))
    high = max(point[axis] + reach[1] for (point, _), reach in zip(peaks, reaches, strict=True))
    edges = [landmarks]
    for point, size in peaks:
        steps = size[:, axis].min() * _GRADING
        edges.append(point[axis] + np.concatenate([-steps, [0], steps]))
    return _within(np.concatenate(edges), max(low, limits[0]), min(high, limits[1]))


def _within(edges: Array, low: float, high: float) -> Array:
    edges = np.union1d(edges[(low < edges) & (edges < high)], [low, high])
    distinct = np.diff(edges, prepend=-inf) > _NARROWEST * np.spacing(np.abs(edges))
    return edges[distinct] if distinct.sum() > 1 else edges


def _grown(
    edges: Array, open_ends: Array, centre: float, landmarks: Array, limits: tuple[float, float]
) -> Array:
    """Extend the open ends, by more panels the more there already are."""
    factors = 2.5 ** np.arange(1, 2 + len(edges) // 5)[:40]
    for end in edges[[0, -1]][open_ends]:
        further = np.clip(centre + (end - centre) * factors, *limits)
        outer = _within(np.append(further, landmarks), *sorted((end, further[-1])))
        edges = np.union1d(edges, outer)
    return edges
