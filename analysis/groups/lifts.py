"""Each independent group's lift over a baseline: a ratio less 1, or for Normals a difference."""

import numpy as np
from scipy.special import log_expit, ndtr, ndtri

from bayescheck.analysis.references.quadrature.panels import NODES, WEIGHTS
from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import GroupDistribution
from bayescheck.models.distributions.beta import Beta
from bayescheck.models.distributions.gamma import Gamma
from bayescheck.models.distributions.normal import Normal

_ROOT_TOLERANCES = {"fatol": 1e-8, "xatol": 2**-53}
"""In normal scores, far inside what the check allows; or else to the last digit of the ratio."""
_CORNER = np.array([-16, -4, 0, 4, 16])
"""Edges around the logit at which a scaled rate levels off."""
_LEVELS = ndtr(np.array([-7.3, -5, -3, -1.5, 0, 1.5, 3, 5, 7.3]))
"""Out to a negligible tail, in steps that one panel resolves."""
_RUNG, _LADDER = 4, np.array([-16, -8, -4, -2, -1, 0, 1, 2, 3, 4, 8, 16])
"""Rungs from the mode, where a pile against a bound bends too sharply for its quantiles to show."""
_CHUNK = 200


def over(groups: GroupDistribution, base: GroupDistribution, levels: Array) -> tuple[Array, Array]:
    """The lifts' quantiles, level by group, and each group's chance of being the lower."""
    p = levels[:, None]
    match groups, base:
        case Normal(), Normal():
            difference = Normal(groups.mu - base.mu, np.hypot(groups.sigma, base.sigma))
            return difference.ppf(p), difference.cdf(0)
        case Gamma(), Gamma():
            # The ratio of two standard Gammas is the odds of a Beta.
            odds, offset = Beta(groups.alpha, base.alpha), np.log(base.beta / groups.beta)
            return np.expm1(odds.free_ppf(p) + offset), odds.free_cdf(-offset)
        case Beta(), Beta():
            starts = range(0, len(groups.alpha), _CHUNK)
            parts = np.hstack([_of_betas(groups[i : i + _CHUNK], base, p) for i in starts])
            return np.expm1(parts[:-1]), parts[-1]
    raise NotImplementedError(f"There is no lift for {type(groups).__name__} groups.")


def _of_betas(groups: Beta, base: Beta, p: Array) -> Array:
    """The quantiles of the log ratio, and then its distribution function at 0."""
    from scipy.optimize.elementwise import find_root

    both = Beta(np.append(groups.alpha, base.alpha), np.append(groups.beta, base.beta))
    edges, rows, last = _knots(both), np.arange(len(groups.alpha)), len(groups.alpha)

    def cdf(t: Array, row: Array) -> Array:
        # Scaling a rate down keeps it below 1, where scaling the other up would leave a kink.
        larger, smaller = np.where(t > 0, row, last), np.where(t > 0, last, row)
        beyond = _exceeds(both[larger], both[smaller], np.abs(t), edges[larger], edges[smaller])
        return np.where(t > 0, 1 - beyond, beyond)

    def excess(t: Array, row: Array, level: Array) -> Array:
        """In normal scores, where it is nearly a straight line."""
        below = cdf(t.ravel(), row.ravel()).reshape(t.shape)
        return np.asarray(ndtri(below.clip(2**-53, 1 - 2**-53)) - ndtri(level))

    def bound(tail: Array) -> Array:
        """Each rate passes its own quantile this rarely, so the ratio at most twice as often."""
        return np.asarray(log_expit(groups.free_ppf(tail)) - log_expit(base.free_ppf(1 - tail)))

    margin = _ROOT_TOLERANCES["xatol"]  # both bounds can round to 0
    bracket = bound(p / 2) - margin, bound((1 + p) / 2) + margin
    roots = find_root(excess, bracket, args=(rows, p), tolerances=_ROOT_TOLERANCES).x
    return np.vstack([roots, cdf(np.zeros(last), rows)])


def _knots(groups: Beta) -> Array:
    """For each group, ascending panel edges that resolve it on the logit."""
    quantiles = groups[:, None].free_ppf(_LEVELS)
    ladder = _RUNG * (np.round(groups.free_mode[:, None] / _RUNG) + _LADDER)
    return np.sort(np.hstack([quantiles, ladder.clip(quantiles[:, :1], quantiles[:, -1:])]))


def _exceeds(larger: Beta, smaller: Beta, gap: Array, own: Array, other: Array) -> Array:
    """P(log larger - log smaller > gap), on panels between the logit knots of both."""
    gap = gap[:, None]
    log_rest = np.log(-np.expm1(-gap))
    scaled_up = other + gap - np.log1p(-np.exp(np.minimum(other + gap + log_rest, 0)))
    edges = np.hstack([own, scaled_up, _CORNER - log_rest]).clip(own[:, :1], own[:, -1:])
    edges.sort()
    row, panel = np.nonzero(np.diff(edges))
    half = (edges[row, panel + 1] - edges[row, panel])[:, None] / 2
    u = edges[row, panel, None] + half * (NODES + 1)
    masses = half * WEIGHTS * np.exp(larger[row, None].free_logpdf(u))
    below = smaller[row, None].free_cdf(-gap[row] - np.logaddexp(-u, log_rest[row]))
    return np.bincount(row, (masses * below).sum(axis=1)) / np.bincount(row, masses.sum(axis=1))
