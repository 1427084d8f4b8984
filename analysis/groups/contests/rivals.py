"""The groups of each contest, and the scenarios in which they are independent."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from bayescheck.analysis.groups.distinct import Indices
from bayescheck.analysis.groups.structured.given import Given, flattened
from bayescheck.analysis.groups.structured.joint import Structured
from bayescheck.analysis.groups.table import Smoothed
from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import Groupwise
from bayescheck.models.distributions.blend import Blend
from bayescheck.models.parameters import REAL
from bayescheck.models.populations.structured.table import members_of

type Scenarios = tuple[Array, Blend]
"""Weights and posteriors, each entry by scenario. The entries of a contest share their weights."""

_ORDERS = 1, 3, 5, 8, 12, 18
"""Of the Gauss rule for a parent's effect."""
_REMEMBERED = 4


@dataclass(frozen=True)
class Rivals(ABC):
    """An *entry* is a group, or several that are alike. Those of a contest lie together."""

    rows: Indices
    """Each entry's first group in the table."""
    entries: Indices
    """Each group's."""
    contests: Indices
    """Each entry's."""

    @staticmethod
    def of(smoothed: Smoothed, parents: Indices | None) -> Rivals:
        joint = smoothed.joint
        if parents is None:
            assert isinstance(joint, Structured)
            _, rows, entries = np.unique(joint.places, return_index=True, return_inverse=True)
            return _Tied(rows, entries, np.zeros(len(rows), np.intp), joint)
        rows = np.argsort(parents, kind="stable")
        if isinstance(joint, Structured):
            return _Tied(rows, np.argsort(rows), parents[rows], joint)
        assert isinstance(joint, Groupwise)
        return _Independent(rows, np.argsort(rows), parents[rows], joint)

    @cached_property
    def copies(self) -> Array:
        return np.bincount(self.entries)

    @cached_property
    def cuts(self) -> Indices:
        return np.append(0, np.cumsum(np.bincount(self.contests)))

    def members(self, contests: Indices) -> Indices:
        return members_of(self.cuts, contests)

    @cached_property
    def tiers(self) -> Sequence[Indices]:
        """Contests that need about the same detail."""
        return [np.arange(len(self.cuts) - 1)]

    @property
    def is_exact(self) -> bool:
        """Whether there is one scenario."""
        return True

    def finest(self, most: float, if_normal: float) -> tuple[int, int]:
        """The last levels, of the nodes and of the effects, with so many posteriors an entry; or
        some times that, if they are Normal."""
        return 0, 0

    def cost(self, entries: Indices, own: float) -> float:
        """Of `again`, for an entry at a point, if each of its posteriors takes `own`."""
        return own

    @abstractmethod
    def scenarios(self, entries: Indices, nodes: int, effects: int) -> Scenarios: ...
    @abstractmethod
    def again(self, entries: Indices, count: int, seed: int) -> Scenarios:
        """By the second route."""


@dataclass(frozen=True)
class _Independent(Rivals):
    posteriors: Groupwise

    def scenarios(self, entries: Indices, nodes: int, effects: int) -> Scenarios:
        return np.ones((len(entries), 1)), Blend.of(self.posteriors[self.rows[entries], None])

    def again(self, entries: Indices, count: int, seed: int) -> Scenarios:
        return self.scenarios(entries, 0, 0)


@dataclass(frozen=True)
class _Tied(Rivals):
    joint: Structured
    _given: dict[tuple[bytes, int, int], Given] = field(default_factory=dict)

    @cached_property
    def tiers(self) -> Sequence[Indices]:
        if not (data := self.joint.likelihood.data).is_nested:
            return super().tiers
        parents = data.owners[self._places(self.cuts[:-1])]
        found = (np.flatnonzero(np.isin(parents, tier.units)) for tier in self.joint.tiers)
        return [contests for contests in found if len(contests)]

    @property
    def is_exact(self) -> bool:
        return self.joint.averaging.is_exact

    def finest(self, most: float, if_normal: float) -> tuple[int, int]:
        structure = self.joint.likelihood.structure
        most *= (if_normal if structure.link == REAL else 1) / len(self.tiers)
        most /= structure.components * (_ORDERS[1] if structure.is_nested else 1)
        return self.joint.averaging.nodes.finest(most), (len(_ORDERS) - 2) * structure.is_nested

    def scenarios(self, entries: Indices, nodes: int, effects: int) -> Scenarios:
        likelihood, parents, places = self.joint.likelihood.around(self._places(entries))
        # A large parent's groups come a part at a time, and its effect is worked out once.
        if (given := self._given.get(key := (parents.tobytes(), nodes, effects))) is None:
            given = Given.condensed(likelihood, self.joint.averaging.nodes[nodes], _ORDERS[effects])
            if len(self._given) >= _REMEMBERED:
                self._given.clear()
            self._given[key] = given
        weights, posteriors = flattened(*given.posteriors(places))
        return weights, self.joint.averaging.quickly(posteriors)

    def again(self, entries: Indices, count: int, seed: int) -> Scenarios:
        return flattened(
            *self.joint.second_route.posteriors(self._places(entries), count, seed, one_effect=True)
        )

    def cost(self, entries: Indices, own: float) -> float:
        components = self.joint.likelihood.structure.components
        return own * components + self.joint.second_route.cost(self._places(entries), 0)

    def _places(self, entries: Indices) -> Indices:
        return self.joint.places[self.rows[entries]]
