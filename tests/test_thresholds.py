"""`--above`, `--below` and `--fdr`."""

import json
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from dense_grid import DenseGrid
from scipy import stats

import bayescheck as bc
from bayescheck.analysis.groups import thresholds
from bayescheck.analysis.groups.checks.tails import check_selection
from bayescheck.analysis.groups.selection import Selection

K, N = np.array([3, 19, 1, 34, 0, 19]), np.array([120, 150, 90, 160, 0, 150])
ADS = pd.DataFrame({"ad": list("abcdef"), "k": K, "n": N})
CLICKS = {"by": "ad", "successes": "k", "trials": "n", "seed": 1}
COUNTS = {"by": "ad", "values": "k", "exposure": "n", "seed": 1}
ESTIMATES = {"by": "ad", "values": "k", "errors": "n", "seed": 1}
QUICK = CLICKS | {"prior": "Beta(5, 95)", "check": False}
AVERAGED = 5e-4  # as the manual states it


@pytest.mark.parametrize(
    ("options", "exact"),
    [
        (CLICKS | {"prior": "Beta(5, 95)"}, stats.beta(5 + K, 95 + N - K)),
        (COUNTS | {"prior": "Gamma(2, 30)"}, stats.gamma(2 + K, scale=1 / (30 + N))),
    ],
)
def test_one_prior_gives_scipys_tails_even_far_out(options, exact):
    result = bc.smooth(ADS, above=0.4, below=0.1, **options)
    assert result.verdict == "agree"
    np.testing.assert_allclose(result.table.prob_above, exact.sf(0.4), rtol=1e-8)
    np.testing.assert_allclose(result.table.prob_below, exact.cdf(0.1), rtol=1e-8)


def test_an_empirical_prior_is_taken_as_given():
    table = bc.smooth(ADS, above=0.1, pool="empirical", check=False, **CLICKS).table
    np.testing.assert_allclose(table.prob_above, stats.beta.sf(0.1, table.alpha, table.beta))


def test_unpooled_measurements_give_one_less_the_p_value_of_a_t_test():
    values = [[1.0, 2.5], [0.3, 1.9, 2.2], [2.0, 2.4, 3.1, 1.2, 2.8]]
    frame = pd.DataFrame({"g": [0, 1, 2], "y": values}).explode("y").astype(float)
    result = bc.smooth(frame, by="g", values="y", pool="none", above=1.5, seed=1)
    tests = [stats.ttest_1samp(y, 1.5, alternative="greater").pvalue for y in values]
    np.testing.assert_allclose(1 - result.table.prob_above, tests)
    assert next(one for one in result.checks if one.name == "above").verdict == "agree"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "options", "x", "size", "first", "prior", "threshold"),
    [
        ("beta", CLICKS, [50, 51, 49, 0], [1000] * 3 + [0], (-6, 0), "Beta(2, 20)", 0.051),
        ("gamma", COUNTS, K, N, (-6, 2), "Gamma(2, 10)", 0.12),
        ("normal", ESTIMATES, [0.1, 0.12, 0.08], [0.1, 0.1, 0.2], (-5, 5), "Normal(0, 1)", 0.13),
    ],
    ids=["successes, all alike", "counts", "estimates, all alike"],
)
def test_a_hierarchy_matches_a_dense_grid(kind, options, x, size, first, prior, threshold):
    names = ("mu", "tau") if kind == "normal" else ("mean", "spread")
    twin = {"beta": stats.beta(2, 20), "gamma": stats.gamma(2, scale=0.1), "normal": stats.norm()}
    result = bc.smooth(
        pd.DataFrame({"ad": range(len(x)), "k": x, "n": size}),
        hyperprior=f"{names[0]} ~ {prior}; {names[1]} ~ HalfNormal(0.3)",
        above=threshold,
        below=threshold,
        **options,
    )
    axes = np.linspace(*first, 3000), np.linspace(-13, 1, 70)
    grid = DenseGrid(kind, x, size, *axes, (twin[kind], stats.halfnorm(scale=0.3)))
    below = grid.cdf(threshold)
    assert result.verdict == "agree"
    np.testing.assert_allclose(result.table.prob_below, below, atol=AVERAGED, rtol=0)
    np.testing.assert_allclose(result.table.prob_above, 1 - below, atol=AVERAGED, rtol=0)


def nudged(chances):
    return chances + 0.001 * (np.arange(len(chances)) == 1)


@pytest.mark.parametrize(
    ("route", "fault", "options"),
    [
        ("independent_tail", nudged, {"prior": "Beta(5, 95)"}),
        ("averaged_tail", lambda found: (nudged(found[0]), found[1]), {}),
    ],
)
def test_a_wrong_probability_is_caught(tamper, route, fault, options):
    tamper(thresholds, route, fault)
    result = bc.smooth(ADS, above=0.1, **options, **CLICKS)
    assert result.verdict == "disagree"
    assert [one.covers for one in result.checks if one.verdict == "disagree"] == [("prob_above",)]


def test_the_selection_is_the_largest_that_keeps_ties_together():
    rng = np.random.default_rng(0)
    for _ in range(300):
        twentieths, fdr = rng.integers(12, 21, 7), Fraction(int(rng.integers(1, 6)), 20)
        sets = [twentieths >= cut for cut in range(12, 22)]
        allowed = (s for s in sets if int((20 - twentieths[s]).sum()) <= 20 * fdr * int(s.sum()))
        found = Selection.of(twentieths / 20, float(fdr))
        assert found.selected.tolist() == next(allowed).tolist()
        assert check_selection(found, twentieths / 20, float(fdr)).verdict == "agree"


@pytest.mark.parametrize("chosen", [[], [0], [0, 1], [1, 2], [0, 1, 2, 3]])
def test_a_wrong_selection_is_caught(chosen):
    chances = np.array([0.99, 0.9, 0.9, 0.5])
    wrong = Selection(np.isin(range(4), chosen), len(chosen), (1 - chances[chosen]).sum())
    assert check_selection(wrong, chances, 0.1).verdict == "disagree"
    miscounted = replace(Selection.of(chances, 0.1), expected_false=0.2)
    assert check_selection(miscounted, chances, 0.1).verdict == "disagree"


@pytest.mark.usefixtures("unpainted")
def test_selected_is_true_or_false_everywhere(tmp_path):
    result = bc.compare(ADS, below=0.08, fdr=0.05, **QUICK)
    chances, expected = stats.beta.cdf(0.08, 5 + K, 95 + N - K), [True, False] * 3
    expected[4] = bool((1 - chances[::2]).mean() <= 0.05)
    result.save(tmp_path)
    loaded = bc.load(tmp_path)
    for _ in range(2):  # the second replaces a table of ours
        loaded.write(tmp_path / "again.csv")
    files = pd.read_csv(tmp_path / "again.csv"), pd.read_parquet(tmp_path / "groups.parquet")
    for table in (result.table, loaded.table, *files):
        assert (table.selected.dtype, table.selected.tolist()) == (bool, expected)
    assert '"selected": true' in json.dumps(loaded.to_dict())
    assert loaded.record["selection"] == pytest.approx(
        {"count": sum(expected), "expected_false_discoveries": (1 - chances[expected]).sum()}
    )
    assert f"{sum(expected)} of 6 groups are selected as below 8%" in loaded.page().headline[-1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"above": 5}, r"For 5%, write 0\.05"),
        ({"below": 0}, "between 0 and 1"),
        ({"above": np.nan}, "finite"),
        ({"above": "0.1"}, "one number"),
        ({"above": 0.1, "fdr": 1}, "--fdr is 1; it must be between"),
        ({"above": 0.1, "fdr": np.nan}, "--fdr is nan"),
        ({"fdr": 0.1}, "either --above or --below"),
        ({"above": 0.1, "below": 0.2, "fdr": 0.1}, "either --above or --below"),
    ],
)
def test_refusals_come_before_any_reading(options, message):
    with pytest.raises(bc.InputError, match=message):
        bc.smooth("absent.csv", **options, **QUICK)
