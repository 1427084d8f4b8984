"""Failures before success number r (`size`): p(x) = C(x + r - 1, x) theta^r (1 - theta)^x.

A Beta(alpha, beta) prior gives the posterior Beta(alpha + n size, beta + failures).
As in PyMC, a geometric observation counts the trials up to and including the first success.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import betaln

from bayescheck.models import kernels
from bayescheck.models.columns import Array, Columns, Kind
from bayescheck.models.distributions.base import Distribution, Numbers
from bayescheck.models.distributions.beta import Beta
from bayescheck.models.families.family import Family, ratio
from bayescheck.models.families.statistics import Totals, sum_over_counts
from bayescheck.models.libraries import Frozen, Tensor, pymc, scipy_stats
from bayescheck.models.parameters import UNIT, ParameterSpace


@dataclass(frozen=True)
class NegativeBinomial(Family[Totals]):
    size: float
    space = ParameterSpace.of(theta=UNIT)
    default_priors = ("Beta(1, 1)",)
    layouts = ({"values": Kind.COUNT},)
    smallest: ClassVar[int] = 0

    def statistics(self, data: Columns) -> Totals:
        def log_choices(failures: Array) -> Array:
            return np.asarray(-np.log(failures + self.size) - betaln(failures + 1, self.size))

        x = data["values"]
        log_base = sum_over_counts(log_choices, x - self.smallest)
        return Totals(float(len(x)), float(x.sum()), log_base=log_base)

    def mle(self, stats: Totals) -> tuple[Numbers, ...]:
        return (ratio(stats.n * self.size, stats.n * (self.size - self.smallest) + stats.total),)

    def kernel(self, stats: Totals) -> kernels.Binomial:
        return kernels.Binomial(stats.n * self.size, stats.total - stats.n * self.smallest)

    def update(self, prior: Distribution, stats: Totals) -> Distribution | None:
        if isinstance(prior, Beta):
            failures = stats.total - stats.n * self.smallest
            return Beta(prior.alpha + stats.n * self.size, prior.beta + failures)
        return None

    def observe(self, data: Columns, *values: Tensor) -> None:
        pymc().NegativeBinomial("y", n=self.size, p=values[0], observed=data["values"])

    def sampling(self, data: Columns, *values: Numbers) -> Frozen:
        return scipy_stats().nbinom(self.size, *values, loc=self.smallest)

    def predictive(self, posterior: Beta, data: Columns) -> Frozen:
        if self.size % 1:
            return None  # SciPy's takes whole sizes only
        return scipy_stats().betanbinom(
            self.size, posterior.alpha, posterior.beta, loc=self.smallest
        )

    def simulate(self, like: Totals, rng: np.random.Generator, *values: Numbers) -> Totals:
        odds = (1 - values[0]) / np.maximum(values[0], 1e-100)
        failures = rng.poisson(np.minimum(rng.gamma(like.n * self.size, odds), 1e18))
        return Totals(like.n, failures + like.n * self.smallest)


@dataclass(frozen=True)
class Geometric(NegativeBinomial):
    size: float = 1.0
    layouts = ({"values": Kind.POSITIVE_COUNT},)
    smallest = 1

    def observe(self, data: Columns, *values: Tensor) -> None:
        pymc().Geometric("y", *values, observed=data["values"])
