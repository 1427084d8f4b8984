"""How good the smoothed rates are. Usage: accuracy.py [UPWORTHY.csv]

The file is the Upworthy Research Archive's exploratory packages, with `clicks` and `impressions`.
"""

import sys

import numpy as np
import pandas as pd

import bayescheck as bc
from timing import heading, row

RNG = np.random.default_rng(0)


def smooth(group: np.ndarray | None = None, **columns: np.ndarray) -> pd.DataFrame:
    table = pd.DataFrame(columns)
    table["group"] = table.index if group is None else group
    return bc.smooth(table, by="group", check=False, **{role: role for role in columns}).table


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


def held_out(table: pd.DataFrame) -> tuple[float, float]:
    """Raw and smoothed squared error, from a random tenth of the impressions, on the rest."""
    clicks, misses = table.clicks.to_numpy(), (table.impressions - table.clicks).to_numpy()
    k, m = RNG.binomial(clicks, 0.1), RNG.binomial(misses, 0.1)
    seen = k + m > 0
    found = smooth(successes=k[seen], trials=(k + m)[seen])
    rest = ((clicks - k) / (clicks + misses - k - m))[seen]
    return np.mean((found["raw"] - rest) ** 2), np.mean((found["mean"] - rest) ** 2)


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
    if sys.argv[1:]:
        raw, smoothed = np.transpose([held_out(pd.read_csv(sys.argv[1])) for _ in range(40)])
        gains = np.quantile(1 - smoothed / raw, [0, 0.5, 1])
        heading(
            "Upworthy, 40 thinnings",
            "raw MSE",
            "smoothed MSE",
            "lower by",
            "least",
            "median",
            "most",
        )
        shares = (f"{gain:.1%}" for gain in (1 - smoothed.mean() / raw.mean(), *gains))
        row(f"{raw.mean():.3g}", f"{smoothed.mean():.3g}", *shares)
