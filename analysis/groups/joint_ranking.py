"""Rank groups that a hierarchy ties together, by joint draws on the free coordinate."""

import numpy as np

from bayescheck.analysis.groups.table import Groups, Smoothed
from bayescheck.models.columns import Array
from bayescheck.models.parameters import REAL, UNIT, Support

_WORK = 10_000_000
"""Groups times draws, which take about half a second."""
_FEWEST_DRAWS, _MOST_DRAWS = 4000, 200_000
_CHUNK = 50_000
"""Values at a time: few enough to stay in the processor's cache."""


def draw_count(groups: int) -> int:
    return min(max(_WORK // groups, _FEWEST_DRAWS), _MOST_DRAWS)


def by_draws(
    groups: Groups,
    smoothed: Smoothed,
    baseline: int | None,
    sign: int,
    levels: Array,
    rng: np.random.Generator,
) -> Array:
    """P(best) and the expected loss; with a baseline, the lift at each level and P(better)."""
    assert smoothed.hyperparameters and smoothed.hyperparameters.reference
    quadrature = smoothed.hyperparameters.reference.source
    count, population, means = len(groups.x), smoothed.population, smoothed.rows[0]
    draws, leader = draw_count(count), int(np.nan_to_num(sign * means, nan=-np.inf).argmax())
    prior = population.prior(*np.ascontiguousarray(quadrature.draw(rng, draws).T))

    def draw(rows: Array) -> Array:
        return population.update(prior, groups.x[rows, None], groups.size[rows, None]).free_draw(
            rng
        )

    first = np.array([leader] if baseline in (None, leader) else [leader, baseline])
    kept, support = draw(first), prior.support
    others, step = np.setdiff1d(np.arange(count), first), max(_CHUNK // draws, 1)
    top, winners = np.full(draws, -np.inf), np.zeros(draws, dtype=int)
    lifts = np.empty((0 if baseline is None else len(levels) + 1, count))
    base = None if baseline is None else _additive(kept[-1], support)
    for rows in [first, *(others[i : i + step] for i in range(0, len(others), step))]:
        free = kept if rows is first else draw(rows)
        scores = sign * free
        led = np.flatnonzero(scores.max(axis=0) > top)
        top[led], winners[led] = scores[:, led].max(axis=0), rows[scores[:, led].argmax(axis=0)]
        if base is not None:
            gaps = np.sort(_additive(free, support) - base)[:, (levels * draws).astype(int)].T
            lifts[:-1, rows] = gaps if support == REAL else np.expm1(gaps)
            lifts[-1, rows] = [np.count_nonzero(row) / draws for row in scores > sign * kept[-1]]
    # Only the leader's loss needs draws: the others' follow from the rows' means.
    shortfall = np.abs(support.to_value(sign * top) - support.to_value(kept[0])).mean()
    loss = shortfall + sign * (means[leader] - means)
    if sign > 0 and np.isnan(means).any():  # then the highest has no mean either
        loss[:] = np.nan
    return np.vstack([np.bincount(winners, minlength=count) / draws, loss, lifts])


def _additive(free: Array, support: Support) -> Array:
    """On the scale where a lift is a difference: a rate's log, or an estimate itself."""
    return np.minimum(free, 0) - np.log1p(np.exp(-np.abs(free))) if support == UNIT else free
