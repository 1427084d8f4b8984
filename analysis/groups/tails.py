"""Each group's posterior probability on one side of a threshold."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import ndtr, ndtri

from bayescheck.analysis.groups.cells import Cells, cutter
from bayescheck.analysis.groups.distinct import Indices
from bayescheck.analysis.groups.joint import AVERAGED
from bayescheck.analysis.groups.refinement import refine
from bayescheck.analysis.groups.rows import Posteriors, in_chunks
from bayescheck.analysis.groups.skeleton import interpolated
from bayescheck.analysis.groups.table import Groups, Hierarchy
from bayescheck.analysis.routes import density_of
from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import Groupwise

_SMALL = 1e-6
"""A probability that keeps too few digits when it is found as 1 less its complement."""
_SETTLED = AVERAGED.probability / 8
"""For each of two axes. The rest allows for slow convergence, and for groups that are no probe."""
_FINEST = 6
"""The last level of cells that is used, as for the rows."""
_BANDS = np.array([-3, -1.5, -0.5, 0.5, 1.5, 3])
"""In normal scores of a probability."""
_EXTREMES = 6


@dataclass(frozen=True)
class Tail:
    side: str
    """`above` or `below`."""
    threshold: float

    @property
    def column(self) -> str:
        return f"prob_{self.side}"

    def given(self, below: Array) -> Array:
        """Its probability, from that of lying below the threshold."""
        return np.asarray(1 - below if self.side == "above" else below).clip(0, 1)


def independent_tail(groups: Groups, posteriors: Groupwise, tail: Tail) -> Array:
    first, free = groups.distinct.first, posteriors.support.to_free(tail.threshold)

    def compute(part: Indices) -> Array:
        each = posteriors[first[part]]
        chances = tail.given(each.free_cdf(free))
        if (small := chances < _SMALL).any():
            far = each[small]
            chances[small] = (far.sf if tail.side == "above" else far.cdf)(tail.threshold)
        return chances

    return in_chunks(compute, len(first))[groups.distinct.inverse]


def averaged_tail(groups: Groups, hierarchy: Hierarchy, tail: Tail) -> tuple[Array, bool]:
    """The probabilities, and whether they settled.

    They are mixed over cells, since a Gauss rule's nodes would leave steps where the spread is
    near 0.
    """
    assert hierarchy.report.reference is not None
    density = density_of(groups.pooled(hierarchy.hyperprior))
    cut = cutter(density, hierarchy.report.reference.source)
    posteriors = Posteriors.of(groups, groups.distinct.first)
    rough = cut(0, 0).below(posteriors, tail.threshold)
    probes = posteriors[probes_of(posteriors, rough)]

    @cache
    def probed(within: int, across: int) -> Array:
        return cut(within, across).below(probes, tail.threshold)

    def change(coarse: Array, fine: Array) -> float:
        return float(np.abs(fine - coarse).max() / _SETTLED)

    levels, settled = refine(probed, change, (0, 0), (_FINEST, _FINEST))
    below = rough
    if any(levels):
        points = posteriors.points(cut(0, 0).heaviest)
        below = _below(cut(*levels), posteriors, tail.threshold, points, rough)
    return tail.given(below)[groups.distinct.inverse], settled


def _below(
    cells: Cells, posteriors: Posteriors, threshold: float, points: Array, rough: Array
) -> Array:
    """Interpolated in normal scores, which keep a small probability's digits as far as they go."""
    is_sure = np.minimum(rough, 1 - rough) < _SMALL
    doubtful, below = posteriors[np.flatnonzero(~is_sure)], np.empty(len(rough))
    below[is_sure] = cells.below(posteriors[np.flatnonzero(is_sure)], threshold)
    scores = interpolated(
        lambda which: ndtri(cells.below(doubtful[which], threshold).clip(0, 1))[None],
        points[:, ~is_sure],
        lambda _: _SETTLED,
        len(cells.weights),
    )
    below[~is_sure] = ndtr(scores[0])
    return below


def probes_of(posteriors: Posteriors, chances: Array) -> Indices:
    """The groups on which to refine a rule. Any rule suits those far from the threshold, so each
    band of probability gives its groups with the least and the most data."""
    assert posteriors.data is not None
    size, scores = posteriors.data[1], ndtri(chances.clip(0, 1))
    bands = np.searchsorted(_BANDS, scores)
    chosen = [*posteriors.extremes(_EXTREMES), np.abs(scores).argmin()]
    for band in np.unique(bands):
        members = np.flatnonzero(bands == band)
        chosen += [members[size[members].argmin()], members[size[members].argmax()]]
    return np.unique(chosen)
