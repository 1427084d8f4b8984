"""P(best) and the expected loss, against a sum that uses no density.

The best of all has the distribution function M, the product of the groups' own F_i. Over a short
step it falls to group i with the chance dlog F_i / dlog M, so P(best) is a Stieltjes sum over dM.
"""

from collections.abc import Mapping

import numpy as np

from bayescheck.analysis.groups.distinct import Indices
from bayescheck.analysis.groups.joint import EXACT, Joint
from bayescheck.analysis.groups.ranking import leaders_by
from bayescheck.analysis.groups.rows import in_chunks
from bayescheck.analysis.verdicts import Check, Figure, Verdict
from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import Groupwise

ROUNDING = 4 * np.finfo(float).eps
"""The relative error that a few operations leave in a float."""

_CELL_ERROR = EXACT.probability / 300
"""Leaves room for the errors of some hundred cells, few of which come near it."""
_TAIL = 1e-13
"""What is left out of each group: nothing to the tolerance, even in a million of them."""
_MOST_CELLS = 5000
"""For one node: ten times what the roughest tables take."""
_FIRST_EDGES = np.linspace(0, 1, 5)
_STEPS = np.linspace(0, 1, 9)
_STRIDES = 1, 1 / 2, 1 / 4, 1 / 8
"""Of the way to the highest mode. Each is taken if the best still lies beyond."""
_CHUNK = 100_000
_ROUTE = "a Stieltjes sum of the distribution functions"


def check_best(groups: Groupwise, columns: Mapping[str, Array], sign: int) -> list[Check]:
    """Of independent groups."""
    first, inverse, copies = distinct(*vars(groups).values())
    printed_best, printed_loss = columns["prob_best"], columns["expected_loss"]
    spread = groups.scale + printed_loss.clip(0)
    spread += ROUNDING * abs(np.max(sign * groups.mean)) / EXACT.spread
    unit = np.fmin.reduce(spread, initial=np.inf)
    (best, loss), error = stieltjes(Joint.independent(groups), first, copies, sign, unit)
    # The printed route has converged only if its probabilities add up.
    error = np.max(
        [error, abs(printed_best.sum() - 1), resolution(groups[first])[best > _TAIL].max(initial=0)]
    )
    checks = [judged("P(best)", "prob_best", printed_best - best[inverse], error, _ROUTE)]
    if np.isnan(printed_loss).all():
        return [*checks, NO_LOSS]
    gaps = (printed_loss - loss[inverse]) / spread
    return [*checks, judged("expected loss", "expected_loss", gaps, error, _ROUTE)]


NO_LOSS = Check.not_applicable("expected loss", "the best of the groups has no mean")


def judged(
    name: str,
    figure: Figure,
    gaps: Array,
    error: float,
    route: str,
    tolerance: float = EXACT.probability,
) -> Check:
    """Every group's gap between two routes, and the routes' own error, in the tolerance's units."""
    gap = float(np.abs(gaps).max())
    if not error <= tolerance or np.isnan(gap):
        verdict = Verdict.INCONCLUSIVE
        detail = f"The integrals for {name} did not converge. Do not rely on it."
    elif gap <= tolerance:
        verdict = Verdict.AGREE
        detail = f"Every group's {name} matches {route}, to within {max(gap, 1e-15):.0e}."
    else:
        verdict = Verdict.DISAGREE if gap > tolerance + 2 * error else Verdict.INCONCLUSIVE
        detail = f"A group's {name} differs from {route} by {gap:.2g}; {tolerance:g} is allowed."
    return Check(name, verdict, detail, (figure,), gap if np.isfinite(gap) else None, tolerance)


def distinct(*columns: Array) -> tuple[Array, Array, Array]:
    """The first of each distinct row, which of those each row is, and the count of each."""
    order = np.lexsort(columns)
    ordered = np.array(columns)[:, order]
    new = np.append(True, (ordered[:, 1:] != ordered[:, :-1]).any(axis=0))
    inverse = np.empty_like(order)
    inverse[order] = np.cumsum(new) - 1
    return order[new], inverse, np.bincount(inverse)


def resolution(groups: Groupwise) -> Array:
    """The most probability that lies between two neighbouring floats, which no route can split."""
    mode = groups.free_mode
    return np.asarray(groups.free_cdf(np.nextafter(mode, np.inf)) - groups.free_cdf(mode))


def stieltjes(
    joint: Joint,
    rows: Indices,
    copies: Array,
    sign: int,
    unit: float,
    cell_error: float = _CELL_ERROR,
    tail: float = _TAIL,
) -> tuple[Array, float]:
    """These groups' P(best) and loss; and the error of both, with losses in `unit`."""

    def term(groups: Groupwise, weights: Array) -> Array:
        origin = np.max(sign * groups.support.to_value(groups.free_mode), axis=0)
        start, reach = _range(groups, copies, sign, tail)
        edges = start + np.outer(_FIRST_EDGES, reach.max(axis=0) - start)
        owners = np.broadcast_to(np.arange(len(weights)), edges[1:].shape)
        pending = np.array([owners, edges[:-1], edges[1:]]).reshape(3, -1).T
        best, gain, error, done = np.zeros(len(rows)), 0.0, 0.0, 0
        while len(pending) and done < _MOST_CELLS * len(weights):
            cells, pending = np.split(pending, [max(_CHUNK // len(rows), 1)])
            node, low, high = cells[:, 0].astype(int), cells[:, 1], cells[:, 2]
            points = sign * (np.outer(1 - _STEPS, low) + np.outer(_STEPS, high))
            group, cell = np.nonzero(reach[:, node] >= low)
            logs = _log_beaten(groups[group, node[cell]], points[:, cell], sign)
            values = (sign * groups.support.to_value(points) - origin[node]) / unit
            shares, gains, errors = _extrapolated(logs, cell, copies[group], values)
            kept = np.where(joint.care(weights)[node] * errors <= cell_error, weights[node], 0)
            best += np.bincount(group, kept[cell] * shares, len(rows))
            gain, error, done = gain + kept @ gains, error + kept @ errors, done + len(cells)
            middle = (low + high) / 2
            halves = np.array([[node, low, middle], [node, middle, high]])[..., kept == 0]
            pending = np.vstack([pending, halves[0].T, halves[1].T])
        loss = unit * gain + (origin - sign * groups.mean) @ weights
        return np.array([best, loss, np.full(len(rows), np.inf if len(pending) else error)])

    found = joint.summed(rows, term)
    return found[:2], float(found[2, 0])


def _range(groups: Groupwise, copies: Array, sign: int, tail: float) -> tuple[Array, Array]:
    """At each node, a place that the best lies beyond; and how far beyond it each group reaches."""
    modes, (near, far) = sign * groups.free_mode, (tail, 1 - tail)[::sign]
    leaders = leaders_by(modes[:, 0], copies)
    start = (sign * groups[leaders].free_ppf(near)).max(axis=0)
    for step in np.outer(_STRIDES, modes.max(axis=0) - start):
        below = groups[leaders].free_cdf(sign * (start + step))
        log_all = copies[leaders] @ np.log(below if sign > 0 else 1 - below)
        start = np.where(log_all < np.log(tail * copies.sum()), start + step, start)

    def reach(part: Indices) -> Array:
        some, places = groups[part], np.full((len(part), len(start)), -np.inf)
        beyond = ~(sign * (some.free_cdf(sign * start) - far) > 0)
        places[beyond] = sign * some[beyond].free_ppf(far)
        return places.T

    return start, in_chunks(reach, len(copies), len(start)).T


def _log_beaten(groups: Groupwise, points: Array, sign: int) -> Array:
    below = in_chunks(lambda part: groups[part].free_cdf(points[:, part]), *points.shape[::-1])
    return np.asarray(np.log(np.maximum(below if sign > 0 else 1 - below, np.finfo(float).tiny)))


def _extrapolated(
    logs: Array, cell: Indices, copies: Array, values: Array
) -> tuple[Array, Array, Array]:
    """Romberg's method. `logs` is step by rival, and each rival is in one `cell`.

    It gives each rival's share, and each cell's part of the mean value and its error.
    """
    count = values.shape[1]
    log_all = np.array([np.bincount(cell, copies * row, count) for row in logs])

    def summed(stride: int) -> Array:
        rise, ends = np.diff(log_all[::stride], axis=0), values[::stride]
        mass = np.diff(np.exp(log_all[::stride]), axis=0)
        rate = np.divide(mass, rise, out=np.zeros_like(mass), where=rise > 0)
        shares = (np.diff(logs[::stride], axis=0) * rate[:, cell]).sum(axis=0)
        return np.append(shares, (mass * (ends[1:] + ends[:-1]) / 2).sum(axis=0))

    fine, medium, coarse = summed(1), summed(2), summed(4)
    better, good = (4 * fine - medium) / 3, (4 * medium - coarse) / 3
    change = (better - good) / 15
    of_shares, of_gains = np.split(np.abs(change), [len(cell)])
    errors = np.maximum(np.bincount(cell, np.abs(copies) * of_shares, count) / 2, of_gains)
    # Where one step holds most of a cell's mass, the three sums can agree and all be wrong.
    masses = np.diff(np.exp(log_all), axis=0)
    lumpy = masses.max(axis=0) > masses.sum(axis=0) / 2
    at_stake = masses.sum(axis=0) * np.maximum(np.ptp(values, axis=0), 1)
    shares, gains = np.split(better + change, [len(cell)])
    return shares, gains, np.where(lumpy, np.maximum(errors, at_stake), errors)
