"""Users' models: right answers, honest errors, false alarms and speed.

Usage: models.py honesty [COUNT [START]] | alarms | derive | published FOLDER | speed FOLDER
FOLDER holds posteriordb.json and the data that it names.
"""

import sys
import tempfile
import warnings
from collections import Counter
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import pymc as pm
from scipy import signal, special, stats

import bayescheck as bc
import posteriors
from bayescheck.analysis.backend.read_model import read_model
from bayescheck.analysis.gibbs.conditionals import try_conditionals
from solved import KINDS
from timing import heading, launched, process, row, seconds, side_by_side

VERDICTS = "agree", "consistent", "inconclusive", "disagree"
FIGURES = "means and sds", "quantiles", "log evidences"


def scored(task: tuple[str, int]) -> tuple[str, list[tuple[str, float, float]]]:
    """The verdict; and each reference figure's kind, its true error, and its stated error."""
    kind, seed = task
    solved = KINDS[kind](np.random.default_rng(seed))
    result, marks = bc.check_model(solved.model, seed=seed), []
    for name, truth in solved.figures.items():
        found = result.parameters[name].reference
        for key, true in truth.items() if found else ():
            if (given := getattr(found, key)) is not None:
                is_moment = key in ("mean", "sd")
                stated = found.error if is_moment else found.quantile_error
                marks.append((FIGURES[not is_moment], abs(given - true) / truth["sd"], stated))
    if result.log_evidence is not None:
        error = abs(result.log_evidence - solved.log_evidence)
        marks.append((FIGURES[2], error, result.record["log_evidence_error"]))
    if result.verdict != "agree" or any(error > 2 * stated for _, error, stated in marks):
        print(task, result.verdict, result.page().reason, file=sys.stderr)
    return result.verdict, marks


def honesty(count: str = "30", start: str = "0") -> None:
    columns = (f"{name} within their error" for name in FIGURES)
    heading("Against the truth", "models", *VERDICTS, *columns, "worst mean or sd under `agree`")
    with get_context("spawn").Pool(2, maxtasksperchild=15) as pool:
        for kind in KINDS:
            seeds = range(int(start), int(start) + int(count))
            runs = pool.map(scored, [(kind, seed) for seed in seeds], chunksize=1)
            marks = [mark for verdict, own in runs if verdict == "agree" for mark in own]
            hits = (
                [error <= stated for k, error, stated in marks if k == name] for name in FIGURES
            )
            worst = max(error for name, error, _ in marks if name == FIGURES[0])
            verdicts = Counter(verdict for verdict, _ in runs)
            within = (f"{sum(own)} of {len(own)}" for own in hits)
            row(kind, *(verdicts[name] for name in VERDICTS), *within, f"{worst:.3f} sd")


def published(folder: str) -> None:
    heading(
        "posteriordb", "posterior", "reference", "`agree`, of 10 seeds", "largest gap in a mean"
    )
    for name, entry in posteriors.listed(Path(folder)).items():
        results = [bc.check_model(posteriors.model(Path(folder), name), seed=s) for s in range(10)]
        figures = [
            (result.parameters[key].reference, mean, sd)
            for result in results
            for key, (mean, sd) in entry["mean_and_sd"].items()
        ]
        gaps = [
            abs(one.mean - mean) / sd for one, mean, sd in figures if one and one.mean is not None
        ]
        methods = {one.method if one else "none" for one, *_ in figures}
        agreed = sum(result.verdict == "agree" for result in results)
        row(name, ", ".join(sorted(methods)), agreed, f"{max(gaps):.3f} sd" if gaps else "")


def speed(folder: str) -> None:
    heading("Speed", "posterior", "first run", "later runs", "in one process", "peak MB")
    for name in posteriors.listed(Path(folder)):
        script = [sys.executable, posteriors.__file__, folder, name]

        def run(side: str, is_first: bool, script: list = script) -> None:
            with tempfile.TemporaryDirectory() as place:
                empty = {"PYTENSOR_FLAGS": f"base_compiledir={place}", "NUMBA_CACHE_DIR": place}
                process([*script, side], empty if is_first else {})

        def within(side: Any, name: str = name) -> None:
            side(posteriors.model(Path(folder), name))

        here = [partial(within, side) for side in (posteriors.plain, posteriors.ours)]
        for warm_up in here:
            warm_up()
        first, later = (
            [partial(run, side, cold) for side in ("plain", "ours")] for cold in (True, False)
        )
        row(
            name,
            side_by_side(*first, 1),
            side_by_side(*later, 3),
            side_by_side(*here, 3),
            launched(*script, "ours")[1],
        )


def mixture(rows: int, vague: bool) -> tuple[pm.Model, Any]:
    """Two Normals with unknown means and one variance; and its conditionals, given a slip."""
    y = np.random.default_rng(rows).normal(np.arange(rows) % 2 * 4, 1)
    a, sd = (0.001, 1000) if vague else (2, 5)
    with pm.Model() as model:
        z, v = pm.Bernoulli("z", pm.Beta("w", 1, 1), shape=rows), pm.InverseGamma("v", a, a)
        pm.Normal("y", pm.Normal("mu", 0, sd, shape=2)[z], v**0.5, observed=y)

    def of_labels(w: float, mu: np.ndarray, v: float) -> Any:
        logits = special.logit(w) + ((y - mu[0]) ** 2 - (y - mu[1]) ** 2) / (2 * v)
        return stats.bernoulli(special.expit(logits))

    def of_means(z: np.ndarray, v: float) -> Any:
        precision = np.bincount(z, minlength=2) / v + 1 / sd**2
        return stats.norm(np.bincount(z, y, 2) / v / precision, precision**-0.5)

    def conditionals(slip: float = 0) -> dict[str, Any]:
        return {
            "z": of_labels,
            "w": lambda z: stats.beta(1 + z.sum(), 1 + rows - z.sum()),
            "mu": of_means,
            "v": lambda z, mu: stats.invgamma(
                a + rows / 2 + slip, scale=a + ((y - mu[z]) ** 2).sum() / 2
            ),
        }

    return model, conditionals


def of_conditionals(task: tuple[int, bool, float, int]) -> list[str]:
    rows, vague, slip, count = task
    model, conditionals = mixture(rows, vague)
    read, claims = read_model(model, discrete=True), conditionals(slip)
    with np.errstate(all="ignore"):
        runs = [try_conditionals(read, claims, seed) for seed in range(count)]
    found = ([one.check.verdict for one in tried] for tried in runs)
    return [next(v for v in reversed(VERDICTS) if v in verdicts) for verdicts in found]


def sticky(rng: np.random.Generator, count: int, size: int) -> np.ndarray:
    """Standard Normal draws with an autocorrelation of 0.6."""
    return signal.lfilter([0.8], [1, -0.6], rng.normal(size=(count + 50, size)), axis=0)[50:]


def of_draws(seed: int) -> list[str]:
    """A scale and four scalars whose spread it sets, against importance sampling."""
    with pm.Model() as model:
        pm.Normal("x", pm.Normal("m"), pm.LogNormal("s", 0, 0.3), shape=4)
    result, rng, verdicts = bc.check_model(model, seed=seed), np.random.default_rng(seed), []
    for _ in range(100):
        m, logs, *z = sticky(rng, 6000, 6).T
        draws = {"m": m, "s": np.exp(0.3 * logs), "x": (m + np.exp(0.3 * logs) * np.array(z)).T}
        verdicts.append(bc.check_draws(draws, result).verdict)
    return verdicts


def of_calibration(seed: int) -> list[str]:
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("x", shape=3), observed=np.zeros(3))

    def sampler(observed: dict, rng: np.random.Generator) -> dict:
        return {"x": observed["y"] / 2 + sticky(rng, 300, 3) / 2**0.5}

    seeds = range(50 * seed, 50 * seed + 50)
    return [bc.calibrate(model, sampler=sampler, simulations=100, seed=s).verdict for s in seeds]


def alarms() -> None:
    heading("Error rates", "what was checked", "runs", "passed", "inconclusive", "disagree")
    mixtures = [(rows, vague) for rows in (4, 60, 300, 2000) for vague in (False, True)]
    with get_context("spawn").Pool(2) as pool:
        for label, job, tasks in (
            ("Right: `check_conditionals`", of_conditionals, [(*m, 0, 125) for m in mixtures]),
            ("Wrong: n/2 for (n + 1)/2", of_conditionals, [(*m, -0.5, 25) for m in mixtures]),
            ("Right: `check_draws` against a model", of_draws, range(15)),
            ("Right: `calibrate` with a sampler", of_calibration, range(20)),
        ):
            found = Counter(v for own in pool.map(job, tasks, chunksize=1) for v in own)
            passed = found["agree"] + found["consistent"]
            row(
                label, f"{found.total():,}", f"{passed:,}", found["inconclusive"], found["disagree"]
            )


def derive() -> None:
    heading("Beyond compiling", "job", "seconds")
    x = np.random.default_rng(0).normal(size=(600, 500))
    with pm.Model() as regression:
        pm.Normal("y", x @ pm.Normal("b", shape=500), 1, observed=x[:, 0])
    labelled, conditionals = mixture(300, vague=False)
    for label, model, job in (
        ("`derive`, 500 Normal coefficients", regression, bc.derive),
        ("`derive`, a mixture with 300 labels", labelled, bc.derive),
        (
            "`check_conditionals`, the same",
            labelled,
            partial(bc.check_conditionals, conditionals=conditionals()),
        ),
    ):
        job(model)
        whole = median(seconds(partial(job, model)) for _ in range(5))
        compiling = median(seconds(partial(read_model, model, discrete=True)) for _ in range(5))
        row(label, f"{whole - compiling:.2f}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    jobs = {job.__name__: job for job in (honesty, alarms, derive, published, speed)}
    if len(sys.argv) < 2 or sys.argv[1] not in jobs:
        sys.exit(__doc__)
    jobs[sys.argv[1]](*sys.argv[2:])
