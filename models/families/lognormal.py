"""Positive values whose logs are Normal(mu, sigma). Each Normal family applies to the logs."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayescheck.models.columns import Array, Columns, Kind
from bayescheck.models.distributions.base import Numbers
from bayescheck.models.families.lifetimes import observe_lifetimes
from bayescheck.models.families.measurements import Measurements, Moments
from bayescheck.models.families.normal import Normal
from bayescheck.models.families.normal_mean import NormalMean
from bayescheck.models.families.normal_scale import NormalScale
from bayescheck.models.libraries import Frozen, Tensor, pymc, scipy_stats


class OfLogs(Measurements):
    layouts = ({"values": Kind.POSITIVE},)

    def statistics(self, data: Columns) -> Moments:
        stats = super().statistics({"values": np.log(data["values"])})
        return replace(stats, log_base=stats.log_base - stats.total)

    def symbols(self, stats: Moments) -> dict[str, float]:
        return {name.replace("_x", "_log_x"): x for name, x in super().symbols(stats).items()}

    def possible_log_base(self, stats: Moments) -> float:
        return float(super().possible_log_base(stats) - stats.total)

    def residuals(self, data: Columns, outcomes: Array, *values: Numbers) -> Array:
        return super().residuals(data, np.log(outcomes), *values)

    def observe(self, data: Columns, *values: Tensor) -> None:
        observe_lifetimes(data, pymc().LogNormal, *self.mu_and_sigma(*values))

    def log_survival(self, times: Tensor, *values: Tensor) -> Tensor:
        from bayescheck.models.priors.special import log_normal_cdf

        mu, sigma = self.mu_and_sigma(*values)
        return log_normal_cdf((mu - np.log(times)) / sigma)

    def sampling(self, data: Columns, *values: Numbers) -> Frozen:
        mu, sigma = self.mu_and_sigma(*values)
        return scipy_stats().lognorm(sigma, scale=np.exp(mu))

    def predictive(self, posterior: Any, data: Columns) -> Frozen:
        logs = super().predictive(posterior, data)  # type: ignore[safe-super]

        class Exponentiated(scipy_stats().rv_continuous):  # type: ignore[misc]
            def _logpdf(self, x: Numbers) -> Numbers:
                return logs.logpdf(np.log(x)) - np.log(x)

            def _pdf(self, x: Numbers) -> Numbers:
                return np.exp(self._logpdf(x))

            def _cdf(self, x: Numbers) -> Numbers:
                return logs.cdf(np.log(x))

            def _ppf(self, p: Numbers) -> Numbers:
                return np.exp(logs.ppf(p))

            def _stats(self) -> tuple[float, float, None, None]:
                return np.inf, np.inf, None, None  # exp of a Student-t has no moments

        if logs.dist.name == "norm":
            return scipy_stats().lognorm(logs.std(), scale=np.exp(logs.mean()))
        return Exponentiated(a=0)()


@dataclass(frozen=True)
class LogNormal(OfLogs, Normal):
    pass


@dataclass(frozen=True)
class LogNormalMean(OfLogs, NormalMean):
    pass


@dataclass(frozen=True)
class LogNormalScale(OfLogs, NormalScale):
    pass
