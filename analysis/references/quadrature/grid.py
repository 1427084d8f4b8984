"""Integrate a density in one or two parameters, with an estimate of the error.

Each axis is cut into Gauss-Legendre panels, graded away from every peak and broken at every
landmark. Panels split while their Legendre series has not converged, and the range grows while
its ends still carry any of the mass, the mean or the variance.
"""

from dataclasses import dataclass
from functools import reduce
from math import log

import numpy as np

from bayescheck.analysis.backend.density import Density
from bayescheck.analysis.references.quadrature.panels import (
    ORDER,
    TO_SERIES,
    Tabulated,
    nodes_and_weights,
)
from bayescheck.analysis.references.quadrature.peaks import EDGE, Peak, find_peaks, widths
from bayescheck.analysis.references.quadrature.tails import tail_index
from bayescheck.models.columns import Array

_TOLERANCE = {1: 1e-10, 2: 1e-7}
"""For one panel's share of the integral, by number of parameters."""
_MOST_POINTS = {1: 100_000, 2: 3_000_000}
_GRADING = np.append(2.0, 4.5 * 2.5 ** np.arange(300))
"""Panel edges, in widths from a peak."""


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
            [law.grid()[i] for law, i in zip(self.marginals, places, strict=True)]
        )


def integrate(density: Density, landmarks: list[Array]) -> Quadrature:
    summits = find_peaks(density, landmarks)
    peaks = _anchors(density, summits, landmarks)
    centre, scale = peaks[0][0], peaks[0][1].min(axis=0)
    tails = [tail_index(density, axis, centre, scale) for axis in range(density.size)]
    if min(tails) <= 0:
        raise DivergentError
    grid = _Grid(
        density, [_first_edges(axis, peaks, landmarks[axis]) for axis in range(density.size)]
    )
    noise = _noise(density, centre, scale)
    for _ in range(200):
        masses, log_integral = grid.masses()
        shares = masses * _importance(grid, masses, centre, tails)
        error = beyond = 0.0
        better = []
        for axis, edges in enumerate(grid.edges):
            errors, panel_shares, ends = _errors(shares, axis, edges, centre[axis])
            error, beyond = error + errors.sum(), beyond + ends.sum()
            rough = errors > np.maximum(_TOLERANCE[density.size], 4 * noise * panel_shares)
            rough &= np.diff(edges) > 256 * np.spacing(np.abs(edges[1:]))
            grown = _grown(
                edges, ends > 1e-3 * _TOLERANCE[density.size], centre[axis], landmarks[axis]
            )
            better.append(np.union1d(grown, (edges[:-1] + np.diff(edges) / 2)[rough]))
        size = np.prod([ORDER * (len(edges) - 1) for edges in better])
        if size == masses.size or size > _MOST_POINTS[density.size]:
            break
        grid.refine(better)
    if beyond > 1:
        raise DivergentError
    marginals = tuple(
        Tabulated(
            support,
            edges,
            np.moveaxis(masses, axis, 0).reshape(masses.shape[axis], -1).sum(axis=1),
            tail,
        )
        for axis, (support, edges, tail) in enumerate(
            zip(density.supports, grid.edges, tails, strict=True)
        )
    )
    return Quadrature(marginals, masses, log_integral, float(error + beyond + noise), summits)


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
    found = [(p, widths(density, p)) for p in points or [np.array([m[0] for m in landmarks])]]
    if not points:  # a ridge that narrows towards a bound: start from the data, at a modest size
        found = [(point, np.minimum(size, 1e3 * size.min())) for point, size in found]
    log_masses = np.array([density.log(p)[0] + np.log(w.sum(axis=0)).sum() for p, w in found])
    return [found[i] for i in np.argsort(-log_masses) if log_masses[i] >= log_masses.max() - 150]


def _escapes(density: Density, peak: Peak) -> bool:
    """Whether mass runs off towards a bound. With two parameters, a ridge can rise towards one
    and still hold finite mass if it narrows faster, as a Normal mean's does with sigma."""
    if not peak.on_edge or density.size == 1:
        return peak.on_edge
    inside = np.where(np.abs(peak.point) == EDGE, np.sign(peak.point) * 100, peak.point)
    slopes = density.log_and_gradient(inside)[1][0][inside != peak.point]
    return bool(np.abs(slopes).max() > 0.999)


def _first_edges(axis: int, peaks: list[tuple[Array, Array]], landmarks: Array) -> Array:
    low = min(point[axis] - 9 * size[0, axis] for point, size in peaks)
    high = max(point[axis] + 9 * size[1, axis] for point, size in peaks)
    edges = [landmarks]
    for point, size in peaks:
        steps = size[:, axis].min() * _GRADING
        edges.append(point[axis] + np.concatenate([-steps, [0], steps]))
    return _within(np.concatenate(edges), low, high)


def _within(edges: Array, low: float, high: float) -> Array:
    edges = np.union1d(edges[(low < edges) & (edges < high)], [low, high])
    distinct = np.diff(edges, prepend=-np.inf) > 256 * np.spacing(np.abs(edges))
    return edges[distinct] if distinct.sum() > 1 else edges


def _grown(edges: Array, open_ends: Array, centre: float, landmarks: Array) -> Array:
    """Extend the open ends, by more panels the more there already are."""
    factors = 2.5 ** np.arange(1, 2 + len(edges) // 5)[:40]
    for end in edges[[0, -1]][open_ends]:
        further = centre + (end - centre) * factors
        if len(further := further[np.abs(further) < 1e140]):
            outer = _within(np.append(further, landmarks), *sorted((end, further[-1])))
            edges = np.union1d(edges, outer)
    return edges


def _importance(grid: _Grid, masses: Array, centre: Array, tails: list[float]) -> Array:
    """Weighs each node by its part in the mass and in each parameter's highest moment."""
    total = np.ones(masses.shape)
    for axis, support in enumerate(grid.density.supports):
        order = 2 if tails[axis] > 2 else 1 if tails[axis] > 1 else 0
        distances = np.abs(support.to_value(grid.nodes[axis]) - support.to_value(centre[axis]))
        weight = np.minimum(distances, 1e150).reshape(-1, *[1] * (masses.ndim - 1 - axis)) ** order
        with np.errstate(over="ignore"):
            total += np.minimum(weight / max((masses * weight).sum(), 1e-300), 1e300)
    return total


def _errors(shares: Array, axis: int, edges: Array, centre: float) -> tuple[Array, Array, Array]:
    """Each panel's error and share, and the share that lies beyond each end."""
    weights = nodes_and_weights(edges)[1]
    heights = np.moveaxis(shares, axis, -1).reshape(-1, len(weights)) / weights
    last_terms = np.abs(heights.reshape(len(heights), -1, ORDER) @ TO_SERIES[:, -2:])
    errors = last_terms.sum(axis=(0, 2)) * np.diff(edges) / 2
    line = heights.sum(axis=0)
    ends = line[[0, -1]] * np.abs(edges[[0, -1]] - centre)
    return errors, (line * weights).reshape(-1, ORDER).sum(axis=1), ends


def _noise(density: Density, centre: Array, scale: Array) -> float:
    """The relative rounding error of the density in its bulk."""
    heights = density.log(centre + scale * (0.3 + 1e-4 * np.arange(12)[:, None]))
    wobble = np.abs(np.diff(heights, 3)).mean() / 4 if np.isfinite(heights).all() else 0.0
    return float(wobble + (np.spacing(np.abs(centre)) / scale).sum())
