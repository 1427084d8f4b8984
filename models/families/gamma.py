"""Positive values of known shape s: p(x | rate) = rate^s x^(s - 1) exp(-rate x) / Gamma(s).

A Gamma(alpha, beta) prior gives the posterior Gamma(alpha + n s, beta + sum x).
The exponential distribution has s = 1, and there n counts only the values that are not censored.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import gammaln

from bayescheck.models import kernels
from bayescheck.models.columns import Columns, Kind
from bayescheck.models.distributions.base import Distribution, Numbers
from bayescheck.models.distributions.gamma import Gamma
from bayescheck.models.families.family import Family, ratio
from bayescheck.models.families.lifetimes import (
    Lifetimes,
    censored_in,
    layouts_of,
    observe_lifetimes,
)
from bayescheck.models.families.statistics import Totals
from bayescheck.models.libraries import Frozen, Tensor, pymc, scipy_stats
from bayescheck.models.parameters import POSITIVE, ParameterSpace


@dataclass(frozen=True)
class KnownShape(Family[Totals]):
    shape: float
    space = ParameterSpace.of(rate=POSITIVE)
    default_priors = ("PowerLaw(-1)",)  # Jeffreys' prior, the same in any units
    layouts = ({"values": Kind.POSITIVE},)
    enough_data = "at least one value above 0"

    def statistics(self, data: Columns) -> Totals:
        x = data["values"]
        powers = (self.shape - 1) * np.log(x).sum() if self.shape != 1 else 0
        log_base = float(powers - len(x) * gammaln(self.shape))
        return Totals(float(len(x)), float(x.sum()), log_base=log_base)

    def mle(self, stats: Totals) -> tuple[Numbers, ...]:
        return (ratio(stats.n * self.shape, stats.total),)

    def kernel(self, stats: Totals) -> kernels.Rate:
        return kernels.Rate(stats.n * self.shape, stats.total)

    def update(self, prior: Distribution, stats: Totals) -> Distribution | None:
        if isinstance(prior, Gamma):
            return Gamma(prior.alpha + stats.n * self.shape, prior.beta + stats.total)
        return None

    def observe(self, data: Columns, *values: Tensor) -> None:
        observe_lifetimes(data, pymc().Gamma, self.shape, *values)

    def log_survival(self, times: Tensor, *values: Tensor) -> Tensor:
        import pytensor.tensor as pt

        return pt.log(pt.gammaincc(self.shape, values[0] * times))

    def sampling(self, data: Columns, *values: Numbers) -> Frozen:
        return scipy_stats().gamma(self.shape, scale=1 / values[0])

    def predictive(self, posterior: Gamma, data: Columns) -> Frozen:
        return scipy_stats().betaprime(self.shape, posterior.alpha, scale=posterior.beta)

    def simulate(self, like: Totals, rng: np.random.Generator, *values: Numbers) -> Totals:
        return Totals(like.n, rng.gamma(like.n * self.shape, 1 / np.maximum(values[0], 1e-100)))


@dataclass(frozen=True)
class ConstantHazard(Family[Lifetimes]):
    """The values, or some function of them, are exponential."""

    default_priors = ("PowerLaw(-1)",)
    record = Lifetimes

    def statistics(self, data: Columns) -> Lifetimes:
        x = data["values"]
        return Lifetimes(float(len(x)), float(x.sum()), censored=float(censored_in(data).sum()))

    def symbols(self, stats: Lifetimes) -> dict[str, float]:
        return super().symbols(stats) | {"events": stats.events, "censored": stats.censored}

    def mle(self, stats: Lifetimes) -> tuple[Numbers, ...]:
        return (ratio(stats.events, stats.total),)

    def kernel(self, stats: Lifetimes) -> kernels.Rate:
        return kernels.Rate(stats.events, stats.total)

    def update(self, prior: Distribution, stats: Lifetimes) -> Distribution | None:
        if isinstance(prior, Gamma):
            return Gamma(prior.alpha + stats.events, prior.beta + stats.total)
        return None

    def simulate(self, like: Lifetimes, rng: np.random.Generator, *values: Numbers) -> Lifetimes:
        """The watch ends at the last event."""
        return replace(like, total=rng.gamma(like.events, 1 / np.maximum(values[0], 1e-100)))


@dataclass(frozen=True)
class Exponential(ConstantHazard):
    shape: float = 1.0
    space = ParameterSpace.of(rate=POSITIVE)
    layouts = layouts_of(Kind.NON_NEGATIVE)
    enough_data = "a value above 0, and one that is not censored"

    def observe(self, data: Columns, *values: Tensor) -> None:
        observe_lifetimes(data, pymc().Exponential, *values)

    def sampling(self, data: Columns, *values: Numbers) -> Frozen:
        return scipy_stats().expon(scale=1 / values[0])

    def predictive(self, posterior: Gamma, data: Columns) -> Frozen:
        return scipy_stats().betaprime(1, posterior.alpha, scale=posterior.beta)
