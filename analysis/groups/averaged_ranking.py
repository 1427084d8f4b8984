"""P(best) and the expected loss in a hierarchy, on a rule that is just fine enough."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np

from bayescheck.analysis.groups import ranking
from bayescheck.analysis.groups.distinct import Indices
from bayescheck.analysis.groups.gauss import FINEST
from bayescheck.analysis.groups.joint import AVERAGED, Joint
from bayescheck.analysis.groups.refinement import refine
from bayescheck.analysis.groups.rows import systematic
from bayescheck.analysis.groups.skeleton import Skeleton
from bayescheck.models.columns import Array

WIDEST = 2.0
"""Of a patch. On a wider one, the weights would be too wild to make a contest at all."""

_STAND_INS = 30
_INTERPOLATED = AVERAGED.probability / 5
"""Relative: the most that a polynomial of lower degree may be off."""
_SETTLED = 1 / 8
"""Of the tolerance, for each of two axes. The rest allows for slow convergence."""
_PANEL_ERROR = AVERAGED.probability / 100
_LEFT_OUT = AVERAGED.probability / 100
"""Of all the groups' tails together."""
_IN_ALL = 4
"""The errors of all groups together may be this many times that of one."""


def averaged(
    joints: Callable[[int, int], Joint],
    points: Array,
    copies: Array,
    means: Array,
    spreads: Array,
    sign: int,
) -> tuple[Array, bool]:
    """The two figures, and whether they settled. A loss has no meaning where `spreads` is NaN."""
    accuracy = ranking.Accuracy(_PANEL_ERROR, _LEFT_OUT / copies.sum())
    skeleton = Skeleton.of(points, WIDEST)

    @cache
    def whole(*levels: int) -> Array:
        nonlocal skeleton
        contest = partial(ranking.by_integration, joints(*levels), sign=sign, accuracy=accuracy)
        skeleton, found = whole_contest(contest, skeleton, copies, spreads)
        return found

    rows, counts = stand_ins(whole(0, 0)[0], copies)

    @cache
    def part(*levels: int) -> Array:
        if len(rows) == len(copies):
            return whole(*levels)
        return ranking.by_integration(joints(*levels), rows, counts, sign, accuracy)

    def change(coarse: Array, fine: Array) -> float:
        return float(gaps(coarse, fine, counts, spreads[rows]).max() / _SETTLED)

    levels, settled = refine(part, change, (0, 0), (FINEST, FINEST))
    # The rule is fine only for the leader's loss. The others follow from the rows' means.
    (best, loss), scores = whole(*levels), sign * means
    leader = np.nan_to_num(scores, nan=-np.inf).argmax()
    return np.array([best, loss[leader] + (scores[leader] - scores)]), settled


def whole_contest(
    contest: Callable[[Indices, Array], Array], skeleton: Skeleton, copies: Array, spreads: Array
) -> tuple[Skeleton, Array]:
    """P(best) and the loss of every group, from a contest of some rows with so many copies each.

    The best of all depends on the groups by a sum of logs, which is interpolated with the figures.
    The skeleton comes back as fine as those needed it.
    """
    least_spread = np.fmin.reduce(spreads, initial=np.inf)

    def allowed(figures: Array) -> Array:
        best, loss = np.abs(figures).mean(axis=1, keepdims=True)
        return np.asarray(_INTERPOLATED * np.array([best + 1 / copies.sum(), loss + least_spread]))

    skeleton, found = skeleton.settled(
        lambda some: contest(some.rows, some.weights(copies)), allowed
    )
    return skeleton, np.array([found[0].clip(0, 1), found[1]])


def stand_ins(best: Array, copies: Array, most: int | None = None) -> tuple[Indices, Array]:
    """A few groups, and how many each stands for, whose contest is like that of them all.

    They are a systematic sample by the chance of being best, so the leaders are all there.
    """
    if most is None:  # a few more than that cost less than a second pass over them all
        most = _STAND_INS if len(best) > 2 * _STAND_INS else len(best)
    if len(best) <= most:
        return np.arange(len(best)), copies
    order = np.argsort(best)
    shares = np.nan_to_num(best * copies)[order].clip(0) + 0.1 / len(best)
    chances = np.minimum(most * shares / shares.sum(), 1)
    chosen = systematic(chances)
    return order[chosen], copies[order][chosen] / chances[chosen]


def gaps(found: Array, right: Array, copies: Array, spreads: Array) -> Array:
    """The worst of P(best), and that of the least loss, as shares of the tolerance.

    The other losses differ from that one as the rows' means do, and those have their own check.
    """
    best, loss = np.abs(found - right)
    leader = np.where(np.isnan(spreads), np.inf, right[1]).argmin()
    of_loss = (
        0 if np.isnan(spreads[leader]) else loss[leader] / (spreads[leader] + abs(right[1, leader]))
    )
    worst = np.max([best.max(), copies @ best / _IN_ALL]), of_loss
    return np.divide(worst, (AVERAGED.probability, AVERAGED.spread))
