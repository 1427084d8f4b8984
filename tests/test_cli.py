"""The command line as a process."""

import json
import os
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
ROOT = Path(__file__).parents[1]


def test_json_is_the_python_result_and_nothing_else_is_printed(cli):
    done = cli(*COIN, "--json", "--seed", 1)
    assert (done.returncode, done.stderr) == (0, "")
    assert (
        json.loads(done.stdout)
        == bc.fit("bernoulli", successes=712, trials=1000, prior="Beta(2, 2)", seed=1).to_dict()
    )


def test_the_printed_table(cli):
    assert [line.rstrip() for line in cli(*COIN, "--no-check").stdout.splitlines()] == [
        "bernoulli fit, n = 1,000",
        "theta: posterior mean 0.7112, 95% interval 0.6827 to 0.7388",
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
        "unchecked: This is the reference answer alone.",
    ]


@pytest.mark.parametrize(
    ("args", "status"),
    [
        (["check", "bernoulli", "--claim", "mean = k / n"], 1),
        (["fit", "bernoulli", "--values", "1,0.9"], 2),
        (["fit", "bernoulli", "--no-such-option"], 2),
        (["diagnose", "missing.nc"], 2),
        (["fit", "normal", "--values", "1e15,1000000000000002", "--sigma", "1", "--seed", "1"], 3),
    ],
)
def test_exit_statuses(cli, args, status):
    done = cli(*args)
    assert done.returncode == status
    assert "Traceback" not in done.stderr
    assert (bool(done.stderr), bool(done.stdout)) == (status == 2, status != 2)


@pytest.mark.parametrize(
    "args",
    [
        ["--help"],
        [*COIN, "--no-check"],
        ["fit", "normal", "--values", "1,2,4", "--no-check", "--hdi"],
        [
            "fit",
            "bernoulli",
            "--values",
            "1",
            "--prior",
            ".5*Beta(1, 2) + .5*Beta(3, 1)",
            "--no-check",
        ],
        ["fit", "normal", "--values", "5"],
        ["fit", "bernoulli", "--values", "2", "--prior", "LogitNormal(0, 1)"],
        ["fit", "bernoulli", "--values", "1", "--prior", "Beta(-1, 1)"],
        ["fit", "poisson", "ads.csv", "--values", "clik", "--prior", "LogNormal(0, 1)"],
        ["smooth", "ads.csv", "--by", "advert", "--successes", "clicks", "--trials", "impressions"],
        [
            "smooth",
            "ads.csv",
            "--by",
            "ad",
            "--successes",
            "clicks",
            "--trials",
            "impressions",
            "--prior",
            "Beta(1, 9)",
            "--no-check",
        ],
    ],
)
def test_quick_paths_never_import_pymc(cli, ads, args):
    done = cli(*args, cwd=ads.parent, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert done.returncode in (0, 2)
    assert "typer" in imported
    assert not imported & {"pymc", "pytensor", "matplotlib"}


def test_standard_input_to_parquet(cli, ads, tmp_path):
    args = [
        "smooth",
        "-",
        "--by",
        "ad",
        "--successes",
        "clicks",
        "--trials",
        "impressions",
        "--prior",
        "Beta(5, 95)",
        "--no-check",
        "--json",
    ]
    done = cli(*args, "--output", tmp_path / "rates.parquet", input=ads.read_text())
    assert "groups" not in json.loads(done.stdout)
    assert pd.read_parquet(tmp_path / "rates.parquet")["mean"][0] == pytest.approx(53 / 1100)


def test_two_processes_share_a_cold_cache_with_no_compiler(cli, tmp_path):
    cold = os.environ | {
        "PYTENSOR_FLAGS": f"base_compiledir={tmp_path}",
        "NUMBA_CACHE_DIR": str(tmp_path),
        "PATH": "",
    }
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda _: cli(*COIN, "--seed", 1, env=cold), range(2)))
    runs.append(cli(*COIN, "--seed", 1, env=cold))
    assert {(run.returncode, run.stdout, run.stderr) for run in runs} == {(0, runs[0].stdout, "")}


@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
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
