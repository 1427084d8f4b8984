"""P(best) and the expected loss in every contest."""

from functools import cache

import numpy as np

from bayescheck.analysis.groups import ranking
from bayescheck.analysis.groups.averaged_ranking import stand_ins
from bayescheck.analysis.groups.contests.rivals import Rivals
from bayescheck.analysis.groups.distinct import Indices
from bayescheck.analysis.groups.refinement import refine
from bayescheck.analysis.groups.rows import in_chunks
from bayescheck.analysis.groups.structured.rows import SETTLED, SLACK
from bayescheck.models.columns import Array

PROBABILITY = 0.001
"""The most that a finer rule may move one."""

_PANEL_ERROR, _LEFT_OUT = 3e-4, 1e-5
_MOST_POSTERIORS = 500_000
"""For the whole table: some ten seconds."""
_AT_ONCE = 50_000
_PROBES = 8
_POINTS = 20
"""Roughly, the distribution functions that one posterior takes."""


def best_and_loss(rivals: Rivals, spreads: Array, sign: int) -> tuple[Array, bool]:
    """For each entry, and whether they settled. `spreads` are the entries'."""
    found, is_settled = np.empty((2, len(rivals.rows))), True
    for contests in rivals.tiers:
        entries = rivals.members(contests)
        found[:, entries], settled = _of_tier(rivals, contests, spreads, sign)
        is_settled &= settled
    return found, is_settled


def probes_among(rivals: Rivals, contests: Indices, spreads: Array, count: int) -> Indices:
    """The contests with the least sure entry and the surest, the largest, and others at random."""
    entries = rivals.members(contests)
    ends = entries[[spreads[entries].argmax(), spreads[entries].argmin()]]
    largest = contests[np.diff(rivals.cuts)[contests].argmax()]
    others = np.random.default_rng(count).permutation(contests)[:count]
    return np.unique([*rivals.contests[ends], largest, *others])


def contenders(
    rivals: Rivals, contests: Indices, chances: Array, most: int
) -> tuple[Indices, Array]:
    """Their entries and copies; and for a large contest, some that stand for them all."""
    entries, copies = [], []
    for contest in contests:
        own = np.arange(*rivals.cuts[contest : contest + 2])
        chosen, counts = stand_ins(chances[own], rivals.copies[own], most)
        entries.append(own[chosen])
        copies.append(counts)
    return np.concatenate(entries), np.concatenate(copies)


def _of_tier(rivals: Rivals, contests: Indices, spreads: Array, sign: int) -> tuple[Array, bool]:
    def whole(contests: Indices, *levels: int) -> Array:
        def compute(part: Indices) -> Array:
            entries = rivals.members(contests[part])
            return _contested(rivals, entries, rivals.copies[entries], sign, *levels)

        size = rivals.scenarios(rivals.cuts[contests[:1]], *levels)[1].weights.size
        return in_chunks(
            compute, len(contests), _POINTS * size * len(rivals.rows) // len(rivals.cuts[1:])
        )

    if rivals.is_exact:
        return whole(contests, 0, 0), True
    probes, rough = probes_among(rivals, contests, spreads, _PROBES), np.zeros(len(rivals.rows))
    rough[rivals.members(probes)] = whole(probes, 0, 0)[0]
    entries, copies = contenders(rivals, probes, rough, 40)

    def change(coarse: Array, fine: Array) -> float:
        best, loss = np.abs(fine - coarse)
        return float(np.nanmax([best / PROBABILITY, loss / (spreads[entries] + fine[1]) / SETTLED]))

    figures = cache(lambda *levels: _contested(rivals, entries, copies, sign, *levels))
    finest = rivals.finest(
        _MOST_POSTERIORS / max(len(rivals.members(contests)), 10 * len(entries)), 2
    )
    levels, settled = refine(figures, change, (0, 0), finest, slack=SLACK)
    return whole(contests, *levels), settled


def _contested(rivals: Rivals, entries: Indices, copies: Array, sign: int, *levels: int) -> Array:
    """Contests with as many entries are integrated together: each scenario of each is one node."""
    weights, posteriors = rivals.scenarios(entries, *levels)
    _, starts, counts = np.unique(rivals.contests[entries], return_index=True, return_counts=True)
    accuracy = ranking.Accuracy(_PANEL_ERROR, _LEFT_OUT / copies.sum() * len(starts))
    accuracy, found = ranking.FULL if rivals.is_exact else accuracy, np.zeros((2, len(entries)))
    # Copies are a property of the whole integral, so a contest that has any goes by itself.
    kinds = np.where(np.maximum.reduceat(copies, starts) > 1, -1 - np.arange(len(starts)), counts)
    for kind in np.unique(kinds):
        places = starts[kinds == kind] + np.arange(counts[kinds == kind][0])[:, None]
        contests, scenarios = np.nonzero(weights[places[0]] > 0)
        pieces = 1 + len(contests) * len(places) // _AT_ONCE
        for part in np.array_split(np.arange(len(contests)), min(pieces, len(contests))):
            rows, nodes = places[:, contests[part]], scenarios[part]
            own = weights[rows[0], nodes]
            care = np.minimum(own * weights.shape[1], 1)
            terms = ranking.by_node(
                posteriors[rows, nodes], own, care, copies[places[:, 0]], sign, accuracy
            )
            found += [np.bincount(rows.ravel(), term.ravel(), len(entries)) for term in terms]
    return np.array([np.minimum(found[0], 1), found[1]])
