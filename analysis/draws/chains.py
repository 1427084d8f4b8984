"""Draws as plain arrays, and ArviZ's summary of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from bayescheck.models.columns import Array
from bayescheck.models.parameters import ParameterSpace

FEWEST_DRAWS = 8
"""In a chain: each half needs four."""


@dataclass(frozen=True)
class Effort:
    """How hard NUTS tries."""

    draws: int = 1000
    tune: int = 400
    target_accept: float = 0.85
    correlated: bool = False
    """Adapt to correlations between parameters too."""


@dataclass(frozen=True)
class Mixing:
    """How well the chains explored one parameter. NaN where it cannot be told."""

    mcse_mean: float
    ess_bulk: float
    ess_tail: float
    r_hat: float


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
        if index not in self._mixing:
            self._mixing[index] = _mixing(self.of(index))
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


def arviz() -> Any:
    """ArviZ's statistics on bare arrays, which skip the cost of labelled ones."""
    from arviz_stats.base import array_stats

    return array_stats


def effective_size(x: Array) -> float:
    """For a mean."""
    spread = np.ptp(x)
    if not 0 < spread < np.inf:
        return np.nan
    # ArviZ takes anything that spans less than 1e-15 for a constant, with a perfect ESS.
    return float(arviz().ess((x - x.flat[0]) / spread, method="mean"))


def bfmi(energy: Array) -> Array:
    """Step by chain. Samplers that take turns each have an energy of their own."""
    steps = np.moveaxis(energy.reshape(*energy.shape[:2], -1), 2, 0)
    with np.errstate(all="ignore"):
        return np.array([np.ravel(arviz().bfmi(step)) for step in steps])


def _mixing(x: Array) -> Mixing:
    if not np.isfinite(x).all() or np.ptp(x) == 0 or x.shape[1] < FEWEST_DRAWS:
        return Mixing(np.nan, np.nan, np.nan, np.nan)
    # R-hat splits chains in two, so it can judge a lone chain by its halves.
    chains = x if len(x) > 1 else x[:, : x.shape[1] // 2 * 2].reshape(2, -1)
    with np.errstate(all="ignore"):
        return Mixing(
            float(x.std(ddof=1) / np.sqrt(effective_size(x))),
            float(arviz().ess(x, method="bulk")),
            float(arviz().ess(x, method="tail", prob=(0.05, 0.95))),
            float(arviz().rhat(chains)),
        )
