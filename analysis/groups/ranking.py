"""Which group is best, and what choosing another would cost.

With F_i the chance that group i is beaten by x, and M the product of them all, P(best) is the
integral of f_i M / F_i and the mean of the best is that of 1 - M. Both are taken on the free
coordinate, by Gauss-Legendre panels, at each node of the joint posterior. A panel is halved until
the groups' shares of it add up to the rise in M.
"""

from dataclasses import dataclass

import numpy as np

from bayescheck.analysis.groups.distinct import Indices
from bayescheck.analysis.groups.joint import Joint
from bayescheck.analysis.groups.rows import in_chunks
from bayescheck.analysis.references.quadrature.panels import NODES, WEIGHTS
from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import Groupwise, Numbers
from bayescheck.models.distributions.blend import Blend
from bayescheck.models.errors import InputError

MOST_CONTENDERS = 2_500_000

_LEADERS = 2000
"""So many of the best groups place the threshold; more would only raise it a little."""
_THRESHOLD_HALVINGS = 6
_FIRST_EDGES = np.array([0, 1 / 6, 1 / 2, 1])
"""From the threshold to the furthest reach. The best of many rises steeply and falls slowly."""
_POINTS = np.hstack([-1, NODES, 1])
_MOST_PANELS = 2000
"""For one node. Only rounding, which no halving removes, takes more."""
_NOISE = 1e-10
"""A loss below this many sd is the integral's own error."""
_CHUNK = 100_000
"""Groups times panels at a time."""


@dataclass(frozen=True)
class Accuracy:
    panel: float
    """The error that one panel may add to a probability, or to a loss in its spread."""
    tail: float
    """The probability that is left out of each group."""


FULL = Accuracy(1e-8, 1e-13)


def by_integration(
    joint: Joint, rows: Indices, copies: Array, sign: int, accuracy: Accuracy = FULL
) -> Array:
    """P(best) and the expected loss of these groups, each of which stands for `copies` alike."""

    def term(groups: Groupwise, weights: Array) -> Array:
        return by_node(groups, weights, joint.care(weights), copies, sign, accuracy).sum(axis=-1)

    best, loss = joint.summed(rows, term)
    return np.array([np.minimum(best, 1), loss])


def by_node(
    groups: Groupwise | Blend,
    weights: Array,
    care: Array,
    copies: Array,
    sign: int,
    accuracy: Accuracy,
) -> Array:
    """What each node adds to P(best) and to the loss: each is group by node."""
    best, top = _Contest(groups, weights, care, copies, sign, accuracy).integrate()
    losses = top[1] + sign * (top[0] - groups.mean)
    return np.asarray(
        np.array([best, np.where(losses < _NOISE * groups.scale, 0, losses)]) * weights
    )


def leaders_by(scores: Array, copies: Array) -> Indices:
    """The groups that place the threshold. A skeleton's negative copies need all the others."""
    return np.argsort(-scores)[: _LEADERS if copies.min() >= 0 else None]


@dataclass(frozen=True)
class _Contest:
    """Places are free coordinates times `sign`, so that the best is always the furthest right."""

    groups: Groupwise | Blend
    """Group by node."""
    weights: Array
    care: Array
    copies: Array
    sign: int
    accuracy: Accuracy

    def integrate(self) -> tuple[Array, Array]:
        """At each node: P(best), a value, and how far the mean of the best lies beyond it."""
        start = self._threshold()
        reach, spread = self._reach(start), self._spread()
        edges = start[:, None] + (reach.max(axis=0) - start)[:, None] * _FIRST_EDGES
        nodes = np.repeat(np.flatnonzero(edges[:, -1] > start), len(_FIRST_EDGES) - 1)
        place = np.arange(len(nodes)) % (len(_FIRST_EDGES) - 1)
        pending = np.array([nodes, edges[nodes, place], edges[nodes, place + 1]]).T
        best, gain, done = np.zeros((len(self.copies), len(start))), np.zeros(len(start)), 0
        while len(pending):
            panels, pending = np.split(pending, [max(_CHUNK // len(best), 1)])
            node, low, high = panels[:, 0].astype(int), panels[:, 1], panels[:, 2]
            panel, group = np.nonzero(low[:, None] < reach[:, node].T)
            shares, gains, errors = self._panels(node, low, high, panel, group, spread[node])
            done, middle = done + len(panels), (low + high) / 2
            rough = (self.care[node] * errors > self.accuracy.panel) & (low < middle)
            rough &= (middle < high) & (done < _MOST_PANELS * len(start))
            np.add.at(best, (group, node[panel]), ~rough[panel] * shares)
            gain += np.bincount(node, np.where(rough, 0, gains), len(gain))
            halves = np.array([[node, low, middle], [node, middle, high]])[..., rough]
            pending = np.vstack([pending, halves[0].T, halves[1].T])
        return best, np.array([self.groups.support.to_value(self.sign * start), gain])

    def _panels(
        self, node: Indices, low: Array, high: Array, panel: Indices, group: Indices, spread: Array
    ) -> tuple[Array, Array, Array]:
        """Each pair's share of P(best), and each panel's gain and error."""
        support, half = self.groups.support, (high - low) / 2
        u = self.sign * (low + half * (_POINTS[:, None] + 1))
        rivals, copies = self.groups[group, node[panel]], self.copies[group]

        def logs(part: Indices) -> Array:
            at = u[:, panel[part]]
            beaten = self._log_beaten(rivals[part], at)
            return np.vstack([beaten, rivals[part].free_logpdf(at[1:-1]) - beaten[1:-1]])

        beaten, hazards = np.split(in_chunks(logs, len(panel), len(_POINTS)), [len(_POINTS)])
        log_all = np.array([np.bincount(panel, copies * row, len(node)) for row in beaten])
        shares = half[panel] * (WEIGHTS @ np.exp(hazards + log_all[1:-1, panel]))
        lengths = half * WEIGHTS[:, None] * np.exp(support.log_jacobian(u[1:-1]))
        beyond, length = -np.expm1(log_all), np.ptp(support.to_value(u[[0, -1]]), axis=0)
        missed = np.abs(np.bincount(panel, copies * shares, len(node)) - (beyond[0] - beyond[-1]))
        for_gain = missed * length + beyond[0] * np.abs(lengths.sum(axis=0) - length)
        return shares, (beyond[1:-1] * lengths).sum(axis=0), missed + for_gain / spread

    def _threshold(self) -> Array:
        """At each node, a place that the best of all almost surely lies beyond."""
        typical = self.groups.free_mode[:, self.weights.argmax()]
        chosen = leaders_by(self.sign * typical, self.copies)
        leaders, tail = self.groups[chosen], self.accuracy.tail
        low = self._quantile(leaders, tail).max(axis=0)
        high = (self.sign * leaders.free_mode).max(axis=0)
        for _ in range(_THRESHOLD_HALVINGS):
            middle = (low + high) / 2
            log_all = self.copies[chosen] @ self._log_beaten(leaders, self.sign * middle)
            safe = log_all < np.log(tail * self.copies.sum())
            low, high = np.where(safe, middle, low), np.where(safe, high, middle)
        return np.asarray(low)

    def _reach(self, start: Array) -> Array:
        """The last place that each group may get to; `start`, if it does not contend."""

        def reach(part: Indices) -> Array:
            groups = self.groups[part]
            contending = self._log_beaten(groups, self.sign * start) < -self.accuracy.tail
            places = np.tile(start, (len(part), 1))
            places[contending] = self._quantile(groups[contending], 1 - self.accuracy.tail)
            return places.T

        found = in_chunks(reach, len(self.copies), len(start)).T
        if (contending := (found > start).any(axis=1)).sum() > MOST_CONTENDERS:
            raise InputError(
                f"{self.copies[contending].sum():,.0f} groups could each be best, which is too "
                "many to rank. Compare fewer."
            )
        return found

    def _spread(self) -> Array:
        """At each node, the finest unit in which any group's loss is read."""
        means = self.sign * self.groups.mean
        spreads = self.groups.scale + means.max(axis=0) - means
        return np.asarray(np.fmin.reduce(spreads, initial=np.inf))

    def _quantile(self, groups: Groupwise | Blend, p: float) -> Array:
        return np.asarray(self.sign * groups.free_ppf(p if self.sign > 0 else 1 - p))

    def _log_beaten(self, groups: Groupwise | Blend, u: Numbers) -> Array:
        below = groups.free_cdf(u)
        beaten = below if self.sign > 0 else 1 - below
        return np.asarray(np.log(np.maximum(beaten, np.finfo(float).tiny)))
