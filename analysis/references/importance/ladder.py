"""Laplace's approximation at every value of one scale, which straightens out a funnel."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bayescheck.analysis.density import Density
from bayescheck.analysis.references.importance.proposal import Component
from bayescheck.models.columns import Array
from bayescheck.models.linear import cholesky_from

_STEP, _LONGEST_STEP = 0.5, 0.4
"""Between rungs: in the scale's own sds, and at most, in its log."""
_MOST_RUNGS = 60
"""On each side."""
_NEGLIGIBLE = 17.0
"""This far below the heaviest rung, in log mass, the ladder ends."""
_PASSES = 4
_SETTLED = 0.1
"""In sds: a Newton step after which a rung is in place."""
_FLATTEST, _LONGEST_MOVE = 0.05, 3.0
"""Of one pass, in the units of the last: a curvature, and a move for each coordinate."""


@dataclass(frozen=True)
class Ladder:
    """The rest is mean + shear @ (widths * y), each of which runs straight between the rungs."""

    axis: int
    places: Array
    means: Array
    shears: Array
    """Triangular, with ones on the diagonal."""
    log_widths: Array
    log_masses: Array

    @classmethod
    def along(cls, density: Density, axis: int, start: Component) -> Ladder | None:
        step = _STEP * np.linalg.norm(start.root[axis])
        step = min(step, _LONGEST_STEP) if density.space.curved[axis] else step
        order = np.append(axis, np.delete(np.arange(density.size), axis))
        root = cholesky_from(start.root[order])
        drift = np.empty(density.size)
        drift[order] = root[:, 0] / root[0, 0] * step
        below, above = (
            list(_rungs(density, axis, start.centre, root[1:, 1:], sign * drift))
            for sign in (-1, 1)
        )
        if min(len(below), len(above)) < 3:
            return None
        points, roots, log_masses = map(np.array, zip(*below[:0:-1], *above, strict=True))
        widths = np.diagonal(roots, axis1=1, axis2=2)
        means = np.delete(points, axis, axis=1)
        return cls(
            axis, points[:, axis], means, roots / widths[:, None], np.log(widths), log_masses
        )

    def __call__(self, y: Array) -> tuple[Array, Array]:
        """Free coordinates and the log Jacobian. The scale is the first column of `y`."""
        position = np.interp(y[:, 0], self.places, np.arange(len(self.places)))
        rungs = np.minimum(position.astype(int), len(self.places) - 2)
        up = (position - rungs)[:, None]
        logs = (1 - up) * self.log_widths[rungs] + up * self.log_widths[rungs + 1]
        steps = np.exp(logs) * y[:, 1:]
        rest = (1 - up) * self.means[rungs] + up * self.means[rungs + 1]
        order = np.argsort(rungs, kind="stable")
        for own in np.split(order, np.flatnonzero(np.diff(rungs[order])) + 1):
            low, high = steps[own] @ self.shears[rungs[own[0]] + np.arange(2)].swapaxes(1, 2)
            rest[own] += low + up[own] * (high - low)
        return np.insert(rest, self.axis, y[:, 0], axis=1), logs.sum(axis=1)


def likeliest_scales(density: Density, start: Component) -> Array:
    """The axes, by how much a step of one sd along each changes the others' curvature."""
    ways = np.random.default_rng(0).choice([-0.5, 0.5], (2, density.size)) @ start.root.T
    covariance = start.root @ start.root.T
    steps = np.vstack([np.zeros(density.size), covariance / np.sqrt(np.diag(covariance))[:, None]])
    changes = np.zeros((density.size, density.size))
    for way in ways:
        ahead, behind = (
            density.log_and_gradient(start.centre + steps + s * way)[1] for s in (1, -1)
        )
        bends = (ahead - behind) @ start.root
        changes += (bends[1:] - bends[0]) ** 2
    scores = np.nan_to_num(changes.sum(axis=1))
    return np.lexsort((-scores, ~density.space.curved))


def _rungs(
    density: Density, axis: int, point: Array, root: Array, drift: Array
) -> Iterator[tuple[Array, Array, float]]:
    """From `point` outwards: the top, the Cholesky factor of the rest, and the log mass."""
    heaviest, last = -np.inf, None
    for _ in range(_MOST_RUNGS):
        if (rung := _laplace(density, axis, point, root)) is None:
            return
        yield rung
        top, root, log_mass = rung
        if log_mass < (heaviest := max(heaviest, log_mass)) - _NEGLIGIBLE:
            return
        point, last = top + (drift if last is None else top - last), top


def _laplace(
    density: Density, axis: int, point: Array, root: Array
) -> tuple[Array, Array, float] | None:
    steps = np.insert(root, axis, 0, axis=0)
    for _ in range(_PASSES):
        precision = density.precision(point, steps)
        (height,), (slope,) = density.log_and_gradient(point)
        if not (np.isfinite(precision).all() and np.isfinite(height)):
            return None
        curvatures, ways = np.linalg.eigh(precision)
        steps = steps @ ways / np.sqrt(np.maximum(curvatures, _FLATTEST))
        move = (slope @ steps).clip(-_LONGEST_MOVE, _LONGEST_MOVE)
        point = point + steps @ move
        if np.abs(move).max() < _SETTLED:
            break
    root = cholesky_from(np.delete(steps, axis, axis=0))
    log_mass = density.log(point)[0] + np.log(np.diag(root)).sum()
    return (point, root, float(log_mass)) if np.isfinite(log_mass) else None
