"""The ridge of a density of two coordinates, and the funnel that it may open into."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bayescheck.analysis.density import Density
from bayescheck.analysis.optimum import Optimum
from bayescheck.models.columns import Array

_SEARCH = 40.0
"""The log of how many scales away a conditional mode may be, and of how narrow or wide."""
_MODE_HALVINGS = 24
"""These place a mode to within 1e-5 of a scale, or of its distance from the centre."""
_WIDTH_HALVINGS = 9
"""These find a width to within a tenth."""
_LOOSE = 0.25
"""A log scale that is known better than this leaves no room for a funnel or a wall."""
_STEPS = np.linspace(-20, 20, 81)
"""In the log scale, from the peak."""
_PEAK = len(_STEPS) // 2
_VISITED = 9.0
"""Some thousands of draws reach this far below the top of a log density."""


class Funnel(NamedTuple):
    """From `neck` to `mouth` in the second coordinate, the first widens about `axis` as its exp.

    That is how a mean depends on a log scale. With the two equal, there is no funnel.
    """

    axis: float = 0.0
    neck: float = 0.0
    mouth: float = 0.0

    def log_width(self, v: Array | float) -> Array:
        ramps = (np.logaddexp(0, 2 * (v - bend)) / 2 for bend in (self.neck, self.mouth))
        return np.asarray(np.subtract(*ramps))


class Ridge(NamedTuple):
    """The first coordinate's mode and width, and the log mass, along a loosely known log scale."""

    v: Array
    modes: Array
    widths: Array
    masses: Array

    @classmethod
    def of(cls, density: Density, peak: Optimum) -> Ridge | None:
        space = density.space
        if not (density.size == 2 and space.is_box and space.curved[1] and peak.scale[1] > _LOOSE):
            return None
        v = peak.point[1] + _STEPS
        modes, widths = ridge(density, v, peak.point[0], peak.scale[0])
        masses = density.log(np.column_stack([modes, v])) + np.log(widths)
        return cls(v, modes, widths, masses) if np.isfinite(masses[_PEAK]) else None

    @property
    def funnel(self) -> Funnel:
        visited = self.masses > self.masses.max() - _VISITED
        v, modes, widths = self.v[visited], self.modes[visited], self.widths[visited]
        widening = np.log(widths / widths.min())
        opening = widening.max()
        fits = [Funnel(modes[0], neck, neck + opening) for neck in np.append(v, v[0] - 2)]
        misfits = [np.ptp(widening - fit.log_width(v)) for fit in fits]
        return fits[np.argmin(misfits)] if min(misfits) < opening - 1 else Funnel()

    @property
    def sides(self) -> Array | None:
        """Below the peak and above it, the sd of a Normal that would be visited as far out.

        A spread that may be 0 slopes gently on one side of its log, and meets a wall on the other.
        None if the ridge runs into zero density, beside which there may be more mass.
        """
        scores = np.sqrt(2 * np.maximum(self.masses[_PEAK] - self.masses, 0))
        last = np.sqrt(2 * _VISITED)
        falls = [np.maximum.accumulate(scores[_PEAK::way]) for way in (-1, 1)]
        if not all(np.isfinite(fall[np.argmin(fall < last)]) for fall in falls):
            return None
        reaches = [np.interp(last, np.fmin(fall, 10 * last), _STEPS[_PEAK:]) for fall in falls]
        return np.asarray(reaches / last)


def ridge(density: Density, v: Array, centre: float, scale: float) -> tuple[Array, Array]:
    """At each `v`, the first coordinate's mode and the width of its steeper side."""

    def at(u: Array) -> Array:
        return np.column_stack([u, v])

    def rising(t: Array) -> Array:
        heights, slopes = density.log_and_gradient(at(centre + scale * np.sinh(t)))
        return np.where(np.isfinite(heights), slopes[:, 0] > 0, t < 0)

    modes = centre + scale * np.sinh(_bisect(rising, len(v), _MODE_HALVINGS))
    tops = density.log(at(modes))

    def still_high(t: Array) -> Array:
        sides = [density.log(at(modes + side * scale * np.exp(t))) for side in (-1, 1)]
        return np.asarray(np.minimum(*sides) > tops - 0.5)

    return modes, scale * np.exp(_bisect(still_high, len(v), _WIDTH_HALVINGS))


def _bisect(too_low: Callable[[Array], Array], count: int, halvings: int) -> Array:
    t = np.zeros(count)
    for step in _SEARCH / 2.0 ** np.arange(1, halvings + 1):
        t += np.where(too_low(t), step, -step)
    return t
