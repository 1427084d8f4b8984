"""How often the intervals of `smooth` cover the truth."""

import numpy as np
import pandas as pd

import bayescheck as bc
from timing import heading, row

RNG = np.random.default_rng(0)


def smooth(group: np.ndarray | None = None, **columns: np.ndarray) -> pd.DataFrame:
    table = pd.DataFrame(columns)
    table["group"] = table.index if group is None else group
    roles = {role: role for role in columns}
    return bc.smooth(table, by="group", population="single", check=False, **roles).table


def by_day(groups: int, size: np.ndarray) -> tuple[np.ndarray, pd.DataFrame]:
    truth, group = RNG.beta(2, 60, groups), np.repeat(np.arange(groups), 14)
    rates = truth[group] * RNG.gamma(16, 1 / 16, len(group))
    return truth, smooth(group, successes=RNG.binomial(size[group], rates), trials=size[group])


def by_user(groups: int, size: np.ndarray) -> tuple[np.ndarray, pd.DataFrame]:
    truth, group = RNG.beta(2, 60, groups), np.repeat(np.arange(groups), 1 + size // 5)
    trials = 1 + RNG.lognormal(2.5, 1, len(group)).astype(int)
    rates = RNG.beta(12 * truth[group], 12 * (1 - truth[group]))
    return truth, smooth(group, successes=RNG.binomial(trials, rates), trials=trials)


def measured(groups: int, size: np.ndarray) -> tuple[np.ndarray, pd.DataFrame]:
    truth, group = RNG.normal(5, 1, groups), np.repeat(np.arange(groups), 1 + size // 5)
    return truth, smooth(
        group, values=RNG.normal(truth[group], RNG.lognormal(1, 0.5, groups)[group])
    )


def revenue(groups: int, size: np.ndarray) -> tuple[np.ndarray, pd.DataFrame]:
    truth, group = RNG.normal(10, 2, groups), np.repeat(np.arange(groups), size)
    spent = (RNG.random(len(group)) < 0.1) * RNG.lognormal(-0.5, 1, len(group))
    return truth, smooth(group, values=10 * truth[group] * spent)


ROWS = {
    "Clicks on 14 days that differ by 25%": by_day,
    "Clicks by user": by_user,
    "Normal measurements, unequal variances": measured,
    "Revenue, from one visitor in ten": revenue,
}


def covered(model: str, groups: int) -> np.ndarray:
    size = 1 + RNG.lognormal(5, 1.5, groups).astype(int)
    if model == "Beta-binomial":
        truth = RNG.beta(2, 60, groups)
        found = smooth(successes=RNG.binomial(size, truth), trials=size)
    elif model == "Gamma-Poisson":
        truth = RNG.gamma(2, 0.01, groups)
        found = smooth(values=RNG.poisson(size * truth), exposure=size)
    elif model in ROWS:
        truth, found = ROWS[model](groups, size)
    else:
        truth = RNG.normal(5, 1, groups)
        found = smooth(values=RNG.normal(truth, 10 / size**0.5), errors=10 / size**0.5)
    return ((found.lower <= truth) & (truth <= found.upper)).to_numpy()


if __name__ == "__main__":
    designs = ((50, 100), (1000, 20), (20_000, 1))
    heading(
        "Coverage of 95% intervals",
        "model",
        *(f"{groups:,} groups × {tables}" for groups, tables in designs),
    )
    for name in ("Beta-binomial", "Gamma-Poisson", "Normal-Normal", *ROWS):
        row(
            name,
            *(
                f"{np.mean([covered(name, groups) for _ in range(tables)]):.1%}"
                for groups, tables in designs
            ),
        )
