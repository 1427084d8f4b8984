"""Merge a group's many conditional posteriors into a few, each with its cell's mean and variance.

The cells overlap smoothly. So where the conditionals are narrower than the steps between them, as
when groups hardly differ within a parent, no comb is left in the result.
"""

from math import sqrt

import numpy as np

from bayescheck.analysis.groups.rule import Rule
from bayescheck.models.columns import Array
from bayescheck.models.distributions.blend import Blend
from bayescheck.models.libraries import inner_loop, natively
from bayescheck.models.populations.structured.structure import Structure

_REACH = 4.0
"""Of the cells, either side of the middle one, in sds that are compressed beyond about 2."""
_SMOOTH = 0.45
"""Conditionals as wide as this share of their step leave no comb, and need no overlap."""


def merged(
    structure: Structure, rule: Rule, weights: Array, posteriors: Blend, cells: int, bands: int
) -> Blend:
    """From `Given.posteriors`. Each component keeps its own cells: so many across the places of its
    conditionals, in each of some bands of its spread."""
    spreads, parts = structure.split(rule.values.T).spreads, posteriors.parts
    order = np.argsort(spreads, axis=0)
    ranks = np.cumsum(rule.weights[order], axis=0) - rule.weights[order] / 2
    band = np.empty(spreads.shape, np.int64)
    np.put_along_axis(band, order, (ranks * bands).astype(int).clip(0, bands - 1), axis=0)
    columns = weights[..., None] * posteriors.weights, parts.free_mode, parts.mean, parts.sd
    chances, places, means, sds = (np.ascontiguousarray(np.moveaxis(x, -1, 0)) for x in columns)
    found = _moments(chances, places, means, sds, band, bands, cells)
    mass, mean, variance = np.moveaxis(found.reshape(len(weights), -1, 3), -1, 0)
    return Blend(mass, structure.population.distribution.matching(mean, variance))


@natively
def _moments(
    weights: Array, places: Array, means: Array, sds: Array, band: Array, bands: int, cells: int
) -> Array:
    """Each cell's mass, mean and variance: by group, component, band and cell."""
    out = np.zeros((weights.shape[1], len(weights), bands, cells, 3))
    for i in range(len(out)):
        for k in range(len(weights)):
            _fill(weights[k, i], places[k, i], means[k, i], sds[k, i], band[:, k], out[i, k])
    return out


@inner_loop
def _average(weights: Array, values: Array) -> tuple[float, float]:
    """And the sd."""
    total = first = second = 0.0
    for m in range(len(weights)):
        for q in range(weights.shape[1]):
            weight, gap = weights[m, q] + 1e-200, values[m, q] - values[0, 0]
            total, first, second = total + weight, first + weight * gap, second + weight * gap * gap
    return values[0, 0] + first / total, sqrt(max(second / total - (first / total) ** 2, 1e-300))


@inner_loop
def _fill(weights: Array, places: Array, means: Array, sds: Array, band: Array, out: Array) -> None:
    """Of one component of one group. An empty cell has the component's own mean."""
    (centre, reach), (origin, between) = _average(weights, places), _average(weights, means)
    cells, within = out.shape[1], _average(weights, sds)[0]
    # With more nodes, sharp edges would make each cell a rough function of the hyperparameters.
    is_smooth = len(weights) == 1 and within > _SMOOTH * between * max(1, 2 * _REACH / cells)
    for m in range(len(weights)):
        for q in range(weights.shape[1]):
            z, gap = (places[m, q] - centre) / (reach * _REACH), means[m, q] - origin
            at = (cells - 1) / 2 * (1 + z / sqrt(1 + z * z))
            nearest = int(at + 0.5)
            for side in range(-1, 2):
                # Quadratic B-splines, which add up to 1 everywhere.
                share = (
                    (0.5 + side * (at - nearest)) ** 2 / 2 if side else 0.75 - (at - nearest) ** 2
                )
                weight, cell = weights[m, q] * share, nearest + (0 if is_smooth else side)
                cell = min(max(cell, 0), cells - 1)
                out[band[m], cell, 0] += weight
                out[band[m], cell, 1] += weight * gap
                out[band[m], cell, 2] += weight * (gap * gap + sds[m, q] ** 2)
    for b in range(len(out)):
        for cell in range(cells):
            mass, gap, variance = out[b, cell, 0], 0.0, within**2
            if mass > 1e-100:
                gap = out[b, cell, 1] / mass
                variance = out[b, cell, 2] / mass - gap * gap
            out[b, cell, 1], out[b, cell, 2] = origin + gap, max(variance, 1e-12 * within**2)
