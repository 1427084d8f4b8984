"""Time bayescheck beside plain PyMC. Usage: speed.py [SECTION...]

Cells read "their seconds / our seconds = ratio". Run it on an otherwise idle machine.
"""

import compileall
import gc
import logging
import sys
import sysconfig
import tempfile
import warnings
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import pymc as pm
from scipy import stats

import bayescheck as bc
import plain
import stan
from jobs import FITS, JOBS, TABLES
from timing import heading, launched, process, row, seconds, side_by_side

HERE = Path(__file__).parent
CLI = Path(sys.executable).with_name("bayescheck")
COIN, GROUPS = "bernoulli, Beta", "smooth, against BetaBinomial"
SIMULATIONS = 30
RNG = np.random.default_rng()  # new data every run, so nothing is tuned to them


def new_data(name: str, times: int = 1) -> pd.DataFrame:
    return pd.DataFrame(JOBS[name].data(RNG, JOBS[name].rows * times))


def saved(table: pd.DataFrame, folder: Path) -> Path:
    table.to_csv(folder / "data.csv", index=False)
    return folder / "data.csv"


def our_command(name: str, file: Path, *more: Any) -> list[Any]:
    job = JOBS[name]
    options = [f"--{key}={value}" for key, value in job.options.items()]
    return [CLI, job.command, *filter(None, [job.family]), file, *options, *more]


def our_call(name: str, table: pd.DataFrame) -> Any:
    job = JOBS[name]
    return getattr(bc, job.command)(*filter(None, [job.family]), table, **job.options)


def processes(
    name: str, file: Path, repeats: int, cache: Path | None = None, out: Path | None = None
) -> str:
    def env(owner: str) -> dict[str, str]:
        place = cache and cache / owner
        return (
            {"PYTENSOR_FLAGS": f"base_compiledir={place}", "NUMBA_CACHE_DIR": str(place)}
            if place
            else {}
        )

    theirs = [sys.executable, HERE / "plain.py", name, file, *([out / "theirs"] if out else [])]
    ours = our_command(name, file, *(["--out", out / "ours"] if out else []))
    return side_by_side(
        partial(process, theirs, env("theirs")), partial(process, ours, env("ours")), repeats
    )


def calls(name: str, repeats: int, times: int = 1) -> str:
    """Further fits on new data in this process, after one of each."""
    pair = [lambda run=run: run(name, new_data(name, times)) for run in (plain.run, our_call)]
    side_by_side(*pair, 1)
    return side_by_side(*pair, repeats)


def fits(folder: Path) -> None:
    heading(
        "fit",
        "family, prior",
        "first run",
        "later runs",
        "in one process",
        "the same, 10× the rows",
    )
    for name in FITS:
        with tempfile.TemporaryDirectory() as cache:
            file = saved(new_data(name), folder)
            cold, warm = (processes(name, file, repeats, Path(cache)) for repeats in (1, 3))
        row(name, cold, warm, calls(name, 3), calls(name, 1, times=10))


def tables(folder: Path) -> None:
    heading("smooth and compare", "job", "groups", "as a process", "in one process")
    for name, job in TABLES.items():
        repeats = 3 if job.rows < 1000 else 1
        file = saved(new_data(name), folder)
        processes(name, file, 1)  # fill both compile caches
        row(name, f"{job.rows:,}", processes(name, file, repeats), calls(name, repeats))


def others(folder: Path) -> None:
    heading("Other commands and functions", "ours", "beside", "seconds")
    table = new_data(COIN)
    file, k, n = saved(table, folder), table.x.sum(), len(table)
    script = partial(process, [sys.executable, HERE / "plain.py", COIN, file])
    script()
    processes(COIN, file, 1, out=folder)
    row(
        "`fit --out`",
        "the script, saving draws and three plots",
        processes(COIN, file, 3, out=folder),
    )
    fit = our_command(COIN, file)
    for label, command in (("--help", [CLI, "--help"]), ("fit --no-check", [*fit, "--no-check"])):
        row(f"`{label}`", "the script", side_by_side(script, partial(process, command), 3))
    result, claims = bc.load(folder / "ours"), {"theta": stats.beta(2 + k, 2 + n - k)}
    bc.check_model(result.model, claims)
    row(
        "`bc.check_model`",
        "the script's steps",
        side_by_side(
            partial(plain.run, COIN, table), partial(bc.check_model, result.model, claims), 3
        ),
    )
    calibrate = partial(bc.calibrate, "bernoulli", prior="Beta(2, 2)", simulations=SIMULATIONS)
    row(
        f"`bc.calibrate`, {SIMULATIONS} simulations",
        "a loop over `pm.sample`",
        side_by_side(sampling_loop, calibrate, 1),
    )
    row(
        "`examples`",
        "",
        f"{median(seconds(partial(process, [CLI, 'examples'])) for _ in range(3)):.3g}",
    )


def sampling_loop() -> None:
    with pm.Model():
        k = pm.Data("k", 0)
        pm.Binomial("y", 20, pm.Beta("p", 2, 2), observed=k)
        for _ in range(SIMULATIONS):
            k.set_value(RNG.binomial(20, RNG.beta(2, 2)))
            pm.sample(
                256,
                tune=200,
                chains=4,
                nuts_sampler="nutpie",
                progressbar=False,
                quiet=True,
                compute_convergence_checks=False,
            )


def large(folder: Path) -> None:
    heading("Large tables", "job", "seconds", "peak MB")

    def measure(label: str, command: list[Any]) -> None:
        process(command)  # fill the compile caches
        row(label, *launched(*command))

    for times in (10, 100):
        measure(
            f"`smooth --output`, {times * 10_000:,} groups",
            our_command(
                GROUPS, saved(new_data(GROUPS, times), folder), "--output", folder / "rates.csv"
            ),
        )
    clicks = ["--by=ad", "--successes=k", "--trials=n"]
    measure("`compare`, 1,000,000 groups", [CLI, "compare", folder / "data.csv", *clicks])
    ads, n = RNG.integers(10_000, size=10_000_000), RNG.integers(100, size=10_000_000)
    k = RNG.binomial(n, RNG.beta(2, 60, 10_000)[ads] * RNG.gamma(16, 1 / 16, len(ads)))
    pyarrow.parquet.write_table(
        pa.table({"ad": ads, "k": k, "n": n}), by_user := folder / "users.parquet"
    )
    measure("`smooth`, 10 million rows that scatter", [CLI, "smooth", by_user, *clicks])


def memory(_folder: Path) -> None:
    heading("Memory of one process", "over", "growth in MB")
    resident = []
    for count in (100, 1000, 1000):
        for _ in range(count):
            our_call(COIN, new_data(COIN))
        gc.collect()
        resident.append(int(Path("/proc/self/statm").read_text().split()[1]) * 4096 / 2**20)
    for label, growth in zip(
        ("fits 100 to 1,100", "fits 1,100 to 2,100"), np.diff(resident), strict=True
    ):
        row(label, f"{growth:+.1f}")


def cmdstan(folder: Path) -> None:
    heading(
        "CmdStan",
        "job",
        "with its compilation, as a process",
        "compiled, as a process",
        "compiled, against a further fit",
    )
    for name, program in ((COIN, stan.COIN), (GROUPS, stan.GROUPS)):
        table = new_data(name)
        ours, repeats = (
            partial(process, our_command(name, saved(table, folder))),
            25 if name == COIN else 1,
        )
        ours()
        our_call(name, table)
        run = partial(stan.run, folder, table)
        first = side_by_side(lambda p=program, r=run: (stan.build(folder, p), r()), ours, 1)
        row(
            name,
            first,
            side_by_side(run, ours, repeats),
            side_by_side(run, partial(our_call, name, table), repeats),
        )


SECTIONS = {
    "memory": memory,
    "fits": fits,
    "tables": tables,
    "others": others,
    "large": large,
    "stan": cmdstan,
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    for root in (
        sysconfig.get_path("purelib"),
        *(HERE.parent / top for top in ("src", "models", "analysis")),
    ):
        compileall.compile_dir(root, quiet=2)
    for section in sys.argv[1:] or SECTIONS:
        with tempfile.TemporaryDirectory() as scratch:
            SECTIONS[section](Path(scratch))
