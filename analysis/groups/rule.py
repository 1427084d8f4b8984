"""Weighted nodes that stand for the posterior of two hyperparameters."""

from collections.abc import Callable
from dataclasses import dataclass
from math import nan

import numpy as np

from bayescheck.models.columns import Array


@dataclass(frozen=True)
class Rule:
    values: Array
    """Hyperparameter by node."""
    weights: Array
    log_integral: float = nan

    @property
    def heaviest(self) -> Array:
        """Typical hyperparameters."""
        return self.values[:, self.weights.argmax()]

    def pruned(self, stakes: Array, dropped: float) -> Rule:
        """Without the nodes of least stake, which add up to at most `dropped`."""
        order = np.argsort(stakes)
        kept = order[np.cumsum(stakes[order]) > dropped]
        weights = self.weights[kept]
        return Rule(self.values[:, kept], weights / weights.sum(), self.log_integral)


type Rules = Callable[[int, int], Rule]
"""One for each level of detail in the first hyperparameter and in the second."""
