"""A structured population's rows and tail probabilities, against the second route."""

from collections.abc import Callable

import numpy as np

from bayescheck.analysis.groups.checks.rows import FIXED_TOLERANCE, ROW_FIGURES
from bayescheck.analysis.groups.distinct import Indices
from bayescheck.analysis.groups.rows import COLUMNS, spread_of, spreads
from bayescheck.analysis.groups.structured.joint import Structured
from bayescheck.analysis.groups.structured.second import Discrepancies, quantile_gaps
from bayescheck.analysis.groups.tails import Tail
from bayescheck.analysis.references.summaries import Interval
from bayescheck.analysis.verdicts import Check
from bayescheck.models.columns import Array
from bayescheck.models.distributions.blend import Blend

TOLERANCE = 0.02
"""In a row's spread."""
PROBABILITY = 0.005

_ROWS, _NESTED_ROWS = 200, 24
_OF_A_POSTERIOR = 4
"""Distribution functions."""


def check_rows(joint: Structured, table: Array, interval: Interval) -> Check:
    tolerance = 10 * FIXED_TOLERANCE if joint.averaging.is_exact else TOLERANCE
    moves = np.nan_to_num(np.abs(table[0] - joint.groups.raw) / table[1])
    lopsided = np.nan_to_num(np.abs(table[2] + table[3] - 2 * table[0]) / table[1])
    tailed = np.nan_to_num(table[1] / (table[3] - table[2]))
    which = _chosen(joint, [moves, lopsided, tailed, -tailed, np.nan_to_num(table[1])])
    steps, tails = (
        tolerance * spreads(table[:, which], interval, tolerance),
        np.array(interval.tails),
    )

    def gaps(some: Indices, weights: Array, posteriors: Blend) -> Array:
        printed, step, twin = table[:, which[some]], steps[:, some], posteriors.parts.to_scipy()
        means, variances = twin.stats()
        mean = _average(weights, posteriors, means)
        sd = _average(weights, posteriors, variances + (means - _each(mean)) ** 2) ** 0.5
        below, above = (
            np.array([_average(weights, posteriors, twin.cdf(_each(end))) for end in ends])
            for ends in (printed[2:] - step[2:], printed[2:] + step[2:])
        )
        of_moments = np.where(np.isnan(printed[:2]), 0, (printed[:2] - [mean, sd]) / step[:2])
        return np.vstack([of_moments, quantile_gaps(below, above, tails[:, None], tolerance)])

    def describe(figure: int, row: int, gap: str) -> str:
        return (
            f"{_held(joint, which)} The furthest is the {COLUMNS[figure]} of "
            f"{joint.groups.label(which[row])!r}, by {gap} of its spread."
        )

    return _hold(joint, which, gaps).check(
        "rows", ROW_FIGURES, tolerance, describe, _is_settled(joint, which)
    )


def check_tail(joint: Structured, tail: Tail, chances: Array) -> Check:
    tolerance = FIXED_TOLERANCE if joint.averaging.is_exact else PROBABILITY
    which = _chosen(joint, [-np.abs(chances - level) for level in (0.05, 0.25, 0.5, 0.75, 0.95)])

    def gaps(some: Indices, weights: Array, posteriors: Blend) -> Array:
        below = _average(weights, posteriors, posteriors.parts.to_scipy().cdf(tail.threshold))
        return np.asarray((chances[which[some]] - tail.given(below))[None] / tolerance)

    def describe(_: int, row: int, gap: str) -> str:
        return (
            f"{_held(joint, which)} The furthest is {joint.groups.label(which[row])!r}, by {gap}."
        )

    held = _hold(joint, which, gaps)
    return held.check(
        f"P({tail.side})", (tail.column,), tolerance, describe, _is_settled(joint, which)
    )


def _chosen(joint: Structured, hardness: list[Array]) -> Indices:
    """The hardest by each measure, some of every tier, the extremes, and others at random."""
    groups, data = joint.groups, joint.likelihood.data
    most = _NESTED_ROWS if data.is_nested else _ROWS
    units = data.owners[joint.places]
    of_tiers = [np.flatnonzero(np.isin(units, tier.units[:50]))[:2] for tier in joint.tiers]
    hardest = [int(measure.argmax()) for measure in hardness]
    return np.unique(np.concatenate([hardest, *of_tiers, spread_of(groups.raw, groups.size, most)]))


def _hold(
    joint: Structured, which: Indices, gaps: Callable[[Indices, Array, Blend], Array]
) -> Discrepancies:
    route = joint.second_route

    def found(some: Indices, count: int, seed: int) -> Array:
        return gaps(some, *route.posteriors(joint.places[which[some]], count, seed))

    cost = route.cost(joint.places[which], _OF_A_POSTERIOR)
    return Discrepancies.of(found, len(which), cost, not joint.averaging.is_exact)


def _held(joint: Structured, which: Indices) -> str:
    if len(which) == len(joint.places):
        return "Every row was held to a second integration."
    return f"{len(which)} rows, the hardest among them, were held to a second integration."


def _average(weights: Array, posteriors: Blend, values: Array) -> Array:
    return np.asarray((weights * np.vecdot(posteriors.weights, values)).sum(axis=(1, 2)))


def _each(values: Array) -> Array:
    return values[:, None, None, None]


def _is_settled(joint: Structured, which: Indices) -> bool:
    """It matters only for the rows that are not checked."""
    return joint.is_settled or len(which) == len(joint.places)
