"""A distribution on one axis, tabulated from its log density on Gauss-Legendre panels."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.polynomial import legendre

from truth.axes import Array, Axis
from truth.search import Curve, extent, finite, peaks

type Span = tuple[float, float]
type Landmark = tuple[float, float]  # a place, and the width of what happens there

LINE: Span = (-np.inf, np.inf)
NODES, WEIGHTS = legendre.leggauss(10)
TO_SERIES = np.linalg.inv(legendre.legvander(NODES, len(NODES) - 1))
FARTHEST = 1e6  # in u: a tail of slope 0.001, as Gamma(0.001)'s, has fallen by e^-1000
SLOPE_SPAN = 4.0  # a tail's slope is measured over this much of u
LEVEL = 1e-4  # a tail's slope below this is 0; problems stay 1e-3 clear of it, or on it
SPLITS, MOST_PANELS = 8, 1500  # rounding noise would otherwise be refined for ever
TIE = 1e-9  # log densities this close are equal
PLATEAU = 0.01  # ties over this share of the spread mean that no one point is highest
ONE_SD = (0.158655, 0.841345)
WIDTHS = 2.0 ** np.arange(-44, 2)


@dataclass(frozen=True)
class Resolution:
    """The oracle runs at two of these, which share no grid, and must get the same answer."""

    ratio: float  # between the lengths of neighbouring panels
    reach: float  # beyond this |u| a tail is continued as a power law
    accuracy: float  # a panel is halved while its last terms hold more of the mass than this
    nodes: int  # on each axis of a hierarchy


RESOLUTIONS = (Resolution(2.3, 100.0, 1e-8, 72), Resolution(1.9, 120.0, 1e-9, 100))


@dataclass(frozen=True)
class Mode:
    place: float | None
    kinds: tuple[str, ...]  # more than one where the manual allows either


def log_sum(values: Array) -> Array:
    """Over the last axis."""
    top = np.maximum(values.max(-1), -np.finfo(float).max)
    return top + np.log(np.exp(values - top[..., None]).sum(-1))


def panels(edges: Array) -> tuple[Array, Array]:
    """Nodes and weights, a row for each panel."""
    half = np.diff(edges)[:, None] / 2
    return edges[:-1, None] + half * (1 + NODES), half * WEIGHTS


def ladders(landmarks: Iterable[Landmark], ratio: float, length: float) -> Array:
    """Edges that close in on each landmark geometrically."""
    edges = [np.empty(0)]
    for place, width in landmarks:
        steps = width * ratio ** np.arange(-1, np.log(length / width) / np.log(ratio))
        edges += [place - steps, [place], place + steps]
    return np.concatenate(edges)


def within(span: Span, *edges: Array) -> Array:
    return np.unique(np.clip(np.concatenate([span, *edges]), *span))


class Law:
    """`height` maps u to the log of the unnormalised density of x. `parts` are a mixture's."""

    def __init__(
        self,
        height: Curve,
        axis: Axis,
        resolution: Resolution,
        landmarks: Iterable[Landmark],
        *,
        support: Span = LINE,
        reach: Span | None = None,
        kinks: Sequence[float] = (),
        parts: Sequence[Curve] = (),
    ) -> None:
        self.height, self.axis, self.support, self.kinks = height, axis, support, np.array(kinks)
        reach = reach or (-resolution.reach, resolution.reach)
        self.reach = tuple(np.where(np.isfinite(support), support, reach))
        self.slopes = [self._slope(side) for side in (0, 1)]
        self.edges = self._first_edges(landmarks, parts or [height], resolution.ratio)
        self._tabulate(resolution.accuracy)

    def _inner(self, u: Array) -> Array:
        return finite(self.height(u) + self.axis.log_jacobian(u))

    def _slope(self, side: int) -> float:
        """Outwards, of the log density of u."""
        if np.isfinite(self.support[side]):
            return -np.inf
        step = min(SLOPE_SPAN, (self.reach[1] - self.reach[0]) / 10)
        end, before = self._inner(self.reach[side] + np.array([0, -step if side else step]))
        return (end - before) / step if np.isfinite(end - before) else -np.inf

    def log_density(self, u: Array) -> Array:
        """Of u, unnormalised."""
        near = np.clip(u, *self.reach)
        beyond = np.where(u < near, self.slopes[0], self.slopes[1]) * abs(u - near)
        if (inside := u == near).all():
            return self._inner(u)
        values = np.where(u < near, *self._inner(np.array(self.reach))) + beyond
        values[inside] = self._inner(u[inside])
        return values

    def _first_edges(
        self, landmarks: Iterable[Landmark], parts: Sequence[Curve], ratio: float
    ) -> Array:
        length = self.reach[1] - self.reach[0]
        scan = within(self.reach, ladders(landmarks, ratio, length), self.kinks)
        found = []
        for part in parts:

            def curve(u: Array, part: Curve = part) -> Array:
                u = np.clip(u, *self.reach)
                return part(u) + self.axis.log_jacobian(u)

            places, heights = peaks(curve, scan)
            found += zip(places, extent(curve, places, heights, WIDTHS, 1)[0], strict=True)
        edges = within(self.reach, scan, ladders(found, ratio, length))
        tails = ladders([(0, 1)], ratio, FARTHEST)
        left, right = self.reach[0] + tails[tails < 0], self.reach[1] + tails[tails > 0]
        return np.unique(np.clip(np.r_[left, edges, right], *self.support))

    def _tabulate(self, accuracy: float) -> None:
        logs = self.log_density(panels(self.edges)[0])
        for split in range(SPLITS + 1):
            self.nodes, weights = panels(self.edges)
            self.log_total = float(log_sum((logs + np.log(weights)).ravel()))
            masses = np.exp(logs - self.log_total) * np.diff(self.edges)[:, None] / 2
            self.series = TO_SERIES @ masses.T
            rough = abs(self.series[-2:]).sum(0) > accuracy
            if split == SPLITS or not rough.any() or len(rough) > MOST_PANELS:
                break
            middles = (self.edges[:-1] + self.edges[1:])[rough] / 2
            self.edges = np.insert(self.edges, np.nonzero(rough)[0] + 1, middles)
            logs, fresh = np.repeat(logs, 1 + rough, axis=0), np.repeat(rough, 1 + rough)
            logs[fresh] = self.log_density(panels(self.edges)[0][fresh])
        self.log_masses = logs + np.log(weights) - self.log_total
        self.integrals = legendre.legint(self.series, lbnd=-1)
        self.below = np.r_[0, np.cumsum(2 * self.series[0])]

    def cdf_u(self, u: Array) -> Array:
        u = np.clip(u, self.edges[0], self.edges[-1])
        panel = np.clip(np.searchsorted(self.edges, u) - 1, 0, len(self.edges) - 2)
        t = 2 * (u - self.edges[panel]) / np.diff(self.edges)[panel] - 1
        part = legendre.legval(np.nan_to_num(t), self.integrals[:, panel], tensor=False)
        return np.clip(self.below[panel] + part, 0, 1)

    def cdf(self, x: Array) -> Array:
        return self.cdf_u(self.axis.u(x))

    def ppf_u(self, p: Array) -> Array:
        panel = np.clip(np.searchsorted(self.below, p) - 1, 0, len(self.edges) - 2)
        low, step = self.edges[panel], np.diff(self.edges)[panel]
        for _ in range(5):  # to 1e-9 of a panel
            step = step / 64
            below = self.cdf_u(low[:, None] + step[:, None] * np.arange(1, 64)) < p[:, None]
            low = low + step * below.sum(1)
        return low

    def bulk(self, negligible: float = 1e-15) -> Array:
        """The edges of the panels that hold any mass."""
        held = self.series[0] > negligible
        return self.edges[np.r_[held, False] | np.r_[False, held]]

    def has_moment(self, order: int) -> bool:
        tails = zip(self.slopes, self.axis.unbounded, strict=True)
        return all(slope + order < -LEVEL for slope, unbounded in tails if unbounded)

    @cached_property
    def moments(self) -> tuple[float | None, float | None]:
        """The mean and sd, where they exist. In logs, since x overflows in a heavy tail."""
        origin = float(np.clip(self.ppf_u(np.array([0.5]))[0], *self.reach))
        near = np.clip(self.nodes, *self.reach)
        beyond = abs(self.nodes - near) * np.where(self.nodes < near, *self.axis.unbounded)
        offsets = self.axis.minus(near, origin)
        if not self.has_moment(1):
            return None, None
        shift = np.sum(np.sign(offsets) * np.exp(self.log_masses + np.log(abs(offsets)) + beyond))
        squares = self.log_masses + 2 * (np.log(abs(offsets - shift)) + beyond)
        sd = float(np.exp(log_sum(squares.ravel()) / 2)) if self.has_moment(2) else None
        return float(self.axis.x(origin) + shift), sd

    @cached_property
    def spread(self) -> float:
        """Half the central 68%, or the sd where that is less."""
        low, high = self.ppf_u(np.array(ONE_SD))
        return min(float(self.axis.minus(high, low)) / 2, self.moments[1] or np.inf)

    @cached_property
    def outline(self) -> tuple[Array, Array]:
        """Points u in order, the peaks among them, and the log density of x at each."""
        grid = within(self.reach, self.nodes.ravel(), self.edges)
        grid = np.union1d(grid, peaks(self.height, grid)[0])
        return grid, finite(self.height(grid))

    @cached_property
    def mode(self) -> Mode:
        ends = self.axis.x(np.array(self.support))
        # At a bounded end, dx/du falls as exp(-|u|): a density of u that falls slower is a pole.
        poles = [not self.axis.unbounded[s] and self.slopes[s] > LEVEL - 1 for s in (0, 1)]
        if any(poles):
            return Mode(None, ("none",)) if all(poles) else Mode(ends[poles][0], ("boundary",))
        grid, heights = self.outline
        highest, best = heights >= heights.max() - TIE, grid[heights.argmax()]
        if self.axis.minus(grid[highest][-1], grid[highest][0]) > PLATEAU * self.spread:
            return Mode(None, ("none",))
        if highest[0] or highest[-1]:
            return Mode(ends[int(highest[-1])], ("boundary",))
        at_kink = np.isclose(self.kinks, best, rtol=0, atol=TIE).any()
        return Mode(
            float(self.axis.x(best)), ("interior", "boundary") if at_kink else ("interior",)
        )
