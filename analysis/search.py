"""Look for every peak of a user's density, in any number of dimensions."""

from collections.abc import Iterator, Sequence

import numpy as np

from bayescheck.analysis.density import Density, along
from bayescheck.analysis.optimum import ROUNDING_DIP, Optimum, climb, depths_along, only_rises
from bayescheck.models.columns import Array
from bayescheck.models.parameters import POSITIVE, ROUNDS_TO_BOUND

MOST_PEAKS = 24
"""With this many, the search stops, and there may well be more."""
MOST_SCANNED = 64
"""In more dimensions than this, only a few starts are climbed."""
NEGLIGIBLE_PEAK = 25.0
"""A peak this far below the heaviest, in log mass, is neither searched onwards from nor weighed."""

_FEW_STARTS = 3
_MOST_CLIMBS, _MOST_COLLAPSES = 80, 2
_RESOLVED = 1e4
"""Floats across a peak. With fewer, the climb has run into the neck of a funnel."""
_WIDER = 2.0
"""In the log."""
_LADDER = np.outer([-1, 1], 2.0 ** np.arange(1, 12, 0.5)).ravel()
"""In the peak's own widths."""


def find_peaks(
    density: Density, heights: Density, starts: Sequence[Array], marks: Sequence[Array]
) -> list[Optimum]:
    """The heaviest first. From each peak, every axis is scanned for a rise that leads to another.

    A density with no peak, such as a funnel's, gets its first start in place of one. `heights`
    is the same density, perhaps without its gradient.
    """
    is_small = density.size <= MOST_SCANNED
    possible = [start for start in starts if np.isfinite(density.log(start)[0])]
    waiting, peaks, climbs = possible[: None if is_small else _FEW_STARTS], list[Optimum](), 0
    while waiting and len(peaks) < MOST_PEAKS and climbs < _MOST_CLIMBS:
        start = waiting.pop(0)
        if _is_known(heights, start, peaks):
            continue
        peak, climbs = climb(density, start), climbs + 1
        if _has_collapsed(density, peak):  # a fit to the data may keep the scales from shrinking
            peak = climb(density, _with_scales_held(density, start))
        if _has_collapsed(density, peak):
            climbs += _MOST_CLIMBS // _MOST_COLLAPSES
            continue
        if _is_known(density, peak.point, peaks):
            continue
        peaks = [other for other in peaks if not _is_known(density, other.point, [peak])]
        peaks = sorted([*peaks, peak], key=lambda one: -one.log_mass)
        if is_small and peak.log_mass > peaks[0].log_mass - NEGLIGIBLE_PEAK:
            waiting[:0] = _rises(density, peak, marks)
    if peaks:
        return peaks
    scale, height = np.minimum(density.local_scale(possible[0]), 1), density.log(possible[0])[0]
    return [Optimum(possible[0], scale, float(height), converged=False)]


def _is_known(density: Density, point: Array, peaks: Sequence[Optimum]) -> bool:
    """Whether a path to one of the peaks only rises: straight, or with the scales moved last."""
    for peak in peaks:
        corner = np.where(density.space.curved, point, peak.point)
        if only_rises(density, point, peak.point) or (
            only_rises(density, corner, peak.point) and _nearly_rises(density, point, corner)
        ):
            return True
    return False


def _nearly_rises(density: Density, start: Array, end: Array) -> bool:
    """With the scales held elsewhere, the top may come before the end. No valley may."""
    heights = density.log(np.linspace(start, end, 33))
    return bool(depths_along(heights).max() <= ROUNDING_DIP and heights[-1] >= heights[0])


def _with_scales_held(density: Density, start: Array) -> Array:
    """The best locations, under scales wide enough not to hold them back."""
    space, point = density.space, start.copy()
    if not (
        names := [
            one.name for one in space if not space.curved[space.coordinates([one.name])].any()
        ]
    ):
        return point
    point[[support == POSITIVE for support in space.axes]] += _WIDER
    own = space.coordinates(names)
    point[own] = climb(density.given(names, point), point[own]).point
    return point


def _has_collapsed(density: Density, peak: Optimum) -> bool:
    is_sharp = peak.scale < _RESOLVED * np.spacing(np.abs(peak.point))
    is_far = density.space.curved & (np.abs(peak.point) > ROUNDS_TO_BOUND / 2)
    return bool(is_far.any() and (is_sharp.any() or not peak.converged))


def _rises(density: Density, peak: Optimum, marks: Sequence[Array]) -> Iterator[Array]:
    """The highest points, along each axis, of the hills that a valley parts from this one."""
    for axis, own in enumerate(marks):
        places = np.unique([*own, *(peak.point[axis] + peak.scale[axis] * np.append(_LADDER, 0))])
        points = along(axis, peak.point, places)
        heights, gradients = density.log_and_gradient(points)
        here = np.searchsorted(places, peak.point[axis])
        for sign, side in ((1, np.arange(here, len(places))), (-1, np.arange(here, -1, -1))):
            rises = np.diff(heights[side]) > ROUNDING_DIP + 1e-9 * np.abs(heights[side[1:]])
            climbs = sign * gradients[side[1:], axis] * peak.scale[axis] > ROUNDING_DIP
            beyond = side[1:][(rises | climbs) & np.isfinite(heights[side[1:]])]
            yield from points[beyond[np.argsort(-heights[beyond])][:3]]
