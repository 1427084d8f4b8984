"""Which moments a density has, read from how it decays 1e60 to 1e90 widths from its peak."""

from math import inf, log

import numpy as np
from scipy.special import logsumexp

from bayescheck.analysis.backend.density import Density
from bayescheck.models.columns import Array

_FAR_OCTAVES = np.array([200.0, 250.0, 300.0])


def tail_index(density: Density, axis: int, centre: Array, scale: Array) -> float:
    """The order below which the marginal's moments exist. At 0 or less it is improper."""
    sides = zip((-1, 1), density.supports[axis].bounded, strict=True)
    return min(
        (_side(density, axis, s, centre, scale) for s, bound in sides if not bound), default=inf
    )


def _side(density: Density, axis: int, sign: int, centre: Array, scale: Array) -> float:
    places, log_steps = _octaves(density, axis, centre, scale, sign * _FAR_OCTAVES)
    masses = log_steps + [_log_marginal(density, axis, place, centre, scale) for place in places]
    if not np.isfinite(masses).all():
        return inf
    nearer, further = -np.diff(masses) / (50 * log(2))
    # A steepening tail, such as a log-normal's, outruns every power. Rounding the index keeps a
    # Student-t with 2 degrees of freedom from seeming to have a variance.
    return inf if further > max(nearer, 0) + 1e-3 else round(float(further), 6)


def _octaves(
    density: Density, axis: int, centre: Array, scale: Array, octaves: Array
) -> tuple[Array, Array]:
    """Points whose values lie in doubling steps from the centre, and the log of each step."""
    if any(density.supports[axis].bounded):
        return centre[axis] + octaves * log(2), np.zeros(len(octaves))
    distances = scale[axis] * 2.0 ** (np.abs(octaves) - 10)
    return centre[axis] + np.sign(octaves) * distances, np.log(distances)


def _log_marginal(density: Density, axis: int, place: float, centre: Array, scale: Array) -> float:
    """Up to a factor that is the same at each far point, since a power law looks alike at all."""
    point = density.along(axis, centre, np.array([place]))[0]
    if density.size == 1:
        return float(density.log(point)[0])
    others, log_steps = _octaves(density, 1 - axis, centre, scale, np.arange(-340.0, 341))
    return float(logsumexp(density.log(density.along(1 - axis, point, others)) + log_steps))
