"""The groups that a structured population is learnt from."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np

from bayescheck.models.columns import Array


@dataclass(frozen=True, eq=False)
class GroupData:
    """A *unit* is a parent, or a group if there are none. The units are independent."""

    x: Array
    size: Array
    design: Array
    """Group by covariate."""
    weights: Array
    """How many groups each stands for; within its parent, if it has one."""
    counts: Array
    """Of each parent's groups, which lie together. Empty, if there are no parents."""
    copies: Array
    """How many parents each stands for."""

    @classmethod
    def of(cls, x: Array, size: Array, design: Array, counts: Array) -> Self:
        x, size, design = (np.array(one, float, order="C") for one in (x, size, design))
        return cls(x, size, design, np.ones(len(x)), counts, np.ones(len(counts)))

    @classmethod
    def joined(cls, parts: Sequence[GroupData]) -> Self:
        return cls(*(np.concatenate([getattr(one, f.name) for one in parts]) for f in fields(cls)))

    @property
    def is_nested(self) -> bool:
        return bool(len(self.counts))

    @property
    def unit_weights(self) -> Array:
        return self.copies if self.is_nested else self.weights

    @cached_property
    def cuts(self) -> Array:
        """Where each parent's groups start, and then where the last one's stop."""
        return np.append(0, np.cumsum(self.counts)).astype(int)

    @cached_property
    def owners(self) -> Array:
        """Each group's unit."""
        places = np.arange(len(self.unit_weights))
        return np.repeat(places, self.counts) if self.is_nested else places

    def members(self, units: Array) -> Array:
        """The places of these units' groups."""
        return members_of(self.cuts, units) if self.is_nested else units

    def of_units(self, units: Array, weights: Array | None = None) -> Self:
        part = self._on(self.members(units))
        weights = self.unit_weights[units] if weights is None else weights
        if not self.is_nested:
            return replace(part, weights=weights)
        return replace(part, counts=self.counts[units], copies=weights)

    def of_groups(self, groups: Array, weights: Array | None = None) -> Self:
        """`groups` ascend. A parent that is left with none is left out."""
        part = self._on(groups)
        part = part if weights is None else replace(part, weights=weights)
        if not self.is_nested:
            return part
        kept, counts = np.unique(self.owners[groups], return_counts=True)
        return replace(part, counts=counts, copies=self.copies[kept])

    def without_parents(self) -> Self:
        return replace(self, counts=self.counts[:0], copies=self.copies[:0])

    def _on(self, groups: Array) -> Self:
        x, size, design = self.x[groups], self.size[groups], self.design[groups]
        return replace(self, x=x, size=size, design=design, weights=self.weights[groups])


def members_of(cuts: Array, runs: Array) -> Array:
    """The places in some runs, each of which lies between two of `cuts`."""
    counts = cuts[runs + 1] - cuts[runs]
    return np.asarray(
        np.repeat(cuts[runs + 1] - np.cumsum(counts), counts) + np.arange(counts.sum())
    )
