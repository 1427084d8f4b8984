"""The interval a parameter lives in, and the free coordinate that maps it onto the whole line."""

from dataclasses import dataclass
from math import inf, log
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, log_expit

from bayescheck.models.columns import Array


@dataclass(frozen=True)
class Support:
    """The free coordinate is the log of the distance to one bound, or the logit between two."""

    lower: float = -inf
    upper: float = inf

    def __str__(self) -> str:
        return f"({self.lower:g}, {self.upper:g})"

    @property
    def bounded(self) -> tuple[bool, bool]:
        return bool(self.lower != -inf), bool(self.upper != inf)

    def covers(self, other: "Support") -> bool:
        return self.lower <= other.lower and other.upper <= self.upper

    def to_value(self, free: ArrayLike) -> Array:
        u: Any = np.asarray(free, dtype=float)
        match self.bounded:
            case True, True:
                u = np.minimum(self.lower + (self.upper - self.lower) * expit(u), self.upper)
            case True, False:
                u = self.lower + np.exp(np.minimum(u, 700))
            case False, True:
                u = self.upper - np.exp(np.minimum(-u, 700))
        return np.asarray(u)

    def to_free(self, value: ArrayLike) -> Array:
        """Infinite on and beyond a bound."""
        x = np.asarray(value, dtype=float)
        has_lower, has_upper = self.bounded
        if not (has_lower or has_upper):
            return x
        with np.errstate(divide="ignore"):
            above = np.log(np.maximum(x - self.lower, 0)) if has_lower else 0.0
            below = np.log(np.maximum(self.upper - x, 0)) if has_upper else 0.0
        return np.asarray(above - below)

    def log_jacobian(self, free: ArrayLike) -> Array:
        """log(d value / d free)."""
        u = np.asarray(free, dtype=float)
        match self.bounded:
            case True, True:
                return np.asarray(log(self.upper - self.lower) + log_expit(u) + log_expit(-u))
            case True, False:
                return u
            case False, True:
                return -u
        return np.zeros_like(u)


REAL = Support()
POSITIVE = Support(0, inf)
UNIT = Support(0, 1)
