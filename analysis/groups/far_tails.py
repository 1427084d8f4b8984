"""Which groups' moments are lost in the far tails of the hyperparameters.

A coarse ladder extends the quadrature's panels. On it, the density times a group's moment shows
whether that moment's integral diverges, or has a part that the panels do not reach.
"""

from dataclasses import dataclass
from enum import IntEnum
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from bayescheck.analysis.groups.cells import FAR, gauss_legendre, medians, values_at
from bayescheck.analysis.groups.rows import NEGLIGIBLE, Posteriors, in_chunks
from bayescheck.models.columns import Array

if TYPE_CHECKING:
    from bayescheck.analysis.density import Density
    from bayescheck.analysis.references.quadrature.grid import Quadrature

_RUNGS = np.geomspace(1 / 128, 1, 8)
"""Panel edges beyond the quadrature's, as shares of the way to `FAR`."""
_MOST_BEYOND = 2e-4
"""Of a moment, outside the panels. The ladder may be wrong tenfold and the tolerance still hold."""
_GROWTH = 1e-6
"""A rise in a log, relative to its size, that is more than rounding."""


class Moment(IntEnum):
    FOUND = 0
    FAR_OUT = 1
    INFINITE = 2


@dataclass(frozen=True)
class Ladder:
    values: Array
    """Hyperparameter by node."""
    log_heights: Array
    """First axis by second, as are the rest."""
    log_areas: Array
    beyond: NDArray[np.bool_]
    """Outside the quadrature's panels."""
    near: tuple[NDArray[np.bool_], ...]
    """For each axis, the nodes whose lines are in their tails by the ladder's end."""

    @classmethod
    def of(cls, density: Density, quadrature: Quadrature) -> Ladder:
        centre, nodes, logs, outside, near = medians(quadrature), [], [], [], []
        for marginal, middle in zip(quadrature.marginals, centre, strict=True):
            edges, curved = marginal.edges, any(marginal.support.bounded)
            unit = np.ptp(marginal.free_ppf([0.25, 0.75]))
            # A real line is taken as many factors of e out as a log is.
            further = FAR * _RUNGS if curved else unit * np.exp(FAR * _RUNGS)
            extended = np.union1d(edges, middle + np.outer([-1, 1], further))
            places, weights = gauss_legendre(extended, 2)
            kept = np.abs(places - middle) < further[-1]
            places = places[kept]
            nodes.append(places)
            logs.append(np.log(weights[kept]))
            outside.append((places < edges[0]) | (places > edges[-1]))
            near.append(np.abs(places - middle) < further[-3])
        free = np.stack(np.meshgrid(*nodes, indexing="ij"), axis=-1)
        return cls(
            values_at(density, free, centre).reshape(2, -1),
            density.log(free).reshape(free.shape[:2]),
            np.add.outer(*logs),
            np.logical_or.outer(*outside),
            tuple(near),
        )

    def moments(self, posteriors: Posteriors) -> Array:
        """A `Moment` for the mean and for the sd of each group."""
        return in_chunks(
            lambda part: self._moments(posteriors[part]), len(posteriors), self.beyond.size
        )

    def _moments(self, posteriors: Posteriors) -> Array:
        each = posteriors.given(posteriors.population.prior(*self.values))
        heaviest = (self.log_heights + self.log_areas).argmax()
        # The typical sd is added so that rounding in a shift of zero cannot look like growth.
        shifts = np.abs(each.mean - each.mean[:, [heaviest]]) + each.sd[:, [heaviest]]
        sizes = np.array([shifts, np.hypot(shifts, each.sd)])
        log_moments = np.log(np.fmax(sizes, NEGLIGIBLE)) * np.array([1, 2])[:, None, None]
        logs = self.log_heights + log_moments.reshape(2, -1, *self.beyond.shape)
        shares = softmax(logs + self.log_areas, axis=(2, 3))[..., self.beyond].sum(axis=-1)
        # One line along which the integrand grows without end is enough, however light it is.
        lines = logs[..., self.near[0], :], logs[..., self.near[1]].swapaxes(2, 3)
        grows = [_grows(line[..., ::side]) for line in lines for side in (1, -1)]
        found = np.where(np.any(grows, axis=0), Moment.INFINITE, shares > _MOST_BEYOND)
        return np.maximum.accumulate(found)  # no sd without a mean


def _grows(lines: Array) -> Array:
    """Whether any line is still rising at its end."""
    inner, outer = lines[..., -2], lines[..., -1]
    return np.asarray((outer - inner > _GROWTH * (1 + np.abs(inner))).any(axis=-1))
