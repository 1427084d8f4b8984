"""A trapezoid rule for two hyperparameters, which shares no node or weight with the quadrature.

The second is stretched by a sinh about a given centre. At each of its nodes the first is stretched
about its own conditional mode, so the rule follows a ridge or a funnel.
"""

from functools import cache

import numpy as np
from scipy.special import logsumexp

from bayescheck.analysis.density import Density
from bayescheck.analysis.groups.rule import Rule, Rules
from bayescheck.analysis.ridge import ridge
from bayescheck.models.columns import Array

_CORE = 2.0
"""In scales. Nodes are evenly spaced within this, and ever further apart beyond it."""
FAR = 120.0
"""The furthest from the centre that a log or logit is valued, so that priors stay within floats."""
_GOLDEN = (5**0.5 - 1) / 2


def trapezoid(density: Density, centre: Array, scale: Array, reach: Array) -> Rules:
    """The rule at any level on each axis. Level 0 is one node, and each next one halves a step."""

    @cache
    def lines(level: int) -> tuple[Array, Array, Array, Array]:
        z, log_steps = _stretched(level, reach[1] / scale[1], np.zeros(1))
        v = centre[1] + scale[1] * z[0]
        return v, log_steps[0] + np.log(scale[1]), *ridge(density, v, centre[0], scale[0])

    @cache
    def rule(first_level: int, second_level: int) -> Rule:
        v, log_v_steps, modes, widths = lines(second_level)
        # Staggered lines resolve a posterior far narrower than the step along any one of them.
        offsets = (np.arange(len(v)) * _GOLDEN + 0.5) % 1 - 0.5
        z, log_steps = _stretched(first_level, reach[0] / widths.min(), offsets)
        u = modes[:, None] + widths[:, None] * z
        within = np.abs(u - centre[0]) <= reach[0]
        points = np.stack(np.broadcast_arrays(u, v[:, None]), axis=-1)[within]
        log_areas = log_steps + (log_v_steps + np.log(widths))[:, None]
        logs = density.log(points) + log_areas[within]
        log_integral = float(logsumexp(logs))
        weights = np.exp(logs - log_integral)
        kept = weights > 0
        return Rule(_values(density, points[kept], centre), weights[kept], log_integral)

    return rule


def _stretched(level: int, reach: float, offsets: Array) -> tuple[Array, Array]:
    """Nodes in scales, and the logs of their weights: one line for each offset, given in steps."""
    if level == 0:
        return np.zeros((len(offsets), 1)), np.zeros((len(offsets), 1))
    step = 2.0 ** (2 - level)
    count = int(_CORE * np.arcsinh(reach / _CORE) / step)
    t = step * (np.arange(-count, count + 1) + offsets[:, None]) / _CORE
    return _CORE * np.sinh(t), np.log(step * np.cosh(t))


def _values(density: Density, points: Array, centre: Array) -> Array:
    reach = np.where(density.space.curved, FAR, np.inf)
    free = points.clip(centre - reach, centre + reach).T
    values = np.array([s.to_value(u) for s, u in zip(density.space.ranges, free, strict=True)])
    inside = [[np.nextafter(support.upper, -np.inf)] for support in density.space.ranges]
    return np.asarray(np.minimum(values, inside))
