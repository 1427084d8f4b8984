"""The results of tests/textbook.py. Usage: derivations.py verdicts|rewritten|speed [RUNS]"""

import random
import subprocess
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path
from statistics import median, quantiles
from time import perf_counter

import numpy as np

import bayescheck as bc

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from textbook import RESULTS, rewritten

CLI = Path(sys.executable).with_name("bayescheck")
AS_PROCESSES = ("coin posterior", "Normal-Gamma update", "Dirichlet update", "mixture of Betas")
FITS = {
    "bernoulli": {"successes": 712, "trials": 1000, "prior": "Beta(2, 2)"},
    "normal": {"values": np.linspace(-1, 3, 1000), "prior": "NormalInverseGamma(0, 1, 3, 2)"},
}


def judged(task):
    result, seed = task
    right, wrong = result.check(seed), result.check(seed, slipped=True)
    is_explained = result.hint in (wrong.hint or "") if result.hint else wrong.hint is None
    if (right.verdict, wrong.verdict, is_explained) != ("agree", "disagree", True):
        print(seed, right, wrong, sep="\n", file=sys.stderr)
    return f"right: {right.verdict}", f"slip: {wrong.verdict}", f"expected hint: {is_explained}"


def judged_rewritten(seed):
    rng = random.Random(seed)
    found = rewritten(rng.choice(RESULTS), rng).check(seed)
    if found.verdict != "agree":
        print(seed, found, file=sys.stderr)
    return (str(found.verdict),)


def tally(function, tasks):
    with ProcessPoolExecutor(2) as pool:
        print(dict(Counter(mark for marks in pool.map(function, tasks) for mark in marks)))


def seconds(function, *args, **options):
    start = perf_counter()
    function(*args, **options)
    return perf_counter() - start


def speed(runs):
    """Each sweep in turn with a fit that has as many parameters as its family can."""
    ratios = {}
    for result in RESULTS:
        family = "normal" if "normal" in result.family else "bernoulli"
        pairs = [
            (seconds(result.check, seed), seconds(bc.fit, family, seed=seed, **FITS[family]))
            for seed in range(runs + 1)
        ]
        sweeps, fits = zip(*pairs[1:], strict=True)
        ratios[result.name] = median(sweeps) / median(fits)
    print("quartiles of sweep / fit:", np.round(quantiles(ratios.values()), 1))
    print("above 2:", {name: round(x, 1) for name, x in ratios.items() if x > 2})


def as_processes(runs):
    def command(*arguments):
        return partial(seconds, subprocess.run, [CLI, *arguments], capture_output=True)

    fit = command("fit", "bernoulli", "--successes=712", "--trials=1000", "--prior=Beta(2, 2)")
    for result in (one for one in RESULTS if one.name in AS_PROCESSES):
        options = f"--prior={result.prior}", f"--let={result.let}", f"--claim={result.claim}"
        sweep = command("check", result.family, *options)
        sweeps, fits = zip(*[(sweep(), fit()) for _ in range(runs + 1)][1:], strict=True)
        print(f"{result.name}: {median(sweeps):.2f} s / {median(fits):.2f} s")


if __name__ == "__main__":
    runs = int(sys.argv[2]) if sys.argv[2:] else 5
    match sys.argv[1]:
        case "verdicts":
            tally(judged, product(RESULTS, range(100, 100 + runs)))
        case "rewritten":
            tally(judged_rewritten, range(1000, 1000 + runs))
        case "speed":
            speed(runs)
            as_processes(runs)
