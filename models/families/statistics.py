"""Sufficient statistics: all that any family keeps of its observations."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import Numbers


@dataclass(frozen=True)
class Stats:
    """Simulated statistics hold an array in each field that varies."""

    n: float = 0.0
    """Observations, or trials."""
    total: Numbers = 0.0
    """Their sum; for categories, a count of each."""
    squares: Numbers = 0.0
    """The sum of squared deviations from their mean."""
    exposure: float = 0.0
    log_base: float = 0.0
    """The part of the log likelihood that no parameter and no other statistic enters."""

    @classmethod
    def of_measurements(cls, x: Array, log_base: float = 0.0) -> "Stats":
        if not len(x):
            return cls()
        # The second pass keeps the digits of data that lie far from zero.
        rough = x.mean()
        deviations = x - rough
        shift = deviations.mean()
        squares = max(float(deviations @ deviations - len(x) * shift**2), 0.0)
        return cls(float(len(x)), float((rough + shift) * len(x)), float(squares), 0.0, log_base)

    @property
    def mean(self) -> Numbers:
        return self.total / (self.n or 1.0)

    def __add__(self, other: "Stats") -> "Stats":
        n = self.n + other.n
        between = (self.mean - other.mean) ** 2 * self.n * other.n / (n or 1.0)
        return Stats(
            n,
            self.total + other.total,
            self.squares + other.squares + between,
            self.exposure + other.exposure,
            self.log_base + other.log_base,
        )


def sum_over_counts(term: Callable[[Array], Array], counts: Array) -> float:
    """The sum of a costly term, evaluated once for each value where many rows share a few."""
    if counts.max(initial=0) >= len(counts):
        return float(term(counts).sum())
    rows = np.bincount(counts.astype("int64"))
    return float(rows @ term(np.arange(len(rows), dtype=float)))
