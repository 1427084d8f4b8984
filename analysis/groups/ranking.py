"""Which of some independent groups is best, and what choosing another would cost.

With F_i the chance that group i is beaten by x, and M the product of them all, P(best) is the
integral of f_i M / F_i and the mean of the best is that of 1 - M. Both are taken on the free
coordinate, by Gauss-Legendre panels.
"""

import numpy as np
from scipy.special import ndtr

from bayescheck.analysis.references.quadrature.panels import nodes_and_weights
from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import GroupDistribution, Numbers
from bayescheck.models.errors import InputError

MOST_WORK = 2e8
"""Contending groups times integration nodes."""

_NEGLIGIBLE = 1e-13
"""A probability that can be left out of each of a million groups."""
_LEVELS = ndtr(np.array([-7.3, -5, -3, -1.5, 0, 1.5, 3, 5, 7.3]))
"""Out to a negligible tail, in steps that one panel resolves."""
_RUNG, _LADDER = 4, np.array([-16, -8, -4, -2, -1, 0, 1, 2, 3, 4, 8, 16])
"""Rungs from the mode, where a pile against a bound bends too sharply for its quantiles to show."""
_LEADERS = 2000
"""So many of the best groups place the threshold; more would only raise it a little."""
_NOISE = 1e-10
"""A loss below this many sd is the integral's own error."""
_CHUNK = 200_000


def by_integration(groups: GroupDistribution, copies: Array, sign: int) -> Array:
    """P(best) and the expected loss. Each entry stands for `copies` identical groups."""
    support, start = groups.support, _threshold(groups, copies, sign)
    contending = np.flatnonzero(_log_beaten(groups, start, sign) < -_NEGLIGIBLE)
    edges = _shared_edges(groups[contending])
    nodes, weights = nodes_and_weights(np.union1d(start, edges[sign * (edges - start) > 0]))
    if (work := len(contending) * len(nodes)) > MOST_WORK:
        raise InputError(
            f"{copies[contending].sum():,} groups could each be best, which is too many to rank. "
            "Compare fewer."
        )
    rivals, best, gain = groups[contending, None], np.zeros(len(copies)), 0.0
    for part in np.array_split(np.arange(len(nodes)), min(1 + work // _CHUNK, len(nodes))):
        u = nodes[part]
        log_each = _log_beaten(rivals, u, sign)
        log_all = copies[contending] @ log_each
        best[contending] += np.exp(rivals.free_logpdf(u) + log_all - log_each) @ weights[part]
        gain -= np.expm1(log_all) * np.exp(support.log_jacobian(u)) @ weights[part]
    loss = gain + sign * (support.to_value(start) - groups.mean)
    return np.array([np.minimum(best, 1), np.where(loss < _NOISE * groups.sd, 0, loss)])


def knots(groups: GroupDistribution) -> Array:
    """For each group, ascending panel edges that resolve it on the free coordinate."""
    quantiles = groups[:, None].free_ppf(_LEVELS)
    ladder = _ladder(groups).clip(quantiles[:, :1], quantiles[:, -1:])
    return np.sort(np.hstack([quantiles, ladder]))


def _log_beaten(groups: GroupDistribution, u: Numbers, sign: int) -> Array:
    below = groups.free_cdf(u)
    return np.asarray(np.log(np.maximum(below if sign > 0 else 1 - below, np.finfo(float).tiny)))


def _threshold(groups: GroupDistribution, copies: Array, sign: int) -> float:
    """A point that the best of all almost surely lies beyond. Only groups that reach it contend."""
    from scipy.optimize import brentq

    chosen = np.argsort(-sign * groups.mean)[:_LEADERS]
    leaders, counts = groups[chosen], copies[chosen]
    ends = sign * (sign * leaders[:, None].free_ppf(_LEVELS[[0, -1]][::sign])).max(axis=0)

    def excess(u: float) -> float:
        return float(counts @ _log_beaten(leaders, u, sign) - np.log(_NEGLIGIBLE))

    if excess(ends[0]) >= 0:
        return float(ends[0])
    return float(brentq(excess, *ends, xtol=1e-300, rtol=1e-14, disp=False))


def _shared_edges(groups: GroupDistribution) -> Array:
    """Edges that resolve every group. Rounding each group's quantiles to a lattice as fine as
    their own spacing lets similar groups share them."""
    quantiles = groups[:, None].free_ppf(_LEVELS)
    gaps = np.maximum(np.diff(quantiles), 4 * np.spacing(np.abs(quantiles[:, 1:])))
    gaps = np.pad(gaps, [(0, 0), (1, 1)], mode="edge")
    step = 2.0 ** np.floor(np.log2(np.minimum(gaps[:, :-1], gaps[:, 1:])))
    edges = np.union1d(np.floor(quantiles / step) * step, np.ceil(quantiles / step) * step)
    return np.unique(np.append(edges, _ladder(groups)).clip(quantiles.min(), quantiles.max()))


def _ladder(groups: GroupDistribution) -> Array:
    steps = _LADDER if any(groups.support.bounded) else np.empty(0)
    return np.asarray(_RUNG * (np.round(groups.free_mode[:, None] / _RUNG) + steps))
