"""Diagnostics, prior-data conflict, sensitivity, model fit and calibration."""

from dataclasses import replace

import arviz as az
import numpy as np
import pymc as pm
import pytest
from scipy import stats

import bayescheck as bc
from bayescheck.analysis.backend import nuts
from bayescheck.models import kernels
from bayescheck.models.families.model import FamilyModel

GOOD = np.random.default_rng(0).normal(size=(4, 1000))
SOMETIMES = np.abs(GOOD) > 3


def calibrate(model, **options):
    """Right models pass on as many simulations as it takes to catch the wrong ones."""
    return bc.calibrate(model, simulations=30, seed=1, **options)


def codes(result):
    return [warning.code for warning in result.warnings]


@pytest.mark.parametrize(
    ("draws", "statistics", "finding"),
    [
        (GOOD, {"energy": GOOD, "diverging": GOOD > 9}, None),
        (GOOD[:1], {}, None),
        (np.round(GOOD), {}, None),
        (np.maximum(GOOD, 0), {}, None),
        (GOOD.clip(-1.5, 1.5), {}, None),
        (1.0 * (GOOD > 0), {}, None),
        (GOOD, {"energy": np.stack([GOOD, -GOOD], axis=-1)}, None),
        (np.ones((4, 1000)), {}, "moving"),
        (1.0 * SOMETIMES, {}, "moving"),
        (np.tile(GOOD[0], (4, 1)), {}, "copies"),
        (np.maximum(stats.cauchy.rvs(size=(4, 1000), random_state=0), 0), {}, "tails"),
        (GOOD, {"reached_max_tree_depth": GOOD < 9}, "tree_depth"),
        (GOOD, {"num_steps": np.where(SOMETIMES, 1023, 7)}, "tree_depth"),
        (GOOD, {"energy": np.stack([GOOD, GOOD.cumsum(axis=1)], axis=-1)}, "e_bfmi"),
        (np.where(SOMETIMES, np.nan, GOOD), {}, "finite"),
        (GOOD + np.arange(4)[:, None], {}, "r_hat"),
        (GOOD[:, :50], {}, "ess"),
        (GOOD, {"diverging": SOMETIMES}, "divergences"),
        (GOOD, {"maxdepth_reached": SOMETIMES}, "tree_depth"),
        (GOOD, {"energy": GOOD.cumsum(axis=1)}, "e_bfmi"),
        (GOOD, {"energy": np.full((4, 1000), np.nan)}, "e_bfmi"),
        (stats.cauchy.rvs(size=(4, 1000), random_state=0), {}, "tails"),
    ],
)
def test_each_fault_has_its_finding(draws, statistics, finding):
    result = bc.diagnose(az.from_dict({"posterior": {"x": draws}, "sample_stats": statistics}))
    failed = [check.name for check in result.checks if not check.passed]
    assert (result.verdict, finding in failed) == ("inconclusive", True) if finding else not failed
    assert result.plot()


@pytest.mark.parametrize(
    ("odd", "finding"),
    [
        (1 + np.spacing(1) * np.sign(GOOD), "constant"),
        (np.float32(1) + np.spacing(np.float32(1)) * (GOOD > 0), "constant"),
        (1.0 * (GOOD > 3.2), "rare"),
        (np.where(SOMETIMES, np.nan, GOOD), "finite"),
        (GOOD * [[0], [1], [1], [1]], "moving"),
    ],
)
def test_an_odd_variable_is_named_and_hides_nothing(odd, finding):
    checks = {check.name: check for check in bc.diagnose({"odd": odd, "x": GOOD}).checks}
    assert "odd" in checks[finding].detail
    assert checks["r_hat"].passed
    assert checks[finding].applies == (finding in ("finite", "moving"))
    apart = bc.diagnose({"odd": odd, "x": GOOD + np.arange(4)[:, None]})
    assert any("R-hat reaches" in check.detail for check in apart.checks)


def test_a_sampler_that_wakes_late_is_not_a_rare_event():
    late = GOOD[::-1].cumsum(axis=1) * (np.arange(1000) > 990)
    assert bc.diagnose({"late": late, "x": GOOD}).verdict == "inconclusive"


def test_failures_are_worded_as_failures_with_their_cause_first():
    x = GOOD + 9 * np.arange(4)[:, None]
    tree = az.from_dict({"posterior": {"x": x}})
    r_hat, ess, *_ = bc.diagnose(tree).checks
    assert r_hat.detail.startswith(f"R-hat reaches {az.rhat(tree)['x'].item():.3f}")
    assert ess.detail.startswith(f"ESS falls to {az.ess(tree)['x'].item():.0f} in the bulk")
    assert "settled in different places" in r_hat.detail
    result = bc.diagnose({"x": x, "y": GOOD[::-1], "diverging": SOMETIMES, "energy": GOOD})
    assert [check.name for check in result.checks[:3]] == ["divergences", "r_hat", "ess"]
    assert [figure.get_label() for figure in result.plot()] == ["chains", "pairs", "energy"]


@pytest.mark.parametrize(
    ("statistics", "words"),
    [
        ({"diverging": GOOD < -2}, "ended in a divergence, mostly where tau is low"),
        ({"maxdepth_reached": GOOD > 2}, "depth limit, mostly where tau is high"),
        ({"diverging": np.arange(4000).reshape(4, -1) == 7}, "of mu, tau ended in a divergence:"),
        ({"energy__": np.full((4, 1000), np.nan)}, "energy for mu, tau is constant or NaN"),
    ],
)
def test_a_samplers_trouble_names_its_parameter(statistics, words):
    result = bc.diagnose({"mu": GOOD[::-1], "tau": np.exp(GOOD), **statistics})
    assert words in result.checks[0].detail


def test_low_bfmi_names_the_parameter_that_the_energy_follows():
    slow = GOOD.cumsum(axis=1)
    checks = bc.diagnose({"mu": GOOD[::-1], "tau": slow, "energy__": GOOD - slow}).checks
    assert "the tails of tau." in next(one.detail for one in checks if one.name == "e_bfmi")


@pytest.mark.parametrize(
    "encoding", [{}, {"dtype": "int16", "scale_factor": 0.25, "add_offset": 3, "_FillValue": -99}]
)
@pytest.mark.parametrize("axes", [("chain", "draw"), ("draw", "chain")])
def test_netcdf_is_read_as_xarray_reads_it(encoding, axes, tmp_path):
    x = np.round(4 * GOOD) / 4
    tree = az.from_dict({"posterior": {"x": x}, "sample_stats": {"diverging": SOMETIMES}})
    tree["posterior"] = tree["posterior"].to_dataset().transpose(*axes)
    tree.to_netcdf(tmp_path / "draws.nc", encoding={"/posterior": {"x": encoding}})
    sample = bc.diagnose(tmp_path / "draws.nc").draws.sample
    np.testing.assert_array_equal(sample.values, x[..., None])
    np.testing.assert_array_equal(sample.statistics["diverging"], SOMETIMES)


def test_a_curved_ridge_is_not_called_a_funnel():
    ridge = {"a": GOOD, "b": GOOD**2 + 0.03 * GOOD[::-1], "diverging": np.abs(GOOD) < 0.02}
    assert bc.diagnose(ridge).checks[0].name == "divergences"


@pytest.mark.slow
@pytest.mark.parametrize("centred", [True, False])
def test_the_eight_schools_funnel(centred, tmp_path):
    with pm.Model():
        mu, tau = pm.Normal("mu", 0, 5), pm.HalfCauchy("tau", 5)
        theta = (
            pm.Normal("theta", mu, tau, shape=8) if centred else mu + tau * pm.Normal("z", shape=8)
        )
        pm.Normal(
            "y", theta, [15, 10, 16, 11, 9, 11, 10, 18], observed=[28, 8, -3, 7, -1, 1, 18, 12]
        )
        idata = pm.sample(
            chains=4, target_accept=0.95, nuts_sampler="nutpie", random_seed=1, progressbar=False
        )
    idata.to_netcdf(tmp_path / "draws.nc")
    result = bc.diagnose(tmp_path / "draws.nc")
    assert result.verdict == ("inconclusive" if centred else "consistent")
    assert ("spread of theta" in result.checks[0].detail) == centred
    assert "Run them longer" not in repr(result)
    assert result.summary().loc["tau", "r_hat"] == pytest.approx(az.rhat(idata)["tau"].item())


@pytest.mark.parametrize(
    ("family", "options", "conflict"),
    [
        ("bernoulli", {"successes": 908, "trials": 1000, "prior": "Beta(5, 95)"}, True),
        (
            "bernoulli",
            {"successes": 500, "trials": 1000, "prior": ".5*Beta(5, 95) + .5*Beta(95, 5)"},
            True,
        ),
        ("bernoulli", {"successes": 60, "trials": 1000, "prior": "Beta(5, 95)"}, False),
        ("bernoulli", {"successes": 1, "trials": 1, "prior": "Beta(2, 2)"}, False),
        ("bernoulli", {"successes": 1000, "trials": 1000}, False),
        ("bernoulli", {"successes": 0, "trials": 1e9}, False),
        ("bernoulli", {"successes": 500, "trials": 1000, "prior": "Beta(0.5, 0.5)"}, False),
        ("poisson", {"values": [3, 4], "prior": "Gamma(0.001, 0.001)"}, False),
        ("poisson", {"values": [30, 40], "prior": "Gamma(3, 5)"}, True),
        ("exponential", {"values": [300, 400, 350], "prior": "Gamma(30, 5)"}, True),
        ("normal", {"values": [170, 180], "sigma": 7, "prior": "Logistic(1.7, 0.1)"}, True),
        ("normal", {"values": [170, 180], "sigma": 7, "prior": "Uniform(0, 181)"}, False),
        ("normal", {"values": [170, 180, 175], "prior": "NormalInverseGamma(175, 1, 20, 2)"}, True),
        ("normal", {"values": [170, 180, 175]}, False),
        ("multinomial", {"values": [90, 5, 5], "prior": "Dirichlet(30, 30, 30)"}, True),
        ("multinomial", {"values": [980, 15, 5]}, False),
        ("multinomial", {"values": [999_990, 5, 5]}, False),
    ],
)
def test_prior_data_conflict(family, options, conflict):
    assert ("prior-data-conflict" in codes(bc.fit(family, seed=1, **options))) == conflict


def test_conflict_in_a_table(ads):
    options = {"by": "ad", "successes": "clicks", "trials": "impressions", "seed": 1}
    found = [
        codes(bc.smooth(ads, prior=prior, **options))
        for prior in ("Beta(50, 50)", "Beta(1, 1)", "Beta(5, 75)")
    ]
    assert found == [["prior-data-conflict"], [], []]


@pytest.mark.parametrize(
    ("family", "law", "words"),
    [
        ("poisson", stats.poisson(4), None),
        ("poisson", stats.nbinom(2, 1 / 3), "overdispersed"),
        ("poisson", stats.binom(5, 0.8), "underdispersed"),
        ("normal", stats.norm(3, 2), None),
        ("normal", stats.t(1.5), "outlier"),
        ("exponential", stats.expon(), None),
        ("lognormal", stats.lognorm(2), None),
    ],
)
def test_a_poor_fit_is_a_warning_beside_agree(family, law, words):
    result = bc.fit(family, law.rvs(100, random_state=0), seed=1)
    assert result.verdict == "agree"
    assert words in result.warnings[0].message if words else not result.warnings


def test_one_outlier_among_many_rows_is_seen():
    x = np.append(np.random.default_rng(0).normal(size=100_000), 50)
    assert codes(bc.fit("normal", x, seed=1)) == ["poor-fit"]


def test_several_priors_at_once():
    result = bc.fit(
        "bernoulli", successes=7, trials=10, prior=["Beta(1, 1)", "Beta(20, 20)"], seed=1
    )
    wide, narrow = stats.beta(8, 4), stats.beta(27, 23)
    assert result.verdict == "agree"
    assert result.record["movement"]["theta"]["median"] == pytest.approx(
        (wide.median() - narrow.median()) / narrow.std()
    )
    assert result.summary()["log_evidence"].tolist() == pytest.approx(
        stats.betabinom.logpmf(7, 10, [1, 20], [1, 20])
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("family", "prior"),
    [
        ("bernoulli", "Beta(2, 2)"),
        ("normal", "NormalInverseGamma(0, 1, 3, 2)"),
        ("categorical", "Dirichlet(1, 2, 3)"),
    ],
)
def test_right_models_are_calibrated(family, prior):
    assert calibrate(family, prior=prior).verdict == "consistent"


def test_calibration_catches_a_model_that_ignores_its_data(monkeypatch):
    monkeypatch.setattr(FamilyModel, "likelihood", kernels.Binomial(0.0, 0.0))
    result = calibrate("bernoulli", prior="Beta(2, 2)")
    assert [check.verdict for check in result.checks] == ["consistent", "disagree"]


def test_calibration_catches_overconfidence(monkeypatch):
    sample = nuts.collect

    def narrowed(*args):
        found = sample(*args)
        return replace(found, values=(found.values + 2 * found.values.mean()) / 3)

    monkeypatch.setattr(nuts, "collect", narrowed)
    assert "too narrow" in calibrate("bernoulli", prior="Beta(2, 2)").checks[0].detail


@pytest.mark.slow
def test_calibrating_a_users_model():
    def model(weight):
        with pm.Model() as built:
            pm.Normal(
                "y",
                weight * pm.Normal("mu", 0, 2),
                pm.HalfNormal("s", 1) + 0.5,
                observed=np.zeros(8),
            )
        return built

    assert calibrate(model(1)).verdict == "consistent"
    assert calibrate(model(0), generator=model(1)).verdict == "disagree"
