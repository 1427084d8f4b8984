"""Marginals that users give: as a SciPy distribution, or as something that can be drawn from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import Marginal, Numbers
from bayescheck.models.libraries import Frozen
from bayescheck.models.parameters import REAL, Support


@dataclass(frozen=True, eq=False)
class FromScipy(Marginal):
    frozen: Frozen

    @cached_property
    def support(self) -> Support:  # type: ignore[override]
        return Support(*map(float, self.frozen.support()))

    @property
    def tail_index(self) -> float:
        return 1 if self.mean is None else 2 if self.sd is None else np.inf

    @cached_property
    def mean(self) -> float | None:
        return _finite(self.frozen.mean())

    @cached_property
    def sd(self) -> float | None:
        return _finite(self.frozen.std())

    @cached_property
    def central(self) -> Array:
        return super().central

    def logpdf(self, x: Numbers) -> Numbers:
        return self.frozen.logpdf(x)

    def cdf(self, x: Numbers) -> Numbers:
        return self.frozen.cdf(x)

    def sf(self, x: Numbers) -> Numbers:
        return self.frozen.sf(x)

    def ppf(self, p: Numbers) -> Numbers:
        return self.frozen.ppf(p)


@dataclass(frozen=True, eq=False)
class Empirical(Marginal):
    """A great many draws, standing in for a distribution with no quantile function."""

    draws: Array
    effective: float | None = None
    """How many independent draws they are worth, if not all."""
    support = REAL

    @property
    def size(self) -> float:  # type: ignore[override]
        return self.effective or self.draws.size

    @cached_property
    def mean(self) -> float:
        return float(self.draws.mean())

    @cached_property
    def sd(self) -> float:
        return float(self.draws.std())

    def logpdf(self, x: Numbers) -> Numbers:
        raise TypeError("Draws have no density.")

    def cdf(self, x: Numbers) -> Numbers:
        return np.searchsorted(np.sort(self.draws), x, side="right") / len(self.draws)

    def ppf(self, p: Numbers) -> Numbers:
        return np.quantile(self.draws, p)


def _finite(x: float) -> float | None:
    return float(x) if np.isfinite(x) else None
