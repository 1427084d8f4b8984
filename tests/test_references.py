"""References for users' models: importance sampling, and hard posteriors."""

import arviz as az
import hierarchy
import numpy as np
import pymc as pm
import pymc.dims as pmd
import pytensor
import pytensor.tensor as pt
import pytest
from scipy import stats

import bayescheck as bc
from bayescheck.analysis.references.importance.proposal import Proposal

TAU = np.geomspace(1e-5, 1e3, 1500)


def reference(result, name):
    return result.parameters[name].reference


def assert_holds(found, mean, sd):
    """Twice the stated error is six standard errors."""
    assert found.error < 0.01
    assert abs(found.mean - mean) <= (2 * found.error + 1e-6) * sd
    assert abs(found.sd - sd) <= (2 * found.error + 1e-6) * sd


@pytest.fixture(scope="module")
def schools():
    return bc.check_model(hierarchy.model(), seed=1)


def test_a_hierarchy_against_its_one_dimensional_integral(schools):
    prior = stats.invgamma.logpdf(TAU**2, hierarchy.A, scale=hierarchy.B) + np.log(2 * TAU)
    evidence, moments = hierarchy.exact(TAU, prior, hierarchy.PRIOR_SD)
    assert (schools.verdict, reference(schools, "mu").method) == ("agree", "importance")
    for name in ("mu", "tau2", "theta[0]"):
        assert_holds(reference(schools, name), *moments[name])
    error = schools.to_dict()["log_evidence_error"]
    assert schools.log_evidence == pytest.approx(evidence, abs=2 * error)


def test_idata_keeps_labels_and_serves_loo(schools):
    idata = schools.idata
    assert list(idata.posterior["theta"].school) == list("ABCDEFGH")
    assert idata.observed_data["y"].sel(school="G") == 18
    terms = stats.norm.logpdf(hierarchy.EFFECTS, idata.posterior["theta"], hierarchy.ERRORS)
    assert idata.log_likelihood["y"].to_numpy() == pytest.approx(terms)
    assert -33 < az.loo(idata).elpd < -29


@pytest.mark.slow
def test_a_saved_result_still_answers(schools, tmp_path):
    schools.save(tmp_path / "s")
    loaded = bc.load(tmp_path / "s")
    assert loaded.to_dict() == schools.to_dict()
    assert loaded.idata.equals(schools.idata)
    assert loaded.probability("mu", above=3) == pytest.approx(
        schools.probability("mu", above=3), abs=1e-4
    )
    assert [f.get_label() for f in loaded.plot()] == [f.get_label() for f in schools.plot()]


@pytest.mark.slow
def test_the_centred_eight_schools():
    with pm.Model() as model:
        mu, tau = pm.Normal("mu", 0, 5), pm.HalfCauchy("tau", 5)
        theta = pm.Normal("theta", mu, tau, shape=8)
        pm.Normal("y", theta, hierarchy.ERRORS, observed=hierarchy.EFFECTS)
    result = bc.check_model(model, seed=1)
    _, moments = hierarchy.exact(TAU, stats.halfcauchy.logpdf(TAU, scale=5), 5)
    assert result.verdict == "agree", result
    assert "non-centred" in [warning.code for warning in result.warnings]
    assert reference(result, "tau").map is None  # the density has a pole
    for name in ("mu", "tau", "theta[0]"):
        assert_holds(reference(result, name), *moments[name])


def test_a_proposal_with_a_wrong_density_is_caught(tamper):
    tamper(Proposal, "log_density", lambda logs: logs + 0.5)
    result = bc.check_model(hierarchy.model(), seed=1)
    assert [c.name for c in result.checks if c.applies and not c.passed] == ["evidence"]


@pytest.mark.slow
def test_far_modes_are_weighed():
    with pm.Model() as model:
        x = pm.NormalMixture("x", [0.8, 0.2], [-10, 15], [1, 0.2])
        pm.Normal("z", x, shape=2)
    result = bc.check_model(model, seed=1)
    assert result.verdict == "agree", result
    assert result.probability("x", above=0) == pytest.approx(0.2, abs=0.005)
    assert_holds(reference(result, "x"), -5, (0.8 * 101 + 0.2 * 225.04 - 25) ** 0.5)
    assert (result.idata.posterior["x"] > 0).mean() == pytest.approx(0.2, abs=0.01)


@pytest.mark.slow
def test_a_tail_too_heavy_for_moments_keeps_its_quantiles():
    with pm.Model() as model:
        pm.Cauchy("x", 0, 1)
        pm.Logistic("z", shape=2)
    result = bc.check_model(model, seed=1)
    found = reference(result, "x")
    assert (found.mean, found.sd) == (None, None)
    assert found.upper == pytest.approx(stats.cauchy.ppf(0.975), rel=0.1)


@pytest.mark.slow
def test_an_improper_posterior_gets_no_reference():
    with pm.Model() as model:
        pm.Normal("y", pm.Flat("x", shape=3).sum(), 1, observed=[1.0])
    result = bc.check_model(model, draws=100, tune=100, seed=1)
    assert (result.verdict, result.posterior, result.log_evidence) == ("inconclusive", {}, None)


def test_deterministics_have_reference_figures():
    with pm.Model() as model:
        p = pm.Beta("p", 2, 2)
        pm.Binomial("y", 20, p, observed=13)
        pm.Deterministic("odds", p / (1 - p))
        pm.Deterministic("high", p > 0.6)
        pm.Deterministic("fixed", pt.constant(3.0))
        pm.Deterministic("many", p * np.arange(5000))
    result, odds = bc.check_model(model, seed=1), stats.betaprime(15, 9)
    assert result.verdict == "agree", result
    assert_holds(reference(result, "odds"), odds.mean(), odds.std())
    assert result.posterior["odds"].cdf(2) == pytest.approx(odds.cdf(2), abs=0.005)
    assert result.probability("high", above=0) == pytest.approx(
        stats.beta.sf(0.6, 15, 9), abs=0.005
    )
    assert result.probability("high", below=0) == 0
    assert (reference(result, "fixed").mean, reference(result, "fixed").sd) == (3, 0)
    assert [warning.code for warning in result.warnings] == ["large-deterministic"]
    assert result.log_evidence == pytest.approx(stats.betabinom.logpmf(13, 20, 2, 2))


def triangle():
    with pm.Model() as model:
        x, y = pm.Uniform("x"), pm.Uniform("y")
        pm.Potential("inside", pt.switch(x + y < 1, 0, -np.inf))
    return model


def nested():
    with pm.Model() as model:
        pm.Uniform("y", pm.Beta("x", 1, 2), 1)
    return model


@pytest.mark.slow
@pytest.mark.parametrize(("model", "y"), [(triangle, stats.beta(1, 2)), (nested, stats.beta(2, 1))])
def test_dependence_through_the_support(model, y):
    result = bc.check_model(model(), {"x": stats.beta(1, 2), "y": y}, seed=1)
    assert result.verdict == "consistent", result
    assert_holds(reference(result, "x"), 1 / 3, 18**-0.5)
    assert bc.check_model(model(), {"x": stats.beta(1, 2.2), "y": y}, seed=1).verdict == "disagree"


@pytest.mark.slow
@pytest.mark.parametrize("unit", [1, 1e4])
def test_a_bound_that_the_data_set(unit):
    y = np.random.default_rng(0).uniform(0, 7 * unit, 50)
    with pm.Model() as model:
        pm.Uniform("y", 0, pm.Pareto("b", 2, 1), observed=y)
    exact = stats.pareto(52, scale=y.max())
    result = bc.check_model(model, {"b": exact}, seed=1)
    assert result.verdict == "agree", result
    assert_holds(reference(result, "b"), exact.mean(), exact.std())
    assert reference(result, "b").map == pytest.approx(y.max())


@pytest.mark.slow
@pytest.mark.parametrize(
    "claim",
    [stats.multivariate_normal([0, 3]), stats.norm([0, 3]), pm.MvNormal.dist([0, 3], np.eye(2))],
)
def test_a_claim_that_ignores_an_ordering(claim):
    with pm.Model() as model:
        pm.Normal("x", [0, 3], transform=pm.distributions.transforms.ordered)
    result = bc.check_model(model, {"x": claim}, seed=1)
    assert (result.verdict, result.log_evidence) == ("disagree", None)


@pytest.mark.slow
def test_one_transformed_variable_does_not_excuse_the_others_ranges():
    with pm.Model() as model:
        pm.Dirichlet("w", [2, 3])
        pm.HalfNormal("s")
    claims = {"w": stats.dirichlet([2, 3]), "s": stats.truncnorm(-0.001, np.inf)}
    assert bc.check_model(model, claims, seed=1).verdict == "disagree"


@pytest.mark.slow
def test_a_wishart():
    y = np.random.default_rng(0).normal(size=(10, 2))
    with pm.Model() as model:
        pm.MvNormal("y", np.zeros(2), tau=pm.Wishart("W", 4, np.eye(2)), observed=y)
    exact = stats.wishart(14, np.linalg.inv(np.eye(2) + y.T @ y))
    result = bc.check_model(model, {"W": exact}, seed=1)
    assert result.verdict == "agree", result
    assert_holds(reference(result, "W[0,1]"), exact.mean()[0, 1], exact.var()[0, 1] ** 0.5)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_an_interpolated_prior():
    with pm.Model() as model:
        pm.Interpolated("x", np.array([0.0, 1, 3]), np.array([0.0, 1, 0]))
    exact, result = stats.triang(1 / 3, scale=3), bc.check_model(model, seed=1)
    assert result.verdict == "agree", result
    assert_holds(reference(result, "x"), exact.mean(), exact.std())


def test_labelled_axes():
    with pm.Model(coords={"g": list("abc")}) as model:
        x = pmd.Normal("x", 0, 1, dims="g")
        pmd.Normal("y", x, 1, observed=pmd.as_xtensor(np.array([1.0, 2, 3]), dims=("g",)))
    result = bc.check_model(model, {"x": stats.norm([0.5, 1, 1.5], 0.5**0.5)}, seed=1)
    assert result.verdict == "agree", result
    assert result.idata.log_likelihood["y"].dims == ("chain", "draw", "g")


@pytest.mark.slow
def test_a_model_in_single_precision():
    y = np.random.default_rng(0).normal(3, 1, 40)
    with pytensor.config.change_flags(floatX="float32"), pm.Model() as model:
        pm.Normal("y", pm.Normal("mu", 0, 10), 1, observed=y)
    found = [
        bc.check_model(model, stats.norm(y.sum() / n, n**-0.5), seed=1).verdict for n in (40.01, 41)
    ]
    assert found == ["agree", "disagree"]


@pytest.mark.slow
def test_a_lone_uniform_has_no_modes():
    for upper in (1, 5):
        with pm.Model() as model:
            pm.Uniform("x", 0, upper)
        result = bc.check_model(model, seed=1)
        assert (result.verdict, result.warnings) == ("agree", []), result
        assert reference(result, "x").map_kind == "none"


def test_what_has_no_one_density_or_no_gradient_is_refused():
    with pm.Model() as batched:
        y = pm.Minibatch(np.arange(100.0), batch_size=10)
        pm.Normal("y", pm.Normal("mu"), 1, observed=y, total_size=100)
    opaque = pytensor.wrap_py(itypes=[pt.dscalar], otypes=[pt.dscalar])(lambda x: np.asarray(x**2))
    with pm.Model() as black_box:
        pm.Normal("y", opaque(pm.Normal("mu")), 1, observed=1.0)
    for model, words in ((batched, "Minibatch"), (black_box, "no gradient")):
        with pytest.raises(bc.InputError, match=words):
            bc.check_model(model)


@pytest.mark.slow
def test_changing_the_data_afterwards_changes_no_result():
    with pm.Model() as model:
        x = pm.Data("x", np.array([1.0, 2.0]))
        pm.Normal("y", x * pm.Normal("b"), 1, observed=pm.Data("seen", np.array([1.0, 3.0])))
    result = bc.check_model(model, seed=1)
    pm.set_data({"x": [9.0, 9.0], "seen": [0.0, 0.0]}, model=model)
    terms = stats.norm.logpdf([1, 3], result.idata.posterior["b"].to_numpy()[..., None] * [1, 2])
    assert result.idata.log_likelihood["y"].to_numpy() == pytest.approx(terms)


@pytest.mark.slow
def test_an_angle_and_a_matrix_with_fixed_entries():
    with pm.Model() as model:
        pm.VonMises("t", 0, 3)
        pm.LKJCorr("c", n=2, eta=2)
    result = bc.check_model(model, seed=1)
    assert result.verdict == "agree", result
    assert_holds(reference(result, "t"), 0, stats.vonmises_line.std(3))
    assert_holds(reference(result, "c[1,0]"), 0, 5**-0.5)


def test_a_prior_whose_draws_overflow():
    with pm.Model() as model:
        pm.Normal("y", 0, pm.InverseGamma("v", 1e-4, 1e-4) ** 0.5, observed=np.ones(10))
    assert bc.check_model(model, stats.invgamma(5.0001, scale=5.0001), seed=1).verdict == "agree"
