"""Climb a density with a library's optimiser, in coordinates scaled to the peak.

The optimiser's own success flag is ignored: the gradient decides whether it arrived.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from itertools import cycle, islice
from typing import Any

import numpy as np

from bayescheck.analysis.density import Density
from bayescheck.analysis.orthants import Orthant
from bayescheck.models.columns import Array

type Objective = Callable[[Array], tuple[float, Array]]
"""A height and its gradient."""
type Maximiser = Callable[..., Array]
"""Takes the number of coordinates, an objective, and SciPy's method and options. It starts at 0."""

ROUNDING_DIP = 1e-3
"""A dip in the log density shallower than this is rounding, not a valley between two peaks."""
CLIFF = 0.01
"""A fall in the log density that neither rounding nor a tiny step on a smooth peak explains."""
POLE = 1e-6
"""A log density that still climbs at this slope, next to a bound, has no limit there."""

_FLAT_GRADIENT = 1e-8
"""In standardised coordinates, so the optimiser stops this many widths from the peak."""
_STEP = 1e-4
"""In widths: how close to its peak an optimum must be, a tenth of what the mode check allows."""
_LAST_GAIN = 1e-6
"""A climb towards a bound is over when going all the way would gain less than this."""
_MOST_FRAMES = 24
"""Each lets coordinates cross their kinks once."""
_SHARES = np.unique(np.concatenate([0.5 ** np.arange(1, 50), 1 - 0.5 ** np.arange(1, 50), [0, 1]]))


@dataclass(frozen=True)
class Optimum:
    """Where a climb ended, in free coordinates."""

    point: Array
    scale: Array
    """The peak's own width along each axis."""
    height: float
    converged: bool

    @property
    def log_mass(self) -> float:
        """Roughly, and up to a constant that all peaks share."""
        return float(self.height + np.log(self.scale).sum())

    def is_at(self, other: Optimum) -> bool:
        return bool((np.abs(self.point - other.point) <= 10 * _STEP * self.scale).all())


def with_scipy(
    size: int, objective: Objective, method: str, bounds: Any = None, **options: Any
) -> Array:
    from scipy.optimize import minimize

    def loss(z: Array) -> tuple[float, Array]:
        height, gradient = objective(z)
        return -height, -gradient

    if method == "Nelder-Mead":
        found = minimize(lambda z: loss(z)[0], np.zeros(size), method=method, options=options)
    else:
        found = minimize(
            loss, np.zeros(size), method=method, jac=True, bounds=bounds, options=options
        )
    return np.asarray(found.x)


def climb_from(
    density: Density, starts: Iterable[Array], maximise: Maximiser = with_scipy
) -> list[Optimum]:
    """One optimum for each hill that holds a start; the highest first."""
    optima: list[Optimum] = []
    for start in starts:
        if np.isfinite(density.log(start)[0]) and not any(
            only_rises(density, start, optimum.point) for optimum in optima
        ):
            optima.append(climb(density, start, maximise))
    optima.sort(key=lambda optimum: -optimum.height)
    # A curved ridge leads to a peak that no straight path rises to.
    return [one for i, one in enumerate(optima) if not any(map(one.is_at, optima[:i]))]


def climb(density: Density, point: Array, maximise: Maximiser = with_scipy) -> Optimum:
    if density.stiffness is not None:
        return _climb_in_frames(density, point, maximise)
    scale = density.local_scale(point)
    for attempt in (_by_height, _by_height, _by_slope, _by_simplex, _by_height):
        found = point + scale * attempt(density, point, scale, maximise)
        before, after = density.log(np.array([point, found]))
        if after >= before - CLIFF:
            point, scale = found, density.local_scale(found)
        if converged := _is_optimum(density, point, scale):
            break
    return Optimum(point, scale, float(density.log(point)[0]), converged)


def _climb_in_frames(density: Density, point: Array, maximise: Maximiser) -> Optimum:
    """Along a ridge too narrow for the axes, and on one side of each kink at a time."""
    attempts = cycle((_by_height, _by_height, _by_slope))
    scale, converged = density.local_scale(point), False
    for attempt in islice(attempts, _MOST_FRAMES):
        side = Orthant.around(density, point, scale)
        if converged := side.is_level(_STEP) and _is_optimum(density, point, scale):
            break
        if not (size := side.steps.shape[1]):
            break
        within = partial(maximise, bounds=side.bounds)
        z = attempt(density.mapped(side.origin, side.steps), np.zeros(size), np.ones(size), within)
        if density.log(found := side.point_at(z))[0] >= density.log(point)[0] - CLIFF:
            point, scale = found, density.local_scale(found)
    return Optimum(point, scale, float(density.log(point)[0]), converged)


def _by_height(density: Density, origin: Array, scale: Array, maximise: Maximiser) -> Array:
    options = {"ftol": 0, "gtol": _FLAT_GRADIENT, "maxiter": 200 + 20 * density.size, "maxls": 50}
    return maximise(density.size, _standardised(density, origin, scale), "L-BFGS-B", **options)


def _by_slope(density: Density, origin: Array, scale: Array, maximise: Maximiser) -> Array:
    """Where rounding hides the last of the rise, integrate it from the gradient instead."""

    def objective(z: Array) -> tuple[float, Array]:
        slopes = density.log_and_gradient(origin + scale * z * [[0], [0.5], [1]])[1] * scale
        return float([1 / 6, 4 / 6, 1 / 6] @ slopes @ z), slopes[-1]

    return maximise(density.size, objective, "L-BFGS-B", ftol=0, gtol=_FLAT_GRADIENT, maxiter=50)


def _by_simplex(density: Density, origin: Array, scale: Array, maximise: Maximiser) -> Array:
    """At a kink or a cliff, gradients mislead."""
    simplex = 0.1 * np.eye(density.size + 1, density.size, -1)
    options = {"initial_simplex": simplex, "xatol": _STEP / 1000, "fatol": np.inf, "maxiter": 1000}
    return maximise(density.size, _standardised(density, origin, scale), "Nelder-Mead", **options)


def _standardised(density: Density, origin: Array, scale: Array) -> Objective:
    base = density.log(origin)[0]

    def objective(z: Array) -> tuple[float, Array]:
        height, gradient = density.log_and_gradient(origin + scale * z)
        return max(height[0] - base, -1e100), gradient[0] * scale

    return objective


def _is_optimum(density: Density, point: Array, scale: Array) -> bool:
    """Whether each side slopes back, drops off a cliff, or runs level to a bound."""
    steps = np.diag(np.maximum(_STEP * scale, 2 * np.spacing(np.abs(point))))
    height = density.log(point)[0]
    for sign in (-1, 1):
        heights, gradients = density.log_and_gradient(point + sign * steps)
        turns = (sign * np.diag(gradients) <= 0) | (heights < height - CLIFF)
        gains = density.log(point + sign * 10 * np.eye(density.size)) - height
        if not (turns | (density.space.curved & (np.abs(gains) < _LAST_GAIN))).all():
            return False
    return True


def only_rises(density: Density, start: Array, end: Array) -> bool:
    """Whether the straight path between two points crosses no valley."""
    heights = density.log(start + _SHARES[:, None] * (end - start))
    return bool((heights >= np.maximum.accumulate(heights) - ROUNDING_DIP).all())


def depths_along(heights: Array) -> Array:
    """How far each point of a path lies below the lower of the highest points on either side."""
    rims = np.minimum(np.maximum.accumulate(heights), np.maximum.accumulate(heights[::-1])[::-1])
    return np.asarray(np.nan_to_num(rims - heights, nan=0))
