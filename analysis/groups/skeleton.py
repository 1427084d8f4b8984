"""Figures of many groups from those of a few, by interpolation.

A group enters a hierarchy by two numbers, and its figures are analytic in them. So the plane of
those numbers is cut into patches, and on each a polynomial goes through a few of its own groups.
These are discrete Leja points: the pivots of an LU factorisation of the patch's Vandermonde matrix
(Bos, De Marchi, Sommariva and Vianello, 2010). Each lies where the polynomial through those before
it is least sure, so the last coefficients in Newton's form are errors at the worst places.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.polynomial import chebyshev
from scipy import linalg

from bayescheck.analysis.groups.distinct import Indices
from bayescheck.models.columns import Array

type Allowed = Callable[[Array], Array | float]
"""From some figures, how far off each may be."""

_DEGREE = 7
_TERMS = np.array([(total - k, k) for total in range(_DEGREE + 1) for k in range(total + 1)]).T
"""The degree on each axis, by rising total."""
_FEW = 3 * _TERMS.shape[1]
"""So few groups are all worked out."""
_MANY = 20_000
"""More are cut up at once, so that a patch's matrix stays near the processor."""
_DEPENDENT = 1e-10
"""A pivot that is only rounding: its term repeats earlier ones, as when all sizes are the same."""
_WORTHWHILE = 4
"""Evaluations of a distribution function that cost more than interpolating one group."""


@dataclass(frozen=True, eq=False)
class Patch:
    members: Indices
    points: Array
    """Axis by member."""

    @property
    def nodes(self) -> Indices:
        """The members that are worked out."""
        return self.members[self._newton[0]]

    def spread(self, values: Array) -> Array:
        """From figure by node, to figure by member."""
        return np.asarray((self._newton[1] @ self._coefficients(values)).T)

    def error(self, values: Array) -> Array:
        """For each figure, how far a polynomial of lower degree would be off."""
        last = max(len(self.nodes) // 4, 2)
        return np.asarray(np.abs(self._coefficients(values)[-last:]).max(axis=0))

    def weights(self, copies: Array) -> Array:
        """On the nodes, for a sum over the members. Some are negative."""
        pivots, basis = self._newton
        return np.asarray(np.linalg.solve(basis[pivots].T.astype(float), copies @ basis))

    def halves(self, widest: float) -> Iterator[Patch | Indices]:
        """Cut across its longer side."""
        along = self.points[np.ptp(self.points, axis=1).argmax()]
        is_low = along < (along.min() + along.max()) / 2
        if not is_low.any():
            yield self.members
            return
        for side in (is_low, ~is_low):
            yield from _pieces(self.members[side], self.points[:, side], widest)

    def _coefficients(self, values: Array) -> Array:
        pivots, basis = self._newton
        return np.asarray(
            linalg.solve_triangular(basis[pivots], values.T, lower=True, check_finite=False)
        )

    @cached_property
    def _newton(self) -> tuple[Indices, Array]:
        """The nodes' places, and member by term: a basis that is nowhere above 1."""
        low, width = self.points.min(axis=1), np.ptp(self.points, axis=1)
        box = 2 * (self.points - low[:, None]) / np.where(width > 0, width, 1)[:, None] - 1
        first, second = (chebyshev.chebvander(axis, _DEGREE).T for axis in box)
        terms = first[_TERMS[0]] * second[_TERMS[1]]
        while True:
            order, lower, upper = linalg.lu(terms.T, p_indices=True, check_finite=False)
            if (is_new := np.abs(upper.diagonal()) > _DEPENDENT).all():
                break
            terms = terms[is_new]
        pivots = np.flatnonzero(order < len(terms))
        # Single precision is ample for a basis, and a million groups then take 150 MB.
        return pivots[order[pivots].argsort()], lower.astype(np.float32)[order]


@dataclass(frozen=True)
class Skeleton:
    """Every group is either worked out, or a member of one patch."""

    alone: Indices
    patches: tuple[Patch, ...]

    @classmethod
    def of(cls, points: Array, widest: float = np.inf) -> Skeleton:
        """`points` is axis by group, and no patch spans more than `widest` on either."""
        return cls._of(_pieces(np.arange(points.shape[1]), points, widest))

    @cached_property
    def rows(self) -> Indices:
        """The groups that are worked out."""
        return np.hstack([self.alone, *(patch.nodes for patch in self.patches)])

    def weights(self, copies: Array) -> Array:
        """On `rows`, for a sum over every group."""
        moved = (patch.weights(copies[patch.members]) for patch in self.patches)
        return np.hstack([copies[self.alone], *moved])

    def spread(self, values: Array) -> Array:
        """From figure by row, to figure by group."""
        count = len(self.alone) + sum(len(patch.members) for patch in self.patches)
        every = np.empty((len(values), count))
        for patch, own in self._shared(values):
            every[:, patch.members] = patch.spread(own)
        every[:, self.rows] = values
        return every

    def refined(self, is_good: Callable[[Patch], bool]) -> Skeleton:
        """With every other patch halved; or itself, if there is none."""
        good = [patch for patch in self.patches if is_good(patch)]
        if len(good) == len(self.patches):
            return self
        poor = (patch for patch in self.patches if patch not in good)
        return self._of([self.alone, *good, *(x for patch in poor for x in patch.halves(np.inf))])

    def settled(
        self, compute: Callable[[Skeleton], Array], allowed: Allowed
    ) -> tuple[Skeleton, Array]:
        """One that is fine enough, and every group's figures. `compute` gives those of its rows.

        A patch with a figure that is not finite is halved until none of it is interpolated.
        """
        values = compute(self)
        own = dict(self._shared(values))

        def is_good(patch: Patch) -> bool:
            figures = own[patch]
            is_close = patch.error(figures)[:, None] <= allowed(figures)
            return bool(np.isfinite(figures).all() and is_close.all())

        finer = self.refined(is_good)
        return (self, self.spread(values)) if finer is self else finer.settled(compute, allowed)

    def _shared(self, values: Array) -> Iterable[tuple[Patch, Array]]:
        ends = np.cumsum([len(self.alone), *(len(patch.nodes) for patch in self.patches)])
        return zip(self.patches, np.split(values, ends, axis=1)[1:], strict=False)

    @classmethod
    def _of(cls, pieces: Iterable[Patch | Indices]) -> Skeleton:
        pieces = list(pieces)
        alone = [np.arange(0), *(piece for piece in pieces if not isinstance(piece, Patch))]
        return cls(np.sort(np.hstack(alone)), tuple(x for x in pieces if isinstance(x, Patch)))


def interpolated(
    compute: Callable[[Indices], Array], points: Array, allowed: Allowed, cost: int
) -> Array:
    """`compute` of every group, where each takes `cost` evaluations and needs no other."""
    if cost < _WORTHWHILE or points.shape[1] <= _FEW:
        return compute(np.arange(points.shape[1]))
    known, values = np.arange(0), np.empty((0, 0))

    def once_each(skeleton: Skeleton) -> Array:
        nonlocal known, values
        if len(new := np.setdiff1d(skeleton.rows, known, assume_unique=True)):
            found = compute(new)
            known, values = (
                np.append(known, new),
                np.hstack([values, found]) if len(known) else found,
            )
        order = known.argsort()
        return values[:, order[np.searchsorted(known, skeleton.rows, sorter=order)]]

    return Skeleton.of(points).settled(once_each, allowed)[1]


def _pieces(members: Indices, points: Array, widest: float) -> Iterator[Patch | Indices]:
    if len(members) <= _FEW or not np.isfinite(points).all():
        yield members
    elif len(members) > _MANY or np.ptp(points, axis=1).max() > widest:
        yield from Patch(members, points).halves(widest)
    else:
        yield Patch(members, points)
