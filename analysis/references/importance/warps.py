"""Maps from coordinates in which a posterior is nearly a standard Normal to its free ones.

Any one-to-one map leaves the answer as it is. A good one only makes it cheap.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import exprel, ndtri

from bayescheck.analysis.density import Density
from bayescheck.analysis.references.importance.ladder import Ladder, likeliest_scales
from bayescheck.analysis.references.importance.proposal import Component
from bayescheck.models.columns import Array
from bayescheck.models.linear import cholesky_from

type Warp = Callable[[Array], tuple[Array, Array]]
"""Gives the points, and the log of its Jacobian."""

_SCORES = np.linspace(-5.5, 5.5, 89)
_SCAN = np.sinh(np.linspace(-6.5, 6.5, 131))
"""In sds of Laplace's approximation."""
_LEAST_SLOPE = 0.3
"""Of that approximation's. A line through the peak can be far narrower than the whole."""
_SCALES_TRIED = 2


@dataclass(frozen=True)
class Stretch:
    """Each coordinate by itself, from a normal score to a quantile."""

    knots: Array
    """Axis by `_SCORES`."""

    def __call__(self, z: Array) -> tuple[Array, Array]:
        spacing, slopes = _SCORES[1] - _SCORES[0], np.diff(self.knots) / np.diff(_SCORES)
        pieces = ((z - _SCORES[0]) / spacing).clip(0, len(_SCORES) - 2).astype(int)
        flat = pieces + np.arange(len(slopes)) * slopes.shape[1]
        intercepts = self.knots[:, :-1] - slopes * _SCORES[:-1]
        return intercepts.take(flat) + slopes.take(flat) * z, np.log(slopes).take(flat).sum(axis=1)


def unchanged(points: Array) -> tuple[Array, Array]:
    return points, np.zeros(len(points))


def warps_for(density: Density, heights: Density, start: Component) -> Iterator[Warp]:
    """The likeliest to help first. Each costs some evaluations of the density to make."""
    for axis in likeliest_scales(density, start)[: _SCALES_TRIED * (density.size > 1)].tolist():
        if (ladder := Ladder.along(density, axis, start)) is not None:
            centre = np.zeros(density.size)
            centre[0] = ladder.places[ladder.log_masses.argmax()]
            own = _quantiles(ladder.places, ladder.log_masses, np.linalg.norm(start.root[axis]))
            rest = _along_lines(heights, ladder, centre, range(1, density.size))
            yield _composed(ladder, Stretch(np.array([own, *rest])))
    root = cholesky_from(start.root)

    def whitening(y: Array) -> tuple[Array, Array]:
        return start.centre + y @ root.T, np.full(len(y), start.log_volume)

    knots = _along_lines(heights, whitening, np.zeros(density.size), range(density.size))
    yield _composed(whitening, Stretch(np.array(knots)))


def _composed(outer: Warp, inner: Warp) -> Warp:
    def warp(z: Array) -> tuple[Array, Array]:
        y, first = inner(z)
        points, second = outer(y)
        return points, first + second

    return warp


def _along_lines(density: Density, warp: Warp, centre: Array, axes: range) -> list[Array]:
    """The quantiles of the density on each axis through the centre."""
    lines = centre + np.eye(len(centre))[axes, None] * _SCAN[:, None]
    logs = density.log(warp(lines.reshape(-1, len(centre)))[0]).reshape(len(axes), -1)
    return [_quantiles(_SCAN, line, 1.0) for line in logs]


def _quantiles(places: Array, logs: Array, sd: float) -> Array:
    """At `_SCORES`, of a density whose log runs straight between the places."""
    logs = np.maximum(logs - logs.max(), -600)
    masses = (
        np.diff(places) * np.exp(np.maximum(logs[1:], logs[:-1])) * exprel(-np.abs(np.diff(logs)))
    )
    below, above = np.cumsum(masses)[:-1], np.cumsum(masses[::-1])[::-1][1:]
    scores = np.where(below < above, ndtri(below / masses.sum()), -ndtri(above / masses.sum()))
    knots = np.interp(_SCORES, scores, places[1:-1])
    rises = np.maximum(np.diff(knots), _LEAST_SLOPE * sd * np.diff(_SCORES))
    # Beyond the scan the last slope holds, so that a heavy tail stays heavy.
    middle = len(rises) // 2
    rises[_SCORES[1:] > scores[-1]] = rises[middle:].max()
    rises[_SCORES[:-1] < scores[0]] = rises[:middle].max()
    rises[[0, -1]] = np.maximum(rises[[0, -1]], sd * np.diff(_SCORES)[0])
    heights = np.append(0, np.cumsum(rises))
    return np.asarray(heights - heights[middle] + knots[middle])
