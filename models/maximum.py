"""Maximum likelihood by SciPy's optimiser, where there is no formula."""

from collections.abc import Callable, Sequence

import numpy as np

from bayescheck.models.columns import Array
from bayescheck.models.kernels import Kernel
from bayescheck.models.linear import frame_of
from bayescheck.models.parameters import ParameterSpace

type Height = Callable[[Array], Array]
"""Of rows of free coordinates."""

_RESTARTS = 6
_STEP = 1e-3
"""In standard errors, for a slope. Neither rounding nor skew then moves the peak by 1e-6."""
_ARRIVED = 1e-4
"""In standard errors."""
_ONWARDS, _FALL = 3.0, 1e-4
"""A likelihood that falls by less, over this step in a log, has its supremum at a bound."""


def maximum(
    kernel: Kernel, space: ParameterSpace, stiffness: Array, guesses: Sequence[Sequence[float]]
) -> Array:
    """The highest of the peaks that are climbed to. All NaN if the highest climb finds none."""

    def height(points: Array) -> Array:
        heights = kernel.log_likelihood(*space.split(space.to_values(points)))
        return np.where(np.isnan(heights), -np.inf, heights)

    sides = _ONWARDS * np.eye(space.free_size)[space.curved]
    frame, starts = frame_of(stiffness), space.to_free(np.array(guesses))
    ends = [_peak(height, start, frame, np.vstack([sides, -sides])) for start in starts]
    point, is_peak = max(ends, key=lambda end: height(end[0][None])[0] + _FALL * end[1])
    return space.to_values(point) if is_peak else np.full(len(point), np.nan)


def blur_of(height: Height, point: Array, frame: Array) -> float:
    """In the frame's units: the distance from a peak within which rounding hides its fall."""
    heights = height(point + np.outer(np.arange(8) * _STEP / 10, frame.mean(axis=1)))
    return float(3 * np.sqrt(np.abs(np.diff(heights, 3)).max() / 4 + np.spacing(abs(heights[0]))))


def _peak(height: Height, point: Array, frame: Array, sides: Array) -> tuple[Array, bool]:
    for _ in range(_RESTARTS):
        blur = blur_of(height, point, frame)
        z, slope, covariance = _climb(height, point, frame, max(_STEP, 100 * blur))
        point = point + frame @ z
        if (height(point + sides) > height(point[None]) - _FALL).any():
            break
        spreads, ways = np.linalg.eigh(covariance)
        root = ways * np.sqrt(np.abs(spreads))
        if np.abs([*z, *(slope @ root)]).max() < max(_ARRIVED, blur):
            return point, True
        frame = frame @ root
    return point, False


def _climb(height: Height, origin: Array, frame: Array, step: float) -> tuple[Array, ...]:
    """In the frame's units: where it ended, the slope there, and the inverse curvature."""
    from scipy.optimize import minimize

    base, steps = height(origin[None])[0], step * frame.T

    def loss(z: Array) -> float:
        return float(base - height((origin + frame @ z)[None])[0])

    def slope(z: Array) -> Array:
        below, above = (height(origin + frame @ z + side * steps) for side in (-1, 1))
        return np.asarray(np.nan_to_num((below - above) / (2 * step)))

    options = {"gtol": _ARRIVED / 100, "xrtol": 1e-12, "maxiter": 100}
    found = minimize(loss, np.zeros(len(origin)), jac=slope, method="BFGS", options=options)
    return found.x, found.jac, np.nan_to_num(found.hess_inv)
