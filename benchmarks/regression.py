"""Regression against the truth; and beside Bambi and plain PyMC, after `pip install bambi`.

Usage: regression.py speed | large [ROWS] | honesty COUNT [START] | WHO FAMILY FILE
"""

import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import pandas as pd

from timing import heading, launched, process, row, seconds

COLUMNS = [f"x{i}" for i in range(10)]
FORMULA = "y ~ " + " + ".join(COLUMNS)
JOBS = ("normal", 10_000), ("bernoulli", 1_000), ("bernoulli", 20_000)
SAMPLING = {"draws": 1000, "chains": 4, "progressbar": False}


def table_of(family: str, rows: int, rng: np.random.Generator) -> pd.DataFrame:
    """Independent, standardised columns, which suit the baselines best."""
    x = rng.normal(size=(rows, len(COLUMNS)))
    linear = x @ np.linspace(-1, 1, len(COLUMNS))
    y = rng.normal(linear) if family == "normal" else 1 * (rng.logistic(linear) > 0)
    return pd.DataFrame(x.round(6), columns=COLUMNS).assign(y=y.round(6))


def by_bambi(family: str, table: pd.DataFrame) -> Any:
    import arviz as az
    import bambi

    model = bambi.Model(FORMULA, table, family=family.replace("normal", "gaussian"))
    return az.summary(model.fit(inference_method="nutpie", **SAMPLING))


def by_pymc(family: str, table: pd.DataFrame) -> Any:
    import arviz as az
    import pymc as pm

    with pm.Model():
        slopes = pm.Normal("slopes", 0, 2.5, shape=len(COLUMNS))
        linear = pm.Normal("intercept", 0, 2.5) + table[COLUMNS].to_numpy() @ slopes
        if family == "normal":
            pm.Normal("y", linear, pm.HalfNormal("sigma", 5), observed=table["y"])
        else:
            pm.Bernoulli("y", logit_p=linear, observed=table["y"])
        pm.find_MAP(progressbar=False)
        return az.summary(pm.sample(nuts_sampler="nutpie", quiet=True, **SAMPLING))


def by_bayescheck(family: str, table: Any) -> Any:
    import bayescheck as bc

    result = bc.fit(family, table, formula=FORMULA)
    assert result.verdict == "agree", result
    return result


WHO = {"bambi": by_bambi, "pymc": by_pymc, "bayescheck": by_bayescheck}


def command(who: str, family: str, path: Path) -> list[Any]:
    if who == "bayescheck":
        return [sys.executable, "-m", who, "fit", family, path, "--formula", FORMULA]
    return [sys.executable, __file__, who, family, path]


def speed(folder: Path) -> None:
    heading("Regression", "job", "timed", "Bambi", "plain PyMC", "bayescheck", "ratios")
    rng, path = np.random.default_rng(), folder / "table.csv"
    for family, rows in JOBS:
        for call in WHO.values():  # fill every compile cache
            call(family, table_of(family, min(rows, 1000), rng))
        inside, outside = [], []
        for _ in range(3 if rows * (family != "normal") < 10_000 else 1):
            (table := table_of(family, rows, rng)).to_csv(path, index=False)
            inside.append([seconds(partial(call, family, table)) for call in WHO.values()])
            outside.append([seconds(partial(process, command(x, family, path))) for x in WHO])
        for label, times in (("in one process", inside), ("as a process", outside)):
            *theirs, ours = map(median, zip(*times, strict=True))
            ratios = ", ".join(f"**{one / ours:.1f}×**" for one in theirs)
            row(f"{family}, {rows:,} rows", label, *(f"{x:.3g}" for x in (*theirs, ours)), ratios)


def large(folder: Path, rows: str = "10000000") -> None:
    """A whole linear regression, beside the time that pandas takes only to read the file."""
    heading("Large", "file", "pandas reads it", "bayescheck fits it", "their MB", "our MB")
    write(folder, rows)
    for kind in ("csv", "parquet"):
        path = folder / f"table.{kind}"
        reading = [sys.executable, "-c", f"import bambi, pandas; pandas.read_{kind}({str(path)!r})"]
        theirs, ours = launched(*reading), launched(*command("bayescheck", "normal", path))
        row(kind, theirs[0], ours[0], theirs[1], ours[1])


def scored(family: str, seed: int) -> tuple[bool, float, float, bool]:
    """Whether it agrees; its worst error in a mean or sd, and in the evidence; and any alarm."""
    import bayescheck as bc
    import regressions

    rng = np.random.default_rng(seed)
    prior, rows = rng.choice(list(regressions.PRIORS)), int(rng.choice([12, 30, 100]))
    truth = regressions.problem(family, prior, rng, rows)
    result = bc.fit(family, truth.table, seed=seed, **truth.options)
    found = result.summary()
    errors = np.abs([found["mean"] - truth.means, found["sd"] - truth.sds]) / truth.sds
    evidence = abs(result.log_evidence - truth.log_evidence)
    is_flagged = any(warning.code == "poor-fit" for warning in result.warnings)
    return result.verdict == "agree", np.nanmax(errors), evidence, is_flagged


def honesty(_folder: Path, count: str, start: str = "0") -> None:
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    import regressions

    columns = f"`agree`, of {count}", "worst mean or sd", "worst log evidence", "`poor-fit`"
    heading("Against a lattice", "family", *columns)
    with ProcessPoolExecutor(2) as pool:
        for family in regressions.FAMILIES:
            seeds = range(int(start), int(start) + int(count))
            agreed, errors, evidence, flags = zip(
                *pool.map(partial(scored, family), seeds), strict=True
            )
            row(family, sum(agreed), f"{max(errors):.3f} sd", f"{max(evidence):.3f}", sum(flags))


def write(folder: Path, rows: str) -> None:
    import pyarrow as pa
    import pyarrow.csv
    import pyarrow.parquet

    table = pa.table(table_of("normal", int(rows), np.random.default_rng()))
    pyarrow.csv.write_csv(table, folder / "table.csv")
    pyarrow.parquet.write_table(table, folder / "table.parquet")


if __name__ == "__main__":
    job, *arguments = sys.argv[1:]
    if job in WHO:
        print(WHO[job](arguments[0], pd.read_csv(arguments[1])))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            {"speed": speed, "large": large, "honesty": honesty}[job](Path(scratch), *arguments)
