"""Smoothing with mixtures, covariates and nested groups: its accuracy and its speed.

FILE is the Upworthy Research Archive's exploratory packages, with the columns `package_id`,
`test_id`, `impressions` and `clicks`.
"""

import argparse
import json
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import bayescheck as bc
from simulated_tables import KINDS, MEDIAN_SIZE, RATE, ROLES, oracle, simulate, threshold
from timing import heading, launched, row, side_by_side

FDR, TESTS = 0.05, 500
PACKAGES: dict[str, Any] = {"by": "package_id", **ROLES["successes"], "seed": 1}
METHODS: dict[str, dict[str, Any]] = {
    "one Beta": {"population": "single"},
    "default": {},
    "within tests": {"within": "test_id"},
}


def shape_of(result: Any) -> str:
    population = result.to_dict(groups=False).get("population") or {}
    count = population.get("components", 1)
    shape = "single" if count == 1 else f"{count} components"
    return f"{shape} with a size trend" if population.get("size_trend") else shape


def tally(names: Iterable[str]) -> str:
    return ", ".join(f"{name} ({count})" for name, count in Counter(names).most_common())


def scored(kind: str, family: str, groups: int, above: float, seed: int) -> pd.DataFrame:
    """One table's groups, with each rule's estimate and how the default's run went."""
    table, options = simulate(kind, family, groups, np.random.default_rng([2027, seed]))
    data = table.drop(columns="truth")
    start = time.perf_counter()
    result = bc.smooth(data, above=above, fdr=FDR, seed=seed, **options)
    elapsed = time.perf_counter() - start
    single = bc.smooth(data, by="ad", population="single", check=False, seed=seed, **ROLES[family])
    return result.table[["raw", "mean", "lower", "upper", "selected"]].assign(
        single=single.table["mean"].to_numpy(),
        oracle=oracle(kind, family, table),
        truth=table["truth"].to_numpy(),
        third=pd.qcut(table["impressions"].rank(method="first"), 3, labels=False).to_numpy(),
        seed=seed,
        shape=shape_of(result),
        verdict=result.verdict,
        seconds=elapsed,
    )


def simulated(kinds: list[str], family: str, groups: int, tables: int) -> None:
    heading(
        f"RMSE over the oracle's, and coverage by size: {family}, {groups:,} groups × {tables}",
        *("population", "RMSE", "one population", "raw"),
        *("covered: small", "middle", "large"),
        *(f"false at {FDR:.0%}", "selected", "found", "verdicts", "seconds"),
    )
    for kind in kinds or KINDS:
        above = threshold(kind, family)
        runs = [scored(kind, family, groups, above, seed) for seed in range(1, tables + 1)]
        found = pd.concat(runs, ignore_index=True)
        errors = found[["mean", "single", "raw", "oracle"]].sub(found["truth"], axis=0)
        *rmses, least = np.sqrt((errors**2).mean(skipna=False))
        is_covered = found["truth"].between(found["lower"], found["upper"])
        is_false = found["selected"] & (found["truth"] <= above)
        selected = found.groupby("seed")["selected"].sum()
        false_shares = is_false.groupby(found["seed"]).sum() / selected.clip(lower=1)
        each = found.drop_duplicates("seed")
        row(
            kind,
            *(f"{rmse / least:.3f}" for rmse in rmses),
            *(f"{share:.1%}" for share in is_covered.groupby(found["third"]).mean()),
            f"{false_shares.mean():.1%}",
            f"{selected.mean():,.0f}",
            tally(each["shape"]),
            tally(each["verdict"]),
            f"{each['seconds'].median():.3g}",
        )


def thin(packages: pd.DataFrame, rng: np.random.Generator) -> tuple[pd.DataFrame, np.ndarray]:
    """A random tenth of the impressions, and the rate in the rest, for packages with both."""
    clicks, impressions = packages["clicks"].to_numpy(), packages["impressions"].to_numpy()
    n = rng.binomial(impressions, 0.1)
    k = rng.hypergeometric(clicks, impressions - clicks, n)
    has_both = (n > 0) & (n < impressions)
    rest = (clicks - k)[has_both] / (impressions - n)[has_both]
    return packages.assign(clicks=k, impressions=n)[has_both].reset_index(drop=True), rest


def held_out(tests: pd.Series, estimates: np.ndarray, rest: np.ndarray) -> list[float]:
    """The mean squared error; and the winners' summed gain over their tests, stated and real."""
    rates = pd.DataFrame({"stated": estimates, "real": rest})
    gains = rates - rates.groupby(tests).transform("mean")
    winners = rates.groupby(tests)["stated"].idxmax()
    return [np.mean((estimates - rest) ** 2), *gains.loc[winners].sum()]


def upworthy(file: Path, thinnings: int) -> None:
    packages, rng = pd.read_csv(file), np.random.default_rng(0)
    scores: dict[str, list[list[float]]] = {name: [] for name in ("raw", *METHODS)}
    for _ in range(thinnings):
        seen, rest = thin(packages, rng)
        estimates = {"raw": seen["clicks"] / seen["impressions"]}
        for name, options in METHODS.items():
            estimates[name] = bc.smooth(seen, check=False, **PACKAGES, **options).table["mean"]
        for name, rates in estimates.items():
            scores[name].append(held_out(seen["test_id"], rates.to_numpy(), rest))
    heading(
        f"Upworthy, {thinnings} thinnings",
        *("estimate", "median held-out MSE", "below raw: median", "least", "most"),
        *("winners' gain: stated over held-out", "held-out gain a test"),
    )
    raw = np.array(scores["raw"])[:, 0]
    for name, found in scores.items():
        errors, stated, real = np.transpose(found)
        # One package left with 1 click in 1 impression can double the raw error, hence medians.
        savings = np.quantile(1 - errors / raw, [0.5, 0, 1])
        row(
            name,
            f"{np.median(errors):.3g}",
            *(f"{saving:.1%}" for saving in savings),
            f"{stated.sum() / real.sum():.2f}",
            f"{real.mean() / packages['test_id'].nunique():.3%}",
        )


def by_pymc(packages: pd.DataFrame, draws: int = 1000) -> Any:
    """The hyperparameters and the tests' effects, with the packages' rates integrated out."""
    import pymc as pm

    test, labels = pd.factorize(packages["test_id"])
    clicks, impressions = packages["clicks"].to_numpy(), packages["impressions"].to_numpy()
    with pm.Model():
        centre = pm.Normal("centre", np.log(clicks.sum() / (impressions - clicks).sum()), 2)
        effects = pm.HalfNormal("test_sd", 1) * pm.Normal("scores", shape=len(labels))
        mean = pm.math.invlogit(centre + effects)[test]
        size = pm.LogNormal("concentration", 6, 2)
        pm.BetaBinomial(
            "clicks", n=impressions, alpha=size * mean, beta=size * (1 - mean), observed=clicks
        )
        return pm.sample(draws, chains=4, nuts_sampler="nutpie", progressbar=False, quiet=True)


def first_tests(file: Path) -> pd.DataFrame:
    packages = pd.read_csv(file)
    return packages[packages["test_id"].isin(packages["test_id"].unique()[:TESTS])]


def beside_pymc(packages: pd.DataFrame, repeats: int) -> None:
    ours = partial(bc.smooth, packages, within="test_id", **PACKAGES)
    verdict = ours().verdict
    by_pymc(packages, draws=10)  # fill its compile cache too
    heading("Nested, in a warm process", "table", "seconds: plain PyMC / bayescheck", "verdict")
    times = side_by_side(partial(by_pymc, packages), ours, repeats)
    row(f"{packages['test_id'].nunique():,} tests, {len(packages):,} packages", times, verdict)


def smooth_file(file: Path, options: str) -> None:
    """The subprocess of `large`, which leaves its report beside the table."""
    table = pd.read_parquet(file)
    start = time.perf_counter()
    result = bc.smooth(table, seed=1, **json.loads(options))
    report = f"{time.perf_counter() - start:.3g}", shape_of(result), result.verdict
    file.with_suffix(".json").write_text(json.dumps(report))


def large(groups: int) -> None:
    columns = "population", "seconds as a process", "peak MB", "seconds in `smooth`"
    heading(f"{groups:,} groups", *columns, "found", "verdict")
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "table.parquet")
        for kind in ("nested", "clusters", "outliers"):
            table, options = simulate(kind, "successes", groups, np.random.default_rng(1))
            table.drop(columns="truth").to_parquet(file)
            job = [sys.executable, __file__, "smooth-file", file, json.dumps(options)]
            row(kind, *launched(*job), *json.loads(file.with_suffix(".json").read_text()))


def one_table(family: str, groups: int, is_flat: bool) -> tuple[pd.DataFrame, dict[str, Any]]:
    """With its columns' roles. The true rates are all `RATE`, or vary about it by 41%."""
    rng = np.random.default_rng(1)
    if family == "measurements":
        truth = rng.normal(RATE, 0 if is_flat else RATE / 6**0.5, groups)
        ad = np.repeat(np.arange(groups), rng.integers(2, 12, groups))
        table = pd.DataFrame({"ad": ad, "value": rng.normal(truth[ad], RATE)})
        return table, {"values": "value"}
    truth = np.full(groups, RATE) if is_flat else rng.gamma(6, RATE / 6, groups)
    size = np.ceil(rng.lognormal(np.log(MEDIAN_SIZE), 1.5, groups)).astype(int)
    clicks = rng.binomial(size, truth) if family == "successes" else rng.poisson(size * truth)
    table = pd.DataFrame({"ad": np.arange(groups), "clicks": clicks, "impressions": size})
    return table, ROLES[family]


def flat(sizes: list[int]) -> None:
    jobs = {
        "smooth": bc.smooth,
        "smooth --above": partial(bc.smooth, above=RATE),
        "compare": bc.compare,
    }
    heading(
        "Seconds in a warm process: one true rate / varied", "data", "groups", *jobs, "verdicts"
    )
    for family in ("successes", "counts", "measurements"):
        table, roles = one_table(family, 100, is_flat=True)
        bc.compare(table, by="ad", **roles)  # so that nothing is left to import or compile
        for groups in sizes:
            tables, cells, verdicts = (
                [one_table(family, groups, x)[0] for x in (True, False)],
                [],
                [],
            )
            for job in jobs.values():
                times = []
                for table in tables:
                    start = time.perf_counter()
                    verdicts.append(job(table, by="ad", seed=1, **roles).verdict)
                    times.append(time.perf_counter() - start)
                cells.append(f"{times[0]:.2g} / {times[1]:.2g} = **{times[0] / times[1]:.1f}×**")
            row(family, f"{groups:,}", *cells, tally(verdicts))


def speed(file: Path, repeats: int, groups: int) -> None:
    beside_pymc(first_tests(file), repeats)
    large(groups)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)

    command = commands.add_parser("simulated", help="against the rule that knows the population")
    command.add_argument("kinds", nargs="*", choices=KINDS)
    command.add_argument("--family", choices=ROLES, default="successes")
    command.add_argument("--groups", type=int, default=2000)
    command.add_argument("--tables", type=int, default=5)
    command.set_defaults(run=simulated)

    command = commands.add_parser("upworthy", help="against held-out impressions")
    command.add_argument("file", type=Path, metavar="FILE")
    command.add_argument("--thinnings", type=int, default=10)
    command.set_defaults(run=upworthy)

    command = commands.add_parser("speed", help="beside plain PyMC, and on a million groups")
    command.add_argument("file", type=Path, metavar="FILE")
    command.add_argument("--repeats", type=int, default=1)
    command.add_argument("--groups", type=int, default=1_000_000)
    command.set_defaults(run=speed)

    command = commands.add_parser("flat", help="groups with one true rate, beside varied ones")
    command.add_argument("sizes", nargs="*", type=int, default=[10_000, 100_000])
    command.set_defaults(run=flat)

    command = commands.add_parser("smooth-file", help="the subprocess of `speed`")
    command.add_argument("file", type=Path)
    command.add_argument("options")
    command.set_defaults(run=smooth_file)

    arguments = vars(parser.parse_args())
    arguments.pop("run")(**arguments)


if __name__ == "__main__":
    main()
