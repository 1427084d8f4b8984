"""The figures printed for a marginal: moments, median, and an equal-tailed or shortest region."""

from dataclasses import dataclass

import numpy as np

from bayescheck.analysis.draws.mixing import quantiles
from bayescheck.analysis.references.hdi import highest_density
from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import Marginal
from bayescheck.models.errors import InputError
from bayescheck.models.libraries import arviz


@dataclass(frozen=True)
class Interval:
    """Which interval to report."""

    mass: float = 0.95
    hdi: bool = False

    def __post_init__(self) -> None:
        if not (isinstance(self.mass, float | np.floating) and 0.001 <= self.mass <= 0.999999):
            raise InputError(
                f"--interval is {self.mass!r}; it must be from 0.001 to 0.999999, such as 0.95."
            )

    @property
    def tails(self) -> tuple[float, float]:
        return (1 - self.mass) / 2, (1 + self.mass) / 2


type Rope = tuple[tuple[float, float], float]
"""A range, and its probability."""


@dataclass(frozen=True)
class Summary:
    mean: float | None
    sd: float | None
    median: float
    region: tuple[tuple[float, float], ...]
    """The interval. A highest-density region may come in several pieces."""

    @property
    def lower(self) -> float:
        return self.region[0][0]

    @property
    def upper(self) -> float:
        return self.region[-1][1]


def of_marginal(marginal: Marginal, interval: Interval) -> Summary:
    median, lower, upper = map(float, marginal.ppf(np.array([0.5, *interval.tails])))
    region = highest_density(marginal, interval.mass) if interval.hdi else ((lower, upper),)
    return Summary(marginal.mean, marginal.sd, median, region)


def of_draws(x: Array, interval: Interval) -> Summary:
    median, lower, upper = map(float, quantiles(np.sort(x, axis=None), [0.5, *interval.tails]))
    if interval.hdi:
        lower, upper = map(float, arviz().hdi(x.ravel(), interval.mass))
    mean, sd = float(median + (x - median).mean()), float((x - median).std(ddof=1))
    return Summary(mean, sd, median, ((lower, upper),))


def spread_of(marginal: Marginal) -> float:
    """The unit in which errors are judged: the sd, unless a heavy tail inflates it."""
    low, median, high = marginal.central
    # Piled against a bound, the central mass has no width to speak of.
    bulk = max((high - low) / 2, abs((marginal.mean or median) - median))
    return float(min(marginal.sd or np.inf, bulk) or np.spacing(median))


@np.errstate(all="ignore")
def probability(marginal: Marginal, above: float, below: float) -> float:
    if marginal.cdf(above) > 0.5:  # subtract within the smaller tail, which keeps its digits
        return float(marginal.sf(above) - marginal.sf(below))
    return float(marginal.cdf(below) - marginal.cdf(above))
