"""Lifts that have no closed form: of groups that a hierarchy ties together, or of Student's t."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from scipy.special import ndtri

from bayescheck.analysis.groups.distinct import Indices
from bayescheck.analysis.groups.gauss import FINEST
from bayescheck.analysis.groups.lift_chances import LiftChances
from bayescheck.analysis.groups.mixtures import inverted
from bayescheck.analysis.groups.refinement import Levels, refine
from bayescheck.analysis.groups.rows import in_chunks
from bayescheck.analysis.groups.skeleton import interpolated
from bayescheck.models.columns import Array
from bayescheck.models.parameters import REAL

_FINEST = 9
"""The last level of the average at each node."""
_MOST_LEVELS = 17
"""On all axes together: some 30,000 evaluations for one chance."""
_PER_SCORE = 10
"""A probability is held this many times as closely as the normal score of a quantile."""
_MOST_ROUNDS = 4
"""Of moving the probes' quantiles, and refining the rule where they now lie."""


@dataclass(frozen=True)
class Lifts:
    pairs: Callable[[Indices, int, int, int], LiftChances]
    """Of some groups: at a level of detail on each of two axes of the nodes, and in the average."""
    probabilities: Array
    allowed: float
    """The most that a finer rule may move a quantile, in normal scores or in its spread."""
    finest: tuple[int, int] = FINEST, FINEST
    slack: float = 1
    """As `refine` takes it."""

    def of(self, rows: Indices, probes: Indices, plane: Array | None = None) -> tuple[Array, bool]:
        """The quantiles, and then the chance of being the lower; and whether the rule settled.

        Given the rows' points in the `plane` of their data, most are interpolated.
        """
        levels, settled = self._levels(probes)
        typical = self.pairs(probes, *levels)
        cost = len(self.probabilities) * typical.cost

        def figures(some: Indices) -> Array:
            pairs = self.pairs(some, *levels)
            points = self._points(pairs)
            return np.vstack([points[:-1], pairs.cdf(points[-1], np.arange(len(some)))])

        def compute(which: Indices) -> Array:
            return in_chunks(lambda part: figures(rows[which[part]]), len(which), cost)

        if plane is None:
            found = compute(np.arange(len(rows)))
        else:
            found = interpolated(compute, plane, self._allowed, cost)
        quantiles = found[:-1] if typical.groups.support == REAL else np.expm1(found[:-1])
        return np.vstack([quantiles, found[-1].clip(0, 1)]), settled

    def _allowed(self, figures: Array) -> Array:
        spread = np.ptp(figures[:-1], axis=0) / np.ptp(ndtri(self.probabilities))
        of_quantiles = np.tile(self.allowed * spread, (len(self.probabilities), 1))
        return np.vstack([of_quantiles, np.full(len(spread), self.allowed / _PER_SCORE)])

    def _levels(self, probes: Indices) -> tuple[Levels, bool]:
        pairs = cache(lambda *levels: self.pairs(probes, *levels))
        levels: Levels = (0, 0, 0)
        for _ in range(_MOST_ROUNDS):
            last, points = levels, self._points(pairs(*levels))
            below = cache(lambda *at, points=points: pairs(*at).at(points))
            change = partial(_change, self._slack(pairs(*levels), points))
            levels, settled = refine(
                below, change, last, (*self.finest, _FINEST), _MOST_LEVELS, self.slack
            )
            if levels == last:
                break
        return levels, settled

    def _slack(self, pairs: LiftChances, points: Array) -> Array:
        """How far each chance may move. Where a lift is piled at 0, a small step moves it far."""
        p, steps = self.probabilities[:, None], self.allowed * pairs.rough[1]
        either_side = (np.abs(pairs.at(points[:-1] + way * steps) - p) for way in (-1, 1))
        by_score = self.allowed * np.exp(-(ndtri(p) ** 2) / 2) / np.sqrt(2 * np.pi)
        of_quantiles = np.fmax(np.minimum(*either_side), by_score)
        return np.vstack([of_quantiles, np.full(len(steps), self.allowed / _PER_SCORE)])

    def _points(self, pairs: LiftChances) -> Array:
        """Each group's quantiles, and then 0."""
        centre, step = pairs.rough
        owners, p = (x.ravel() for x in np.meshgrid(np.arange(len(centre)), self.probabilities))
        found = inverted(
            lambda t, which: pairs.cdf(t, owners[which]),
            REAL,
            p,
            centre[owners] + ndtri(p) * step[owners],
            step[owners],
            self.allowed,
        )
        return np.vstack([found.reshape(-1, len(centre)), np.zeros(len(centre))])


def _change(slack: Array, coarse: Array, fine: Array) -> float:
    return float((np.abs(fine - coarse) / slack).max())
