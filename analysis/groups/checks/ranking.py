"""P(best) and the expected loss of independent groups, against a sum that uses no density.

The best of all has the distribution function M, the product of the groups' own F_i. Over a short
step it falls to group i with the chance dlog F_i / dlog M, so P(best) is a Stieltjes sum over dM.
"""

from collections.abc import Mapping

import numpy as np

from bayescheck.analysis.verdicts import Check, Figure, Verdict
from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import GroupDistribution

TOLERANCE = 1e-5
"""In probability, or as a share of a figure's spread: a hundredth of the last printed digit."""
ROUNDING = 4 * np.finfo(float).eps
"""The relative error that a few operations leave in a float."""

_CELL_ERROR = TOLERANCE / 300
"""Leaves room for the errors of some hundred cells, few of which come near it."""
_TAIL = 1e-13
"""What is left out of each group: nothing to the tolerance, even in a million of them."""
_MOST_CELLS = 5000
"""Ten times what the roughest tables take."""
_STEPS = np.linspace(0, 1, 9)
_CHUNK = 20_000


def check_best(groups: GroupDistribution, columns: Mapping[str, Array], sign: int) -> list[Check]:
    first, inverse, copies = distinct(*vars(groups).values())
    origin = sign * np.max(sign * groups.mean)
    printed_best, printed_loss = columns["prob_best"], columns["expected_loss"]
    spread = groups.sd + np.nan_to_num(printed_loss).clip(0) + ROUNDING * abs(origin) / TOLERANCE
    best, gain, error = _stieltjes(groups[first], copies, sign, origin, spread.min())
    loss = gain + sign * (origin - groups.mean)
    # The printed route has converged only if its probabilities add up.
    error = np.max(
        [error, abs(printed_best.sum() - 1), resolution(groups[first])[best > _TAIL].max(initial=0)]
    )
    route = "a Stieltjes sum of the distribution functions"
    return [
        judged("P(best)", "prob_best", printed_best - best[inverse], error, route),
        judged("expected loss", "expected_loss", (printed_loss - loss) / spread, error, route),
    ]


def judged(name: str, figure: Figure, gaps: Array, error: float, route: str) -> Check:
    """Every group's gap between two routes, and the routes' own error, in the tolerance's units."""
    gap = float(np.abs(gaps).max())
    if not error <= TOLERANCE or np.isnan(gap):
        verdict = Verdict.INCONCLUSIVE
        detail = f"The integrals for {name} did not converge. Do not rely on it."
    elif gap <= TOLERANCE:
        verdict = Verdict.AGREE
        detail = f"Every group's {name} matches {route}, to within {max(gap, 1e-15):.0e}."
    else:
        verdict = Verdict.DISAGREE if gap > TOLERANCE + 2 * error else Verdict.INCONCLUSIVE
        detail = f"A group's {name} differs from {route} by {gap:.2g}; {TOLERANCE:g} is allowed."
    return Check(name, verdict, detail, (figure,), gap if np.isfinite(gap) else None, TOLERANCE)


def distinct(*columns: Array) -> tuple[Array, Array, Array]:
    """The first of each distinct row, which of those each row is, and the count of each."""
    order = np.lexsort(columns)
    ordered = np.array(columns)[:, order]
    new = np.append(True, (ordered[:, 1:] != ordered[:, :-1]).any(axis=0))
    inverse = np.empty_like(order)
    inverse[order] = np.cumsum(new) - 1
    return order[new], inverse, np.bincount(inverse)


def resolution(groups: GroupDistribution) -> Array:
    """The most probability that lies between two neighbouring floats, which no route can split."""
    mode = groups.free_mode
    return np.asarray(groups.free_cdf(np.nextafter(mode, np.inf)) - groups.free_cdf(mode))


def _stieltjes(
    groups: GroupDistribution, copies: Array, sign: int, origin: float, spread: float
) -> tuple[Array, float, float]:
    """Each P(best), how far the mean of the best lies beyond `origin`, and the error of both."""
    worst, reach = np.sort(sign * groups.free_ppf(np.array([[_TAIL], [1 - _TAIL]])), axis=0)
    edges = worst.max() + (reach.max() - worst.max()) * _STEPS
    pending = np.column_stack([edges[:-1], edges[1:]])
    best, gain, error, done = np.zeros(len(copies)), 0.0, 0.0, 0
    while len(pending) and done < _MOST_CELLS:
        cells, pending = np.split(pending, [max(_CHUNK // len(copies), 1)])
        rivals, done = np.flatnonzero(reach >= cells.min()), done + len(cells)
        points = sign * (cells[:, :1] * (1 - _STEPS) + cells[:, 1:] * _STEPS)
        below = groups[rivals, None, None].free_cdf(points)
        logs = np.log(np.maximum(below if sign > 0 else 1 - below, np.finfo(float).tiny))
        values = sign * (groups.support.to_value(points) - origin) / spread
        sums, errors = _extrapolated(logs, copies[rivals], values)
        settled = errors <= _CELL_ERROR
        best[rivals] += sums[:-1, settled].sum(axis=1)
        gain, error = gain + spread * sums[-1, settled].sum(), error + errors[settled].sum()
        low, high = cells[~settled].T
        middle = (low + high) / 2
        pending = np.vstack(
            [pending, np.column_stack([low, middle]), np.column_stack([middle, high])]
        )
    return best, gain, np.inf if len(pending) else error


def _extrapolated(logs: Array, copies: Array, values: Array) -> tuple[Array, Array]:
    """Romberg's method on each cell. The sums are each group's share, and then the mean value."""
    log_all = np.tensordot(copies, logs, 1)

    def summed(stride: int) -> Array:
        rise, ends = np.diff(log_all[:, ::stride]), values[:, ::stride]
        mass = np.diff(np.exp(log_all[:, ::stride]))
        rate = np.divide(mass, rise, out=np.zeros_like(mass), where=rise > 0)
        shares = np.einsum("gcs,cs->gc", np.diff(logs[..., ::stride]), rate)
        return np.vstack([shares, (mass * (ends[:, 1:] + ends[:, :-1]) / 2).sum(axis=1)])

    fine, medium, coarse = summed(1), summed(2), summed(4)
    better, good = (4 * fine - medium) / 3, (4 * medium - coarse) / 3
    change = (better - good) / 15
    errors = np.abs(change).max(axis=0)
    # Where one step holds most of a cell's mass, the three sums can agree and all be wrong.
    masses = np.diff(np.exp(log_all))
    lumpy = masses.max(axis=1) > masses.sum(axis=1) / 2
    at_stake = masses.sum(axis=1) * np.maximum(np.ptp(values, axis=1), 1)
    return better + change, np.where(lumpy, np.maximum(errors, at_stake), errors)
