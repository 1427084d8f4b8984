"""Groups within parents, and covariates."""

import json
import re
from dataclasses import replace

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

import bayescheck as bc
from bayescheck.analysis.groups import ranking
from bayescheck.analysis.groups.lift_chances import LiftChances
from bayescheck.analysis.groups.structured import stand_in
from bayescheck.models.populations.structured.likelihood import TableLikelihood
from bayescheck.models.populations.structured.model import StructuredModel
from structured_tables import CLICKS, ESTIMATES, NormalHierarchy, clicks, trials

NESTED = CLICKS | {"within": "test", "population": "single"}


@pytest.fixture(scope="module")
def compared():
    return bc.compare(
        trials(), covariates="dose", baseline="A", below=5, population="single", **ESTIMATES
    )


@pytest.fixture(scope="module")
def oracle(compared):
    sds = re.findall(r"sigma=([\d.]+)", compared.record["inputs"]["hyperprior"])
    mean, tau, _, slope = map(float, sds)
    return NormalHierarchy(trials(), mean, slope, tau)


@pytest.fixture(scope="module")
def ads():
    rng, test = np.random.default_rng(0), np.repeat(np.arange(30), 4)
    logits = -3.5 + rng.normal(0, 0.6, 30)[test] + rng.normal(0, 0.15, 120)
    device = rng.choice(["phone", "desk"], 120)
    return clicks(
        logits + 0.5 * (device == "phone"), np.full(120, 3000), rng, test=test, device=device
    )


@pytest.fixture(scope="module")
def learnt(ads):
    return bc.smooth(ads, covariates=["device"], **NESTED)


@pytest.mark.slow
def test_hyperparameters_and_rows_match_the_normal_algebra(compared, oracle):
    # With the spread possibly 0, the ends of a lift settle too slowly to be confirmed.
    doubted = {check.name for check in compared.checks if check.verdict != "agree"}
    assert doubted <= {"diagnostics", "draws", "evidence", "lift", "P(better)"}
    assert not compared.verdict.exit_status
    for name, values in {
        "tau": oracle.tau,
        "parent_sd": oracle.parent_sd,
        "dose": oracle.slopes,
    }.items():
        found = compared.parameters[name].reference
        assert found.mean == pytest.approx(oracle.weights @ values, abs=0.015 * found.sd)
    table, each = compared.table, np.eye(36)
    assert np.abs((table["mean"] - oracle.weights @ oracle.means) / table["sd"]).max() < 0.02
    assert oracle.cdf(each, table["lower"].to_numpy()) == pytest.approx(0.025, abs=0.0012)
    assert oracle.cdf(each, table["upper"].to_numpy()) == pytest.approx(0.975, abs=0.0012)
    assert oracle.cdf(each, 5) == pytest.approx(table["prob_below"].to_numpy(), abs=0.005)


@pytest.mark.slow
def test_each_parent_has_its_own_ranking_and_lifts(compared, oracle):
    table, draws = compared.table, oracle.draws(400_000).reshape(-1, 12, 3)
    best = (draws == draws.max(axis=2, keepdims=True)).mean(axis=0).ravel()
    loss = (draws.max(axis=2, keepdims=True) - draws).mean(axis=0).ravel()
    assert table["prob_best"].to_numpy() == pytest.approx(best, abs=0.005)
    assert table["expected_loss"].to_numpy() == pytest.approx(loss, abs=0.01)
    others = table[table["arm"] != "A"]
    contrasts = np.eye(36)[others.index] - np.eye(36)[others.index // 3 * 3]
    assert oracle.cdf(contrasts, others["lift"].to_numpy()) == pytest.approx(0.5, abs=0.008)
    assert oracle.cdf(contrasts, others["lift_lower"].to_numpy()) == pytest.approx(
        0.025, abs=0.0012
    )
    assert 1 - oracle.cdf(contrasts, 0) == pytest.approx(
        others["prob_beats_baseline"].to_numpy(), abs=0.005
    )
    assert list(table.index[table["leader"]] % 3) == list(loss.reshape(12, 3).argmin(axis=1))
    chosen = table[table["prob_best"] >= 0.975]
    assert compared.choices == dict(zip(chosen["test"], chosen["arm"], strict=True))


@pytest.mark.slow
def test_joint_draws_keep_the_dependence_within_a_parent(compared, oracle):
    draws = (
        compared.sample([(0, "A"), (0, "B"), (1, "A")]).posterior["mu"].to_numpy().reshape(-1, 3)
    )
    assert np.cov(draws.T) == pytest.approx(np.cov(oracle.draws(50_000)[:, [0, 1, 3]].T), abs=0.03)


@pytest.mark.slow
@pytest.mark.usefixtures("unpainted")
def test_a_saved_comparison_comes_back_whole(compared, tmp_path):
    compared.save(tmp_path / "saved")
    loaded = bc.load(tmp_path / "saved")
    assert loaded.to_dict() == compared.to_dict() and repr(loaded) == repr(compared)
    assert loaded.to_dict()["groups"][4].items() >= {"group": "B", "parent": "1"}.items()
    assert "parent_effect" in loaded.model.named_vars
    loaded.write(tmp_path / "table.csv")
    loaded.write(tmp_path / "table.csv")
    assert pd.read_csv(tmp_path / "table.csv")["leader"].sum() == 12


@pytest.mark.slow
def test_independent_groups_are_ranked_within_parents():
    table = pd.DataFrame(
        {"test": [7, 7, 8, 8, 8, 9], "ad": list("ABABCB"), "k": [100, 130, 5, 9, 0, 1]}
    )
    result = bc.compare(
        table.assign(n=[1000, 1000, 90, 80, 4, 9]), pool="none", baseline="A", **NESTED
    )
    a, b = stats.beta(101, 901), stats.beta(131, 871)
    better = integrate.quad(lambda x: b.pdf(x) * a.cdf(x), 0, 0.3)[0]
    assert result.verdict == "agree" and result.choices == {7: "B"}
    assert result.table.loc[1, ["prob_best", "prob_beats_baseline"]].tolist() == pytest.approx(
        [better] * 2, abs=1e-6
    )
    assert result.table.groupby("test")["prob_best"].sum().to_numpy() == pytest.approx(1, abs=1e-6)
    assert np.isnan(result.table["lift"][5]) and [w.code for w in result.warnings] == [
        "no-baseline"
    ]


@pytest.mark.slow
def test_a_covariate_is_reported(learnt):
    effect = learnt.parameters["device[phone]"].reference
    assert learnt.verdict == "agree" and abs(effect.mean - 0.5) < 3 * effect.sd
    assert re.search(
        r"device\[phone\] goes with 1\.\d+ times the odds", " ".join(repr(learnt).split())
    )
    assert "coefficients" in [figure.get_label() for figure in learnt.plot()]


@pytest.mark.slow
@pytest.mark.usefixtures("unpainted")
def test_new_groups_in_known_and_new_parents(ads, learnt, tmp_path):
    new = pd.DataFrame({"test": [3, 99], "ad": [500, 501], "k": 0, "n": 0, "device": "desk"})
    together = bc.smooth(pd.concat([ads, new]), covariates=["device"], check=False, **NESTED).table[
        -2:
    ]
    learnt.save(tmp_path / "learnt")
    scored = bc.smooth(new, prior=tmp_path / "learnt", **CLICKS)
    assert scored.verdict == "agree"
    for column in "mean", "lower", "upper":
        assert (
            np.abs(scored.table[column] - together[column].to_numpy()).div(scored.table["sd"]).max()
            < 0.05
        )
    # A group that comes again is not its own sibling.
    again = bc.smooth(ads[:2], prior=learnt, check=False, **CLICKS)
    assert again.table["sd"].to_numpy() == pytest.approx(learnt.table["sd"][:2], rel=0.02)
    with pytest.raises(bc.InputError, match="level of device"):
        bc.smooth(new.assign(device="watch"), prior=learnt, **CLICKS)


@pytest.mark.slow
def test_a_new_group_with_no_data_has_the_least_size_that_was_learnt(ads):
    sized = ads.assign(n=3000 + 40 * ads["ad"])
    result = bc.smooth(sized, covariates="log(n)", check=False, population="single", **CLICKS)
    new = pd.DataFrame({"ad": [500, 501], "k": [0, 1], "n": [0, 10]})
    alone, beside = (bc.smooth(x, prior=result, check=False, **CLICKS) for x in (new[:1], new))
    assert alone.table["mean"][0] == pytest.approx(beside.table["mean"][0], rel=0.005)


@pytest.mark.slow
def test_files_dask_and_updates_give_one_answer(ads, learnt, tmp_path):
    half = ads.assign(k=ads["k"] // 2, n=1500)
    rows = pd.concat([half, half.assign(k=ads["k"] - half["k"])])
    options = NESTED | {"covariates": ["device"], "check": False, "rows": "independent"}
    rows[:150].to_csv(tmp_path / "rows.csv", sep=";", decimal=",", index=False)
    updated = bc.smooth(tmp_path / "rows.csv", **options).update(rows[150:])
    for result in updated, bc.smooth(dd.from_pandas(rows.reset_index(), 3), **options):
        assert result.table["mean"].to_numpy() == pytest.approx(learnt.table["mean"], rel=1e-6)


@pytest.mark.slow
def test_groups_that_do_not_differ_within_large_parents():
    rng, test = np.random.default_rng(0), np.repeat(np.arange(8), 150)
    table = pd.DataFrame({"test": test, "ad": range(1200), "n": rng.uniform(1, 20, 1200)})
    table["k"] = rng.poisson(table["n"] * np.exp(rng.normal(0, 0.5, 8))[test])
    unseen = pd.DataFrame({"test": [0, 9], "ad": [-1, -2], "n": 0, "k": 0})
    result = bc.smooth(
        pd.concat([table, unseen]), by="ad", values="k", exposure="n", within="test", seed=1
    )
    pooled = table.groupby("test")[["k", "n"]].sum().eval("k / n")
    assert not result.verdict.exit_status
    assert result.table["mean"].iloc[-2] == pytest.approx(pooled[0], rel=0.02)
    assert np.isnan(result.table["sd"].iloc[-1]) and result.withheld == ["sd[groups]"]


@pytest.mark.slow
def test_measurements_within_parents():
    rng = np.random.default_rng(0)
    visits = pd.DataFrame({"test": np.repeat(np.arange(15), 200), "arm": list("AB") * 1500})
    visits["spend"] = rng.normal(
        20
        + rng.normal(0, 3, 15)[visits["test"]]
        + rng.normal(0, 1, (15, 2)).repeat(100, 0).ravel(),
        4,
    )
    result = bc.compare(visits, by="arm", values="spend", within="test", baseline="A", seed=1)
    means, others = result.table["mean"].to_numpy(), result.table[1::2]
    assert result.verdict == "agree"
    assert others["difference"].to_numpy() == pytest.approx(means[1::2] - means[::2], abs=0.02)
    assert others["lift"].to_numpy() == pytest.approx(means[1::2] / means[::2] - 1, abs=0.002)


@pytest.mark.slow
def test_a_stated_hyperprior_is_used(ads):
    result = bc.smooth(ads, hyperprior="parent_sd ~ Uniform(0.05, 0.2)", within="test", **CLICKS)
    assert (
        not result.verdict.exit_status
        and 0.19 < result.parameters["parent_sd"].reference.mean < 0.2
    )


@pytest.mark.slow
def test_the_command_line(ads, tmp_path, invoke):
    ads.to_csv(tmp_path / "ads.csv", index=False)
    options = "--by ad --successes k --trials n --within test --covariate device --no-check --json"
    done = invoke("compare", tmp_path / "ads.csv", *options.split())
    found = json.loads(done.stdout)
    assert (found["n_parents"], found["inputs"]["covariates"]) == (30, ["device"])
    assert sum(group["prob_best"] for group in found["groups"]) == pytest.approx(30, abs=0.01)


def unconfirmed(result):
    assert result.verdict != "agree"
    return {check.name for check in result.checks if check.verdict != "agree"}


@pytest.mark.slow
def test_faults_in_the_effects_the_patch_and_the_plain_model_are_caught(ads, tamper, monkeypatch):
    """None of the three reaches another's check, so one run serves."""
    tamper(TableLikelihood, "masses", lambda x: x**1.2 / (x**1.2).sum(-1, keepdims=True))
    tamper(stand_in, "interpolated", lambda x: replace(x, coefficients=x.coefficients * 1.05))
    tamper(StructuredModel, "_shifted", lambda x: x * 1.001)
    # Or else a bad patch would simply be dropped.
    monkeypatch.setattr(stand_in, "_ROUNDS", 1)
    monkeypatch.setattr(stand_in, "_SLOW", 0)
    result = bc.smooth(ads, covariates=["device"], **NESTED)
    assert unconfirmed(result) >= {"rows", "reduction", "model"}


@pytest.mark.slow
def test_faults_in_the_ranking_and_the_lifts_are_caught(ads, tamper):
    tamper(ranking, "by_node", lambda x: x[:, ::-1])
    tamper(LiftChances, "cdf", lambda x: x**1.1)
    result = bc.compare(ads.assign(ad=ads["ad"] % 4), baseline=0, **NESTED)
    assert unconfirmed(result) >= {"P(best)", "lift"}


@pytest.mark.parametrize(
    "change, options, message",
    [
        ({}, {"within": "ad"}, "something finer"),
        ({}, {"within": "tests"}, "test"),
        ({}, {"within": ["test", "device"]}, "one column"),
        ({}, {"within": "test", "pool": "none"}, "--within belongs to --pool hierarchical"),
        ({}, {"covariates": "device", "prior": "Beta(1, 9)"}, "--covariate belongs"),
        ({}, {"covariates": "log(k + 1)"}, "what is being smoothed"),
        ({}, {"covariates": "C(ad)"}, "belongs in --within"),
        ({}, {"covariates": "log(n)"}, "the same in every group"),
        ({}, {"covariates": "log(test)"}, "where test is 0"),
        ({}, {"covariates": "__import__('os')"}, "formula"),
        ({}, {"by": "test", "covariates": "device"}, "Add --by device"),
        ({}, {"within": "test", "hyperprior": "alpha ~ Exponential(1)"}, "parent_sd"),
        ({"mean": range(120)}, {"covariates": "mean"}, "Rename it"),
        ({"the age": 3}, {"covariates": "the age"}, "the same in every group"),
        ({"age": [None, *range(119)]}, {"covariates": "age"}, "blank for 1 of the groups"),
    ],
)
def test_refusals(ads, change, options, message):
    with pytest.raises(bc.InputError, match=message):
        bc.smooth(ads.assign(**change), **CLICKS | options)
