"""What the three Normal families share: x ~ Normal(mu, sigma), with one or both unknown."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from math import log, pi
from typing import Self

import numpy as np

from bayescheck.models.columns import Array, Columns, Kind
from bayescheck.models.distributions.base import Numbers
from bayescheck.models.families.family import Family
from bayescheck.models.families.statistics import Totals
from bayescheck.models.libraries import Frozen, Tensor, pymc, scipy_stats


@dataclass(frozen=True)
class Moments(Totals):
    squares: Numbers = 0.0
    """The sum of squared deviations from the mean."""

    def __add__(self, other: Self) -> Self:
        both = super().__add__(other)
        between = (self.mean - other.mean) ** 2 * self.n * other.n / (both.n or 1.0)
        return replace(both, squares=both.squares + between)


@dataclass(frozen=True)
class Measurements(Family[Moments]):
    layouts = ({"values": Kind.REAL},)
    record = Moments

    @abstractmethod
    def mu_and_sigma(self, *values: Numbers) -> tuple[Numbers, Numbers]: ...

    def statistics(self, data: Columns) -> Moments:
        x, n = data["values"], float(len(data["values"]))
        if not n:
            return Moments()
        # The second pass keeps the digits of data that lie far from zero.
        rough = x.mean()
        deviations = x - rough
        shift = deviations.mean()
        squares = max(float(deviations @ deviations - n * shift**2), 0.0)
        return Moments(n, float((rough + shift) * n), -n * log(2 * pi) / 2, squares)

    def symbols(self, stats: Moments) -> dict[str, float]:
        squares = {"ss": stats.squares, "sum_x2": stats.squares + stats.n * stats.mean**2}
        return super().symbols(stats) | squares

    def possible_log_base(self, stats: Moments) -> float:
        return -stats.n * log(2 * pi) / 2

    def observe(self, data: Columns, *values: Tensor) -> None:
        pymc().Normal("y", *self.mu_and_sigma(*values), observed=data["values"])

    def sampling(self, data: Columns, *values: Numbers) -> Frozen:
        return scipy_stats().norm(*self.mu_and_sigma(*values))

    def residuals(self, data: Columns, outcomes: Array, *values: Numbers) -> Array:
        mu, sigma = self.mu_and_sigma(*values)
        return np.asarray((outcomes - mu) / sigma)

    def simulate(self, like: Moments, rng: np.random.Generator, *values: Numbers) -> Moments:
        mu, sigma = np.broadcast_arrays(*self.mu_and_sigma(*values))
        total = rng.normal(like.n * mu, like.n**0.5 * sigma)
        return Moments(like.n, total, squares=rng.gamma(max(like.n - 1, 0) / 2, 2 * sigma**2))
