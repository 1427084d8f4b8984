"""The distribution of a function of one parameter."""

from dataclasses import dataclass
from functools import cached_property
from math import inf

import numpy as np

from bayescheck.analysis.formulas.scales import Scale
from bayescheck.analysis.references.quadrature import panels
from bayescheck.analysis.references.quadrature.panels import Tabulated
from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import Distribution, Marginal, Numbers
from bayescheck.models.distributions.mixture import Mixture
from bayescheck.models.parameters import ROUNDS_TO_BOUND, Support

_REACHES = np.concatenate([[1, 2, 3, 4.5, 6.5, 9.5], 14 * 2.5 ** np.arange(20)])
_EDGES = np.concatenate([-_REACHES[::-1], [0], _REACHES])
"""In widths from the centre."""
_FURTHEST = 300.0
"""On a log axis: the value's square is still a float."""
_FAR = 1e20
"""Times as far as a real axis's last edge: where the existence of a moment is decided."""


@dataclass(frozen=True)
class Moment:
    value: float
    error: float
    """Infinite or NaN if the moment does not exist, or lies out of reach."""


@dataclass(frozen=True, eq=False)
class Rescaled(Marginal):
    """Its moments need no more than a smooth function. The rest needs a monotone one."""

    base: Marginal
    scale: Scale

    @property
    def support(self) -> Support:  # type: ignore[override]
        return self.scale.image

    @property
    def mean(self) -> float | None:
        return self.first.value if self.first.error < self.deviation else None

    @property
    def sd(self) -> float | None:
        return self.second.value**0.5 if self.second.error < self.second.value else None

    def logpdf(self, x: Numbers) -> Numbers:
        own = self.scale.inverse(x)
        return np.nan_to_num(self.base.logpdf(own) - self.scale.log_slope(own), nan=-inf)

    def cdf(self, x: Numbers) -> Numbers:
        below = self.base.cdf if self.scale.direction > 0 else self.base.sf
        return np.nan_to_num(below(self.scale.inverse(x)), nan=0) + (x >= self.support.upper)

    def ppf(self, p: Numbers) -> Numbers:
        return self.scale(self.base.ppf(p if self.scale.direction > 0 else 1 - p))

    @cached_property
    def first(self) -> Moment:
        """The mean."""
        origin = self._values[self._masses.argmax()]
        shift = self._average(self._values - origin, order=1)
        return Moment(float(origin + shift.value), shift.error)

    @cached_property
    def second(self) -> Moment:
        """The variance."""
        return self._average((self._values - self.first.value) ** 2, order=2)

    @cached_property
    def deviation(self) -> float:
        """The mean absolute deviation, which exists whenever the mean does."""
        return float(np.nansum(self._masses * np.abs(self._values - self.first.value)))

    def _average(self, values: Array, order: int) -> Moment:
        value, error = self._summed(self._masses * values)
        error += abs(value) * self._mass_error
        return Moment(value, error if self._decays(order) else inf)

    def _summed(self, terms: Array) -> tuple[float, float]:
        """The error is what the panels' series leave, and what lies past the last sound node."""
        (nodes, weights), sound = self._rule, np.flatnonzero(np.isfinite(terms))
        if len(sound) < panels.ORDER:
            return np.nan, inf
        terms = np.where(np.isfinite(terms), terms, 0)
        series = (terms.reshape(-1, panels.ORDER) / panels.WEIGHTS) @ panels.TO_SERIES[:, -2:]
        inner, outer = sound[[panels.ORDER // 2, -panels.ORDER // 2]], sound[[0, -1]]
        before, last = (np.abs(terms[i]) / weights[i] for i in (inner, outer))
        decay = np.log(before / last) / np.abs(nodes[outer] - nodes[inner])
        beyond = np.where(last > 0, last / np.maximum(decay, 0), 0)
        return float(terms.sum()), float(np.abs(series).sum() + beyond.sum())

    def _decays(self, order: int) -> bool:
        """In logs and far out, since the density may underflow before exp(x) overtakes it."""
        support = self.base.support
        middle, ends = self._rule[0][self._masses.argmax()], self._edges[[0, 0, -1, -1]]
        free = middle + (ends - middle) * [0.5, 1, 0.5, 1] * (1 if any(support.bounded) else _FAR)
        x = support.to_value(free)
        logs = self.base.logpdf(x) + support.log_jacobian(free) + order * self.scale.log_size(x)
        return not (logs[1::2] > logs[::2]).any()

    @cached_property
    def _edges(self) -> Array:
        return panel_edges(self.base)

    @cached_property
    def _rule(self) -> tuple[Array, Array]:
        return panels.nodes_and_weights(self._edges)

    @cached_property
    def _places(self) -> Array:
        return self.base.support.to_value(self._rule[0])

    @cached_property
    def _values(self) -> Array:
        return np.asarray(self.scale(self._places))

    @cached_property
    def _masses(self) -> Array:
        if isinstance(self.base, Tabulated):
            return self.base.masses
        (nodes, weights), support = self._rule, self.base.support
        masses = weights * np.exp(self.base.logpdf(self._places) + support.log_jacobian(nodes))
        return np.asarray(masses / masses.sum())

    @cached_property
    def _mass_error(self) -> float:
        return self._summed(self._masses)[1]


def rescaled(marginal: Marginal, scale: Scale) -> Marginal:
    return marginal if scale.subject.is_plain else Rescaled(marginal, scale)


def panel_edges(marginal: Marginal) -> Array:
    """Free coordinates between which the density is smooth, out to where floats end."""
    if isinstance(marginal, Tabulated):
        return marginal.edges
    if isinstance(marginal, Mixture):
        return np.unique(np.concatenate(list(map(panel_edges, marginal.distributions))))
    support = marginal.support
    low, middle, high = support.to_free(marginal.central)
    if not any(support.bounded):
        return np.asarray(middle + (high - low) / 2 * _EDGES)
    assert isinstance(marginal, Distribution)
    # However long its other tail, on one side a log-Gamma falls away within a few units.
    edges = support.to_free(marginal.typical) + (np.fmin((high - low) / 2, 1) or 1) * _EDGES
    return np.unique(edges.clip(-_FURTHEST, ROUNDS_TO_BOUND if support.bounded[1] else _FURTHEST))
