"""Quantiles of many mixtures at once."""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtri

from bayescheck.analysis.groups.distinct import Indices
from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import GroupDistribution, Numbers
from bayescheck.models.parameters import Support

_SOLVED = 2e-4
"""In normal scores. One more secant step is taken from there, which gains several digits."""
_REACH = 300.0
"""In the arcsinh of steps from the guess: beyond any quantile, yet clear of overflow."""
_LEAST = 1e-300
"""As near to zero as a quantile is followed."""
_MOST_STEPS = 200
"""Enough for bisection alone to exhaust a float."""


def quantiles(
    parts: GroupDistribution, weights: Array, p: float, guess: Array, alike: GroupDistribution
) -> Array:
    """`parts` is mixture by component, and `alike` has the rough size and place of each mixture."""
    support = parts.support

    def cdf(values: Array, rows: Indices) -> Array:
        return np.asarray(parts[rows].free_cdf(support.to_free(values)[:, None]) @ weights)

    return inverted(cdf, support, p, *_start(guess, alike))


def inverted(
    cdf: Callable[[Array, Indices], Array],
    support: Support,
    p: Numbers,
    start: Array,
    step: Array,
    near: float = _SOLVED,
    is_smooth: bool = True,
) -> Array:
    """Where each of many distribution functions reaches `p`. One normal score is roughly `step`
    on the free coordinate, and the search begins at `start`.

    The secant method, on the normal score of the distribution function against the free
    coordinate, where it is nearly a straight line. It bisects when it would leave its bracket.
    Once it is `near`, it takes one more step, unless that may cross a valley between two modes.
    """
    scores = np.broadcast_to(ndtri(p), len(start))

    def value(t: Array, rows: Array) -> Array:
        return support.to_value(start[rows] + step[rows] * np.sinh(t))

    found, rows = np.full(len(start), np.nan), np.arange(len(start))
    t, low, high = (np.full(len(start), place) for place in (0.0, -_REACH, _REACH))
    last_t = last_excess = np.full(len(start), np.nan)
    for count in range(_MOST_STEPS):
        excess = ndtri(cdf(value(t, rows), rows).clip(0, 1)) - scores[rows]
        low, high = np.where(excess < 0, t, low), np.where(excess > 0, t, high)
        slope = (excess - last_excess) / (t - last_t) if count else 1.0
        secant = t - excess / slope
        inside = (low < secant) & (secant < high)
        solved = (np.abs(excess) < near) & (count > 0)
        inside &= is_smooth | ~solved
        following = np.where(inside, secant, np.where(solved, t, (low + high) / 2))
        top = value(high, rows)
        solved |= top - value(low, rows) <= 2 * np.spacing(np.abs(top)) + _LEAST
        solved |= (high - low <= 2 * np.spacing(np.abs(t))) | (excess == 0)
        found[rows[solved]] = value(np.where(excess == 0, t, following), rows)[solved]
        going = ~solved & ~np.isnan(excess)
        if not going.any():
            break
        last_t, last_excess = t[going], excess[going]
        rows, t, low, high = rows[going], following[going], low[going], high[going]
    return np.where(np.abs(found) < _LEAST, 0, found)


def _start(guess: Array, alike: GroupDistribution) -> tuple[Array, Array]:
    """The guess as a free coordinate, and roughly how far one normal score moves it."""
    support = alike.support
    if not any(support.bounded):
        return guess, alike.sd
    inside = np.nan_to_num(guess).clip(_LEAST / 2, np.nextafter(support.upper, 0))
    step = alike.sd / np.exp(support.log_jacobian(support.to_free(alike.mean)))
    return support.to_free(inside), np.where(step > 0, np.minimum(step, 1), 1)
