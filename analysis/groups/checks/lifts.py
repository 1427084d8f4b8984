"""The lifts of independent groups, against the probability that lies below each one.

That probability is one group's distribution function, averaged over the other's quantiles by
adaptive Clenshaw-Curtis quadrature. The printed lifts come from closed forms or, for Betas, from
the density of the group whose distribution function is used here.
"""

from collections.abc import Callable, Mapping

import numpy as np
from numpy.polynomial import chebyshev
from scipy.special import log_expit, ndtr

from bayescheck.analysis.groups.checks.ranking import (
    ROUNDING,
    TOLERANCE,
    distinct,
    judged,
    resolution,
)
from bayescheck.analysis.references.summaries import Interval
from bayescheck.analysis.verdicts import Check
from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import GroupDistribution
from bayescheck.models.parameters import REAL, UNIT

_NODES = chebyshev.chebpts2(21)
"""They include a panel's ends, so no step of a monotone function can hide from them."""
_TO_SERIES = np.linalg.inv(chebyshev.chebvander(_NODES, len(_NODES) - 1)).T
_WEIGHTS = _TO_SERIES @ chebyshev.chebval(1, chebyshev.chebint(np.eye(len(_NODES)), lbnd=-1))
_FIRST_EDGES = np.array([-7.5, -2.5, 0, 2.5, 7.5])
"""In normal scores. What lies beyond is nothing to the thinnest tail that can be asked for."""
_PANEL_ERROR = TOLERANCE / 30
"""Leaves room for the errors of the few panels that come near it."""
_MOST_HALVINGS = 45
"""After which a panel is as narrow as floats allow."""
_MOST_PANELS = 50_000
"""At once. Only noise, which no halving removes, takes more."""
_CHUNK = 500
_ROUTE = "a second integral"


def check_lifts(
    groups: GroupDistribution,
    columns: Mapping[str, Array],
    baseline: int,
    sign: int,
    interval: Interval,
) -> list[Check]:
    names = ("lift", "lift_lower", "lift_upper", "prob_beats_baseline")
    printed = np.array([columns[name] for name in names])
    rows = distinct(*vars(groups).values(), *printed)[0]
    rows = rows[rows != baseline]
    beats = printed[3, rows]
    # The chance of being the lower is one more point of the lift's distribution function.
    lifts = np.vstack([printed[:3, rows], np.zeros(len(rows))])
    levels = np.array(np.broadcast_arrays(0.5, *interval.tails, 1 - beats if sign > 0 else beats))
    # A thin tail is held to a share of itself.
    units = np.vstack([4 * levels[:3] * (1 - levels[:3]), np.ones(len(rows))])
    rows = np.broadcast_to(rows, lifts.shape)

    def excess(at: Array, which: Array) -> tuple[Array, Array]:
        below, error = _cdf(groups, rows[which], baseline, at[which], units[which])
        return (below - levels[which]) / units[which], error / units[which]

    gaps, errors = np.reshape(excess(lifts, np.full(lifts.shape, True)), (2, *lifts.shape))
    # Where the function is steep, a quantile is right if a small step crosses its level.
    steep = np.abs(gaps) > _PANEL_ERROR
    steep[3] = False
    stepped = _stepped(lifts, -np.sign(gaps), groups[rows], groups[baseline])
    beyond, errors[steep] = excess(stepped, steep)
    gaps[steep] = np.maximum(beyond * np.sign(gaps[steep]), 0)
    errors = np.maximum(errors, resolution(groups).max())
    return [
        judged("lift", "lift", gaps[0], errors[0].max(), _ROUTE),
        judged("lift interval", "lift_interval", gaps[1:3], errors[1:3].max(), _ROUTE),
        judged("P(better)", "prob_beats_baseline", gaps[3], errors[3].max(), _ROUTE),
    ]


def _stepped(
    lifts: Array, direction: Array, groups: GroupDistribution, base: GroupDistribution
) -> Array:
    """The lifts, moved by the tolerance. One that overflowed moves back to the largest float."""
    if groups.support == REAL:
        finite, spread = lifts, np.hypot(groups.sd, base.sd)
    else:
        finite = np.minimum(lifts, np.finfo(float).max)
        spread = (1 + finite) * np.minimum(
            np.hypot(groups.sd / groups.mean, base.sd / base.mean), 1
        )
    return np.asarray(finite + direction * (TOLERANCE * spread + ROUNDING * np.abs(finite)))


def _cdf(
    groups: GroupDistribution, rows: Array, baseline: int, lifts: Array, units: Array
) -> tuple[Array, Array]:
    """The chance that each row's lift is at most the one given, and its error."""
    support = groups.support
    gaps = lifts if support == REAL else np.log1p(np.maximum(lifts, -1))
    if support == UNIT:
        over_base = gaps > 0
    else:  # over the narrower of the two, where the integrand is the smoother
        width = groups.sd if support == REAL else groups.sd / groups.mean
        over_base = width[baseline] < width[rows]
    averaged, other = np.where(over_base, baseline, rows), np.where(over_base, rows, baseline)
    shifts = np.where(over_base, gaps, -gaps)

    def below(which: Array, p: Array) -> Array:
        u, shift = groups[averaged[which], None].free_ppf(p), shifts[which, None]
        moved = _scaled_logit(u, shift) if support == UNIT else u + shift
        return np.asarray(groups[other[which], None].free_cdf(moved))

    parts = np.array_split(np.arange(len(rows)), 1 + len(rows) // _CHUNK)
    chance, error = np.hstack([_average(below, part, _PANEL_ERROR * units[part]) for part in parts])
    return np.where(over_base, chance, 1 - chance), error


def _scaled_logit(u: Array, log_factor: Array) -> Array:
    """The logit of a rate after it is multiplied; infinite if that takes it to 1."""
    log_rate = np.minimum(log_expit(u) + log_factor, 0)
    return np.where(log_factor == 0, u, log_rate - np.log(-np.expm1(log_rate) + 0.0))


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
