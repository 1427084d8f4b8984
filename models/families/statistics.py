"""Sufficient statistics: all that a family keeps of its observations."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import betaln

from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import Numbers


@dataclass(frozen=True)
class Totals:
    """A family that needs more adds fields of its own. Simulated ones hold arrays."""

    n: float = 0.0
    """Observations, or trials."""
    total: Numbers = 0.0
    """Their sum; for categories, a count of each."""
    log_base: float = 0.0
    """The part of the log likelihood that no parameter and no other statistic enters."""

    @property
    def mean(self) -> Numbers:
        return self.total / (self.n or 1.0)

    @property
    def size(self) -> float:
        """The largest argument of a factorial in the likelihood."""
        return self.n

    @property
    def saved(self) -> dict[str, Any]:
        return vars(self)

    def __add__(self, other: Self) -> Self:
        """The statistics of two batches together."""
        return type(self)(**{name: x + getattr(other, name) for name, x in vars(self).items()})


def sum_over_counts(term: Callable[[Array], Array], counts: Array) -> float:
    """The sum of a costly term, evaluated once for each value where many rows share a few."""
    if counts.max(initial=0) >= len(counts):
        return float(term(counts).sum())
    rows = np.bincount(counts.astype("int64"))
    values = np.flatnonzero(rows)
    return float(rows[values] @ term(values.astype(float)))


def log_choose(n: Numbers, k: Numbers) -> Array:
    """The log of the binomial coefficient."""
    return np.asarray(-np.log1p(n) - betaln(k + 1, n - k + 1))
