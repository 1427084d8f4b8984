"""A structured population's rows, averaged over all that ties the groups together."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
from scipy.special import ndtr, ndtri

from bayescheck.analysis.groups.distinct import Indices
from bayescheck.analysis.groups.mixtures import inverted
from bayescheck.analysis.groups.refinement import Levels, refine
from bayescheck.analysis.groups.rows import in_chunks, spread_of, spreads
from bayescheck.analysis.groups.structured.given import Given
from bayescheck.analysis.groups.structured.nodes import Nodes
from bayescheck.analysis.groups.structured.thinning import sampled
from bayescheck.analysis.references.summaries import Interval
from bayescheck.models.columns import Array
from bayescheck.models.distributions.blend import Blend
from bayescheck.models.populations.structured.likelihood import TableLikelihood
from bayescheck.models.populations.structured.table import GroupData

SETTLED = 0.005
"""In a row's spread: the most that a finer rule may move it, on each of three axes."""
SLACK = 2.5
"""Where a finer rule would take too long, so many times that will do."""

_CELLS = 1, 5, 9, 15, 31, 63, 127
_BANDS = 1, 3, 8, 20
_SHARP_CELLS = 15
"""With more cells, the grids of the parents are made finer to match."""
_PROBES, _PROBED_GROUPS = 12, 20
_OF_A_LADDER = 30
"""Refining costs about so many times the probes' own rows."""
_MOST_WORK = 20_000_000
"""Conditional posteriors, for one tier: some ten seconds."""
_CHUNK = 300_000
_NUDGE = 0.1
"""In normal scores."""
_ROUGH, _EXACT = 0.002, 1e-8
"""In normal scores: how near a quantile's search comes."""


@dataclass(frozen=True)
class Tier:
    """Units that are worked out in the same detail."""

    units: Indices
    levels: Levels = (0, 0, 0)
    """Of the nodes, the cells and the bands."""
    is_settled: bool = True


@dataclass(frozen=True)
class Averaging:
    likelihood: TableLikelihood
    nodes: Nodes
    is_exact: bool = False
    """The prior is known, so the rows can be had to the last digit."""

    def settled(self, units: Indices, interval: Interval) -> Tier:
        """The first of `units` are the most sensitive to the hyperparameters."""
        if self.is_exact:
            return Tier(units)
        data = self.likelihood.data.of_units(units)
        probes = replace(self, likelihood=self.likelihood.on(probes_of(self.likelihood.on(data))))
        every = np.arange(len(probes.likelihood.data.unit_weights))
        scores = ndtri(interval.tails)
        chances = ndtr([*scores, *(scores - _NUDGE), *(scores + _NUDGE)])

        @cache
        def figures(*levels: int) -> Array:
            return probes.of(Tier(every, levels), partial(self.summaries, chances))

        def change(coarse: Array, fine: Array) -> float:
            # In a valley between two components, a quantile is as good as its probability.
            unit = spreads(fine[:4], interval)
            unit[2:] = np.fmax(unit[2:], (fine[6:] - fine[4:6]) / (2 * _NUDGE))
            return float(np.nanmax(np.abs(fine - coarse)[:4] / unit) / SETTLED)

        work = max(self.likelihood.on(data).work, _OF_A_LADDER * probes.likelihood.work)
        if data.is_nested:  # a mixture's effects can need far longer grids than most
            low, high, step = probes.likelihood.spans(self.nodes[0].values.T)
            work *= max(np.mean((high - low) / step) / _SHARP_CELLS, 1)
        finest = self.nodes.finest(_MOST_WORK / work)
        limits = finest, len(_CELLS) - 2, len(_BANDS) - 2
        first = 0, int(data.is_nested), 0
        return Tier(np.sort(units), *refine(figures, change, first, limits, slack=SLACK))

    def of(self, tier: Tier, figures: Callable[[Blend], Array]) -> Array:
        """Figure by group, for the tier's groups in order."""
        from bayescheck.analysis.groups.structured.cells import merged

        structure, data = self.likelihood.structure, self.likelihood.data
        rule = self.nodes[tier.levels[0]]
        cells, bands = _CELLS[tier.levels[1]], _BANDS[tier.levels[2]]
        fineness = max(cells / _SHARP_CELLS, 1)

        def of_parents(given: Given) -> Iterator[Array]:
            count = len(given.likelihood.data.x)
            pieces = 1 + count * given.masses[0].size * structure.components // _CHUNK
            for groups in np.array_split(np.arange(count), min(pieces, count)):
                yield figures(merged(structure, rule, *given.posteriors(groups), cells, bands))

        def compute(part: Indices) -> Array:
            some, places, found = data.of_units(tier.units[part]), [], list[Array]()
            for units, given in Given.each(self.likelihood.on(some), rule, fineness):
                places.append(some.members(units))
                found += of_parents(given)
            return np.hstack(found)[:, np.argsort(np.concatenate(places))]

        cost = self.likelihood.work / len(data.unit_weights) * len(rule.weights)
        return in_chunks(compute, len(tier.units), int(cost) + 3 * structure.components)

    def summaries(self, levels: Array, rows: Blend) -> Array:
        """The mean, the sd, and the quantiles at these levels."""
        support, mean, sd = rows.support, rows.mean, rows.sd
        start, step = support.to_free(mean), sd
        if any(support.bounded):
            step = np.minimum(sd / np.exp(support.log_jacobian(start)), 1)
        rows = self.quickly(rows)

        def cdf(values: Array, which: Indices) -> Array:
            return np.asarray(
                (rows if len(which) == len(mean) else rows[which]).free_cdf(support.to_free(values))
            )

        near = _EXACT if self.is_exact else _ROUGH
        ends = (
            inverted(cdf, support, p, start + ndtri(p) * step, step, near, is_smooth=False)
            for p in levels
        )
        return np.array([mean, sd, *ends])

    def quickly(self, rows: Blend) -> Blend:
        if self.is_exact:
            return rows
        from bayescheck.models.distributions.saddlepoint import quick

        return Blend(rows.weights, quick(rows.parts))


def probes_of(likelihood: TableLikelihood) -> GroupData:
    """The first units, the extremes and some others. A large parent is thinned."""
    data = likelihood.data
    extremes = spread_of(likelihood.structure.population.raw(data.x, data.size), data.size, _PROBES)
    first = np.arange(min(_PROBES // 4, len(data.unit_weights)))
    data = data.of_units(np.union1d(first, data.owners[extremes]))
    if not data.is_nested or data.counts.max() <= _PROBED_GROUPS:
        return data
    places, weights = [], []
    for start, stop in zip(data.cuts[:-1], data.cuts[1:], strict=True):
        x, size = data.x[start:stop], data.size[start:stop]
        own = spread_of(likelihood.structure.population.raw(x, size), size, 6)
        chosen, found = sampled(
            np.bincount(own, minlength=len(x)), data.weights[start:stop], _PROBED_GROUPS // 2
        )
        places.append(start + chosen)
        weights.append(found)
    return data.of_groups(np.concatenate(places), np.concatenate(weights))
