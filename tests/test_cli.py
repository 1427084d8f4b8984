"""The command line."""

import json
import os
import shlex
import signal
import subprocess
import sys
import time
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest

import bayescheck as bc

COIN = ["fit", "bernoulli", "--successes", "712", "--trials", "1000", "--prior", "Beta(2, 2)"]
CLICKS = "--successes clicks --trials impressions"
ROOT = Path(__file__).parents[1]


def coin():
    return bc.fit("bernoulli", successes=712, trials=1000, prior="Beta(2, 2)", seed=1)


def test_the_printed_table(invoke):
    assert invoke(*COIN, "--no-check").stdout.splitlines() == [
        "bernoulli fit, n = 1,000",
        "theta: posterior mean 0.7112, 95% interval 0.6827 to 0.7388",
        "likelihood    successes ~ Binomial(trials, theta)",
        "prior         theta ~ Beta(alpha=2, beta=2)",
        "posterior     Beta(alpha=714, beta=290)",
        "log evidence  -6.702",
        "",
        "theta         MLE  closed form",
        "──────────────────────────────",
        "mode       0.7120       0.7116",
        "mean                    0.7112",
        "sd                      0.0143",
        "median                  0.7113",
        "95% lower               0.6827",
        "95% upper               0.7388",
        "",
        "unchecked: No check was run on these figures.",
    ]


def test_the_command_prints_what_python_does(invoke):
    result = coin()
    assert invoke(*COIN, "--seed", 1).stdout == f"{result}\n"
    assert invoke(*COIN, "--seed", 1, "--verbose").stdout == f"{result.to_text(verbose=True)}\n"


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("check bernoulli --claim 'mean = k / n'", 1),
        ("fit bernoulli --values 1,0.9", 2),
        ("fit bernoulli --no-such-option", 2),
        ("diagnose missing.nc", 2),
        ("fit normal --values 1e15,1000000000000002 --sigma 1 --seed 1", 3),
    ],
)
def test_exit_statuses(invoke, line, status):
    done = invoke(*shlex.split(line))
    assert done.exit_code == status
    assert (bool(done.stderr), bool(done.stdout)) == (status == 2, status != 2)


def test_quick_paths_never_import_pymc(ads):
    statuses = {
        "--help": 0,
        f"{shlex.join(COIN)} --no-check": 0,
        "fit normal --values 1,2,4 --no-check --hdi": 0,
        "fit bernoulli --values 1 --prior '.5*Beta(1, 2) + .5*Beta(3, 1)' --no-check": 0,
        "fit normal --values 5": 2,
        "fit bernoulli --values 2 --prior 'LogitNormal(0, 1)'": 2,
        "fit bernoulli --values 1 --prior 'Beta(-1, 1)'": 2,
        "fit poisson ads.csv --values clik --prior 'LogNormal(0, 1)'": 2,
        f"smooth ads.csv --by advert {CLICKS}": 2,
        f"smooth ads.csv --by ad {CLICKS} --prior 'Beta(1, 9)' --no-check": 0,
    }
    script = """
import sys
from typer.testing import CliRunner
from bayescheck.cli.commands import app
for line in sys.argv[1:]:
    status = CliRunner().invoke(app, line).exit_code
    print(line, status, *sys.modules.keys() & {"pymc", "pytensor", "matplotlib"})
"""
    command = [sys.executable, "-c", script, *statuses]
    printed = subprocess.check_output(command, cwd=ads.parent, text=True)
    assert printed.splitlines() == [f"{line} {status}" for line, status in statuses.items()]


def test_standard_input_to_parquet(invoke, ads, tmp_path):
    args = shlex.split(f"smooth - --by ad {CLICKS} --prior 'Beta(5, 95)' --no-check --json")
    done = invoke(*args, "--output", tmp_path / "rates.parquet", input=ads.read_text())
    assert "groups" not in json.loads(done.stdout)
    assert pd.read_parquet(tmp_path / "rates.parquet")["mean"][0] == pytest.approx(53 / 1100)


@pytest.mark.slow
def test_two_processes_share_a_cold_cache_with_no_compiler(cli, tmp_path):
    cold = os.environ | {
        "PYTENSOR_FLAGS": f"base_compiledir={tmp_path}",
        "NUMBA_CACHE_DIR": str(tmp_path),
        "PATH": "",
    }
    args = [*COIN, "--json", "--seed", 1]
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda _: cli(*args, env=cold), range(2)))
    runs.append(cli(*args, env=cold))
    assert {(run.returncode, run.stdout, run.stderr) for run in runs} == {(0, runs[0].stdout, "")}
    assert json.loads(runs[0].stdout) == coin().to_dict()


@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
@pytest.mark.slow
def test_ctrl_c_stops_a_run_cleanly(tmp_path):
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "bayescheck",
        "calibrate",
        "bernoulli",
        "--simulations",
        "5000",
        "--out",
        tmp_path / "out",
    ]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        next(line for line in process.stderr if line.rstrip().endswith("backend.nuts"))
        time.sleep(1)  # into the sampling
        process.send_signal(signal.SIGINT)
        output, errors = process.communicate(timeout=60)
    assert (process.returncode, output) == (130, "")
    assert "Traceback" not in errors
    assert not (tmp_path / "out").exists()


def test_every_package_is_listed_for_the_wheel():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    found = [
        path.parent.relative_to(ROOT).as_posix()
        for top in ("src", "models", "analysis")
        for path in (ROOT / top).rglob("__init__.py")
    ]
    assert set(listed) == {
        f"bayescheck/{name}".replace("bayescheck/src/", "").replace("/", ".") for name in found
    }
