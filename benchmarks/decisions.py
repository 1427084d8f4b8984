"""How often `compare` and `smooth` decide rightly by default. Usage: decisions.py [SECTION...]

The checks are off, since they change no figure. Each simulation has a seed of its own.
"""

import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from experiments import EXPERIMENTS, welch

import bayescheck as bc
from timing import heading, row

TESTS, TESTS_OF_AN_EFFECT, TABLES, NEW_ADS = 1000, 500, 1000, 20
POOLS = ("hierarchical", "none")
CLICKS: dict[str, Any] = {"by": "ad", "successes": "k", "trials": "n", "check": False}


def simulate(one: Callable[[np.random.Generator], Any], count: int, seed: int) -> np.ndarray:
    with ProcessPoolExecutor() as pool:
        generators = np.random.default_rng([2027, seed]).spawn(count)
        return np.array(list(pool.map(one, generators, chunksize=10)))


def two_arms(name: str, factor: float, rng: np.random.Generator) -> list[float]:
    """The chance that B is best by each way of pooling, and then 1 less Welch's p-value."""
    table = EXPERIMENTS[name].table(rng, factor)
    columns = {role: role for role in table.columns.drop("arm")}

    def chance(pool: Any) -> float:
        return bc.compare(table, by="arm", pool=pool, check=False, **columns).table.prob_best[1]

    alone = chance("none")
    # Pooling two arms moves the chance towards a half, so it names no winner short of this.
    pooled = chance("hierarchical") if abs(alone - 0.5) > 0.4 else alone
    return [pooled, alone, 1 - welch(table)]


def winners() -> None:
    methods = ("default", "`--pool none`", "Welch")
    heading(
        "Winners", "rows", *(f"{what}: {how}" for what in ("false", "found") for how in methods)
    )
    for seed, (name, experiment) in enumerate(EXPERIMENTS.items()):
        alike = simulate(partial(two_arms, name, 1), TESTS, seed)
        apart = simulate(partial(two_arms, name, experiment.effect), TESTS_OF_AN_EFFECT, 100 + seed)
        shares = *(np.abs(alike - 0.5) > 0.475).mean(axis=0), *(apart > 0.975).mean(axis=0)
        row(name, *(f"{share:.1%}" for share in shares))


def pick(rng: np.random.Generator) -> list[float]:
    """For each way of pooling, the stated chance of its pick and whether it was best."""
    count, rate, shape = rng.integers(3, 21), 10 ** rng.uniform(-3, -1), 10 ** rng.uniform(0.5, 2)
    rates = rng.beta(shape, shape / rate, count)
    n = (rng.lognormal(3, 1.5, count) / rate).astype(int) * (rng.random(count) > 0.1)
    n[0] += n.sum() == 0
    table, found = pd.DataFrame({"ad": range(count), "k": rng.binomial(n, rates), "n": n}), []
    for pool in POOLS:
        best = bc.compare(table, pool=pool, **CLICKS).table.prob_best
        found += [best.max(), best.argmax() == rates.argmax()]
    return [*found, (table.k / table.n).argmax() == rates.argmax()]


def picks() -> None:
    found = simulate(pick, TABLES, 200)
    heading(
        "The pick", "tables", "stated", "best", "stated, `--pool none`", "best", "highest raw rate"
    )
    row("all", *(f"{share:.1%}" for share in found.mean(axis=0)))
    thirds = np.array_split(found[found[:, 0].argsort()], 3)
    for name, part in zip(("least sure", "middle", "surest"), thirds, strict=True):
        row(f"the {name} third", *(f"{share:.1%}" for share in part.mean(axis=0)))


def new_ad(rate: float, count: int, rng: np.random.Generator) -> float:
    n = np.append(np.full(count, round(20 / rate)), 0)
    table = pd.DataFrame({"ad": range(count + 1), "k": rng.binomial(n, rate), "n": n})
    return bc.smooth(table, **CLICKS).table["mean"][count] / rate


def new_ads() -> None:
    counts = (2, 3, 10)
    heading(
        "A new ad over the true rate: median (least, most)", "rate", *(f"{c} ads" for c in counts)
    )
    for seed, rate in enumerate((1e-6, 1e-3, 0.03, 0.5)):
        ratios = (simulate(partial(new_ad, rate, count), NEW_ADS, 300 + seed) for count in counts)
        row(f"{rate:g}", *(f"{np.median(r):.2f} ({r.min():.2f}, {r.max():.2f})" for r in ratios))


if __name__ == "__main__":
    sections = {"winners": winners, "picks": picks, "new-ads": new_ads}
    for section in sys.argv[1:] or sections:
        sections[section]()
