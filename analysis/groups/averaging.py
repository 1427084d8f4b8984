"""A hierarchy's rows, and its population, averaged over the hyperparameters."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from bayescheck.analysis.groups.cells import Cells, cutter
from bayescheck.analysis.groups.far_tails import Ladder, Moment
from bayescheck.analysis.groups.population_prior import CENTRAL, Matched, population_prior
from bayescheck.analysis.groups.refinement import refine
from bayescheck.analysis.groups.rows import COLUMNS, TOLERANCE, Posteriors, spreads
from bayescheck.analysis.groups.skeleton import interpolated
from bayescheck.analysis.groups.table import Groups
from bayescheck.analysis.references.summaries import Interval
from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import GroupDistribution
from bayescheck.models.errors import Caveat

if TYPE_CHECKING:
    from bayescheck.analysis.density import Density
    from bayescheck.analysis.references.quadrature.grid import Quadrature

_PROBES = 10
"""The groups on which the cells are refined: six extremes, and some ordinary ones."""
_SETTLED = TOLERANCE / 8
"""For each of two axes. The rest allows for slow convergence, and for groups that are no probe."""
_INTERPOLATED = TOLERANCE / 25
"""The most that a polynomial of lower degree may be off. The one that is used does far better."""
_FINEST = 6
"""The last level that is used: 32 cells a normal score, or 32 slices a panel."""
_NAMED = 3
"""The groups that a caveat names."""
_REASONS = {
    Moment.INFINITE: "it does not exist under this hyperprior",
    Moment.FAR_OUT: "it rests on hyperparameters too far in their tails to be integrated",
}


@dataclass(frozen=True)
class AveragedRows:
    table: Array
    """One row for each of `COLUMNS`, with one entry a group. A withheld moment is NaN."""
    prior: GroupDistribution
    """For a new group."""
    matched: Matched
    """What the prior shares with the population."""
    caveats: tuple[Caveat, ...]
    table_settled: bool
    prior_settled: bool


@np.errstate(all="ignore")
def averaged_rows(
    groups: Groups, density: Density, quadrature: Quadrature, interval: Interval
) -> AveragedRows:
    """`density` is that of the hyperparameters, and `quadrature` is its integral."""
    cut, ladder = cutter(density, quadrature), Ladder.of(density, quadrature)
    posteriors = Posteriors.of(groups, groups.distinct.first)
    table, moments, table_settled = _average(posteriors, cut, ladder, interval)
    new_group, _, prior_settled = _average(Posteriors(groups.population), cut, ladder, CENTRAL)
    prior, matched, caveats = population_prior(groups.population.distribution, new_group[:, 0])
    inverse = groups.distinct.inverse
    if moments.any():
        caveats = [*_withheld(groups, moments[:, inverse]), *caveats]
    return AveragedRows(
        table[:, inverse], prior, matched, tuple(caveats), table_settled, prior_settled
    )


def _average(
    posteriors: Posteriors, cut: Callable[[int, int], Cells], ladder: Ladder, interval: Interval
) -> tuple[Array, Array, bool]:
    """The rows, what became of their moments, and whether they settled."""
    probes = posteriors[posteriors.extremes(_PROBES)]
    moments = ladder.moments(probes)
    latest: Array | None = None

    @cache
    def probed(within: int, across: int) -> Array:
        nonlocal latest
        latest = cut(within, across).rows(probes, interval, latest)
        return _without(latest, moments)

    def change(coarse: Array, fine: Array) -> float:
        return float(np.nanmax(np.abs(fine - coarse) / spreads(fine, interval)) / _SETTLED)

    levels, settled = refine(probed, change, (0, 0), (_FINEST, _FINEST))
    if len(probes) == len(posteriors):
        return probed(*levels), moments, settled
    # The group with the least data is a probe, and is the first to lose a moment.
    every = ladder.moments(posteriors) if moments.any() else np.zeros((2, len(posteriors)))
    cells = cut(*levels)
    table = interpolated(
        lambda which: cells.rows(posteriors[which], interval),
        posteriors.points(cut(0, 0).heaviest),
        lambda some: _INTERPOLATED * spreads(some, interval),
        len(cells.weights),
    )
    return _without(table, every), every, settled


def _without(table: Array, moments: Array) -> Array:
    return np.vstack([np.where(moments == Moment.FOUND, table[:2], np.nan), table[2:]])


def _withheld(groups: Groups, moments: Array) -> list[Caveat]:
    caveats = []
    for column, found in zip(COLUMNS, moments, strict=False):
        for kind, reason in _REASONS.items():
            if not len(which := np.flatnonzero(found == kind)):
                continue
            names = ", ".join(repr(groups.label(i)) for i in which[:_NAMED])
            if len(which) > _NAMED:
                names += f" and {len(which) - _NAMED:,} more"
            message = f"The {column} is withheld for {names}: {reason}. Use the interval."
            caveats.append(Caveat("withheld", message))
    return caveats
