"""Which moments a density has, read from how it decays 1e60 to 1e90 widths from its peak."""

from math import inf, log

import numpy as np
from scipy.special import logsumexp

from bayescheck.analysis.density import Density, along
from bayescheck.models.columns import Array

_FAR_OCTAVES = np.array([200.0, 250.0, 300.0])
_STEEPENING = 1e-3
"""An index that grows by more than this between two far stretches is no power law's."""
_DIGITS = 9
"""Unrounded, a Student-t with 2 degrees of freedom might seem to have a variance."""


def tail_indices(density: Density, axis: int, centre: Array, scale: Array) -> tuple[float, float]:
    """For each side, the order below which the marginal's moments exist; 0 or less is improper."""
    has_lower, has_upper = density.space.ranges[axis].bounded
    lower = inf if has_lower else _side(density, axis, -1, centre, scale)
    return lower, inf if has_upper else _side(density, axis, 1, centre, scale)


def _side(density: Density, axis: int, sign: int, centre: Array, scale: Array) -> float:
    places, log_steps = _octaves(density, axis, centre, scale, sign * _FAR_OCTAVES)
    masses = log_steps + [_log_marginal(density, axis, place, centre, scale) for place in places]
    if not np.isfinite(masses).all():
        return inf
    nearer, further = -np.diff(masses) / (50 * log(2))
    # A steepening tail, such as a log-normal's, outruns every power.
    return inf if further > max(nearer, 0) + _STEEPENING else round(float(further), _DIGITS)


def _octaves(
    density: Density, axis: int, centre: Array, scale: Array, octaves: Array
) -> tuple[Array, Array]:
    """Points whose values lie in doubling steps from the centre, and the log of each step."""
    if any(density.space.ranges[axis].bounded):
        return centre[axis] + octaves * log(2), np.zeros(len(octaves))
    distances = scale[axis] * 2.0 ** (np.abs(octaves) - 10)
    return centre[axis] + np.sign(octaves) * distances, np.log(distances)


def _log_marginal(density: Density, axis: int, place: float, centre: Array, scale: Array) -> float:
    """Up to a factor that is the same at each far point, since a power law looks alike at all."""
    point = along(axis, centre, np.array([place]))[0]
    if density.size == 1:
        return float(density.log(point)[0])
    others, log_steps = _octaves(density, 1 - axis, centre, scale, np.arange(-340.0, 341))
    return float(logsumexp(density.log(along(1 - axis, point, others)) + log_steps))
