"""One scalar's distribution from weighted points, with errors from the scrambles' scatter."""

import numpy as np
from scipy.special import ndtri

from bayescheck.analysis.draws.mixing import MAX_PARETO_K, pareto_k
from bayescheck.models.columns import Array
from bayescheck.models.distributions.weighted import LEVELS, Errors, Weighted
from bayescheck.models.parameters import Support

SCRAMBLES = 16
BOUND = 3.0
"""Standard errors in a stated error. Under Student's t with 15 degrees of freedom, 99% are less."""

USUAL_TAIL = 0.025
_SLIGHT = 2e-3
"""If no point gives a larger share of a moment, its tail is not fitted."""
_HEAVY = 8
"""Under a heavy tail, the error is taken to be this many times the largest point's share."""
_NO_WEIGHT = 1e-12
_ROUNDING = 1e-12
"""Relative. A quantity that varies less is a constant."""


def weighted_marginal(x: Array, weights: Array, support: Support, tail: float) -> Weighted | None:
    """Both are scramble by point, and the weights add up to 1. None if it is not always finite."""
    judged = np.array([min(tail, USUAL_TAIL), 0.16, 0.5, 0.84, 1 - min(tail, USUAL_TAIL)])
    if weights[is_broken := ~np.isfinite(x)].sum() > _NO_WEIGHT:
        return None
    x = np.where(is_broken | (weights == 0), x.flat[np.where(is_broken, 0, weights).argmax()], x)
    knots, levels = _distribution(x.ravel(), weights.ravel())
    low, inner_low, median, inner_high, high = quantiles = np.interp(judged, levels, knots)
    if knots[-1] - knots[0] <= _ROUNDING * abs(median):
        return Weighted(np.full(2, median), np.array([0.0, 1.0]), (float(median), 0.0), support)

    def error_of(terms: Array) -> float:
        """Of a weighted mean, given each point's weight times its distance from that mean."""
        return float(BOUND * terms.sum(axis=1).std(ddof=1) * np.sqrt(SCRAMBLES))

    mean = median + np.vdot(weights, x - median)
    first, second = weights * (x - mean), (np.sqrt(weights) * (x - mean)) ** 2
    sd = np.sqrt(second.sum())
    sd_error = max(_if_heavy(second), error_of(second / sd**2 - weights) / 2)
    # Where the sd is out of reach, half of the central 68% is the unit instead.
    unit = sd if sd_error < 0.1 else (inner_high - inner_low) / 2 or sd
    mean_error = max(_if_heavy(np.abs(first)), error_of(first) / unit)
    below = (np.where(x <= q, weights, 0) for q in quantiles)
    chances = np.array([error_of(part - weights * part.sum()) for part in below])
    shifted = np.interp(judged[::2] + np.outer([-1, 1], chances[::2]), levels, knots)
    steepness = np.sqrt(2 * np.pi) * np.exp(ndtri(judged) ** 2 / 2)
    return Weighted(
        knots,
        levels,
        (float(mean), float(sd)),
        support,
        Errors(
            mean=float(np.fmin(mean_error, np.inf)),
            sd=float(np.fmin(sd_error, np.inf)),
            probability=float(chances.max()),
            score=float((chances * steepness).max()),
            quantiles=tuple((np.abs(shifted - [low, median, high]).max(axis=0) / unit).tolist()),
            unit=float(unit),
        ),
    )


def _if_heavy(terms: Array) -> float:
    """The least error of a moment that a few points decide: their scatter understates it."""
    if not np.isfinite(total := terms.sum()):
        return np.inf
    share = float(terms.max() / total)
    return _HEAVY * share if share > _SLIGHT and not pareto_k(terms) <= MAX_PARETO_K else 0.0


def _distribution(x: Array, weights: Array) -> tuple[Array, Array]:
    """Each knot twice: with the probability below it, and with that up to it."""
    order = np.argsort(x)
    x, totals = x[order], np.append(0, np.cumsum(weights[order]))
    knots = np.unique(x[np.searchsorted(totals[1:], LEVELS).clip(max=len(x) - 1)])
    levels = [totals[np.searchsorted(x, knots, side)] for side in ("left", "right")]
    return np.repeat(knots, 2), np.column_stack(levels).ravel()
