"""Every peak of a density in one or two parameters, found by scanning lines.

This is the reference's own search. It shares nothing with `pm.find_MAP` but the density.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bayescheck.analysis.density import USUAL, Density, along
from bayescheck.analysis.optimum import CLIFF, POLE, ROUNDING_DIP, only_rises
from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import Mode
from bayescheck.models.distributions.mixture import TIE
from bayescheck.models.parameters import EDGE

_DISTANCES = 2.0 ** np.arange(-80, 81)
_LADDER = np.concatenate([-_DISTANCES[::-2], [0], _DISTANCES[::2]])
_MOST_LADDERS = 12
_MOST_LINES = 3
_MOST_PEAKS = 50
_PLATEAU = 0.05
"""A top that is exactly level over this share of its width has no single highest point."""
_NEAR_BOUND = 15
"""A path whose free coordinate gets this far has reached the bound, to 3e-7."""
_HOPELESS = 1e6
"""A bound this far below the highest point is no rival, and its rounding would mislead."""
_HEIGHT_ROUNDING = 1e-13
"""Relative to a log density, which is a sum of a few hundred rounded terms at most."""


@dataclass(frozen=True)
class Peak:
    point: Array
    height: float
    """The log density; infinite if it grows without limit towards a bound."""
    on_edge: bool


def find_peaks(density: Density, landmarks: list[Array]) -> list[Peak]:
    """Highest first. `landmarks` holds, for each axis, free coordinates near which to look."""
    ladders = [_with_ladders(marks) for marks in landmarks]
    if density.size == 1:
        peaks = _line_peaks(density, 0, np.zeros(1), ladders[0])
    else:
        peaks = []
        for crossing in _crossings(density, landmarks, ladders[0]):
            for branch in _line_peaks(density, 1, crossing, ladders[1]):
                if not any(only_rises(density, branch.point, peak.point) for peak in peaks):
                    peaks.append(_ascend(density, branch))
    distinct: list[Peak] = []
    for peak in sorted(peaks, key=lambda peak: -peak.height):
        if not any(_same(density, peak, other) for other in distinct):
            distinct.append(peak)
    return distinct


def highest(density: Density, peaks: list[Peak]) -> Mode:
    """What kind of mode the density has, and where."""
    if not peaks or (len(peaks) > 1 and peaks[1].height >= peaks[0].height - TIE):
        return Mode("none")
    top = peaks[0]
    if not top.on_edge:
        steps = np.diag(_PLATEAU * density.half_widths(top.point).max(axis=0))
        steps[:, density.space.curved] = np.minimum(steps[:, density.space.curved], _PLATEAU)
        beside = density.log_and_gradient(top.point + np.vstack([steps, -steps]))
        if ((beside[0] == top.height) & (beside[1] == 0).any(axis=1)).any():
            return Mode("none")  # a plateau
    return Mode("boundary" if top.on_edge else "interior", values_at(density, top))


def values_at(density: Density, peak: Peak) -> tuple[float, ...]:
    """A peak at the edge of a free coordinate lies on the bound itself."""
    values = []
    for support, free in zip(density.space.ranges, peak.point, strict=True):
        at_bound = any(support.bounded) and abs(free) == EDGE
        bound = support.lower if free < 0 else support.upper
        values.append(float(bound if at_bound else support.to_value(free)))
    return tuple(values)


def _crossings(density: Density, landmarks: list[Array], ladder: Array) -> Iterator[Array]:
    """Points of the first axis at which to scan the second."""
    for other in _thinned(landmarks[1], _MOST_LINES):
        yield from (peak.point for peak in _line_peaks(density, 0, np.array([0, other]), ladder))
    # Data that conflict with the prior on a mean have a second peak there, at a far larger sigma.
    for mark in _thinned(landmarks[0], 2 * _MOST_LINES):
        yield np.array([mark, landmarks[1][0]])


def _thinned(marks: Array, most: int) -> Array:
    return np.take(marks, np.unique(np.linspace(0, len(marks) - 1, most).astype(int)))


def _with_ladders(marks: Array) -> Array:
    return np.append(marks, [_ladder_from(mark) for mark in _thinned(marks, _MOST_LADDERS)])


def _ladder_from(place: float) -> Array:
    return np.asarray(place + _LADDER * (abs(place) if abs(place) > USUAL else 1))


def _line_peaks(density: Density, axis: int, through: Array, places: Array) -> list[Peak]:
    support = density.space.ranges[axis]
    places = np.unique(np.clip(places, -EDGE, EDGE) if any(support.bounded) else places)
    heights, gradients = density.log_and_gradient(along(axis, through, places))
    slopes, finite = gradients[:, axis], np.flatnonzero(np.isfinite(heights))
    if not len(finite):
        return []
    with np.errstate(invalid="ignore"):
        rises = np.diff(heights)
    # A peak lies where the slope turns, or where a climb ends in a cliff.
    turns = (slopes[:-1] > 0) & ((slopes[1:] <= 0) | (rises < -CLIFF))
    turns |= (slopes[1:] < 0) & (rises > CLIFF)
    peaks = []
    for sign, outwards in ((-1, finite[::-1]), (1, finite)):
        # Rounding ends some densities early, once their value can no longer be told from a bound.
        if not (any(support.bounded) and sign * places[outwards[-1]] > _NEAR_BOUND):
            continue
        height, level = _at_bound(heights[outwards], sign * slopes[outwards])
        if height > heights.max() - _HOPELESS:
            point = along(axis, through, [sign * EDGE])[0]
            peaks.append(Peak(point, height, True))
            # Turns on the level stretch before the bound are rounding.
            turns[slice(outwards[level], None) if sign > 0 else slice(outwards[level])] = False
    brackets = np.flatnonzero(turns)
    for i in brackets[np.argsort(-heights[brackets])][:_MOST_PEAKS]:
        place = _refined(density, axis, through, places[i], places[i + 1])
        height, value = (
            float(density.log(along(axis, through, [place]))[0]),
            support.to_value(place),
        )
        # Where the value rounds to a bound, a turn in the slope is that rounding's doing.
        gaps = np.abs(value - np.array([support.lower, support.upper]))
        on_edge = bool(abs(place) > _NEAR_BOUND and gaps.min() <= 4 * np.spacing(abs(value)))
        place = np.sign(place) * EDGE if on_edge else place
        peaks.append(Peak(along(axis, through, [place])[0], height, on_edge))
    return peaks


def _at_bound(heights: Array, slopes: Array) -> tuple[float, int]:
    """For a path out to a bound: the height there, or minus infinity if it is no peak; and the
    last step before the path levels off."""
    tie = TIE + _HEIGHT_ROUNDING * abs(heights[-1])
    uneven = np.flatnonzero(np.abs(heights - heights[-1]) > tie)
    last = int(uneven.max(initial=0))
    if slopes[-1] > POLE:
        return np.inf, last
    if not len(uneven):
        return heights[-1], 0
    # A peak may stand less than rounding above the bound. Its slope still turns just once.
    signs = np.sign(slopes[last:][slopes[last:] != 0])
    descends = len(signs) > 1 and signs[-1] < 0 and np.count_nonzero(np.diff(signs)) <= 1
    return (-np.inf if descends or heights[last] > heights[-1] else heights[-1]), last


def _refined(density: Density, axis: int, through: Array, low: float, high: float) -> float:
    """Zoom in by height, then finish on the slope, which rounding disturbs far less."""
    from scipy.optimize import brentq

    point = through.copy()

    def slope(place: float) -> float:
        point[axis] = place
        return float(density.log_and_gradient(point)[1][0, axis])

    for _ in range(60):
        places = np.linspace(low, high, 17)
        heights, gradients = density.log_and_gradient(along(axis, through, places))
        best = int(heights.argmax())
        gentle = np.abs(np.diff(np.maximum(heights, -1e300), 2)).max() < CLIFF
        if gentle and gradients[0, axis] > 0 >= gradients[16, axis]:
            return float(brentq(slope, low, high, xtol=1e-14 * (high - low) + 1e-300, disp=False))
        low, high = places[max(best - 1, 0)], places[min(best + 1, 16)]
        if high - low <= 4 * np.spacing(abs(places[best])):
            break
    return float(places[best])


def _ascend(density: Density, peak: Peak) -> Peak:
    """Climb one axis at a time, which also works along a kink or a bound."""
    point, edges = peak.point, [False] * density.size
    for _ in range(500):
        before = point
        for axis in range(density.size):
            if found := _line_peaks(density, axis, point, _ladder_from(point[axis])):
                peak = min(found, key=lambda other: abs(other.point[axis] - point[axis]))
                point, edges[axis] = peak.point, peak.on_edge
        # Settled when a step ten million times the last would stay within the peak.
        ahead = density.log(np.array([point, point + 1e7 * (point - before)]))
        if not ahead[1] < ahead[0] - 0.5 or np.allclose(point, before, rtol=1e-15, atol=0):
            break
    return Peak(point, peak.height, any(edges))


def _same(density: Density, one: Peak, other: Peak) -> bool:
    if one.on_edge and other.on_edge:
        edges = [np.where(np.abs(peak.point) == EDGE, peak.point, 0) for peak in (one, other)]
        return bool((edges[0] == edges[1]).all())
    if one.on_edge or other.on_edge:
        return False
    between = density.log(np.linspace(one.point, other.point, 33))
    return bool(between.min() > min(one.height, other.height) - ROUNDING_DIP)
