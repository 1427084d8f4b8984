"""Lifts, against the probability that lies below each one.

That probability is one group's distribution function, averaged over the other. For independent
groups it is by adaptive Clenshaw-Curtis quadrature in the quantiles. The printed lifts come from
closed forms or from rules that share no node with it.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev
from scipy.special import ndtr

from bayescheck.analysis.groups.checks.ranking import ROUNDING, distinct, judged, resolution
from bayescheck.analysis.groups.checks.sample import deciding_rows
from bayescheck.analysis.groups.distinct import Indices
from bayescheck.analysis.groups.joint import EXACT, Contrast, Tolerance, scaled_logit
from bayescheck.analysis.references.summaries import Interval
from bayescheck.analysis.verdicts import Check
from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import Groupwise
from bayescheck.models.parameters import REAL, UNIT

type Below = Callable[[Indices, Array, Array, Array], tuple[Array, Array]]
"""The chance of a lower lift, and its error: from rows, a lift for each, the chance that is
expected, and the unit in which to measure the difference."""

_NODES = chebyshev.chebpts2(21)
"""They include a panel's ends, so no step of a monotone function can hide from them."""
_TO_SERIES = np.linalg.inv(chebyshev.chebvander(_NODES, len(_NODES) - 1)).T
_WEIGHTS = _TO_SERIES @ chebyshev.chebval(1, chebyshev.chebint(np.eye(len(_NODES)), lbnd=-1))
_FIRST_EDGES = np.array([-7.5, -2.5, 0, 2.5, 7.5])
"""In normal scores. What lies beyond is nothing to the thinnest tail that can be asked for."""
_PANEL_ERROR = EXACT.probability / 30
"""Leaves room for the errors of the few panels that come near it."""
_MOST_HALVINGS = 45
"""After which a panel is as narrow as floats allow."""
_MOST_PANELS = 50_000
"""At once. Only noise, which no halving removes, takes more."""
_PEAK = 0.4
"""Of the standard Normal's density: the probability in a small step from the median."""
_IN_LINE = 1 / 5
"""Of the tolerance: how far a figure may lie from the polynomial through others."""
_CHUNK = 500
_ROUTE = "a second integral"


@dataclass(frozen=True)
class LiftCheck:
    groups: Groupwise
    """In a hierarchy, at typical hyperparameters."""
    baseline: int
    contrast: Contrast
    tolerance: Tolerance = EXACT
    points: Array | None = None
    """The groups' in the plane of their data, if some may decide the rest."""

    def run(
        self,
        below: Below,
        columns: Mapping[str, Array],
        sign: int,
        interval: Interval,
        settled: bool,
    ) -> list[Check]:
        """Of the median, the interval and P(better). `settled` is of the printed route."""
        tolerance = self.tolerance.probability
        printed = np.array([columns[c] for c in (*self.contrast.columns, "prob_beats_baseline")])
        rows = distinct(*vars(self.groups).values(), *printed)[0]
        rows = rows[rows != self.baseline]
        some = self._deciding(rows, printed)
        checks = self._on(some, below, printed, sign, interval, settled)
        is_close = any(tolerance / 2 < (check.discrepancy or 0) <= tolerance for check in checks)
        if is_close and len(some) < len(rows):  # too close to infer the rest
            return self._on(rows, below, printed, sign, interval, settled)
        return checks

    def _deciding(self, rows: Indices, printed: Array) -> Indices:
        if self.points is None:
            return rows
        steps = self._stepped(printed[:3, rows], 1, rows) - printed[:3, rows]
        allowed = np.vstack([steps, np.full(len(rows), self.tolerance.probability)]) * _IN_LINE
        return rows[deciding_rows(self.points[:, rows], printed[:, rows], allowed)]

    def _on(
        self,
        rows: Indices,
        below: Below,
        printed: Array,
        sign: int,
        interval: Interval,
        settled: bool,
    ) -> list[Check]:
        name, tolerance = self.contrast.name, self.tolerance.probability
        beats = printed[3, rows]
        # The chance of being the lower is one more point of the lift's distribution function.
        lifts = np.vstack([printed[:3, rows], np.zeros(len(rows))])
        levels = np.array(
            np.broadcast_arrays(0.5, *interval.tails, 1 - beats if sign > 0 else beats)
        )
        # A thin tail is held to a share of itself.
        slack = max(_PEAK * self.tolerance.spread / tolerance, 1)
        units = np.vstack([4 * slack * levels[:3] * (1 - levels[:3]), np.ones(len(rows))])
        rows = np.broadcast_to(rows, lifts.shape)

        def excess(at: Array, which: Array) -> tuple[Array, Array]:
            chance, error = below(rows[which], at[which], levels[which], units[which])
            return (chance - levels[which]) / units[which], error / units[which]

        # Rates near a bound pile their lifts at 0, so a quantile there is tried from either side.
        lower, upper = (self._stepped(lifts, way, rows) for way in (-1, 1))
        piled = (lower < 0) & (upper > 0) & (np.arange(4) < 3)[:, None]
        first = excess(np.where(piled, lower, lifts), np.full(lifts.shape, True))
        gaps, errors = np.reshape(first, (2, *lifts.shape))
        # Where the function is steep, a quantile is right if a small step crosses its level.
        steep = np.abs(gaps) > tolerance / 2
        steep[3] = False
        if steep.any():
            beyond, errors[steep] = excess(np.where(gaps > 0, lower, upper), steep)
            gaps[steep] = np.maximum(beyond * np.sign(gaps[steep]), 0)
        errors = np.maximum(errors, resolution(self.groups).max() if settled else np.inf)
        parts = {
            (name, name): slice(0, 1),
            (f"{name} interval", f"{name}_interval"): slice(1, 3),
            ("P(better)", "prob_beats_baseline"): slice(3, 4),
        }
        return [
            judged(*names, gaps[part], errors[part].max(), _ROUTE, tolerance)
            for names, part in parts.items()
        ]

    def independent(
        self, rows: Indices, lifts: Array, _: Array, units: Array
    ) -> tuple[Array, Array]:
        """A `Below`."""
        pairs = Pairs.of(
            self.groups[rows], self.groups[self.baseline], lifts, self.contrast, one_sided=True
        )

        def below(which: Indices, p: Array) -> Array:
            some = pairs[which, None]
            return some.below(some.averaged.free_ppf(p))

        parts = np.array_split(np.arange(len(rows)), 1 + len(rows) // _CHUNK)
        chance, error = np.hstack([_average(below, i, _PANEL_ERROR * units[i]) for i in parts])
        return chance, error

    def _stepped(self, lifts: Array, direction: int, rows: Indices) -> Array:
        """The lifts, moved by the tolerance. One that overflowed returns to the largest float."""
        groups, base = self.groups[rows], self.groups[self.baseline]
        finite = np.minimum(lifts, np.finfo(float).max)
        if not self.contrast.relative:
            spread = np.hypot(groups.scale, base.scale)
        elif groups.support == REAL:
            spread = np.hypot(groups.scale, (1 + lifts) * base.scale) / abs(base.free_mode)
        else:
            spread = np.hypot(groups.sd / groups.mean, base.sd / base.mean)
            spread = (1 + finite) * np.minimum(spread, 1)
        step = self.tolerance.spread * spread + ROUNDING * np.abs(finite)
        return np.asarray(finite + direction * step)


@dataclass(frozen=True)
class Pairs:
    """A group and the baseline, as the one to average over and the other."""

    averaged: Groupwise
    other: Groupwise
    over_base: Array
    lifts: Array
    relative: bool

    @classmethod
    def of(
        cls,
        groups: Groupwise,
        base: Groupwise,
        lifts: Array,
        contrast: Contrast,
        one_sided: bool = False,
    ) -> Pairs:
        """Over the narrower of the two, where the integrand is the smoother.

        With `one_sided`, a Beta's is over the one whose density the exact lifts do not use.
        """
        if groups.support == UNIT and one_sided:
            over_base = lifts > 0
        elif groups.support != REAL:
            over_base = base.sd / base.mean < groups.sd / groups.mean
            if groups.support == UNIT:  # unless that one would be scaled up to a kink at 1
                own, other = (np.minimum(one.mean + 5 * one.sd, 1) for one in (groups, base))
                over_base = over_base ^ np.where(
                    over_base, other * (1 + lifts) > 1, own > 1 + lifts
                )
        else:
            over_base = base.scale * np.abs(1 + contrast.relative * lifts) < groups.scale
        over_base, lifts = np.broadcast_arrays(over_base, lifts)
        fields = list(zip(vars(groups).values(), vars(base).values(), strict=True))
        averaged, other = (
            type(groups)(*(np.where(choice, *pair) for pair in fields))
            for choice in (~over_base, over_base)
        )
        return cls(averaged, other, over_base, lifts, contrast.relative)

    def __getitem__(self, index: Any) -> Pairs:
        parts = self.averaged[index], self.other[index], self.over_base[index], self.lifts[index]
        return Pairs(*parts, self.relative)

    def below(self, u: Array) -> Array:
        """The chance of a lower lift, given that `averaged` lies at `u`."""
        support, way = self.other.support, np.where(self.over_base, 1, -1)
        rising = self.over_base
        if support != REAL:
            shift = way * np.log1p(np.maximum(self.lifts, -1))
            moved = scaled_logit(u, shift) if support == UNIT else u + shift
        elif self.relative:
            moved, rising = u * (1 + self.lifts) ** way, rising | (self.lifts < -1)
        else:
            moved = u + way * self.lifts
        below = self.other.free_cdf(moved)
        return np.asarray(np.where(rising, below, 1 - below))


def _average(function: Callable[[Array, Array], Array], which: Array, allowed: Array) -> Array:
    """The mean of each of some monotone functions of p over (0, 1), and its error."""
    owner = np.repeat(np.arange(len(which)), len(_FIRST_EDGES) - 1)
    low = np.tile(_FIRST_EDGES[:-1], len(which))
    half = np.tile(np.diff(_FIRST_EDGES) / 2, len(which))
    found = np.zeros((2, len(which)))
    for left in reversed(range(_MOST_HALVINGS)):
        z = low[:, None] + half[:, None] * (_NODES + 1)
        weights = half[:, None] * np.exp(-z * z / 2) / np.sqrt(2 * np.pi)
        values = function(which[owner], ndtr(z)) * weights
        errors = np.abs(values @ _TO_SERIES[:, -3:]).sum(axis=1)
        rough = (errors > allowed[owner]) & (left > 0) & (len(owner) < _MOST_PANELS)
        for total, term in zip(found, (values @ _WEIGHTS, errors), strict=True):
            total += np.bincount(owner[~rough], term[~rough], len(which))
        if not rough.any():
            break
        owner, low = np.tile(owner[rough], 2), np.append(low[rough], (low + half)[rough])
        half = np.tile(half[rough] / 2, 2)
    return found
