"""Bounds that the data set on a parameter, as the largest observation does on a Uniform's end."""

import numpy as np

from bayescheck.analysis.density import Density, along
from bayescheck.analysis.optimum import Optimum
from bayescheck.models.columns import Array
from bayescheck.models.parameters import ROUNDS_TO_BOUND, Support

_LADDER = 2.0 ** np.arange(-2, 11)
"""In the peak's widths."""
_NEAR = 8
_SHEER = 30.0
"""A zero that is not near, and comes only after this fall in the log, may be an overflow."""
_TRIALS = 40
_ZERO = 1e-12
"""In the peak's widths: a wall this near to 0 is at 0."""


def find_walls(density: Density, peak: Optimum, others: Array) -> dict[str, list[Support]]:
    """The intervals of each variable that has a wall. No point of `others` may lie beyond one."""
    space, found = density.space, {}
    jitter = np.random.default_rng(0).normal(size=(_TRIALS, density.size))
    trials = np.vstack([peak.point + 2 * peak.scale * jitter, others])
    for variable in (one for one in space if one.is_box):
        axes = space.coordinates([variable.name]).tolist()
        supports = [
            Support(*(_end(density, peak, trials, axis, support, sign) for sign in (-1, 1)))
            for axis, support in zip(axes, variable.ranges, strict=True)
        ]
        if tuple(supports) != variable.ranges:
            found[variable.name] = supports
    return found


def _end(
    density: Density, peak: Optimum, trials: Array, axis: int, support: Support, sign: int
) -> float:
    bound, width = support.lower if sign < 0 else support.upper, peak.scale[axis]
    places = peak.point[axis] + sign * width * np.append(0, _LADDER)
    places = places[np.abs(places) < ROUNDS_TO_BOUND] if any(support.bounded) else places
    possible = np.isfinite(density.log(along(axis, peak.point, places)))
    if possible.all() or not possible[0] or possible[(first := possible.argmin()) :].any():
        return bound
    inside, outside = places[first - 1 : first + 1]
    while (middle := (inside + outside) / 2) not in (inside, outside):
        if np.isfinite(density.log(along(axis, peak.point, [middle]))[0]):
            inside = middle
        else:
            outside = middle
    fall = peak.height - density.log(along(axis, peak.point, [inside]))[0]
    if fall > _SHEER and abs(inside - peak.point[axis]) > _NEAR * width:
        return bound
    # A wall that moves with the other parameters is no bound on this one.
    for place in (outside, *places[first:]):
        moved = trials.copy()
        moved[:, axis] = place
        if np.isfinite(density.log(moved)).any():
            return bound
    value = float(support.to_value(inside))
    return 0.0 if not any(support.bounded) and abs(value) < _ZERO * width else value
