"""`check_model`, `check_draws` and `assert_posterior`."""

import arviz as az
import numpy as np
import pymc as pm
import pytest
from scipy import signal, stats

import bayescheck as bc

RNG = np.random.default_rng(0)
X = np.column_stack([np.ones(30), RNG.normal(2, 1, 30), RNG.normal(size=30)])
Y = X @ [1, 2, -1] + RNG.normal(size=30)
COVARIANCE = np.linalg.inv(X.T @ X + np.eye(3) / 100)
MEAN = COVARIANCE @ X.T @ Y


def coin():
    with pm.Model() as model:
        theta = pm.Beta("theta", 2, 2)
        pm.Deterministic("odds", theta / (1 - theta))
        pm.Binomial("y", pm.Data("n", 1000), theta, observed=712)
    return model


def regression():
    with pm.Model() as model:
        pm.Normal("y", X @ pm.Normal("beta", 0, 10, shape=3), 1, observed=Y)
    return model


def normal():
    with pm.Model() as model:
        variance = pm.InverseGamma("variance", 3, 4)
        mu = pm.Normal("mu", 0, variance**0.5)
        pm.Normal("y", mu, variance**0.5, observed=[1.0, 2.0, 3.0, 4.0])
    return model


def rates():
    with pm.Model() as model:
        pm.Poisson("y", pm.Gamma("rate", 2, 1, shape=3), observed=[1, 5, 9])
        pm.Binomial("z", 10, pm.Beta("p", 1, 1), observed=3)
    return model


def simplex():
    with pm.Model() as model:
        pm.Multinomial("y", 10, pm.Dirichlet("theta", [1, 2, 3]), observed=[5, 3, 2])
    return model


def half_normal():
    with pm.Model() as model:
        pm.HalfNormal("x", 1, shape=3)
    return model


# The Normal model's posterior is NormalInverseGamma(2, 5, 5, 9).
VARIANCE, MU = stats.invgamma(5, scale=9), stats.t(10, 2, 0.6)


def joint(mu, variance):
    return VARIANCE.logpdf(variance) + stats.norm.logpdf(mu, 2, (variance / 5) ** 0.5)


@pytest.mark.sampled(7)
@pytest.mark.parametrize(
    ("model", "claims", "verdict"),
    [
        (coin, {"theta": stats.beta(714, 290)}, "agree"),
        (coin, {"theta": pm.Beta.dist(714, 290)}, "agree"),
        (coin, {"theta": lambda t: 713 * np.log(t) + 289 * np.log1p(-t)}, "agree"),
        (coin, None, "agree"),
        (coin, {"odds": stats.betaprime(714, 290)}, "consistent"),
        (coin, {"odds": stats.betaprime(730, 290)}, "disagree"),
        (coin, {"theta": stats.beta(713, 290)}, "disagree"),
        (coin, {"theta": pm.Beta.dist(714, 291)}, "disagree"),
        (coin, {"theta": stats.norm(0.71116, 0.0143)}, "disagree"),
        (regression, {"beta": stats.multivariate_normal(MEAN, COVARIANCE)}, "agree"),
        (regression, {"beta": pm.MvNormal.dist(MEAN, COVARIANCE)}, "agree"),
        (regression, {"beta": stats.norm(MEAN, np.diag(COVARIANCE) ** 0.5)}, "consistent"),
        (
            regression,
            {"beta": stats.multivariate_normal(MEAN, np.diag(np.diag(COVARIANCE)))},
            "disagree",
        ),
        (regression, {"beta": stats.multivariate_normal(MEAN, np.linalg.inv(X.T @ X))}, "disagree"),
        (regression, None, "agree"),
        (normal, joint, "agree"),
        (normal, {("mu", "variance"): lambda m, v: joint(m, v) + np.log(v)}, "disagree"),
        (normal, {"mu": MU, "variance": VARIANCE}, "consistent"),
        (normal, {"mu": MU.logpdf}, "consistent"),
        (normal, {"mu": stats.t(11, 2, 0.6)}, "disagree"),
        (rates, {"rate": stats.gamma([3, 7, 11], scale=0.5), "p": stats.beta(4, 8)}, "agree"),
        (rates, {"rate": stats.gamma([3, 7, 11.01], scale=0.5), "p": stats.beta(4, 8)}, "disagree"),
        (rates, {"p": pm.Beta.dist(4, 8)}, "consistent"),
        (simplex, {"theta": stats.dirichlet([6, 5, 5])}, "agree"),
        (simplex, {"theta": pm.Dirichlet.dist([6, 5, 5])}, "agree"),
        (simplex, {"theta": stats.dirichlet([6, 5, 4.9])}, "disagree"),
        (half_normal, {"x": stats.halfnorm()}, "agree"),
        (half_normal, {"x": stats.truncnorm(-0.001, np.inf)}, "disagree"),
    ],
)
def test_verdicts(model, claims, verdict):
    result = bc.check_model(model(), claims, seed=1)
    assert result.verdict == verdict, result


@pytest.mark.slow
@pytest.mark.parametrize("n", [10**9, 10**12])
def test_an_off_by_one_among_very_many_trials(n):
    with pm.Model() as model:
        pm.Binomial("y", n, pm.Beta("theta", 2, 2), observed=n // 4)
    found = [
        bc.check_model(model, stats.beta(n / 4 + a, 3 * n / 4 + 2), seed=1).verdict for a in (2, 1)
    ]
    assert found == ["agree", "disagree"]


@pytest.mark.slow
def test_rounding_in_an_ill_conditioned_inverse_is_forgiven():
    years = np.column_stack([np.ones(50), 2000 + np.arange(50.0)])
    y = years @ [3, 0.5] + np.random.default_rng(0).normal(size=50)
    covariance = np.linalg.inv(years.T @ years + np.eye(2) / 1e4)
    with pm.Model() as model:
        pm.Normal("y", years @ pm.Normal("beta", 0, 100, shape=2), 1, observed=y)
    claim = pm.MvNormal.dist(covariance @ years.T @ y, covariance)
    assert bc.check_model(model, claim, seed=1).verdict == "agree"


def test_the_model_is_left_unchanged():
    model = coin()
    before = (
        model.str_repr(),
        list(model.named_vars),
        model.compile_logp(mode="FAST_COMPILE")(model.initial_point()),
    )
    bc.check_model(model, {"theta": stats.beta(714, 290)}, seed=1)
    assert before == (
        model.str_repr(),
        list(model.named_vars),
        model.compile_logp(mode="FAST_COMPILE")(model.initial_point()),
    )


def test_a_far_mode_in_a_users_model():
    with pm.Model() as model:
        pm.Normal("y", pm.StudentT("mu", nu=4, mu=0, sigma=1), 100, observed=750)
    result = bc.check_model(model, seed=1)
    assert result.verdict == "agree"
    assert result.summary().loc["mu", "mean"] == pytest.approx(650.5673, abs=1e-3)


@pytest.mark.slow
def test_a_spike_at_the_observation_is_found():
    with pm.Model() as model:
        mu = pm.Normal("mu", 0, 10)
        pm.NormalMixture("y", [0.5, 0.5], pm.math.stack([mu, mu]), [1e-5, 5], observed=3.3)
    weights = stats.norm.pdf(3.3, 0, np.hypot(10, [1e-5, 5]))
    found = bc.check_model(model, seed=1).parameters["mu"].reference
    assert found.mean == pytest.approx(np.average([3.3, 3.3 * 100 / 125], weights=weights))


def many_logistics():
    with pm.Model() as model:
        pm.Logistic("x", shape=70)
    return model


def test_draws_that_nothing_can_be_compared_with_are_not_summarised_under_agree():
    result = bc.check_model(many_logistics(), lambda x: stats.logistic.logpdf(x).sum(), seed=1)
    assert (result.verdict, result.withheld) == ("agree", ["draws[x]"])
    assert result.parameters["x[0]"].nuts.mean is None
    assert result.idata.posterior["x"].size


@pytest.mark.slow
def test_a_claim_that_leaves_out_a_narrow_mode():
    with pm.Model() as model:
        pm.NormalMixture("x", [0.7, 0.3], [0, 60], [1, 0.01])
        pm.Normal("z", shape=2)
    assert (
        bc.check_model(model, {"x": stats.Normal(), "z": stats.norm()}, seed=1).verdict
        == "disagree"
    )


def test_with_no_claim_and_no_reference_it_says_so():
    result = bc.check_model(many_logistics(), seed=1)
    assert result.verdict == "consistent"
    assert "only the diagnostics ran" in result.warnings[0].message
    assert "this model has 70" in str(result)


def test_bad_models_and_claims():
    with pm.Model() as discrete:
        pm.Poisson("count", 3)
    for model, claims, words in [
        (discrete, None, "count is discrete"),
        (coin(), {"thta": stats.beta(1, 1)}, "Did you mean 'theta'"),
        (coin(), {"theta": stats.beta([1, 2], 1)}, "shape"),
        (coin(), {"theta": stats.beta(-1, 1)}, "invalid"),
        (coin(), {"theta": stats.beta}, "frozen"),
        ("a model", None, "pm.Model"),
    ]:
        with pytest.raises(bc.InputError, match=words):
            bc.check_model(model, claims)


def autocorrelated(seed, rho=0.6, draws=2000):
    noise = np.random.default_rng(seed).normal(size=(4, draws + 50))
    return signal.lfilter([(1 - rho**2) ** 0.5], [1, -rho], noise)[:, 50:]


def test_draws_allow_for_autocorrelation():
    verdicts = [
        bc.check_draws(autocorrelated(seed), {"x": stats.norm()}).verdict for seed in range(40)
    ]
    assert set(verdicts) == {"consistent"}


def test_draws_catch_the_error_that_they_report_as_detectable():
    shift = bc.check_draws(autocorrelated(0), stats.norm()).detectable_error
    caught = [
        bc.check_draws(autocorrelated(seed) + shift, stats.norm()).verdict == "disagree"
        for seed in range(40)
    ]
    assert 0.05 < shift < 0.15
    assert np.mean(caught) >= 0.75  # three standard errors below the stated 90%


def test_draws_from_an_arviz_object_in_any_units():
    idata = az.from_dict(
        {"posterior": {"x": 1e-18 * autocorrelated(0), "other": np.ones((4, 2000))}}
    )
    assert bc.check_draws(idata, {"x": stats.norm(0, 1e-18)}).verdict == "consistent"
    assert bc.check_draws(idata, {"x": stats.norm(0, 1.2e-18)}).verdict == "disagree"
    assert bc.check_draws(idata, {"other": stats.norm(1, 1)}).verdict == "inconclusive"


def test_draws_show_a_wrong_correlation_and_survive_heavy_tails():
    truth = stats.multivariate_normal([0, 0], [[1, 0.5], [0.5, 1]])
    draws = truth.rvs((4, 1000), random_state=0)
    assert bc.check_draws(draws, truth).verdict == "consistent"
    assert bc.check_draws(draws, stats.multivariate_normal([0, 0])).verdict == "disagree"
    assert (
        bc.check_draws(stats.cauchy.rvs(size=(4, 1000), random_state=0), stats.cauchy()).verdict
        == "consistent"
    )


def test_assert_posterior_holds_the_evidence():
    bc.testing.assert_posterior(coin(), {"theta": stats.beta(714, 290)})
    with pytest.raises(AssertionError, match=r"(?s)not proportional.*log\s+ratio") as failure:
        bc.testing.assert_posterior(coin(), {"theta": stats.beta(713, 290)})
    assert failure.value.result.verdict == "disagree"
