"""Lifetimes that outlast t with probability exp(-(t / beta)^alpha): shape alpha, scale beta.

A censored one adds only that probability to the likelihood. Nothing is conjugate.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from bayescheck.models.columns import Array, Columns, Kind
from bayescheck.models.distributions.base import Numbers
from bayescheck.models.families.lifetimes import censored_in, layouts_of, observe_lifetimes
from bayescheck.models.families.rowwise import Kept, OfDistinctRows, RowKernel, scale_index
from bayescheck.models.libraries import Frozen, Tensor, pymc, scipy_stats
from bayescheck.models.parameters import POSITIVE, ParameterSpace
from bayescheck.models.priors.scalar import Prior

if TYPE_CHECKING:
    from bayescheck.models.point import Point

_LARGEST_LOG = 500.0
"""Past this a cumulative hazard goes on as a straight line, short of overflowing."""


@dataclass(frozen=True)
class Hazards(RowKernel):
    log_times: Array
    repeats: Array
    events: Array
    """The repeats that are not censored."""

    @property
    def anchor(self) -> tuple[Numbers, ...]:
        return 1.0, self.repeats @ np.exp(self.log_times) / max(self.events.sum(), 1)

    @property
    def information(self) -> Sequence[Numbers]:
        return (1 + self.events.sum(),) * 2

    @property
    def offset(self) -> float:
        return float(-self.events @ self.log_times)

    def terms(self, *values: Numbers) -> Array:
        alpha, beta = values
        logs = alpha * (self.log_times - np.log(beta))
        return np.asarray(self.events * (np.log(alpha) + logs) - self.repeats * np.exp(logs))

    def centred(self, *points: Point) -> Tensor:
        import pytensor.tensor as pt

        alpha, beta = points
        logs = alpha.value * (self.log_times - beta.log)
        beyond = np.exp(_LARGEST_LOG) * pt.maximum(logs - _LARGEST_LOG, 0)
        hazards = pt.exp(pt.minimum(logs, _LARGEST_LOG)) + beyond
        return (self.events * (alpha.log + logs) - self.repeats * hazards).sum()


@dataclass(frozen=True)
class Weibull(OfDistinctRows):
    space = ParameterSpace.of(alpha=POSITIVE, beta=POSITIVE)
    layouts = layouts_of(Kind.POSITIVE)
    enough_data = "at least two different lifetimes that are not censored"

    def defaults(self, stats: Kept | None) -> tuple[str, ...]:
        """Under a power of beta, its posterior would have no mean, however many the data."""
        centre = np.log(stats.kernel.anchor[1]) if stats and stats.kernel else None
        return "LogNormal(0.5, 1.5)", "HalfFlat()" if centre is None else f"LogNormal({centre}, 2)"

    def tail_indices(self, priors: Mapping[str, Prior], stats: Kept) -> dict[str, float]:
        return {"beta": scale_index(priors["beta"], priors["alpha"], stats.kernel.events.sum())}

    def of_rows(self, data: Columns, repeats: Array) -> Hazards:
        return Hazards(np.log(data["values"]), repeats, repeats * ~censored_in(data))

    def observe(self, data: Columns, *values: Tensor) -> None:
        observe_lifetimes(data, pymc().Weibull, *values)

    def sampling(self, data: Columns, *values: Numbers) -> Frozen:
        return scipy_stats().weibull_min(values[0], scale=values[1])
