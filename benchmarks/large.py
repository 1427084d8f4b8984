"""Time large inputs beside Arrow and ArviZ. Usage: large.py [events] [fits] [draws]

Cells read "their seconds / our seconds = ratio". Run it on an otherwise idle machine.
"""

import sys
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import arviz as az
import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from scipy import stats

import bayescheck as bc
from bayescheck.analysis.groups.tallies.counts import Counts
from bayescheck.analysis.groups.tallies.measurements import Measurements
from bayescheck.models.columns import Kind
from bayescheck.models.populations.beta_binomial import BetaBinomial
from bayescheck.models.populations.normal_normal import NormalNormal
from bayescheck.reading import ReadOptions, read_groups
from timing import heading, launched, ratio, row, seconds, side_by_side

CLI = Path(sys.executable).with_name("bayescheck")
RNG = np.random.default_rng()  # new data every run, so nothing is tuned to them
MILLION = 1_000_000
LAYOUTS = {
    "0/1": Counts({"successes": Kind.OUTCOME}, BetaBinomial(), independent=True),
    "counts": Counts({"successes": Kind.COUNT, "trials": Kind.COUNT}, BetaBinomial()),
    "measurements": Measurements({"values": Kind.AMOUNT}, NormalNormal()),
}
LOGS = (  # format, millions of rows, what they hold, groups, labels
    ("parquet", 100, "0/1", 100_000, "integer"),
    ("parquet", 10, "0/1", 100, "text"),
    ("parquet", 10, "0/1", 100, "dictionary"),
    ("parquet", 10, "0/1", MILLION, "integer"),
    ("parquet", 10, "0/1", MILLION, "text"),
    ("parquet", 10, "counts", 10_000, "integer"),
    ("parquet", 10, "measurements", 100, "integer"),
    ("csv", 30, "0/1", 100_000, "integer"),
    ("csv", 10, "measurements", 100, "text"),
)
ARVIZ = """
import sys, time, arviz as az
draws, times = az.from_netcdf(sys.argv[1]), [time.perf_counter()]
for step in (az.summary, az.diagnose):
    step(draws)
    times.append(time.perf_counter())
with open(sys.argv[2], "w") as file:
    print(times[1] - times[0], times[2] - times[0], file=file)
"""


def write_log(path: Path, millions: int, holds: str, groups: int, labels: str) -> None:
    ids, rates = RNG.choice(10**9, groups, replace=False), RNG.beta(2, 60, groups)
    names = pa.array(ids if labels == "integer" else np.strings.add("ad-", ids.astype(str)))

    def rows() -> pa.Table:
        ads = RNG.integers(groups, size=MILLION, dtype=np.int32)
        if holds == "measurements":
            columns = {"values": RNG.normal(10 + rates[ads]).round(3)}
        elif holds == "counts":
            trials = RNG.integers(100, size=MILLION)
            columns = {"successes": RNG.binomial(trials, rates[ads]), "trials": trials}
        else:
            columns = {"successes": (RNG.random(MILLION) < rates[ads]).astype(np.int8)}
        coded = pa.DictionaryArray.from_arrays(ads, names)
        return pa.table({"ad": coded if labels == "dictionary" else names.take(ads), **columns})

    writer = pyarrow.csv.CSVWriter if path.suffix == ".csv" else pyarrow.parquet.ParquetWriter
    with writer(path, rows().schema) as sink:
        for _ in range(millions):
            sink.write_table(rows())


def group_by(path: Path, keys: Sequence[str], holds: str) -> None:
    read = pyarrow.csv.read_csv if path.suffix == ".csv" else pyarrow.parquet.read_table
    figures = ("count", "mean", "variance") if holds == "measurements" else ("count", "sum")
    wanted = [(role, figure) for role in LAYOUTS[holds].kinds for figure in figures]
    read(path).unify_dictionaries().group_by(keys).aggregate(wanted)


def events(folder: Path) -> None:
    columns = "file", "rows", "groups", "read and reduced", "`smooth` as a process", "its peak MB"
    heading("Event logs, beside Arrow's `group_by`", *columns)
    for suffix, millions, holds, groups, labels in LOGS:
        write_log(path := folder / f"log.{suffix}", millions, holds, groups, labels)
        layout = LAYOUTS[holds]
        names = {role: role for role in layout.kinds}
        ours = partial(
            read_groups, path, ["ad"], names, layout.kinds, ReadOptions(), layout.reduction
        )
        times = side_by_side(
            partial(group_by, path, ["ad"], holds),
            ours,
            1 if millions > 10 or groups == MILLION else 3,
        )
        smooth = CLI, "smooth", path, "--by=ad", *(f"--{role}={role}" for role in names)
        whole = launched(*smooth) if millions > 10 else ("", "")
        row(f".{suffix}", f"{millions} million, {holds}", f"{groups:,}, {labels}", times, *whole)


def fits(folder: Path) -> None:
    columns = "file", "`check=False`, in one process", "checked, as a process", "its peak MB"
    heading("`fit normal` on 10 million rows, beside Arrow's mean and variance", *columns)
    for path in (folder / "log.parquet", folder / "log.csv"):
        write_log(path, 10, "measurements", 100, "integer")
        ours = partial(bc.fit, "normal", path, values="values", check=False)
        times = side_by_side(partial(group_by, path, [], "measurements"), ours, 3)
        row(path.suffix, times, *launched(CLI, "fit", "normal", path, "--values=values"))


def draws(folder: Path) -> None:
    """`diagnose` is beside `az.summary` and `az.diagnose`, and `check_draws` beside the first."""
    columns = "`diagnose` as a process", "their MB", "our MB", "`bc.diagnose`", "`bc.check_draws`"
    heading("4 × 1,000 draws, beside ArviZ", "variables", *columns)
    file, log = folder / "draws.nc", folder / "seconds"
    for count in (10, 10_000):
        means, energy = RNG.normal(size=count), RNG.normal(size=(4, 1000))
        groups = {"posterior": {"x": RNG.normal(means, size=(4, 1000, count))}}
        tree = az.from_dict(groups | {"sample_stats": {"energy": energy, "diverging": energy > 9}})
        tree.to_netcdf(file)
        slow, their_peak = launched(sys.executable, "-c", ARVIZ, file, log)
        fast, our_peak = launched(CLI, "diagnose", file)
        diagnose = partial(bc.diagnose, tree)
        check = partial(bc.check_draws, tree, {"x": stats.norm(means)})
        if count > 10:  # ArviZ takes too long to run again, so its own process has timed it.
            summary, both = map(float, log.read_text().split())
            calls = ratio(both, seconds(diagnose)), ratio(summary, seconds(check))
        else:
            theirs = partial(az.summary, tree), partial(az.diagnose, tree, show_diagnostics=False)
            calls = (
                side_by_side(lambda steps=theirs: [step() for step in steps], diagnose, 9),
                side_by_side(theirs[0], check, 9),
            )
        row(f"{count:,}", ratio(slow, fast), their_peak, our_peak, *calls)


if __name__ == "__main__":
    sections = {"events": events, "fits": fits, "draws": draws}
    for section in sys.argv[1:] or sections:
        with tempfile.TemporaryDirectory() as scratch:
            sections[section](Path(scratch))
