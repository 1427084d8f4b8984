"""A structured population's likelihood again, from SciPy's distributions and a plain grid."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import logsumexp

from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import GroupDistribution
from bayescheck.models.libraries import log_probability, scipy_stats
from bayescheck.models.parameters import REAL
from bayescheck.models.populations.structured.structure import Hyperparameters, Structure
from bayescheck.models.populations.structured.table import GroupData

_NODES = 49
_NEGLIGIBLE = 30.0
"""In the log."""
_WIDEST = 12.0
"""In the effects' sds. The grid grows from there if the integrand is high at an end."""
_MOST_ZOOMS = 12
_SETTLED = 1e-6
"""In the log: what halving the step may change."""
_MOST_NODES = 300
_FURTHEST = 15.0
"""On a logit or log. A rate that is shifted further may round to its bound."""
_NO_PARENTS = np.zeros((1, 1, 1))


@dataclass(frozen=True)
class Twin:
    """Arrays run by group or parent, by row of `values`, by node, and then by component.

    A parent's *score* is its effect over the effects' sd.
    """

    structure: Structure
    data: GroupData
    values: Array

    def priors(self, scores: Array = _NO_PARENTS) -> GroupDistribution:
        """Given each group's parent's scores."""
        parts = self._parts
        shifts = (self.data.design @ parts.coefficients.T)[..., None]
        shifts = shifts + parts.parent_sd.sum(axis=1, keepdims=True) * scores
        found = self.structure.prior(
            parts.means[:, None], parts.spreads[:, None], shifts[..., None]
        )
        return type(found)(*np.broadcast_arrays(*vars(found).values()))

    def log_parts(self, scores: Array = _NO_PARENTS) -> Array:
        """The chance of each component and of the group's data."""
        x, size = self.columns
        marginal = self.structure.population.marginal(self.priors(scores), size)
        of_data = np.where(size > 0, log_probability(marginal, x), 0)
        return np.asarray(of_data + np.log(self._parts.shares[:, None]))

    def log_joint(self, scores: Array) -> Array:
        """Of each parent's data and its score."""
        each = logsumexp(self.log_parts(scores[self.data.owners]), axis=-1)
        of_data = np.add.reduceat(each * self.data.weights[:, None, None], self.data.cuts[:-1])
        return np.asarray(of_data + scipy_stats().norm.logpdf(scores))

    @np.errstate(all="ignore")
    def log_likelihoods(self) -> Array:
        """Of each unit. NaN where its integral does not settle."""
        if not self.data.is_nested:
            return np.asarray(logsumexp(self.log_parts()[:, :, 0], axis=-1))
        (low, high), count = self._bounds(), 2 * _NODES - 1
        while True:
            logs = self.log_joint(np.linspace(low, high, count, axis=-1))
            fine, coarse = logsumexp(logs, axis=-1), logsumexp(logs[..., ::2], axis=-1)
            is_open = np.abs(coarse + np.log(2) - fine) > _SETTLED + self.rounding()
            if not is_open[:, 0].any() or count > _MOST_NODES:
                is_open |= logs[..., [0, -1]].max(axis=-1) > fine - _NEGLIGIBLE / 2
                return np.where(is_open, np.nan, fine + np.log((high - low) / (count - 1)))
            count = 4 * count - 3

    def rounding(self) -> Array:
        """For each row of values, what cancellation can cost SciPy."""
        each = self.structure.population.rounding(self.priors(), *self.columns)
        shifts = np.abs(self.data.design @ self._parts.coefficients.T).max(axis=0)
        has_digits = (shifts < _FURTHEST) | (self.structure.link == REAL)
        return np.where(has_digits, each.sum(axis=(0, 2, 3)), np.inf)

    @property
    def columns(self) -> tuple[Array, Array]:
        return self.data.x[:, None, None, None], self.data.size[:, None, None, None]

    @cached_property
    def _parts(self) -> Hyperparameters:
        return self.structure.split(self.values)

    def _bounds(self) -> tuple[Array, Array]:
        """The scores between which each parent's posterior lies, by narrowing a grid onto it."""
        high = np.full((len(self.data.counts), len(self.values)), _WIDEST)
        low = -high
        for _ in range(_MOST_ZOOMS):
            step = (high - low) / (_NODES - 1)
            logs = self.log_joint(np.linspace(low, high, _NODES, axis=-1))
            is_high = logs >= logs.max(axis=-1, keepdims=True) - _NEGLIGIBLE
            below, above = is_high.argmax(axis=-1), is_high[..., ::-1].argmax(axis=-1)
            low = low + step * np.where(below, below - 1, -_NODES / 2)
            high = high - step * np.where(above, above - 1, -_NODES / 2)
            is_framed = (below * above > 0) & (below + above < 0.7 * _NODES)
            if is_framed[:, :3].all():  # the later rows are far out, where nothing need settle
                break
        return low, high
