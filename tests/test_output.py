"""Saving, loading, the report, and users' text in all of them."""

import csv
import json
import os
import shutil
import subprocess
from functools import cache
from pathlib import Path

import arviz as az
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats

import bayescheck as bc

LABELS = [
    "=1+1",
    "@cmd",
    "-2+3",
    "-5",
    "<script>document.title='ran'</script>",
    "[bold]x[/]",
    r"$\frac{$",
    "春季 café",
    "\x1b[31mred",
]
CLICKS = {"by": "ad", "successes": "clicks", "trials": "impressions", "seed": 1}


@cache
def coin(k=7):
    return bc.fit("bernoulli", successes=k, trials=10, check=False)


@cache
def awkward():
    frame = pd.DataFrame({"ad": LABELS, "clicks": range(len(LABELS)), "impressions": 50})
    return bc.smooth(frame, prior="Beta(2, 20)", check=False, **CLICKS)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


RESULTS = {
    "two parameters": lambda ads: bc.fit("normal", [1, 2, 4, 8, 3, 5], hdi=True, seed=1),
    "unchecked": lambda ads: bc.fit("poisson", [0, 0], check=False),
    "no data": lambda ads: bc.fit("bernoulli", [], prior="Beta(0.5, 0.5)", seed=1),
    "categories": lambda ads: bc.fit("categorical", ["a/b", "$x$", "春"], seed=1),
    "priors": lambda ads: bc.fit("poisson", [3], prior=[None, "Gamma(3, 5)"], seed=1),
    "claims": lambda ads: bc.check("bernoulli", claims="mean = k / n", seed=1),
    "draws": lambda ads: bc.check_draws(
        np.random.default_rng(0).normal(size=(4, 500, 2)), stats.norm()
    ),
    "hierarchy": lambda ads: bc.compare(ads, pool="hierarchical", baseline="a", **CLICKS),
    "calibration": lambda ads: bc.calibrate("poisson", prior="Gamma(2, 2)", simulations=20, seed=1),
    "example": lambda ads: bc.examples("coin", seed=1),
}


@pytest.mark.sampled(5)
@pytest.mark.parametrize("kind", RESULTS)
def test_a_saved_result_loads_whole(kind, ads, tmp_path):
    result = RESULTS[kind](ads)
    result.save(tmp_path / "out")
    loaded = bc.load(tmp_path / "out")
    assert (type(loaded), loaded.to_dict(), repr(loaded)) == (
        type(result),
        result.to_dict(),
        repr(result),
    )
    assert loaded.summary().equals(result.summary())
    assert len(loaded.plot()) == len(list((tmp_path / "out").glob("*.png")))
    if result.idata is not None:
        plain = az.from_netcdf(tmp_path / "out" / "draws.nc")
        assert plain.posterior.equals(result.idata.posterior)
        assert loaded.idata.posterior.equals(result.idata.posterior)


@pytest.mark.usefixtures("unpainted")
def test_a_loaded_fit_can_be_used_further(tmp_path):
    coin().save(tmp_path)
    loaded = bc.load(tmp_path)
    assert loaded.probability(above=0.5) == pytest.approx(stats.beta.sf(0.5, 8, 4))
    assert loaded.update([1]).record["posterior"] == "Beta(alpha=9, beta=4)"
    assert loaded.model.observed_RVs


@pytest.mark.usefixtures("unpainted")
def test_saving_again_replaces_only_the_earlier_result(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    awkward().save(tmp_path)
    coin().save(tmp_path)
    files = json.loads((tmp_path / "result.json").read_text())["files"]
    assert set(contents(tmp_path)) == {*files, "notes.txt"}


@pytest.mark.parametrize("name", ["report.html", "result.json", "posterior.png", "draws.nc"])
@pytest.mark.usefixtures("unpainted")
def test_an_unrelated_file_is_never_overwritten(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(bc.InputError, match=name):
        coin().save(tmp_path)
    assert contents(tmp_path) == {name: b"mine"}


@pytest.mark.usefixtures("unpainted")
def test_the_input_is_never_overwritten(tmp_path, ads):
    bc.diagnose(np.random.default_rng(0).normal(size=(2, 50))).save(tmp_path)
    with pytest.raises(bc.InputError, match="input"):
        bc.diagnose(tmp_path / "draws.nc").save(tmp_path)
    with pytest.raises(bc.InputError, match="input"):
        bc.smooth(ads, prior="Beta(1, 1)", check=False, **CLICKS).write(ads)


@pytest.mark.parametrize(
    ("owner", "method", "call", "error"),
    [
        (Figure, "savefig", 1, OSError),
        (Path, "replace", 3, KeyboardInterrupt),
        (Path, "replace", 7, OSError),
    ],
)
def test_a_failed_save_leaves_earlier_output_whole(
    tmp_path, monkeypatch, owner, method, call, error
):
    coin().save(tmp_path)
    before, original, calls = contents(tmp_path), getattr(owner, method), iter(range(1, 99))

    def failing(*args, **kwargs):
        if next(calls) == call:
            raise error("no space left")
        return original(*args, **kwargs)

    monkeypatch.setattr(owner, method, failing)
    with pytest.raises((bc.InputError, KeyboardInterrupt)):
        coin(2).save(tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.usefixtures("unpainted")
def test_damaged_and_newer_results_are_refused(tmp_path):
    coin().save(tmp_path)
    (tmp_path / "draws.nc").write_text("damaged")
    with pytest.raises(bc.InputError, match="damaged"):
        bc.load(tmp_path)
    (tmp_path / "result.json").write_text('{"format_version": 99}')
    with pytest.raises(bc.InputError, match="newer"):
        bc.load(tmp_path)


@pytest.mark.usefixtures("unpainted")
def test_labels_stay_text_everywhere(tmp_path):
    result = awkward()
    result.save(tmp_path)
    with (tmp_path / "groups.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [row["ad"] for row in csv.DictReader(file)] == [
            "'=1+1",
            "'@cmd",
            "'-2+3",
            *LABELS[3:],
        ]
    assert bc.load(tmp_path).table.ad.tolist() == LABELS
    assert "[bold]x[/]" in repr(result)
    assert "\x1b" not in repr(result)
    assert "<script>" not in result._repr_html_()


@pytest.mark.skipif(
    not shutil.which("chromium") and not os.environ.get("CI"), reason="needs Chromium"
)
@pytest.mark.slow
def test_the_report_opens_offline_in_chromium(tmp_path):
    awkward().save(tmp_path / "out")
    report = shutil.copy(tmp_path / "out" / "report.html", tmp_path)  # away from the figures' files
    flags = [
        "--headless",
        "--disable-gpu",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        f"--user-data-dir={tmp_path / 'profile'}",
    ]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("--no-sandbox")
    command = ["chromium", *flags, "--dump-dom", Path(report).as_uri()]
    page = subprocess.run(
        command, capture_output=True, encoding="utf-8", check=True, timeout=120
    ).stdout
    assert "<title>unchecked: smooth: 9 groups</title>" in page
    assert page.index("<strong>unchecked") < page.index("<table") < page.index("<img")
    assert page.count('src="data:image/png') == page.count("src=") == 3
    assert "&lt;script&gt;" in page
    assert "春季 café" in page
