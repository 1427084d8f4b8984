"""The joint posterior of a table's groups, under a structured population."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from bayescheck.analysis.groups.distinct import Indices
from bayescheck.analysis.groups.structured.rows import Averaging, Tier
from bayescheck.analysis.groups.table import Groups, Tied
from bayescheck.analysis.groups.tails import Tail
from bayescheck.models.columns import Array
from bayescheck.models.distributions.blend import Blend
from bayescheck.models.populations.structured.likelihood import TableLikelihood


@dataclass(frozen=True)
class Structured(Tied):
    groups: Groups
    averaging: Averaging
    places: Indices
    """Each group's, in the likelihood's data. It is by parent, perhaps with further siblings."""
    tiers: Sequence[Tier]

    @property
    def likelihood(self) -> TableLikelihood:
        return self.averaging.likelihood

    @property
    def is_settled(self) -> bool:
        return all(tier.is_settled for tier in self.tiers)

    def of(self, figures: Callable[[Blend], Array]) -> Array:
        """Figure by group, from each group's posterior."""
        data = self.likelihood.data
        found = np.hstack([self.averaging.of(tier, figures) for tier in self.tiers])
        order = np.concatenate([data.members(tier.units) for tier in self.tiers])
        return found[:, np.argsort(order)[self.places]]

    def tail(self, tail: Tail) -> Array:
        free = self.likelihood.structure.link.to_free(tail.threshold)
        return tail.given(
            self.of(lambda rows: self.averaging.quickly(rows).free_cdf(free)[None])[0]
        )
