"""Weighted nodes that stand for the posterior of two hyperparameters."""

from collections.abc import Callable
from dataclasses import dataclass
from math import nan

from bayescheck.models.columns import Array


@dataclass(frozen=True)
class Rule:
    values: Array
    """Hyperparameter by node."""
    weights: Array
    log_integral: float = nan


type Rules = Callable[[int, int], Rule]
"""One for each level of detail in the first hyperparameter and in the second."""
