"""The smooth piece of a density that a point lies in, with coordinates that suit an optimiser.

A Laplace prior has a kink, on which the lasso's mode sits. To a bounded optimiser it is a bound.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bayescheck.analysis.density import Density
from bayescheck.models.columns import Array

_BESIDE = 1e-10
"""In widths: far enough from a kink to have one side's slope."""


@dataclass(frozen=True)
class Orthant:
    density: Density
    origin: Array
    steps: Array
    """Columns. A coordinate that both sides of its kink slope back to is not moved."""
    bounds: list[tuple[float, float]]
    """On the multiples of the steps."""
    kinks: Array
    beside: Array

    @classmethod
    def around(cls, density: Density, point: Array, scale: Array) -> Self:
        kinks = np.full(density.size, np.nan) if density.kinks is None else density.kinks
        beside, is_on = np.maximum(_BESIDE * scale, 4 * np.spacing(np.abs(point))), point == kinks
        below, above = density.log_and_gradient(point + np.outer([-1, 1], beside * is_on))[1]
        sides = np.where(is_on, 1.0 * (above > 0) - (below < 0), np.sign(point - kinks))
        origin = point + np.where(is_on, sides * beside, 0)
        curved = np.flatnonzero(density.space.curved & (sides != 0))
        smooth = np.flatnonzero(~density.space.curved & np.isnan(sides))
        kinked = np.flatnonzero(~density.space.curved & (np.abs(sides) == 1))
        steps = np.hstack([_sheared(density, origin, smooth, kinked), np.diag(scale)[:, curved]])
        bounds = [(-np.inf, np.inf)] * steps.shape[1]
        for column, axis in enumerate(kinked, len(smooth)):
            wall = (kinks[axis] + sides[axis] * beside[axis] - origin[axis]) / steps[axis, column]
            bounds[column] = (min(wall, 0), np.inf) if sides[axis] > 0 else (-np.inf, max(wall, 0))
        return cls(density, origin, steps, bounds, kinks, beside)

    def point_at(self, z: Array) -> Array:
        point = self.origin + self.steps @ z
        return np.where(np.abs(point - self.kinks) <= 2 * self.beside, self.kinks, point)

    def is_level(self, tolerance: float) -> bool:
        """Whether Newton's step is under so many sds. Along each axis, a ridge may well seem so."""
        axes = np.flatnonzero(self.steps.any(axis=1) & ~self.density.space.curved)
        if not len(axes):
            return True
        slope = self.density.log_and_gradient(self.origin)[1][0]
        return bool(np.abs(slope @ self.density.local_frame(self.origin, axes)).max() < tolerance)


def _sheared(density: Density, point: Array, smooth: Array, kinked: Array) -> Array:
    """Whitening steps, but each kinked axis is moved by one alone, so that it can be bounded."""
    if not len(axes := np.append(smooth, kinked)):
        return np.empty((density.size, 0))
    from scipy.linalg import rq

    upper = rq(density.local_frame(point, axes)[axes], mode="r")
    own = slice(len(smooth), None)
    stiffness = np.linalg.inv(upper[own, own])
    widths = 1 / np.linalg.norm(stiffness, axis=0)
    upper[:, own] = upper[:, own] @ stiffness * widths
    upper[own, own] = np.diag(widths)
    return np.asarray(np.eye(density.size)[:, axes] @ upper)
