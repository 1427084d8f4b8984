"""Simulated two-arm tests, each with the classical test that a careful analyst would run."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

type Arm = Callable[[np.random.Generator, float], dict[str, np.ndarray]]
"""The rows of an arm whose true mean is multiplied by a factor, by the option that names them."""


@dataclass(frozen=True)
class Experiment:
    arm: Arm
    effect: float
    """A factor that Welch's test finds about 80% of the time."""

    def table(self, rng: np.random.Generator, factor: float) -> pd.DataFrame:
        arms = (
            pd.DataFrame(self.arm(rng, f)).assign(arm=name) for name, f in (("A", 1), ("B", factor))
        )
        return pd.concat(arms, ignore_index=True)


def welch(table: pd.DataFrame) -> float:
    """The one-sided p-value for B above A. A ratio of totals is linearised by the delta method."""
    samples = []
    for _, rows in table.groupby("arm"):
        x = rows["successes" if "successes" in rows else "values"]
        size = rows.get("trials", rows.get("exposure", pd.Series(1.0, rows.index)))
        rate = x.sum() / size.sum()
        samples.append(rate + (x - rate * size) / size.mean())
    return stats.ttest_ind(*samples, equal_var=False, alternative="less").pvalue


def spending(rng: np.random.Generator, factor: float, visitors: int) -> np.ndarray:
    return (rng.random(visitors) < 0.1) * rng.lognormal(3.5, 1, visitors) * factor


def revenue(rng: np.random.Generator, factor: float) -> dict[str, np.ndarray]:
    return {"values": spending(rng, factor, 2000).round()}


def time_on_page(rng: np.random.Generator, factor: float) -> dict[str, np.ndarray]:
    return {"values": (rng.lognormal(3, 0.8, 30) * factor).round(2)}


def users(rng: np.random.Generator, factor: float) -> dict[str, np.ndarray]:
    trials = 1 + rng.lognormal(2.5, 1, 500).astype(int)
    return {
        "successes": rng.binomial(trials, rng.beta(0.5 * factor, 10 - 0.5 * factor, 500)),
        "trials": trials,
    }


def days(count: int, variation: float) -> Arm:
    def arm(rng: np.random.Generator, factor: float) -> dict[str, np.ndarray]:
        trials, rates = rng.integers(4000, 6000, count), rng.lognormal(-3, variation, count)
        return {"successes": rng.binomial(trials, rates * factor), "trials": trials}

    return arm


def events(rng: np.random.Generator, factor: float) -> dict[str, np.ndarray]:
    exposure = rng.lognormal(1, 0.7, 300)
    return {"values": rng.poisson(exposure * rng.gamma(0.5, factor, 300)), "exposure": exposure}


def daily_revenue(rng: np.random.Generator, factor: float) -> dict[str, np.ndarray]:
    each = spending(rng, factor, 30 * 200).reshape(30, 200)
    return {"values": each.mean(axis=1), "errors": stats.sem(each, axis=1)}


EXPERIMENTS = {
    "whole-dollar revenue, 2,000 visitors": Experiment(revenue, 1.57),
    "time on page, 30 visitors": Experiment(time_on_page, 2.0),
    "clicks by user, 500 users": Experiment(users, 1.48),
    "events over an exposure, 300 users": Experiment(events, 1.6),
    "14 days that differ by 25%": Experiment(days(14, 0.25), 1.33),
    "14 days that differ by 5%": Experiment(days(14, 0.05), 1.09),
    "30 daily means of revenue, with errors": Experiment(daily_revenue, 1.3),
}
