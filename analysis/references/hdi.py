"""The region of highest density."""

from bisect import bisect_left

import numpy as np

from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import Marginal

_LEVEL_TIE = 1e-7
"""Log densities this close are one plateau. Interpolation and rounding stay below it."""
_SLIVER = 1e-7
"""A piece with less than this share of the region's mass is rounding."""
_FLOOR = -1e300
"""Stands for the log of zero, which root finders cannot take."""


def highest_density(marginal: Marginal, mass: float) -> tuple[tuple[float, float], ...]:
    """The pieces in ascending order. Where the edge falls on a plateau, many regions are equally
    short, and this is the one that grows evenly from whatever stands higher."""
    from scipy.optimize import brentq

    lower, upper = marginal.support.lower, marginal.support.upper
    grid = np.setdiff1d(_extended(marginal), [lower, upper])
    if len(grid) < 2:  # all of the mass lies within rounding of a bound
        return (tuple(marginal.ppf(np.array([1 - mass, 1 + mass]) / 2).tolist()),)
    heights = np.fmax(marginal.logpdf(grid), _FLOOR)
    # Evaluated alone, a point can round to the other side of a level that its height sets.
    known = dict(zip(grid.tolist(), heights.tolist(), strict=True))

    def above(level: float) -> Array:
        def excess(x: float) -> float:
            return float((known[x] if x in known else np.fmax(marginal.logpdf(x), _FLOOR)) - level)

        high = heights >= level
        crossings = np.flatnonzero(np.diff(high))
        ends = [brentq(excess, *grid[i : i + 2], xtol=1e-300, disp=False) for i in crossings]
        first = [lower if np.isfinite(lower) else grid[0]] * int(high[0])
        last = [upper if np.isfinite(upper) else grid[-1]] * int(high[-1])
        return np.reshape([*first, *ends, *last], (-1, 2))

    def surplus(level: float) -> float:
        return float(np.diff(marginal.cdf(above(level))).sum() - mass)

    # Heights can span 1e100, too much for a root finder, so the level is bracketed by rank.
    levels = np.unique(heights[heights > _FLOOR])
    levels = np.r_[levels[0] - 1, levels, np.nextafter(levels[-1], np.inf)]
    rank = bisect_left(levels, True, key=lambda level: surplus(level) < 0)
    if 0 < rank < len(levels):
        level = brentq(surplus, *levels[rank - 1 : rank + 1], xtol=_LEVEL_TIE / 1000)
    else:
        level = levels[min(rank, len(levels) - 1)]
    outer = above(level - _LEVEL_TIE)
    region = _filled(marginal, above(level + _LEVEL_TIE), outer, mass)
    kept = np.diff(marginal.cdf(region))[:, 0] > _SLIVER * min(mass, 1 - mass)
    # If no piece seems to hold anything, the mass lies within rounding of a bound.
    return tuple(
        (float(low), float(high)) for low, high in (region[kept] if kept.any() else region)
    )


def _extended(marginal: Marginal) -> Array:
    """A steep side can still be denser, past its last quantile, than the far end of a long tail."""
    grid = marginal.grid()
    free = marginal.support.to_free(grid)
    if len(free := free[np.isfinite(free)]) < 2:
        return grid
    steps = np.ptp(free) * 2.0 ** np.arange(-12, 1)
    return np.append(grid, marginal.support.to_value([free[0] - steps, free[-1] + steps]))


def _filled(marginal: Marginal, inner: Array, outer: Array, mass: float) -> Array:
    """Grow the `inner` pieces within the `outer` ones until they hold the mass."""
    from scipy.optimize import brentq

    room, cores = marginal.cdf(outer), marginal.cdf(inner)
    # A plateau with nothing above it grows from its middle.
    bare = ~((room[:, :1] <= cores[:, 0]) & (cores[:, 1] <= room[:, 1:])).any(axis=1)
    cores = np.vstack([cores, np.repeat(room[bare].mean(axis=1, keepdims=True), 2, axis=1)])
    cores = cores[np.argsort(cores[:, 0])]
    owners = np.searchsorted(room[:, 0], cores[:, 0], side="right") - 1

    def grown(step: float) -> Array:
        pieces = np.clip(cores + np.array([-step, step]), room[owners, :1], room[owners, 1:])
        pieces[1:, 0] = np.maximum(pieces[1:, 0], pieces[:-1, 1])
        return np.asarray(pieces)

    def surplus(step: float) -> float:
        return float(np.diff(grown(step)).sum() - mass)

    if surplus(0) >= 0 or surplus(1) <= 0:  # floats are too coarse to come any closer
        return inner if surplus(0) >= 0 else outer
    pieces = grown(brentq(surplus, 0, 1, xtol=1e-16))
    ends = np.where(pieces == room[owners], outer[owners], marginal.ppf(pieces)).ravel()
    joins = np.flatnonzero((owners[1:] == owners[:-1]) & (pieces[1:, 0] == pieces[:-1, 1]))
    return np.delete(ends, np.append(2 * joins + 1, 2 * joins + 2)).reshape(-1, 2)
