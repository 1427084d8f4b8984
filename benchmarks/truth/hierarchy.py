"""Learnt priors: the marginal likelihood's peak, and the posterior of two hyperparameters.

Points are in the coordinates of the MAP: a logit, a log, or mu itself. For each value of one
hyperparameter, the other gets its own grid about its own peak, so funnels and ridges do no harm.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.interpolate import make_interp_spline

from truth.axes import LOG, LOGIT, Array, Sinh
from truth.law import Law, Mode, Resolution, log_sum
from truth.populations import Normal, Population
from truth.priors import Component
from truth.search import Curve, Surface, extent, finite, joint_maximum, maximum

LOG_LIMIT = 250.0  # of a log or a logit, so that squares do not overflow
NEGLIGIBLE = 45.0  # a grid ends where the log density has fallen by this
PLACING_ROUNDS, MODE_ROUNDS = 8, 13  # a grid's centre need only be within its peak
LOG_SPREADS = np.arange(-16, 8, 0.25)  # where the empirical prior is looked for
GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class Range:
    """Where one hyperparameter may lie."""

    scan: Array
    steps: Array

    def grid(self, f: Curve, nodes: int, staggered: bool = False) -> tuple[Array, Array]:
        """Nodes and log weights of the trapezoid rule, stretched by sinh about f's peak."""
        place, height = maximum(f, self.scan, PLACING_ROUNDS)
        width, left, right = extent(f, place, height, self.steps, NEGLIGIBLE)
        left, right = (
            np.minimum(left, place - self.scan[0]),
            np.minimum(right, self.scan[-1] - place),
        )
        start, stop = -np.arcsinh(left / width), np.arcsinh(right / width)
        step = (stop - start) / nodes
        # A narrow population makes a row's CDF a staircase, which offsets average away.
        offset = np.arange(place.size) * GOLDEN % 1 if staggered else np.full(place.shape, 0.5)
        t = start[..., None] + step[..., None] * (np.arange(nodes) + offset[..., None])
        weights = (width * step)[..., None] * np.cosh(t)
        return place[..., None] + width[..., None] * np.sinh(t), np.log(weights)


LOGS = Range(
    np.sinh(np.linspace(-1, 1, 25) * np.arcsinh(LOG_LIMIT)), np.geomspace(1e-4, LOG_LIMIT, 20)
)


@dataclass(frozen=True)
class Groups:
    population: Population
    x: Array
    n: Array

    def log_likelihood(self, a: Array, b: Array) -> Array:
        seen = self.n > 0
        x, n = self.x[seen], self.n[seen]
        return finite(self.population.log_marginal(a[..., None], b[..., None], x, n).sum(-1))

    @property
    def first_range(self) -> Range:
        if not isinstance(self.population, Normal):
            return LOGS
        axis = self.population.axis
        return Range(axis.x(np.linspace(-40, 40, 81)), axis.scale * np.geomspace(1e-2, 1e17, 50))

    def best_likelihood(self, at: Resolution) -> tuple[float, float]:
        """The greatest marginal likelihood, and the greatest at the ends of the spread's range."""
        unit = np.log(self.n.min()) if isinstance(self.population, Normal) else 0
        spreads, means = LOG_SPREADS + unit + 1 / at.nodes, self.first_range.scan
        spreads = np.r_[spreads, spreads[-1] + np.arange(1, 9)]

        def surface(spread: Array, mean: Array) -> Array:
            return self.log_likelihood(*self.population.from_spread(mean, spread))

        ends = maximum(lambda mean: surface(spreads[[0, -1], None], mean), means)[1]
        return joint_maximum(surface, spreads, means, MODE_ROUNDS + 3)[2], ends.max()


class Hierarchy:
    def __init__(self, groups: Groups, hyperprior: str, at: Resolution) -> None:
        self.groups, self.at = groups, at
        named = (part.split("~") for part in hyperprior.split(";"))
        self.priors = {name.strip(): Component.read(text) for name, text in named}
        self.own = "alpha" in self.priors
        self.axes = [LOG if self.own else groups.population.axis, LOG]
        self.ranges = [groups.first_range, LOGS]
        self.grids = [self._grid(0), self._grid(1)]

    def _parameters(self, first: Array, second: Array) -> tuple[Array, Array]:
        if self.own:
            return np.exp(first), np.exp(second)
        if "logit_spread" in self.priors:
            return (1 + np.exp(first)) * np.exp(-2 * second), (1 + np.exp(-first)) * np.exp(
                -2 * second
            )
        return self.groups.population.from_spread(first, second)

    def _log_posterior(self, first: Array, second: Array) -> Array:
        total = self.groups.log_likelihood(*self._parameters(first, second))
        for prior, axis, u in zip(self.priors.values(), self.axes, (first, second), strict=True):
            if isinstance(axis, Sinh):
                total = total + prior.log_density(u, 1 - u)
            else:
                total = total + prior.log_density(axis.x(u), axis.rest(u)) + axis.log_jacobian(u)
        return finite(total)

    def _surface(self, i: int) -> Surface:
        """With hyperparameter i first."""
        return (lambda v, u: self._log_posterior(u, v)) if i else self._log_posterior

    def _grid(self, i: int) -> tuple[Array, ...]:
        """Nodes of i and their log weights; a row each of the other's nodes and log masses."""
        surface, other = self._surface(i), self.ranges[1 - i]

        def slices(outer: Array, nodes: int, staggered: bool = False) -> tuple[Array, Array]:
            inner, weights = other.grid(lambda v: surface(outer[..., None], v), nodes, staggered)
            return inner, finite(surface(outer[..., None], inner) + weights)

        rough = self.at.nodes // 4
        outer, weights = self.ranges[i].grid(lambda u: log_sum(slices(u, rough)[1]), self.at.nodes)
        return outer, weights, *slices(outer, self.at.nodes, staggered=True)

    def marginal(self, i: int) -> Law:
        outer, _, _, masses = self.grids[i]
        axis, logs = self.axes[i], log_sum(masses)
        if isinstance(axis, Sinh):
            axis = Sinh(outer[logs.argmax()], np.diff(outer).min() * self.at.nodes / 10)
            u = axis.u(outer)
        else:
            u, logs = outer, logs - axis.log_jacobian(outer)
        held = logs + axis.log_jacobian(u) > (logs + axis.log_jacobian(u)).max() - NEGLIGIBLE
        spline = make_interp_spline(u[held], logs[held], k=5)
        landmarks = [(u[logs.argmax()], np.diff(u).min())]
        return Law(spline, axis, self.at, landmarks, reach=tuple(u[held][[0, -1]]))

    def modes(self) -> list[Mode]:
        grids = self.grids[1][0], np.union1d(self.grids[0][0][::4], self.ranges[0].scan)
        second, first, _ = joint_maximum(self._surface(1), *grids, MODE_ROUNDS)
        first = first if isinstance(self.axes[0], Sinh) else self.axes[0].x(first)
        return [Mode(float(x), ("interior",)) for x in (first, np.exp(second))]

    @cached_property
    def mixture(self) -> tuple[Array, Array, Array]:
        """The population's a and b at each node, and its weight."""
        outer, weights, inner, masses = self.grids[1]
        logs = (masses + weights[:, None]).ravel()
        a, b = np.broadcast_arrays(*self._parameters(inner, outer[:, None]))
        shares = np.exp(logs - log_sum(logs))
        return a.ravel()[shares > 0], b.ravel()[shares > 0], shares[shares > 0]

    def has_moment(self, row: int, order: int) -> bool:
        """An empty Poisson row needs 1/beta's moments. Near alpha = 0, its tail is the prior's."""
        if self.groups.n[row] > 0 or not self.own or self.groups.population.axis is LOGIT:
            return True
        return self.priors["beta"].arguments["alpha"] > order
