"""Results that earlier releases saved open whole. Their images and reports are left out here."""

import json
import shutil
from pathlib import Path

import arviz as az
import pandas as pd
import pytest
from scipy import stats

import bayescheck as bc

VERSION_1 = Path(__file__).parent / "saved" / "version-1"
KINDS = {
    "fit": bc.FitResult,
    "categories": bc.FitResult,
    "sensitivity": bc.SensitivityResult,
    "check": bc.ClaimsResult,
    "check_model": bc.DrawsResult,
    "diagnose": bc.DrawsResult,
    "smooth": bc.GroupsResult,
    "compare": bc.GroupsResult,
    "calibrate": bc.CalibrationResult,
    "examples": bc.ExamplesResult,
}


@pytest.mark.parametrize("name", KINDS)
@pytest.mark.usefixtures("unpainted")
def test_it_opens_whole_and_saves_again(name, tmp_path):
    folder = VERSION_1 / name
    saved, result = json.loads((folder / "result.json").read_text()), bc.load(folder)
    del saved["files"]
    assert (type(result), result.record) == (KINDS[name], saved)
    assert [check.detail for check in result.checks] == [c["detail"] for c in saved["checks"]]
    assert repr(result).splitlines()[-1].startswith(saved["verdict"])
    assert "confirmed by an independent route" not in repr(result)
    assert len(result.summary())
    if result.idata is not None:
        assert result.idata.posterior.equals(az.from_netcdf(folder / "draws.nc").posterior)
    if result.keys:
        assert result.table.equals(pd.read_parquet(folder / "groups.parquet"))
    result.save(shutil.copytree(folder, tmp_path / name))
    assert bc.load(tmp_path / name).to_dict() == result.to_dict()


def test_a_fit_can_be_used_further():
    x, result = [1, 2, 4, 8, 3, 5], bc.load(VERSION_1 / "fit")
    assert result.parameters["mu"].reference.mean == pytest.approx(23 / 6)
    assert result.probability(above=5) == pytest.approx(stats.t.sf(5, 5, 23 / 6, stats.sem(x)))
    assert result.model.observed_RVs
    later = result.update([7, 9], seed=1)
    assert (later.verdict, later.parameters["mu"].reference.mean) == (
        "agree",
        pytest.approx(39 / 8),
    )
    assert (
        bc.load(VERSION_1 / "categories").update(["b"]).record["posterior"] == "Dirichlet(a=[3, 3])"
    )
    truncated = bc.load(VERSION_1 / "sensitivity").fits[1]
    assert truncated.posterior["rate"].mean == pytest.approx(
        truncated.parameters["rate"].reference.mean
    )


def test_a_population_can_be_used_further(ads):
    saved = bc.load(VERSION_1 / "compare")
    columns = {"by": "ad", "successes": "clicks", "trials": "impressions"}
    again = bc.smooth(ads, prior=VERSION_1 / "compare", check=False, **columns)
    assert again.population_prior == saved.population_prior
    assert saved.sample(["a"]).posterior["theta"].size == saved.idata.posterior["mean"].size
    assert saved.model.observed_RVs
