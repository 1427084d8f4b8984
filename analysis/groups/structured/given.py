"""Given the hyperparameters, its parent's effect and its component, a group's rate is conjugate."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bayescheck.analysis.groups.distinct import Indices
from bayescheck.analysis.groups.gauss import gauss_nodes
from bayescheck.analysis.groups.rule import Rule
from bayescheck.models.columns import Array
from bayescheck.models.distributions.blend import Blend
from bayescheck.models.populations.structured.likelihood import TableLikelihood

_LENGTHS = np.unique(np.ceil(13 * 1.2 ** np.arange(32))).astype(int)
"""Parents whose grids are about as long are worked on together."""


@dataclass(frozen=True)
class Given:
    likelihood: TableLikelihood
    rule: Rule
    effects: Array
    """Parent by node of the rule by place on the parent's own grid. With no parents, one 0."""
    masses: Array
    """Of those effects, at each node."""

    @classmethod
    def each(
        cls, likelihood: TableLikelihood, rule: Rule, fineness: float = 1
    ) -> Iterator[tuple[Indices, Self]]:
        """Some units at a time, with their places. `fineness` multiplies the grids' lengths."""
        data, values = likelihood.data, rule.values.T
        if not data.is_nested:
            none = np.zeros((1, len(values), 1))
            yield np.arange(len(data.x)), cls(likelihood, rule, none, none + 1)
            return
        low, high, step = likelihood.spans(values)
        wanted = fineness * np.nan_to_num((high - low) / step).max(axis=1)
        lengths = _LENGTHS[np.searchsorted(_LENGTHS[:-1], wanted)]
        for length in np.unique(lengths):
            units = np.flatnonzero(lengths == length)
            part = likelihood.on(data.of_units(units))
            effects = np.linspace(low[units], high[units], length, axis=-1)
            yield units, cls(part, rule, effects, part.masses(values, effects))

    @classmethod
    def condensed(cls, likelihood: TableLikelihood, rule: Rule, order: int) -> Self:
        """With a Gauss rule in place of each grid, for what is smooth in the effect."""
        if not likelihood.data.is_nested:
            return next(cls.each(likelihood, rule))[1]
        effects, masses = np.zeros((2, len(likelihood.data.counts), len(rule.weights), order))
        for units, given in cls.each(likelihood, rule):
            length, ends = given.effects.shape[-1], given.effects[..., [0, -1]]
            found = gauss_nodes(np.linspace(0, 1, length), given.masses.reshape(-1, length), order)
            places, masses[units] = np.reshape(found, (2, len(units), -1, order))
            effects[units] = ends[..., :1] + places * np.diff(ends)
        return cls(likelihood, rule, effects, masses)

    def posteriors(self, groups: Indices) -> tuple[Array, Blend]:
        """Each group's weights for every node and effect, and its posterior there, by component."""
        structure, values = self.likelihood.structure, self.rule.values.T
        data = self.likelihood.data
        owners = data.owners[groups] if data.is_nested else np.zeros(len(groups), int)
        data, effects = data.without_parents().of_units(groups), self.effects[owners]
        memberships = self.likelihood.on(data).memberships(values, effects)
        parts = structure.split(values)
        shifts = (data.design @ parts.coefficients.T)[..., None] + effects
        # NumPy is slow along a short last axis, so the components come first in memory.
        means, spreads = (column.T[:, None, :, None] for column in (parts.means, parts.spreads))
        priors, weights = structure.prior(means, spreads, shifts), self.masses[owners]
        found = structure.population.update(priors, data.x[:, None, None], data.size[:, None, None])
        fields = (np.moveaxis(x, 0, -1) for x in np.broadcast_arrays(*vars(found).values()))
        return weights * self.rule.weights[:, None], Blend(memberships, type(found)(*fields))


def flattened(weights: Array, posteriors: Blend) -> tuple[Array, Blend]:
    """With one axis for the nodes and the effects together."""
    count, parts = posteriors.weights.shape[-1], posteriors.parts
    fields = {k: x.reshape(len(weights), -1, count) for k, x in vars(parts).items()}
    memberships = posteriors.weights.reshape(len(weights), -1, count)
    return weights.reshape(len(weights), -1), Blend(memberships, replace(parts, **fields))
