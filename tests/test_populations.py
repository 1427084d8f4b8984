"""Smoothing finds a population's shape, and takes a mixture as a prior."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats

import bayescheck as bc
from bayescheck.analysis.groups.rule import Rule
from bayescheck.analysis.groups.structured import cells, smoothing, stand_in
from bayescheck.analysis.groups.structured.joint import Structured
from bayescheck.analysis.groups.structured.nodes import Nodes
from bayescheck.models.distributions.blend import Blend
from bayescheck.models.populations.structured.likelihood import TableLikelihood
from structured_tables import CLICKS, clicks, stars, two_betas

MIXTURE = "0.9*Beta(8, 300) + 0.1*Beta(0.7, 2)"


@pytest.fixture(scope="module")
def first_run():
    """Its result, and the posterior of its hyperparameters."""
    learn, posteriors = smoothing.learn, []

    def kept(*arguments):
        posteriors.append(learn(*arguments))
        return posteriors[0]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(smoothing, "learn", kept)
        return bc.smooth(stars(), above=0.04, fdr=0.05, **CLICKS), posteriors[0]


@pytest.fixture
def starred(first_run):
    return first_run[0]


def error(result, table):
    return np.sqrt(np.mean((result.table["mean"] - table["truth"]) ** 2))


@pytest.mark.slow
def test_outliers_are_found_and_said_in_words(starred):
    assert starred.verdict == "agree"
    assert starred.record["population"]["components"] == 2
    assert "as the groups have outliers" in " ".join(repr(starred).split())
    single = bc.smooth(stars(), population="single", check=False, **CLICKS)
    assert "population" not in single.record
    assert error(starred, stars()) < 0.85 * error(single, stars())


@pytest.mark.slow
def test_a_mixture_matches_plain_importance_sampling(starred):
    weights, values, chances, parts = two_betas(stars(), starred)
    table, noise = starred.table, 4 * np.sqrt(weights @ weights)
    for found, column in zip(starred.parameters.values(), values.T, strict=True):
        assert found.reference.mean == pytest.approx(
            weights @ column, abs=noise * found.reference.sd
        )
    mean = weights @ np.vecdot(chances, parts.mean())
    assert np.abs((table["mean"] - mean) / table["sd"]).max() < 0.02
    for level, ends in ((0.025, table["lower"]), (0.975, table["upper"])):
        below = weights @ np.vecdot(chances, parts.cdf(ends.to_numpy()[:, None]))
        assert below == pytest.approx(level, abs=0.002)
    above = weights @ np.vecdot(chances, parts.sf(0.04))
    assert table["prob_above"].to_numpy() == pytest.approx(above, abs=0.005)


@pytest.mark.slow
def test_a_table_that_one_beta_suits_keeps_its_answer():
    rng = np.random.default_rng(0)
    table = clicks(special.logit(rng.beta(6, 200, 1500)), rng.integers(1, 900, 1500), rng)
    auto, single = (
        bc.smooth(table, population=x, check=False, **CLICKS) for x in ("auto", "single")
    )
    assert "population" not in auto.record
    pd.testing.assert_frame_equal(auto.table, single.table)


@pytest.mark.slow
def test_a_trend_with_size_is_found_and_stops_at_the_smallest_group():
    rng = np.random.default_rng(0)
    sizes = np.append(np.ceil(rng.lognormal(5, 1.5, 600)).astype(int), 0)
    table = clicks(-2 + 0.2 * np.log(sizes.clip(1) / 150) + rng.normal(0, 0.15, 601), sizes, rng)
    result = bc.smooth(table, **CLICKS)
    slope = result.parameters["log(n)"].reference
    assert result.verdict == "agree" and result.record["population"]["size_trend"]
    assert abs(slope.mean - 0.2) < 3 * slope.sd
    assert result.table["mean"].iloc[-1] == pytest.approx(
        special.expit(-2 + 0.2 * np.log(sizes[:-1].min() / 150)), rel=0.25
    )
    assert "ten times as much goes with" in " ".join(repr(result).split())


@pytest.mark.slow
@pytest.mark.parametrize("roles", [{"exposure": "n"}, {"errors": "se"}], ids=str)
def test_clusters_of_counts_and_of_estimates(roles):
    rng = np.random.default_rng(0)
    truth, n = (
        np.exp(rng.normal(0, 0.1, 400) + 1.5 * (np.arange(400) % 3 == 0)),
        rng.uniform(2, 30, 400),
    )
    table = pd.DataFrame({"ad": range(400), "n": n, "se": 2 / np.sqrt(n), "truth": truth})
    table["y"] = rng.poisson(truth * n) if "exposure" in roles else rng.normal(truth, table["se"])
    result = bc.smooth(table, by="ad", values="y", seed=1, **roles)
    assert result.verdict == "agree" and result.record["population"]["components"] == 2
    for found, mean in zip(result.parameters.values(), np.exp([0.005, 1.505]), strict=False):
        assert abs(found.reference.mean - mean) < 3.5 * found.reference.sd
    assert error(result, table) < 0.6 * np.sqrt(np.mean((result.table["raw"] - truth) ** 2))


@pytest.mark.slow
def test_a_mixture_on_request_has_two_components():
    rng = np.random.default_rng(0)
    table = clicks(rng.normal(-3, 0.3, 60), np.full(60, 500), rng)
    result = bc.smooth(table, population="mixture", **CLICKS)
    assert result.record["population"]["components"] == 2 and not result.verdict.exit_status


@pytest.mark.slow
def test_a_given_mixture_is_exact():
    table = pd.DataFrame({"ad": list("abcde"), "k": [0, 3, 9, 58, 0], "n": [0, 100, 60, 111, 5000]})
    result = bc.smooth(table, prior=MIXTURE, above=0.1, **CLICKS)
    assert (result.verdict, result.method) == ("agree", "fixed")
    a, b = np.array([8, 0.7]), np.array([300, 2])
    for row in result.table.itertuples():
        weights = [0.9, 0.1] * stats.betabinom.pmf(row.successes, row.trials, a, b)
        parts, weights = (
            stats.beta(a + row.successes, b + row.trials - row.successes),
            weights / weights.sum(),
        )
        assert row.mean == pytest.approx(weights @ parts.mean(), rel=1e-9)
        assert row.prob_above == pytest.approx(weights @ parts.sf(0.1), abs=1e-9)
        assert parts.cdf([[row.lower], [row.upper]]) @ weights == pytest.approx(
            [0.025, 0.975], abs=1e-7
        )
    draws = result.sample(["c"]).posterior["theta"]
    assert float(draws.mean()) == pytest.approx(
        result.table["mean"][2], abs=4 * result.table["sd"][2] / 63
    )


def test_an_end_in_the_valley_between_two_components():
    def upper(weight):
        table = pd.DataFrame({"ad": ["new", "old"], "k": [0, 30], "n": [0, 1000]})
        prior = f"{1 - weight}*Beta(300, 9700) + {weight}*Beta(5000, 5000)"
        return bc.smooth(table, prior=prior, check=False, **CLICKS).table["upper"][0]

    def excess(x, weight):
        return (
            (1 - weight) * stats.beta.sf(x, 300, 9700)
            + weight * stats.beta.sf(x, 5000, 5000)
            - 0.025
        )

    for weight in 0.0249, 0.0251:
        assert upper(weight) == pytest.approx(optimize.brentq(excess, 0, 1, (weight,)), rel=1e-5)


@pytest.mark.slow
def test_a_ranking_under_a_mixture_matches_its_draws():
    table = stars().iloc[:40].assign(k=lambda x: x["k"] // 8, n=lambda x: x["n"] // 8)
    result = bc.compare(table, prior=MIXTURE, baseline=1, **CLICKS)
    rng, a, b = np.random.default_rng(0), np.array([8, 0.7]), np.array([300, 2])
    k, n = table[["k"]].to_numpy(), table[["n"]].to_numpy()
    odds = [0.9, 0.1] * stats.betabinom.pmf(k, n, a, b)
    second = (rng.random((100_000, 40)) < odds[:, 1] / odds.sum(axis=1)).astype(int)
    draws = rng.beta(a[second] + k.T, b[second] + (n - k).T)
    assert result.verdict == "agree"
    assert result.table["prob_best"].to_numpy() == pytest.approx(
        np.bincount(draws.argmax(axis=1), minlength=40) / 1e5, abs=0.007
    )
    below = (draws / draws[:, [1]] - 1 < result.table["lift_upper"].to_numpy()).mean(axis=0)
    assert np.delete(below, 1) == pytest.approx(0.975, abs=0.0025)


@pytest.mark.slow
@pytest.mark.usefixtures("unpainted")
def test_a_saved_mixture_scores_new_groups_and_keeps_its_model(starred, tmp_path):
    starred.save(tmp_path / "learnt")
    loaded = bc.load(tmp_path / "learnt")
    assert loaded.to_dict() == starred.to_dict()
    assert [rv.name for rv in loaded.model.free_RVs] == list(starred.parameters)
    assert float(loaded.sample([0]).posterior["theta"].mean()) == pytest.approx(
        starred.table["mean"][0], rel=0.01
    )
    again = bc.smooth(stars()[:25], prior=tmp_path / "learnt", **CLICKS)
    assert again.verdict == "agree"
    assert np.abs((again.table["mean"] - starred.table["mean"]) / starred.table["sd"]).max() < 0.03
    assert "+" in starred.population_prior
    assert {"population", "shrinkage"} <= {figure.get_label() for figure in loaded.plot()}


@pytest.mark.slow
def test_labels_in_a_figure_do_not_overlap(starred):
    (figure,) = (one for one in starred.plot() if one.get_label() == "shrinkage")
    boxes = [text.get_window_extent() for text in figure.axes[1].texts]
    assert len(boxes) >= 5 and all(box.count_overlaps(boxes) == 1 for box in boxes)


FAULTS = {
    "memberships": (
        TableLikelihood,
        "memberships",
        lambda x: special.softmax(1.3 * np.log(x), axis=-1),
        "rows",
    ),
    "cells": (
        cells,
        "merged",
        lambda x: Blend(x.weights, type(x.parts)(x.parts.alpha * 1.01, x.parts.beta)),
        "rows",
    ),
    "nodes": (
        Nodes,
        "__getitem__",
        lambda x: Rule(x.values * [[1], [1], [1.05], [1], [1]], x.weights),
        "rows",
    ),
    "tails": (Structured, "tail", lambda x: x**1.1, "P(above)"),
    "reduction": (stand_in, "reduced", lambda x: replace(x, weights=x.weights * 1.05), "reduction"),
}


@pytest.mark.slow
@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_caught(fault, first_run, tamper, monkeypatch):
    if fault != "reduction":  # the others come after the hyperparameters
        monkeypatch.setattr(smoothing, "learn", lambda *_: first_run[1])
    *planted, name = FAULTS[fault]
    tamper(*planted)
    result = bc.smooth(stars(), above=0.04, **CLICKS)
    assert result.verdict != "agree"
    assert next(check.verdict for check in result.checks if check.name == name) != "agree"


@pytest.mark.slow
def test_the_reduction_is_not_judged_by_the_round_that_chose_it(tamper):
    errors = []

    def worse_each_time(error):
        errors.append(error + 0.01 * (1 + len(errors)))
        return errors[-1]

    tamper(stand_in, "_error", worse_each_time)
    (check,) = (one for one in bc.smooth(stars(), **CLICKS).checks if one.name == "reduction")
    assert check.discrepancy == errors[-1] > min(errors)


@pytest.mark.parametrize(
    "options, message",
    [
        ({"population": "mixtures"}, "mixture"),
        ({"population": "mixture", "pool": "empirical"}, "goes with no"),
        ({"population": "mixture", "hyperprior": "spread ~ HalfNormal(1)"}, "goes with no"),
        ({"prior": "0.5*Beta(1, 1) + 0.5*Kumaraswamy(2, 2)"}, "or a mixture of them"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(bc.InputError, match=message):
        bc.smooth(stars(), **CLICKS | options)
