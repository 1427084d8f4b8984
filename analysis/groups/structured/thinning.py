"""A weighted sample of a large table, which keeps every group that stands out."""

import numpy as np

from bayescheck.analysis.groups.rows import systematic
from bayescheck.analysis.groups.structured.fitting import Fit
from bayescheck.models.columns import Array
from bayescheck.models.populations.structured.structure import Hyperparameters, Structure
from bayescheck.models.populations.structured.table import GroupData

_ORDINARY = 6.0
"""A squared residual, in sds, up to which a group does not stand out."""
_MOST_STAKE = 100.0
"""So that one wild group does not take the places of milder ones."""
_FEWEST_PARENTS = 100
_ROUNDS = 4


def residuals(structure: Structure, data: GroupData, parts: Hyperparameters) -> tuple[Array, Array]:
    """Roughly: how far each group lies from its parent and covariates, on the logit or log, and
    the variance that its own noise gives that."""
    raw, noise = structure.population.on_link(data.x, data.size)
    centre = parts.shares @ structure.link.to_free(parts.means)
    gaps = np.where(data.size > 0, raw - data.design @ parts.coefficients - centre, 0)
    if data.is_nested:
        precisions = data.weights / (noise + parts.shares @ parts.spreads**2)
        totals = np.bincount(data.owners, precisions) + parts.parent_sd**-2
        gaps -= (np.bincount(data.owners, precisions * gaps) / totals)[data.owners]
    return gaps + centre, noise


def stakes(structure: Structure, data: GroupData, parts: Hyperparameters) -> Array:
    """How far each group stands out, by its rate or by a rare covariate. They add up to about 1."""
    places, noise = residuals(structure, data, parts)
    main = parts.shares.argmax()
    gaps = places - structure.link.to_free(parts.means[main])
    found = (gaps**2 / (noise + parts.spreads[main] ** 2) - _ORDINARY).clip(0, _MOST_STAKE) ** 2
    found /= found.sum() or 1
    if data.design.size:
        rarities = (data.design**2 / (data.design**2).sum(axis=0).clip(1e-300)).mean(axis=1)
        found = (found + rarities) / 2
    return np.asarray(found)


def thinned(data: GroupData, of_groups: Array, most: int) -> GroupData:
    """About `most` groups, by their stakes. Parents are kept whole where they are small."""
    if data.is_nested and len(data.x) > most:
        count = max(int(most / data.counts.mean()), _FEWEST_PARENTS)
        units, weights = sampled(np.bincount(data.owners, of_groups), data.copies, count)
        data, of_groups = data.of_units(units, weights), of_groups[data.members(units)]
    if len(data.x) <= 1.5 * most:
        return data
    if not data.is_nested:
        return data.of_groups(*sampled(of_groups, data.weights, most))
    ranges = zip(data.cuts[:-1], data.cuts[1:], strict=True)
    room = max(most // len(data.counts), 8)
    found = [(a, *sampled(of_groups[a:b], data.weights[a:b], room)) for a, b in ranges]
    places = np.concatenate([start + own for start, own, _ in found])
    return data.of_groups(places, np.concatenate([weights for *_, weights in found]))


def candidates(fit: Fit, most: int) -> Array:
    """Units that between them can stand for all."""
    of_groups = stakes(fit.structure, fit.data, fit.parts)
    of_units = np.bincount(fit.data.owners, of_groups) + fit.leverages**2 / (fit.leverages**2).sum()
    return sampled(of_units, fit.data.unit_weights, most)[0]


def sampled(stakes: Array, weights: Array, most: int) -> tuple[Array, Array]:
    """A fixed sample's places, and Horvitz and Thompson's weights. A third goes by the stakes."""
    if len(weights) <= most:
        return np.arange(len(weights)), weights
    shares = 2 * weights / weights.sum() + stakes / (stakes.sum() or 1)
    chances = shares * most / shares.sum()
    for _ in range(_ROUNDS):  # what the sure ones cannot use goes to the others
        chances = np.minimum(chances, 1)
        chances *= most / chances.sum()
    chances = np.minimum(chances, 1)
    order = np.random.default_rng(0).permutation(len(weights))
    places = np.sort(order[systematic(chances[order])])
    return places, weights[places] / chances[places]
