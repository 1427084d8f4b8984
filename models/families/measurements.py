"""What the three Normal families share: x ~ Normal(mu, sigma), with one or both unknown."""

from abc import abstractmethod
from dataclasses import dataclass
from math import log, pi

import numpy as np

from bayescheck.models.columns import Array, Columns, Kind
from bayescheck.models.distributions.base import Numbers
from bayescheck.models.families.family import Family
from bayescheck.models.families.statistics import Stats
from bayescheck.models.libraries import Frozen, Tensor, pymc, scipy_stats


@dataclass(frozen=True)
class Measurements(Family):
    layouts = ({"values": Kind.REAL},)

    @abstractmethod
    def mu_and_sigma(self, *values: Numbers) -> tuple[Numbers, Numbers]: ...

    def statistics(self, data: Columns) -> Stats:
        return Stats.of_measurements(data["values"], -len(data["values"]) * log(2 * pi) / 2)

    def symbols(self, stats: Stats) -> dict[str, float]:
        squares = {"ss": stats.squares, "sum_x2": stats.squares + stats.n * stats.mean**2}
        return super().symbols(stats) | squares

    def observe(self, data: Columns, *values: Tensor) -> None:
        pymc().Normal("y", *self.mu_and_sigma(*values), observed=data["values"])

    def sampling(self, data: Columns, *values: Numbers) -> Frozen:
        return scipy_stats().norm(*self.mu_and_sigma(*values))

    def residuals(self, data: Columns, outcomes: Array, *values: Numbers) -> Array:
        mu, sigma = self.mu_and_sigma(*values)
        return np.asarray((outcomes - mu) / sigma)

    def simulate(self, like: Stats, rng: np.random.Generator, *values: Numbers) -> Stats:
        mu, sigma = np.broadcast_arrays(*self.mu_and_sigma(*values))
        total = rng.normal(like.n * mu, like.n**0.5 * sigma)
        return Stats(like.n, total, rng.gamma(max(like.n - 1, 0) / 2, 2 * sigma**2))
