"""Variances from few rows, steadied by those of the other groups.

The true variances are taken to come from a scaled inverse chi-squared distribution, whose degrees
of freedom follow from how much their logs vary (Smyth's moderated t). Groups that plainly differ
keep their own.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.special import ndtri, polygamma, stdtrit

from bayescheck.models.columns import Array
from bayescheck.models.model import sample_of_rows

_MOST_LENT = 4
"""Degrees of freedom from each other group, unless all have more: a large group must not
overrule a small one."""
_LEAST_LENT = 0.01
_MATCHED_AT = 0.975
"""Where the Normal that stands for Student's t has the same quantile."""
_FURTHEST = 3
"""Standard errors, on the log scale."""
_ROUNDS = 6
_NO_SHARE = 1e-12
"""Of the estimates' variance: so little between groups is as good as none."""
_MOST_GROUPS = 20_000
"""Enough to fix the two numbers that describe them all."""


def steadied(variances: Array, dof: Array, worth: Array) -> Array:
    """Each variance, raised to allow for its own error. At least one must be above 0.

    `worth` is the degrees of freedom of Normal rows that would be as accurate.
    Rows that are all alike say nothing of their variance, and get the pooled one.
    """
    known = (dof > 0) & (variances > 0)
    some = np.flatnonzero(known)[sample_of_rows(int(known.sum()), _MOST_GROUPS)]
    lent, typical = _prior(variances[some], worth[some])
    own = (worth * variances + lent * typical) / (worth + lent)
    pooled = np.average(variances[known], weights=dof[known])
    distinct, inverse = np.unique(np.maximum(dof + lent, 1).round(2), return_inverse=True)
    widening = stdtrit(distinct, _MATCHED_AT) / ndtri(_MATCHED_AT)
    return np.asarray(np.where(known, own, pooled) * widening[inverse] ** 2)


def shrunk(estimates: Array, variances: Callable[[Array], Array]) -> Array:
    """A rough smoothing of estimates whose variances depend on their true values.

    A variance taken at the raw estimate would weigh low estimates most, and bias the population.
    The step towards the centre is taken twice, since once leaves half of that bias.
    """
    some, means = (
        sample_of_rows(len(estimates), _MOST_GROUPS),
        np.full_like(estimates, estimates.mean()),
    )
    if not (most := 2 * estimates.var()) > 0:
        return estimates
    for _ in range(_ROUNDS):
        noise = variances(means)
        between = falling_root(
            partial(_misfit, estimates[some], noise[some]), most * _NO_SHARE, most
        )
        centre = np.average(estimates, weights=1 / (between + noise))
        moved = noise / (between + noise)
        means = estimates + (centre - estimates) * moved
    return np.asarray(means + (centre - means) * moved)


def least(estimates: Array, variances: Array) -> Array:
    """How low the true values of positive estimates may be. A group far above the rest may truly
    be there, whatever a Normal population makes of it."""
    return np.asarray(estimates * np.exp(-_FURTHEST * np.sqrt(variances) / estimates))


def _misfit(estimates: Array, noise: Array, between: float) -> float:
    """Paule and Mandel's equation for the variance between groups."""
    weights = 1 / (between + noise)
    return float(
        weights @ (estimates - np.average(estimates, weights=weights)) ** 2 - (len(noise) - 1)
    )


def _prior(variances: Array, dof: Array) -> tuple[float, float]:
    """Its degrees of freedom, and the scale that is then most likely."""
    logs, noise = np.log(variances), polygamma(1, dof / 2)
    most = min(max(_MOST_LENT, dof.min()) * (len(dof) - 1), dof.sum() - dof.max())
    if most <= _LEAST_LENT:
        return 0.0, 0.0
    logs -= polygamma(0, dof / 2) - np.log(dof / 2)
    # Weighted so that groups with very few rows, whose logs are wild, do not decide it.
    weights = (noise + np.median(noise)) ** -2.0
    deviations = (logs - np.average(logs, weights=weights)) ** 2 * len(dof) / (len(dof) - 1)
    excess = np.average(deviations - noise, weights=weights)
    lent = falling_root(lambda d: polygamma(1, d / 2) - excess, _LEAST_LENT, most)

    def slope(scale: float) -> float:
        return float(np.sum(dof * (variances - scale) / (lent * scale + dof * variances)))

    return lent, falling_root(slope, variances.min(), variances.max())


def falling_root(function: Callable[[float], float], low: float, high: float) -> float:
    """Where a falling function of a positive number crosses 0, or else the nearer end."""
    from scipy.optimize import brentq

    def of_log(t: float) -> float:
        return function(np.exp(t))

    if of_log(np.log(low)) <= 0:
        return low
    if of_log(np.log(high)) >= 0:
        return high
    return float(np.exp(brentq(of_log, np.log(low), np.log(high))))
