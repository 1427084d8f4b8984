"""Each entry's lift over its own contest's baseline."""

from functools import partial

import numpy as np

from bayescheck.analysis.groups.averaged_lifts import Lifts
from bayescheck.analysis.groups.contests.rivals import Rivals, Scenarios
from bayescheck.analysis.groups.distinct import Indices
from bayescheck.analysis.groups.joint import EXACT, Contrast
from bayescheck.analysis.groups.lift_chances import LiftChances
from bayescheck.analysis.groups.rows import spread_of
from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import Groupwise

_SETTLED, _SLACK = 0.003, 4
"""In normal scores; and so many times that, where a finer rule would take too long."""
_MOST_POSTERIORS = 500_000
"""For the whole table: some ten seconds."""
_IN_CLOSED_FORM = 12
"""So many Normal posteriors take as long as one of the others."""
_PROBES = 10


def lifts_over(
    rivals: Rivals, baselines: Indices, contrast: Contrast, levels: Array, rows: Array
) -> tuple[Array, bool]:
    """The quantiles and the chance of being the lower, and whether they settled.

    `baselines` has each entry's, or -1 for no lift. `rows` has each entry's mean and sd.
    """
    found, is_settled = np.full((len(levels) + 1, len(baselines)), np.nan), True
    allowed = EXACT.spread if rivals.is_exact else _SETTLED
    for contests in rivals.tiers:
        entries = rivals.members(contests)
        if not len(entries := entries[baselines[entries] >= 0]):
            continue
        pairs = partial(_pairs, rivals, baselines, contrast)
        finest = rivals.finest(_MOST_POSTERIORS / max(len(entries), 10 * _PROBES), _IN_CLOSED_FORM)
        rule = Lifts(pairs, levels, allowed, finest, _SLACK)
        probes = entries[spread_of(rows[0, entries], np.nan_to_num(rows[1, entries]), _PROBES)]
        found[:, entries], settled = rule.of(entries, probes)
        is_settled &= settled
    return found, is_settled


def paired(scenarios: Scenarios) -> tuple[Array, Groupwise, Groupwise]:
    """From some entries and then their baselines: weights, and both posteriors, for each scenario
    and each pair of components."""
    weights, posteriors = scenarios
    half, (_, count, parts) = len(weights) // 2, posteriors.weights.shape
    node, own, other = np.indices((count, parts, parts)).reshape(3, -1)
    groups, bases = posteriors[:half][:, node, own], posteriors[half:][:, node, other]
    return weights[:half, node] * groups.weights * bases.weights, groups.parts, bases.parts


def _pairs(
    rivals: Rivals,
    baselines: Indices,
    contrast: Contrast,
    entries: Indices,
    nodes: int,
    effects: int,
    inner: int,
) -> LiftChances:
    both = np.append(entries, baselines[entries])
    weights, groups, bases = paired(rivals.scenarios(both, nodes, effects))
    return LiftChances(groups, bases, weights, contrast.relative, inner)
