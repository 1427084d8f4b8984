"""The likelihood of one parameter. Where there are others, it is the profile likelihood: at each
value, the highest that any values of the others give."""

from collections.abc import Callable

import numpy as np

from bayescheck.models.columns import Array
from bayescheck.models.families.model import FamilyModel
from bayescheck.models.kernels import Binomial

_KNOTS, _KNOTS_FOR_MANY_ROWS = 40, 8
"""Values at which the others are maximised over. With many rows the log is all but a parabola."""
_ABOVE_THE_MLE = 1e-3
"""In the log. A profile that rises further has found a ridge or a pole, and is not drawn."""
_NEGLIGIBLE = 15
"""In the log: this far below its top, a curve lies on the axis."""


def relative_likelihood(model: FamilyModel, index: int, x: Array) -> Array | None:
    """At increasing values `x`, over its maximum. None if that does not exist."""
    kernel, stats = model.likelihood, model.statistics
    if not stats.n:
        return None
    if model.space.is_simplex:  # the other shares are best in proportion to their counts
        kernel = Binomial(stats.total[index], stats.n - stats.total[index])
    elif len(model.space.names) > 1:
        return _profile(model, index, x)
    logs, top = kernel.log_likelihood(x), kernel.log_likelihood(model.mle[index])
    return np.asarray(np.exp(logs - np.fmax(np.nanmax(logs), top)))


def _profile(model: FamilyModel, index: int, x: Array) -> Array | None:
    from scipy.interpolate import CubicSpline

    space = model.family.space
    best, places = space.to_free(model.mle), space.ranges[index].to_free(x)

    def height(point: Array) -> float:
        log = model.likelihood.log_likelihood(*space.to_values(point))
        return float(np.nan_to_num(log, nan=-np.inf, neginf=-np.inf))

    if not (np.isfinite(best).all() and np.isfinite(top := height(best))):
        return None
    count = _KNOTS_FOR_MANY_ROWS if model.is_costly else _KNOTS
    # Evenly spaced in the value and in its log, since the curve may be steep in either.
    even = np.linspace(x[0], x[-1], count)
    knots = np.linspace(places[0], places[-1], count)
    if np.ptp(places) > 1 and space.curved[index]:
        knots = np.union1d(knots, space.ranges[index].to_free(even[1:-1]))
    logs = {best[index]: 0.0}
    for side in (knots[knots < best[index]][::-1], knots[knots > best[index]]):
        point = best.copy()
        for knot in side:
            point[index] = knot
            point = _climbed(lambda at: height(at) - top, point, index)
            logs[knot] = log = height(point) - top
            if log < -_NEGLIGIBLE:
                break
    reached, heights = np.transpose(sorted(logs.items()))
    if len(logs) < 3 or not np.isfinite(heights).all() or heights.max() > _ABOVE_THE_MLE:
        return None
    spline = CubicSpline(reached, heights)
    return np.asarray(np.exp(spline(places.clip(reached[0], reached[-1])).clip(max=0)))


def _climbed(height: Callable[[Array], float], start: Array, held: int) -> Array:
    from scipy.optimize import minimize

    def whole(others: Array) -> Array:
        return np.insert(others, held, start[held])

    options = {"xtol": 1e-3, "ftol": 1e-5}
    found = minimize(
        lambda others: -height(whole(others)),
        np.delete(start, held),
        method="Powell",
        options=options,
    )
    return whole(found.x)
