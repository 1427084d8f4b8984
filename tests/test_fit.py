"""Scales, edges, bad input and published figures."""

import json
from concurrent.futures import ThreadPoolExecutor

import mpmath
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayescheck as bc


def reference(result, name=None):
    found = result.to_dict()["parameters"]
    return found[name or next(iter(found))]["reference"]


@pytest.mark.parametrize("scale", [1e-12, 1e-6, 1e6, 1e12])
@pytest.mark.parametrize("prior", ["Normal(0, {})", "Laplace(0, {})"])
def test_a_change_of_units_changes_nothing(scale, prior):
    unit, scaled = (
        bc.fit("normal", np.array([4, 6, 8]) * s, sigma=2 * s, prior=prior.format(3 * s), seed=1)
        for s in (1, scale)
    )
    assert scaled.verdict == "agree"
    for key in ("mean", "sd", "lower", "upper", "map", "find_map"):
        assert scaled.summary()[key].item() / scale == pytest.approx(
            unit.summary()[key].item(), rel=1e-6
        )


@pytest.mark.parametrize("k", [0, 3, 5e9, 5e11, 1e12 - 3, 1e12])
def test_counts_up_to_a_trillion(k):
    result = bc.fit("bernoulli", successes=k, trials=1e12, prior="Beta(2, 2)", seed=1)
    a, b = mpmath.mpf(k + 2), mpmath.mpf(1e12 - k + 2)
    assert result.verdict == "agree"
    assert reference(result)["sd"] == pytest.approx(
        float(mpmath.sqrt(a * b / (a + b + 1)) / (a + b)), rel=1e-12
    )


@pytest.mark.slow
def test_quadrature_keeps_its_accuracy_at_a_trillion():
    found = reference(
        bc.fit("poisson", 1e12, exposure=1e3, prior="Truncated(Gamma(2, 1e-9), 1, inf)", seed=1)
    )
    exact = stats.gamma(1e12 + 2, scale=1 / (1e3 + 1e-9))
    assert found["method"] == "quadrature"
    assert found["mean"] == pytest.approx(exact.mean(), abs=1e-6 * exact.std())
    assert found["sd"] == pytest.approx(exact.std(), rel=1e-6)


def test_data_far_from_zero_keep_their_spread():
    result = bc.fit("normal", 1e12 + np.array([0, 1, 3, 4, 7, 9]), seed=1)
    assert result.verdict == "agree"
    assert result.summary().loc["sigma", "mle"] == pytest.approx(np.std([0, 1, 3, 4, 7, 9]))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("k", "n", "prior", "kind", "peak"),
    [
        (0, 12, "Beta(0.5, 0.5)", "boundary", 0),
        (10, 10, "Beta(0.5, 0.5)", "boundary", 1),
        (0, 5, "Beta(1, 1)", "boundary", 0),
        (0, 0, "Beta(0.5, 0.7)", "none", None),
        (0, 0, "Beta(1, 1)", "none", None),
        (712, 1000, "Uniform(0.2, 0.6)", "boundary", 0.6),
        (0, 0, "Uniform(0.2, 0.6)", "none", None),
    ],
)
def test_boundary_and_missing_modes_are_named(k, n, prior, kind, peak):
    result = bc.fit("bernoulli", successes=k, trials=n, prior=prior, seed=1)
    assert result.verdict == "agree"
    assert (reference(result)["map_kind"], reference(result)["map"]) == (kind, peak)
    assert result.to_dict()["parameters"]["theta"]["find_map"] is None


@pytest.mark.parametrize(
    ("family", "x", "prior"),
    [
        ("poisson", 0, "Gamma(0.001, 0.001)"),
        ("bernoulli", 0, "Beta(0.001, 0.001)"),
        ("bernoulli", 1, "Beta(0.05, 0.05)"),
    ],
)
def test_vague_priors_with_no_events_can_still_be_sampled(family, x, prior):
    assert bc.fit(family, [x] * 10, prior=prior, seed=1).verdict == "agree"


def test_the_seed_fixes_the_result_and_is_recorded():
    first = bc.fit("bernoulli", successes=7, trials=10)
    again = bc.fit("bernoulli", successes=7, trials=10, seed=first.seed)
    other = bc.fit("bernoulli", successes=7, trials=10, seed=first.seed + 1)
    assert first.to_dict() == again.to_dict() != other.to_dict()
    json.dumps(first.to_dict(), allow_nan=False)


@pytest.mark.slow
def test_threads_get_the_results_that_a_loop_gets():
    def run(k):
        return bc.fit("bernoulli", successes=k, trials=50, seed=1).to_dict()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(run, range(1, 9))) == list(map(run, range(1, 9)))


def test_a_result_shares_nothing_with_its_input_or_with_later_fits():
    x = np.array([4.0, 6.0, 8.0])
    result = bc.fit("normal", x, sigma=2, seed=1)
    before = result.to_dict()
    x[:] = 0
    bc.fit("normal", [100, 200], sigma=2, seed=1)
    result.to_dict()["parameters"].clear()
    assert result.to_dict() == before
    model = result.model
    assert model.rvs_to_values[model["y"]].eval().tolist() == [4, 6, 8]
    assert result.model is not result.model


def test_a_fit_inside_a_users_model_leaves_it_alone():
    import pymc as pm

    with pm.Model() as model:
        assert bc.fit("normal", [1, 2], sigma=1, prior="Gumbel(0, 2)", seed=1).verdict == "agree"
    assert not model.named_vars


def test_a_frame_a_file_and_numbers_give_one_result(tmp_path):
    frame = pd.DataFrame({"height": [171.5, 168.0, 180.25]})
    frame.to_csv(tmp_path / "h.csv", index=False)
    results = [
        bc.fit("normal", data, values=column, sigma=7, check=False).summary()
        for data, column in (
            (frame, "height"),
            (tmp_path / "h.csv", "height"),
            (frame["height"], None),
        )
    ]
    assert results[0].equals(results[1])
    assert results[0].equals(results[2])


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"family": "bernouli", "values": [1]}, "Did you mean 'bernoulli'"),
        ({"family": "bernoulli", "values": [1, 0.9]}, "item 2: 0.9 is not 0 or 1"),
        ({"family": "bernoulli", "values": [1, np.nan]}, "nan"),
        ({"family": "bernoulli", "values": np.ma.array([1, 0], mask=[0, 1])}, "nan"),
        ({"family": "bernoulli", "successes": 12, "trials": 10}, "12 successes exceed 10"),
        ({"family": "bernoulli", "successes": "712", "trials": "1,000"}, "1,000 as 1000"),
        ({"family": "bernoulli", "successes": [1, 2], "trials": [3, 4, 5]}, "has 2 numbers"),
        ({"family": "bernoulli"}, "no data"),
        ({"family": "bernoulli", "values": [1], "sigma": 2}, "--sigma"),
        ({"family": "bernoulli", "values": [1], "interval": 95}, "--interval"),
        ({"family": "bernoulli", "values": [1], "seed": -1}, "--seed"),
        ({"family": "normal", "values": [1, 2], "sigma": 0}, "--sigma"),
        ({"family": "normal", "values": "height"}, "column's name"),
        ({"family": "normal", "values": [[1, 2], [3, 4]]}, "shape"),
        ({"family": "normal", "values": [5]}, "improper"),
        ({"family": "normal", "values": [5, 5, 5]}, "improper"),
        ({"family": "normal", "values": [0.1, 0.1, 0.1]}, "improper"),
        ({"family": "gamma", "values": [1]}, "--shape"),
        ({"family": "geometric", "values": [0]}, "from 1"),
        ({"family": "poisson", "values": [1], "exposure": 0}, "exposure 0"),
        (
            {"family": "multinomial", "values": [1, 2], "prior": "Dirichlet(1, 1, 1)"},
            "2 categories",
        ),
    ],
)
def test_bad_input_names_its_cause(arguments, words):
    with pytest.raises(bc.InputError, match=words):
        bc.fit(**arguments)


# Published figures are from Gelman et al., Bayesian Data Analysis, third edition.


@pytest.mark.slow
@pytest.mark.parametrize(
    ("prior", "published", "within"),
    [
        ("Beta(1, 1)", (0.446, 0.415, 0.477), 5e-4),  # Table 2.1, to three places
        ("Beta(97, 103)", (0.453, 0.424, 0.481), 5e-4),
        # Section 2.4, from 1000 draws on a grid of 0.001.
        (
            "Interpolated([0, .385, .485, .585, 1], [.5, .5, 5.5, .5, .5])",
            (0.448, 0.419, 0.48),
            2e-3,
        ),
    ],
)
def test_placenta_previa(prior, published, within):
    result = bc.fit("bernoulli", successes=437, trials=980, prior=prior, seed=1)
    assert result.verdict == "agree"
    found = [reference(result)[key] for key in ("median", "lower", "upper")]
    assert found == pytest.approx(published, abs=within)


def test_asthma():
    one_year = bc.fit("poisson", 3, exposure=2, prior="Gamma(3, 5)", seed=1)  # section 2.6
    ten_years = one_year.update(27, exposure=18)
    assert [one_year.probability(above=1), ten_years.probability(above=1)] == pytest.approx(
        [0.30, 0.93], abs=5e-3
    )
    assert ten_years.record["posterior"] == "Gamma(alpha=33, beta=25)"


def test_newcomb():
    # Section 3.2. The posterior depends only on n = 66, the mean and the sd.
    x = stats.zscore(np.arange(66.0), ddof=1) * 10.7453 + 26.2121
    found = reference(bc.fit("normal", x, seed=1), "mu")
    assert [found["lower"], found["upper"]] == pytest.approx([23.6, 28.8], abs=0.06)


@pytest.mark.slow
def test_the_worked_examples():
    result = bc.examples(seed=1)
    found = {example["name"]: example for example in result.to_dict()["examples"]}
    assert {example["verdict"] for example in found.values()} == {"agree"}
    expected = {
        "coin": {
            "k": 712,
            "map": 0.7115768,
            "mean": 0.7111554,
            "sd": 0.0142966,
            "lower": 0.6827443,
            "upper": 0.7387697,
        },
        "single-toss": {"map_after_tail": 1 / 3, "map_after_head": 2 / 3},
        "normal-mean": {"map": 5.2258065, "sd": 1.0776318},
        "flat-prior": {"map": 0.712},
        "risk": {
            "minimum_risk": 0.6003512,
            "empirical_minimiser": 0.712,
            "structural_minimiser": 0.7115768,
        },
    }
    for name, figures in expected.items():
        assert {key: found[name][key] for key in figures} == pytest.approx(figures, abs=1e-7)
    assert found["ctr"]["series"]["clicks"] == [100, 190, 283, 354, 460, 549, 648, 758, 834, 908]
    errors = [found["ctr"][f"rmse_{key}"] for key in ("raw", "smoothed", "learnt")]
    assert errors == pytest.approx([0.0152, 0.0380, 0.0148], abs=5e-5)
    assert "-0.056" in repr(result)
    assert {"coin", "large-n", "ctr"} <= {figure.get_label() for figure in result.plot()}


@pytest.mark.parametrize(
    ("call", "nearest"),
    [
        (lambda: bc.fit("poisson", [1], priors="Gamma(1, 1)"), "prior"),
        (lambda: bc.fit("poisson", [1], check=False).update([2], encodng="gbk"), "encoding"),
        (lambda: bc.compare("ads.csv", by="ad", sucesses="k"), "successes"),
        (lambda: bc.diagnose([], variable=["x"]), "variables"),
    ],
)
def test_a_mistyped_keyword_is_named_with_the_nearest_one(call, nearest):
    with pytest.raises(bc.InputError, match=f"Unknown keyword '.*Did you mean '{nearest}'"):
        call()
