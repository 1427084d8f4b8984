"""The Bayesian rule for a false discovery rate."""

from dataclasses import dataclass

import numpy as np

from bayescheck.models.columns import Array

_ROUNDING = 1e-12
"""Relative. In floats 1 - 0.95 is more than 0.05."""


@dataclass(frozen=True)
class Selection:
    selected: Array
    """True or false, for each group."""
    count: int
    expected_false: float

    @classmethod
    def of(cls, chances: Array, fdr: float) -> Selection:
        """The most groups, likeliest first, whose mean chance of being false is at most `fdr`.

        Groups with the same chance are all in or all out.
        """
        negated, copies = np.unique(-chances, return_counts=True)
        counts, false = np.cumsum(copies), np.cumsum(copies * (1 + negated))
        allowed = np.flatnonzero(false <= fdr * (1 + _ROUNDING) * counts)
        if not len(allowed):
            return cls(np.zeros(len(chances), dtype=bool), 0, 0.0)
        last = allowed[-1]
        return cls(chances >= -negated[last], int(counts[last]), float(false[last]))
