"""Merge a group's many conditional posteriors into a few, each with its cell's mean and variance.

The cells overlap smoothly. So where the conditionals are narrower than the steps between them, as
when groups hardly differ within a parent, no comb is left in the result.
"""

import numpy as np

from bayescheck.analysis.groups.rule import Rule
from bayescheck.models.columns import Array
from bayescheck.models.distributions.blend import Blend
from bayescheck.models.libraries import natively
from bayescheck.models.populations.structured.structure import Structure

_REACH = 4.0
"""Of the cells, either side of the middle one, in sds that are compressed beyond about 2."""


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
    chances, places, means, sds = map(np.ascontiguousarray, columns)
    mass, mean, variance = _moments(chances, places, means, sds, band, bands, cells)
    mass, mean, variance = (x.reshape(len(weights), -1) for x in (mass, mean, variance))
    return Blend(mass, structure.population.distribution.matching(mean, variance))


@natively
def _moments(
    weights: Array, places: Array, means: Array, sds: Array, band: Array, bands: int, cells: int
) -> Array:
    """Each cell's mass, mean and variance: by group, component, band and cell. An empty cell has
    its component's. The cells are quadratic B-splines, which add up to 1 everywhere."""
    groups, nodes, effects, components = weights.shape
    out, middle = np.zeros((3, groups, components, bands, cells)), (cells - 1) / 2
    for i in range(groups):
        for k in range(components):
            total = first = second = origin = width = 0.0
            for m in range(nodes):
                for q in range(effects):
                    w, gap = weights[i, m, q, k] + 1e-200, places[i, m, q, k] - places[i, 0, 0, k]
                    total, first, second = total + w, first + w * gap, second + w * gap * gap
                    origin, width = origin + w * means[i, m, q, k], width + w * sds[i, m, q, k]
            centre, origin, width = (
                places[i, 0, 0, k] + first / total,
                origin / total,
                width / total,
            )
            sd = np.sqrt(max(second / total - (first / total) ** 2, 1e-300))
            for m in range(nodes):
                for q in range(effects):
                    z = (places[i, m, q, k] - centre) / sd
                    at = middle * (1 + z / np.sqrt(1 + (z / _REACH) ** 2) / _REACH)
                    nearest = int(at + 0.5)
                    t, gap = at - nearest, means[i, m, q, k] - origin
                    for side in range(-1, 2):
                        share = (0.5 + side * t) ** 2 / 2 if side else 0.75 - t * t
                        w, cell = (
                            weights[i, m, q, k] * share,
                            min(max(nearest + side, 0), cells - 1),
                        )
                        out[0, i, k, band[m, k], cell] += w
                        out[1, i, k, band[m, k], cell] += w * gap
                        out[2, i, k, band[m, k], cell] += w * (gap * gap + sds[i, m, q, k] ** 2)
            for b in range(bands):
                for cell in range(cells):
                    mass, gap, variance = out[0, i, k, b, cell], 0.0, width * width
                    if mass > 1e-100:
                        gap = out[1, i, k, b, cell] / mass
                        variance = out[2, i, k, b, cell] / mass - gap * gap
                    out[1, i, k, b, cell] = origin + gap
                    out[2, i, k, b, cell] = max(variance, 1e-12 * width * width)
    return out
