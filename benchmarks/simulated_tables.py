"""Tables of groups with known true rates, and the posterior of one who knows their population.

A group's logit (successes), log rate (counts) or mean (estimates) is the sum of a shift that its
size and covariates fix, its test's Normal effect, and a deviation of its own. Only the kind
"single" is drawn from a population that `smooth` assumes.
"""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from scipy import special, stats

RATE, MEDIAN_SIZE = 0.03, 200
DEVICES = {"phone": 0.0, "desktop": 0.4, "tablet": -0.4}
ROLES = {
    "successes": {"successes": "clicks", "trials": "impressions"},
    "counts": {"values": "clicks", "exposure": "impressions"},
    "estimates": {"values": "estimate", "errors": "error"},
}
INVERSE_LINKS = {"successes": special.expit, "counts": np.exp, "estimates": np.positive}
# The grid's step is below the posterior sd of a group of 100,000 trials.
STEP, REACH = 0.005, 4.5


@dataclass(frozen=True)
class Population:
    """`deviation` is a SciPy random variable, or None for the family's conjugate one."""

    deviation: Any = None
    size_slope: float = 0
    has_covariates: bool = False
    test_sd: float = 0


def normal(mean: float, sd: float) -> Any:
    return stats.Normal(mu=mean, sigma=sd)


KINDS = {
    "single": Population(),
    "clusters": Population(
        stats.Mixture([normal(-0.6, 0.2), normal(0.9, 0.2)], weights=[0.6, 0.4])
    ),
    "outliers": Population(stats.Mixture([normal(0, 0.2), normal(2, 0.3)], weights=[0.99, 0.01])),
    "size-trend": Population(normal(0, 0.25), size_slope=0.25),
    "covariates": Population(stats.Uniform(a=-0.4, b=0.4), has_covariates=True),
    "nested": Population(normal(0, 0.25), test_sd=0.5),
    "nested-covariates": Population(normal(0, 0.25), has_covariates=True, test_sd=0.5),
}


@cache
def deviation(kind: str, family: str) -> Any:
    if KINDS[kind].deviation is not None:
        return KINDS[kind].deviation
    if family == "successes":  # a Beta's odds are Beta prime
        odds = stats.make_distribution(stats.betaprime)(a=6, b=6 * (1 - RATE) / RATE)
        return stats.log(odds) - np.log(RATE)
    if family == "counts":
        return stats.log(stats.make_distribution(stats.gamma)(a=6)) - np.log(6)
    return normal(0, 0.4)


def shift(population: Population, table: pd.DataFrame) -> np.ndarray:
    size = table["impressions"].to_numpy()
    total = np.log(RATE) + population.size_slope * np.log(size / MEDIAN_SIZE)
    if population.has_covariates:
        total += table["device"].map(DEVICES).to_numpy(float)
        total -= 0.3 * np.log(table["age"].to_numpy() / 30)
    return total


def simulate(
    kind: str, family: str, groups: int, rng: np.random.Generator
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """A table with one row an ad and its `truth`, and the keywords of `smooth` for it."""
    population = KINDS[kind]
    size = np.ceil(rng.lognormal(np.log(MEDIAN_SIZE), 1.5, groups)).astype(int)
    table = pd.DataFrame({"ad": np.arange(groups), "impressions": size})
    options: dict[str, Any] = {"by": "ad", **ROLES[family]}
    if population.has_covariates:
        table["device"] = rng.choice(list(DEVICES), groups, p=[0.6, 0.3, 0.1])
        table["age"] = np.ceil(rng.lognormal(np.log(30), 0.8, groups))
        options["covariates"] = ["device", "log(age)"]
    linear = shift(population, table) + deviation(kind, family).sample(groups, rng=rng)
    if population.test_sd:
        test = np.repeat(np.arange(groups), rng.integers(2, 8, groups))[:groups]
        linear += rng.normal(0, population.test_sd, test[-1] + 1)[test]
        table["test"], options["within"] = test, "test"
    table["truth"] = truth = INVERSE_LINKS[family](linear)
    if family == "successes":
        table["clicks"] = rng.binomial(size, truth)
    elif family == "counts":
        table["clicks"] = rng.poisson(size * truth)
    else:  # as precise as the log of a count
        table["error"] = 1 / np.sqrt(size * RATE)
        table["estimate"] = rng.normal(truth, table["error"])
    return table, options


def threshold(kind: str, family: str) -> float:
    """The population's upper quartile, which depends on no table that is scored."""
    table, _ = simulate(kind, family, 100_000, np.random.default_rng(0))
    return float(table["truth"].quantile(0.75))


def log_likelihood(family: str, table: pd.DataFrame, linear: np.ndarray) -> np.ndarray:
    """For each group (row) and value on the link's scale (column), less a constant a row."""
    if family == "estimates":
        return -0.5 * ((linear - table[["estimate"]].to_numpy()) / table[["error"]].to_numpy()) ** 2
    cumulant = np.logaddexp(0, linear) if family == "successes" else np.exp(linear)
    return table[["clicks"]].to_numpy() * linear - table[["impressions"]].to_numpy() * cumulant


def posterior(kind: str, family: str, table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Each group's grid of rates and their masses, given the population but not a test's effect."""
    population = KINDS[kind]
    edges = np.arange(-REACH, REACH, STEP)
    linear = shift(population, table)[:, None] + edges[:-1] + STEP / 2
    likelihood = special.softmax(log_likelihood(family, table, linear), axis=1)
    scores = np.linspace(-5, 5, 201) if population.test_sd else np.zeros(1)
    effects = population.test_sd * scores
    prior = np.diff(deviation(kind, family).cdf(edges - effects[:, None]))  # effects × grid
    # Each effect's weight, given the test's other groups.
    evidence = np.log(likelihood @ prior.T + np.finfo(float).tiny)
    test = table["test" if population.test_sd else "ad"].to_numpy()
    others = pd.DataFrame(evidence).groupby(test).transform("sum").to_numpy() - evidence
    masses = likelihood * (special.softmax(others - scores**2 / 2, axis=1) @ prior)
    return INVERSE_LINKS[family](linear), masses / masses.sum(axis=1, keepdims=True)


def oracle(kind: str, family: str, table: pd.DataFrame) -> np.ndarray:
    """The posterior means under the true population: no rule has less expected squared error."""
    # Whole tests at a time, to bound the memory.
    parts = table.groupby(table.get("test", table["ad"]) // 1000)
    return np.concatenate([np.vecdot(*posterior(kind, family, part)) for _, part in parts])
