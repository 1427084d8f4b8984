"""A second integral of a density in one or two parameters, to hold the first answer to.

It shares no code with the closed forms or with `quadrature`, and works differently. Each axis is
compressed by asinh. Boxes are bisected one at a time while two Gauss rules differ on them. What
lies further out than floats reach is summed as a geometric series.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, reduce
from math import inf, log

import numpy as np
from scipy.special import log_expit, roots_legendre

from bayescheck.models.columns import Array
from bayescheck.models.parameters import Support

_NODES = {1: (16, 10), 2: (9, 6)}
"""Of the rule that gives the answer, and of the rule that it is compared with."""
_TOLERANCE = {1: 1e-9, 2: 3e-6}
"""For the coarser rule's error. The finer rule's is about its square."""
_MOST_BOXES = 12_000
_FIRST_EDGES = np.array([1.4, 2.7, 4.0, 6.0, 10.0, 20.0])
"""In asinh of widths from the centre. The first three are always used: they reach 27 widths."""
_NEAR = 0.4
_STRIP = log(1e20)
"""The far tail is cut into five strips, each this wide in the log of the distance."""
_SLOWEST_DECAY = 1e-4
"""Strips that shrink by less than this share cannot be told from a series that diverges."""


@dataclass(frozen=True)
class Integrated:
    """One marginal, as far as an integral tells it. An error is infinite if there is no limit."""

    mean: float
    sd: float
    mean_error: float
    sd_error: float
    cdf: Callable[[Array], Array]
    """Good at the points that were asked for, and NaN beyond the integral's reach."""
    cdf_error: float
    edges: Array
    masses: Array
    """Between each value in `edges` and the next."""


@dataclass(frozen=True)
class Axis:
    """Where to look, in free coordinates. None of it can bias the result."""

    support: Support
    centre: float
    scale: float
    cuts: Array
    """Edges that the integral must reach: where the cdf is wanted, and around narrow peaks."""
    kinks: Array
    order: int
    """The highest moment that is expected to exist."""
    depth: float = 1.0
    """Stretches the strips on a bounded side."""

    def compress(self, free: Array) -> Array:
        return np.asarray(np.arcsinh((free - self.centre) / self.scale))

    def expand(self, w: Array) -> Array:
        return np.asarray(self.centre + self.scale * np.sinh(w))

    def distance(self, w: Array) -> Array:
        """A value's distance from the centre's, in widths, without subtracting the two."""
        step = self.scale * np.sinh(w)
        match self.support.bounded:
            case True, True:
                side, free = np.sign(step), self.centre + step
                size = np.exp(log_expit(side * free) - log_expit(side * self.centre))
                return np.asarray(-side * size * np.expm1(-np.abs(step)) / self.scale)
            case True, False:
                return np.asarray(np.expm1(step) / self.scale)
            case False, True:
                return np.asarray(-np.expm1(-step) / self.scale)
        return np.asarray(np.sinh(w))

    @cached_property
    def strips(self) -> Array:
        """For each side, how far out the five strips begin."""
        logs = _STRIP * np.arange(1, 6)
        if not any(self.support.bounded):
            return np.array([logs, logs])
        depths = np.where(self.support.bounded, self.depth, 1)
        return np.asarray(np.arcsinh(np.outer(depths, logs) / self.scale))

    @cached_property
    def rungs(self) -> list[Array]:
        """For each side, the distances to which the range can grow."""
        return [np.append(_FIRST_EDGES[far[0] > _FIRST_EDGES], far) for far in self.strips]

    @cached_property
    def edges(self) -> Array:
        wanted = self.compress(np.concatenate([self.cuts, self.kinks]))
        wanted = wanted[(-self.strips[0, 3] < wanted) & (wanted < self.strips[1, 3])]
        # The innermost rungs only fill gaps, which the usual interval and median leave none of.
        inner = np.array([-1, 0, 1]) * _FIRST_EDGES[0]
        inner = inner[np.abs(inner[:, None] - wanted).min(axis=1, initial=inf) > _NEAR]
        return np.unique(np.concatenate([wanted, inner, -self.rungs[0][1:], self.rungs[1][1:]]))

    def first_reach(self) -> list[int]:
        """For each side, the rung to begin with."""
        cuts = self.compress(self.cuts[np.isfinite(self.cuts)])
        reach = []
        for sign, rungs in zip((-1, 1), self.rungs, strict=True):
            # A moment that is said not to exist is looked for all the way out.
            furthest = np.max(sign * cuts, initial=0) if self.order == 2 else inf
            reach.append(int(np.clip(np.searchsorted(rungs, furthest) + 1, 2, len(rungs) - 1)))
        return reach


def integrate(
    log_density: Callable[[Array], Array], axes: Sequence[Axis], noise: float = 0.0
) -> tuple[list[Integrated], float]:
    """The marginals and the log integral. `log_density` is of the values, with no Jacobian, at
    rows of free coordinates; `noise` is its rounding error."""
    tolerance = max(_TOLERANCE[len(axes)], noise)
    marginals, log_integral = _Boxes(log_density, axes).refined(tolerance)
    if marginals[0].cdf_error > 100 * tolerance and any(any(a.support.bounded) for a in axes):
        # A wide log-normal decays towards its bound by no geometric series, but it does end.
        deeper = _Boxes(log_density, [replace(axis, depth=30) for axis in axes]).refined(tolerance)
        if deeper[0][0].cdf_error < marginals[0].cdf_error:
            return deeper
    return marginals, log_integral


class _Boxes:
    """Boxes in compressed coordinates, each with its integrals of the density times 1, and then
    times each axis's distance and squared distance."""

    def __init__(self, log_density: Callable[[Array], Array], axes: Sequence[Axis]) -> None:
        self.log_density, self.axes = log_density, axes
        self.reach = np.array([axis.first_reach() for axis in axes])
        cells = np.indices([len(axis.edges) - 1 for axis in axes]).reshape(len(axes), -1)
        bounds = [[a.edges[i], a.edges[i + 1]] for a, i in zip(axes, cells, strict=True)]
        self.waiting = np.transpose(bounds, (2, 0, 1))
        """Box by axis by side."""
        self.wanted = np.array([True, *(a.order >= k for a in axes for k in (1, 2))])
        self.top: float | None = None
        self.boxes = self._admit()
        self.sums, self.errors = self._integrate(self.boxes)

    def refined(self, tolerance: float) -> tuple[list[Integrated], float]:
        while len(self.boxes) < _MOST_BOXES:
            totals = np.abs(self.sums).sum(axis=0)[self.wanted]
            errors = np.nan_to_num(self.errors[..., self.wanted] / totals).max(axis=-1)
            rough = errors.max(axis=1) > tolerance / len(errors)
            rough &= (errors.sum() > tolerance) & (errors.max(axis=1) > errors.max() / 1000)
            self._grow((np.abs(self.sums[:, self.wanted]) / totals).max(axis=1), tolerance / 100)
            new = np.concatenate([_halves(self.boxes[rough], errors[rough]), self._admit()])
            if not len(new):
                break
            sums, new_errors = self._integrate(new)
            self.boxes = np.concatenate([self.boxes[~rough], new])
            self.sums = np.concatenate([self.sums[~rough], sums])
            self.errors = np.concatenate([self.errors[~rough], new_errors])
        marginals, masses = zip(*map(self._marginal, range(len(self.axes))), strict=True)
        # An axis's far strips are missing from the other's total, which shows in the two masses.
        apart = np.ptp(masses) / masses[0]
        marginals = tuple(replace(m, cdf_error=m.cdf_error + apart) for m in marginals)
        return list(marginals), float(np.log(masses[0]) + (self.top or 0.0))

    def _limits(self, back: int = 0) -> Array:
        """Axis by side."""
        pairs = zip(self.axes, self.reach - back, strict=True)
        return np.array([[-axis.rungs[0][low], axis.rungs[1][high]] for axis, (low, high) in pairs])

    def _admit(self) -> Array:
        """Take the boxes that are now within range."""
        middles, (low, high) = self.waiting.mean(axis=-1), self._limits().T
        within = ((low < middles) & (middles < high)).all(axis=1)
        admitted, self.waiting = self.waiting[within], self.waiting[~within]
        return np.asarray(admitted)

    def _grow(self, shares: Array, negligible: float) -> None:
        middles, (low, high) = self.boxes.mean(axis=-1), self._limits(back=1).T
        outermost = np.array([shares @ (middles < low), shares @ (middles > high)]).T
        last = [[len(rungs) - 1 for rungs in axis.rungs] for axis in self.axes]
        self.reach = np.minimum(self.reach + (outermost > negligible), last)

    def _integrate(self, boxes: Array) -> tuple[Array, Array]:
        """Each box's integrals, and their errors along each axis."""
        nodes, picks, weights = _rules(len(self.axes))
        halves = np.diff(boxes, axis=-1) / 2
        w = boxes[..., :1] + halves * (nodes + 1)
        free, factors, distances = [], [], []
        for i, axis in enumerate(self.axes):
            u = axis.expand(w[:, i])
            stretch = np.log(axis.scale * halves[:, i] * np.cosh(w[:, i]))
            free.append(u[:, picks[i]])
            factors.append((stretch + axis.support.log_jacobian(u))[:, picks[i]])
            distances.append(axis.distance(w[:, i])[:, picks[i]])
        heights = self.log_density(np.stack(free, axis=-1)).reshape(len(boxes), -1) + sum(factors)
        self.top = float(heights.max()) if self.top is None else self.top
        mass = np.exp(heights - self.top)
        terms = [mass, *(term for d in distances for term in (mass * d, mass * d * d))]
        sums = np.stack([term @ weights for term in terms], axis=-1)
        return sums[:, 0], np.abs(sums[:, 1:] - sums[:, :1])

    def _marginal(self, i: int) -> tuple[Integrated, float]:
        axis, own = self.axes[i], [0, 1 + 2 * i, 2 + 2 * i]
        middles, sums = self.boxes[:, i].mean(axis=-1), self.sums[:, own]
        kept, beyond, doubt = np.ones(len(sums), dtype=bool), np.zeros((2, 3)), np.zeros(3)
        for side, sign in enumerate((-1, 1)):
            strip = np.searchsorted(axis.strips[side], sign * middles)
            # The outermost strip is there for the other axis, whose tail may run along a ridge.
            if (strip == 4).any():
                beyond[side], error = _geometric(*(sums[strip == k].sum(axis=0) for k in (1, 2, 3)))
                kept, doubt = kept & (strip < 4), doubt + error
        mass = sums[kept, 0].sum() + beyond[:, 0].sum()
        _, first, second = (sums[kept].sum(axis=0) + beyond.sum(axis=0)) / mass
        errors = (self.errors[kept][..., own].sum(axis=(0, 1)) + doubt) / mass
        bins = np.searchsorted(axis.edges, middles[kept]) - 1
        masses = np.bincount(bins, sums[kept, 0], len(axis.edges) - 1) / mass
        below = beyond[0, 0] / mass + np.append(0, np.cumsum(masses))

        def cdf(x: Array) -> Array:
            w = axis.compress(axis.support.to_free(x))
            reached = (-axis.strips[0, 3] <= w) & (w <= axis.strips[1, 3])
            outside = np.where(np.isinf(w), w > 0, np.nan)
            return np.where(reached, np.interp(w, axis.edges, below), outside)

        width = axis.scale * np.exp(axis.support.log_jacobian(axis.centre))
        sd = np.sqrt(second - first**2)
        marginal = Integrated(
            float(axis.support.to_value(axis.centre) + width * first),
            float(width * sd),
            float(width * (errors[1] + abs(first) * errors[0])),
            float(width * (errors[2] + 2 * abs(first) * errors[1] + second * errors[0]) / sd),
            cdf,
            float(errors[0]),
            axis.support.to_value(axis.expand(axis.edges)),
            masses,
        )
        return marginal, mass


def _halves(boxes: Array, errors: Array) -> Array:
    """Each box cut in two, across the axis with its larger error."""
    rows, axis = np.arange(len(boxes)), errors.argmax(axis=1)
    lower, upper = boxes.copy(), boxes.copy()
    lower[rows, axis, 1] = upper[rows, axis, 0] = boxes[rows, axis].mean(axis=-1)
    return np.concatenate([lower, upper])


def _geometric(first: Array, second: Array, third: Array) -> tuple[Array, Array]:
    """The sum of the strips that would follow these three, and its error."""
    ratios = np.array([second / first, third / second])
    earlier, rest = np.where(ratios < 1 - _SLOWEST_DECAY, third * ratios / (1 - ratios), inf)
    # A tail that steepens holds less than the series does.
    error = np.fmin(np.abs(rest - earlier), np.where(ratios[1] <= ratios[0], np.abs(rest), inf))
    ended = third == 0
    return np.where(ended | np.isinf(rest), 0, rest), np.where(
        ended, 0, np.where(np.isinf(rest), inf, error)
    )


@cache
def _rules(size: int) -> tuple[Array, Array, Array]:
    """The nodes on a line; which of them each point of a box takes on each axis; and the points'
    weights in the fine rule, and then in each rule that is coarse along one axis."""
    (fine, fine_weights), (coarse, coarse_weights) = map(roots_legendre, _NODES[size])
    lines = np.split(np.arange(len(fine) + len(coarse)), [len(fine)])
    line_weights = np.append(fine_weights, coarse_weights)
    picks, weights = [], []
    for rule in range(size + 1):
        used = [lines[axis == rule - 1] for axis in range(size)]
        picks.append(np.reshape(np.meshgrid(*used, indexing="ij"), (size, -1)))
        product = reduce(np.multiply.outer, [line_weights[line] for line in used])
        weights.append(np.outer(product.ravel(), np.eye(size + 1)[rule]))
    return np.append(fine, coarse), np.hstack(picks), np.vstack(weights)
