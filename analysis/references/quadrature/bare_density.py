"""A log density of one scalar, known only as a function, as a distribution."""

from collections.abc import Callable
from math import inf

import numpy as np

from bayescheck.analysis.references.quadrature.panels import ORDER, Tabulated, nodes_and_weights
from bayescheck.models.columns import Array
from bayescheck.models.errors import InputError
from bayescheck.models.parameters import EDGE, Support

ERROR = 1e-5
"""In a probability: the panels do not stop at a kink, or reach the end of a Cauchy tail."""

_RESOLVED = 1e-11
"""Relative to a bound: any nearer, and a float's distance from it has under five digits."""


def tabulate(
    log_density: Callable[[Array], Array], support: Support, pilot: Array, name: str
) -> Tabulated:
    """A log density of rows of one value, on fixed panels around some draws from near it."""
    support = _where_finite(log_density, support, pilot)
    reach = EDGE if any(support.bounded) else inf
    low, middle, high = np.quantile(support.to_free(pilot).clip(-reach, reach), [0.16, 0.5, 0.84])
    edges = middle + ((high - low) / 2 or 1) * np.sinh(np.linspace(-12, 12, 241))
    edges = np.unique(edges.clip(-reach, reach))
    nodes, weights = nodes_and_weights(edges)
    with np.errstate(all="ignore"):
        logs = log_density(support.to_value(nodes)[:, None]) + support.log_jacobian(nodes)
        logs = _continued(logs, nodes, support)
    if not (is_finite := np.isfinite(logs)).any():
        raise InputError(f"The claimed log density of {name} is nowhere finite.")
    masses = weights * np.exp(np.where(is_finite, logs, -inf) - logs[is_finite].max())
    return Tabulated(support, edges, masses / masses.sum())


def _continued(logs: Array, nodes: Array, support: Support) -> Array:
    """Where values round to a bound, the density goes on as the power that it was following."""
    for bound, order in ((support.lower, slice(None)), (support.upper, slice(None, None, -1))):
        inward, heights = nodes[order], logs[order]
        count = np.sum(np.abs(support.to_value(inward) - bound) < _RESOLVED * abs(bound))
        if 0 < count < len(nodes) - ORDER:
            near, far = count, count + ORDER
            slope = (heights[far] - heights[near]) / (inward[far] - inward[near])
            heights[:count] = heights[near] + slope * (inward[:count] - inward[near])
    return logs


def _where_finite(log_density: Callable[[Array], Array], support: Support, pilot: Array) -> Support:
    """The density's own bounds, at which it may jump or soar. Panels must not straddle them."""

    def is_inside(x: Array) -> Array:
        with np.errstate(all="ignore"):
            return np.asarray(log_density(x[:, None]) > -inf)

    def end(inside: float, bound: float) -> float:
        outward = inside + np.sign(bound - inside) * np.ptp(pilot) * 2.0 ** np.arange(-10, 10)
        outward = outward[(support.lower < outward) & (outward < support.upper)]
        if not len(outward) or (found := is_inside(outward))[-1]:
            return bound
        outside = outward[np.flatnonzero(np.append(True, found))[-1]]
        while (middle := (inside + outside) / 2) not in (inside, outside):
            inside, outside = (
                (middle, outside) if is_inside(np.array([middle]))[0] else (inside, middle)
            )
        return float(outside)

    some = np.quantile(pilot, np.linspace(0, 1, 41))
    if not len(some := some[is_inside(some)]):
        return support
    return Support(end(some[0], support.lower), end(some[-1], support.upper))
