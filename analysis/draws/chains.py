"""Draws as plain arrays, and how well each scalar's chains mixed."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from bayescheck.analysis.draws.mixing import Mixing, ess_mean, mixing_of
from bayescheck.models.columns import Array
from bayescheck.models.parameters import ParameterSpace

_AT_ONCE = 2**17
"""Draws. So many share the cost of each NumPy call, and their transforms take only megabytes."""


@dataclass(frozen=True)
class Effort:
    """How hard NUTS tries."""

    draws: int = 1000
    tune: int = 400
    target_accept: float = 0.85
    correlated: bool = False
    """Adapt to correlations between parameters too."""


@dataclass(frozen=True)
class Sample:
    values: Array
    """Chain by draw by parameter."""
    statistics: Mapping[str, Any] = field(default_factory=dict)
    """The sampler's own, chain by draw, under ArviZ's names."""
    points: Array | None = None
    """Chain by draw by free coordinate, for draws of our own."""
    _mixing: dict[int, Mixing] = field(default_factory=dict, repr=False)

    def of(self, index: int) -> Array:
        return self.values[:, :, index]

    def mixing(self, index: int) -> Mixing:
        if index not in self._mixing:  # The next scalars will be asked for too.
            block = self.values[..., index : index + 1 + _AT_ONCE // self.of(index).size]
            by_scalar = np.ascontiguousarray(np.moveaxis(block, 2, 0), float)
            self._mixing.update(enumerate(mixing_of(by_scalar), index))
        return self._mixing[index]

    def joined(self, more: Array) -> Sample:
        return replace(self, values=np.concatenate([self.values, more], axis=-1))


@dataclass(frozen=True)
class Draws:
    """A sample, and what its columns are."""

    sample: Sample
    space: ParameterSpace

    @property
    def names(self) -> tuple[str, ...]:
        return self.space.names


def effective_size(x: Array) -> float:
    """Of the mean of one series, chain by draw."""
    return float(ess_mean(np.atleast_2d(x)))
