"""The joint posterior of a table's groups, under a structured population."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from bayescheck.analysis.groups.distinct import Indices
from bayescheck.analysis.groups.rows import in_chunks
from bayescheck.analysis.groups.structured.rows import Averaging, Tier
from bayescheck.analysis.groups.structured.second import SecondRoute
from bayescheck.analysis.groups.table import Groups, Tied
from bayescheck.analysis.groups.tails import Tail
from bayescheck.models.columns import Array
from bayescheck.models.distributions.blend import Blend
from bayescheck.models.populations.structured.likelihood import TableLikelihood

_WORTH_KEEPING = 2
"""A level of the nodes, which only a small tier can have."""


@dataclass(frozen=True)
class Structured(Tied):
    groups: Groups
    averaging: Averaging
    places: Indices
    """Each group's, in the likelihood's data. It is by parent, perhaps with further siblings."""
    tiers: Sequence[Tier]
    _kept: dict[int, Blend] = field(default_factory=dict)

    @property
    def likelihood(self) -> TableLikelihood:
        return self.averaging.likelihood

    @cached_property
    def second_route(self) -> SecondRoute:
        return SecondRoute(self.likelihood, self.averaging.nodes)

    @property
    def is_settled(self) -> bool:
        return all(tier.is_settled for tier in self.tiers)

    def of(self, figures: Callable[[Blend], Array]) -> Array:
        """Figure by group, from each group's posterior."""
        data = self.likelihood.data
        found = np.hstack([self._of_tier(i, figures) for i in range(len(self.tiers))])
        order = np.concatenate([data.members(tier.units) for tier in self.tiers])
        return found[:, np.argsort(order)[self.places]]

    def tail(self, tail: Tail) -> Array:
        free = self.likelihood.structure.link.to_free(tail.threshold)
        return tail.given(
            self.of(lambda rows: self.averaging.quickly(rows).free_cdf(free)[None])[0]
        )

    def _of_tier(self, i: int, figures: Callable[[Blend], Array]) -> Array:
        """Posteriors that took many nodes are kept for the next figure."""
        tier, kind = self.tiers[i], self.likelihood.structure.population.distribution
        if tier.levels[0] < _WORTH_KEEPING:
            return self.averaging.of(tier, figures)
        if i not in self._kept:
            stacked = self.averaging.of(
                tier, lambda x: np.hstack([x.weights, *vars(x.parts).values()]).T
            )
            weights, *fields = np.split(stacked.T, 3, axis=1)
            self._kept[i] = Blend(weights, kind(*fields))
        rows = self._kept[i]
        return in_chunks(lambda part: figures(rows[part]), *rows.weights.shape)
