"""Families with no sufficient statistics, whose likelihood goes through every distinct row."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from bayescheck.models.columns import Array, Columns
from bayescheck.models.distributions.base import Numbers
from bayescheck.models.errors import InputError
from bayescheck.models.families.family import Family
from bayescheck.models.families.statistics import Totals
from bayescheck.models.libraries import Frozen, Tensor
from bayescheck.models.maximum import maximum
from bayescheck.models.priors.scalar import Prior

if TYPE_CHECKING:
    from bayescheck.models.point import Point

MOST_ROWS = 200_000
"""Distinct ones. Each is visited some 50,000 times."""


class RowKernel(ABC):
    """A `Kernel` whose first parameter may differ from row to row, as it does in a regression."""

    @property
    @abstractmethod
    def anchor(self) -> tuple[Numbers, ...]:
        """A first guess."""

    @property
    @abstractmethod
    def information(self) -> Sequence[Numbers]:
        """Roughly, about each free coordinate: row by row for the first, and in all for others."""

    @abstractmethod
    def terms(self, *values: Numbers) -> Array:
        """Log likelihoods, up to a constant, with the rows along the last axis."""

    @abstractmethod
    def centred(self, *points: Point) -> Tensor: ...

    @property
    def guesses(self) -> list[Sequence[Numbers]]:
        return [self.anchor]

    @property
    def offset(self) -> float:
        """What `centred` leaves out of the log likelihood."""
        return 0.0

    @property
    def stiffness(self) -> Array:
        return np.diag(np.sqrt([np.sum(part) for part in self.information]))

    def log_likelihood(self, *values: Numbers) -> Numbers:
        return self.total(*(np.asarray(x)[..., None] for x in values))

    def total(self, *values: Numbers) -> Array:
        return np.asarray(self.terms(*values).sum(axis=-1))[()]


@dataclass(frozen=True)
class Kept(Totals):
    """The rows themselves, in a kernel. Only their number is saved."""

    kernel: Any = None
    distinct: int = 0

    @property
    def saved(self) -> dict[str, Any]:
        return {"n": self.n}


@dataclass(frozen=True)
class Rowwise(Family[Kept]):
    record = Kept
    needs_rows = True

    def kernel(self, stats: Kept) -> RowKernel:
        kernel: RowKernel = stats.kernel
        return kernel

    def level(self, stats: Kept) -> float:
        return self.kernel(stats).offset

    def mle(self, stats: Kept) -> tuple[Numbers, ...]:
        kernel = self.kernel(stats)
        return tuple(maximum(kernel, self.space, kernel.stiffness, kernel.guesses))

    def guesses(self, stats: Kept) -> list[Sequence[Numbers]]:
        return self.kernel(stats).guesses

    def predictive(self, distribution: Any, data: Columns) -> Frozen:
        return None  # nothing is conjugate

    def simulate(self, like: Kept, rng: np.random.Generator, *values: Numbers) -> Kept:
        if like.n > MOST_ROWS:
            raise InputError(f"This family takes at most {MOST_ROWS:,} rows.")
        drawn = self.sampling({}, *values).rvs(int(like.n), random_state=rng)
        return self.statistics({"values": drawn.astype(float)})


@dataclass(frozen=True)
class OfDistinctRows(Rowwise):
    @abstractmethod
    def of_rows(self, data: Columns, repeats: Array) -> RowKernel: ...

    def statistics(self, data: Columns) -> Kept:
        if not len(self.outcomes(data)):
            raise InputError("This family needs at least one observation.")
        rows, _, repeats = distinct(data)
        return Kept(float(repeats.sum()), kernel=self.of_rows(rows, repeats), distinct=len(repeats))


def scale_index(scale: Prior, shape: Prior, events: float) -> float:
    """The tail index of a scale whose likelihood falls as scale^(-events shape), for any shape.

    With shapes near 0 that is only a power of its log, which just saves the prior's own order.
    """
    return scale.tail_index + events * shape.support.lower + 1e-3


def distinct(data: Columns) -> tuple[Columns, Array, Array]:
    """The distinct rows, which of them each row is, and how often each occurs."""
    import pandas as pd

    places = pd.DataFrame(data).groupby(list(data), sort=False).ngroup().to_numpy()
    repeats = np.bincount(places).astype(float)
    if len(repeats) > MOST_ROWS:
        raise InputError(
            f"There are {len(repeats):,} distinct rows, and this model takes {MOST_ROWS:,}. Round "
            "the values, so that more rows are alike, or take a sample."
        )
    last = np.empty(len(repeats), dtype=int)
    last[places] = np.arange(len(places))
    return {role: column[last] for role, column in data.items()}, places, repeats
