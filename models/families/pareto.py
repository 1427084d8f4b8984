"""Values above a known minimum m, with a power-law tail: P(X > x) = (m / x)^alpha.

log(x / m) is exponential with rate alpha, so a Gamma(a, b) prior gives the posterior
Gamma(a + events, b + sum log(x / m)), where the events are the values that are not censored.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayescheck.models.columns import Array, Columns, Kind
from bayescheck.models.distributions.base import Numbers
from bayescheck.models.errors import InvalidParameterError
from bayescheck.models.families.gamma import ConstantHazard
from bayescheck.models.families.lifetimes import (
    Lifetimes,
    censored_in,
    layouts_of,
    observe_lifetimes,
)
from bayescheck.models.libraries import Frozen, Tensor, pymc, scipy_stats
from bayescheck.models.parameters import POSITIVE, ParameterSpace


@dataclass(frozen=True)
class Pareto(ConstantHazard):
    minimum: float
    space = ParameterSpace.of(alpha=POSITIVE)
    layouts = layouts_of(Kind.POSITIVE)
    enough_data = "a value above the minimum, and one that is not censored"

    def statistics(self, data: Columns) -> Lifetimes:
        x = data["values"]
        if (x < self.minimum).any():
            raise InvalidParameterError(
                f"One value is {x.min():.15g}, below --minimum {self.minimum:.15g}. Lower the "
                "minimum, or leave such values out."
            )
        stats = super().statistics({**data, "values": self._log_ratios(x)})
        return replace(stats, log_base=-float(np.log(x[~censored_in(data)]).sum()))

    def symbols(self, stats: Lifetimes) -> dict[str, float]:
        found = {k: x for k, x in super().symbols(stats).items() if not k.endswith("_x")}
        logs = stats.total + stats.n * np.log(self.minimum)
        return found | {"sum_log_ratio": stats.total, "sum_log_x": logs}

    def possible_log_base(self, stats: Lifetimes) -> float:
        return float(-stats.events * (stats.mean + np.log(self.minimum)))

    def residuals(self, data: Columns, outcomes: Array, *values: Numbers) -> Array:
        """Of the logs, since the values may have no sd."""
        return np.asarray(values[0] * self._log_ratios(outcomes) - 1)

    def observe(self, data: Columns, *values: Tensor) -> None:
        observe_lifetimes(data, pymc().Pareto, *values, self.minimum)

    def sampling(self, data: Columns, *values: Numbers) -> Frozen:
        return scipy_stats().pareto(*values, scale=self.minimum)

    def predictive(self, distribution: Any, data: Columns) -> Frozen:
        return None  # SciPy has no distribution whose log is a Lomax

    def _log_ratios(self, x: Array) -> Array:
        return np.asarray(np.log1p((x - self.minimum) / self.minimum))
