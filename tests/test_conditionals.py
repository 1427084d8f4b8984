"""`check_conditionals`, `check_draws` against a model, and `calibrate` with a user's sampler."""

from functools import partial

import hierarchy
import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from scipy import special, stats

import bayescheck as bc

RNG = np.random.default_rng(0)
Y = np.r_[RNG.normal(-2, 1, 30), RNG.normal(2, 1, 20), RNG.normal(6, 1, 10)]


@pytest.fixture(scope="module")
def schools():
    return hierarchy.model()


@pytest.fixture(scope="module")
def mixture():
    with pm.Model() as model:
        z = pm.Categorical("z", pm.Dirichlet("w", np.ones(3)), shape=len(Y))
        pm.Normal("y", pm.Normal("mu", 0, 5, shape=3)[z], 1, observed=Y)
    return model


def chances(w, mu):
    return special.softmax(np.log(w) + stats.norm.logpdf(Y[:, None], mu), axis=1)


def of_means(z):
    precision = np.bincount(z, minlength=3) + 1 / 25
    return stats.norm(np.bincount(z, Y, 3) / precision, precision**-0.5)


def test_right_conditionals_agree(schools):
    result = bc.check_conditionals(schools, hierarchy.CONDITIONALS, seed=1)
    assert (result.verdict, result.counterexamples, result.warnings) == ("agree", {}, []), result


@pytest.mark.parametrize("n", [5, 100_000])
def test_half_an_observation_is_caught_and_named(n, tmp_path):
    y = np.random.default_rng(0).normal(3, 2, n)
    with pm.Model() as model:
        v = pm.InverseGamma("v", 2, 3)
        pm.Normal("y", pm.Normal("mu", 0, v**0.5), v**0.5, observed=y)

    def of_variance(mu, count):
        return stats.invgamma(2 + count / 2, scale=3 + (((y - mu) ** 2).sum() + mu**2) / 2)

    assert bc.check_conditionals(model, {"v": partial(of_variance, count=n + 1)}).verdict == "agree"
    result = bc.check_conditionals(model, {"v": partial(of_variance, count=n)}, seed=1)
    example = result.counterexamples["v"]
    right = of_variance(example["given"]["mu"], n + 1)
    assert result.verdict == "disagree"
    assert example["actual_log_ratio"] == pytest.approx(
        np.diff(right.logpdf(example["values"]))[0], abs=1e-6
    )
    assert f"alpha={2 + (n + 1) / 2:.7g}," in example["derived"]
    result.save(tmp_path / "s")
    assert str(bc.load(tmp_path / "s")) == str(result)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("labels", "verdict"),
    [
        (chances, "agree"),
        (lambda w, mu: stats.multinomial(1, chances(w, mu)), "agree"),
        (lambda w, mu: pm.Categorical.dist(chances(w, mu)), "agree"),
        (lambda mu: chances(np.ones(3), mu), "disagree"),
        (lambda w, mu: chances(w, 1.001 * mu), "disagree"),
        (lambda: stats.randint(0, 9), "disagree"),
        (lambda w, mu: chances(w, mu) * np.nan, "inconclusive"),
    ],
)
def test_a_mixtures_labels(mixture, labels, verdict):
    rest = {"w": lambda z: stats.dirichlet(1 + np.bincount(z, minlength=3)), "mu": of_means}
    result = bc.check_conditionals(mixture, {"z": labels} | rest, seed=1)
    assert [check.verdict for check in result.checks] == [verdict, "agree", "agree"], result


@pytest.mark.slow
def test_a_block_and_its_elements():
    precision = np.array([[2, 1.2], [1.2, 1]])
    with pm.Model() as model:
        pm.MvNormal("x", np.zeros(2), tau=precision)
    sds = np.diag(precision) ** -0.5
    for claims, verdict in [
        ({"x": lambda x: stats.norm(-1.2 * x[::-1] * sds**2, sds)}, "agree"),
        ({"x": lambda x: stats.norm(-1.2 * x[::-1] * [0.5, 0.9], sds)}, "disagree"),
        ({"x[1]": lambda x: stats.norm(-1.2 * x[0])}, "agree"),
        ({"x": stats.multivariate_normal(cov=np.linalg.inv(precision))}, "agree"),
        ({"x": stats.norm(0, sds)}, "disagree"),
    ]:
        assert bc.check_conditionals(model, claims, seed=1).verdict == verdict


@pytest.mark.slow
def test_a_range_that_depends_on_another_variable():
    with pm.Model() as model:
        pm.Uniform("b", pm.Beta("a", 1, 2), 1)
    right = {"a": lambda b: stats.uniform(0, b), "b": lambda a: stats.uniform(a, 1 - a)}
    assert bc.check_conditionals(model, right, seed=1).verdict == "agree"
    wrong = bc.check_conditionals(model, dict.fromkeys("ab", stats.uniform()), seed=1)
    assert list(wrong.counterexamples) == ["a", "b"]


@pytest.mark.slow
def test_a_change_point():
    counts, years = np.array([5, 4, 6, 3, 1, 0, 2, 1]), np.arange(8)
    with pm.Model() as model:
        k, rates = pm.DiscreteUniform("k", 1, 7), pm.Exponential("rates", 1, shape=2)
        pm.Poisson("y", pt.switch(years < k, rates[0], rates[1]), observed=counts)

    def of_k(rates, shift=0):
        means = np.where(years < years[1:, None] + shift, *rates)
        logs = stats.poisson.logpmf(counts, means).sum(axis=1)
        return stats.rv_discrete(values=(years[1:], special.softmax(logs)))

    assert bc.check_conditionals(model, {"k": of_k}, seed=1).verdict == "agree"
    assert bc.check_conditionals(model, {"k": partial(of_k, shift=1)}, seed=1).verdict == "disagree"


def test_bad_conditionals(schools):
    for claims, words in [
        ({"tau": stats.norm()}, "Did you mean 'tau2'"),
        ({"mu": lambda thta: stats.norm()}, "Did you mean 'theta'"),
        ({"mu": lambda theta: stats.norm(theta)}, "shape"),
        ({"mu": lambda theta: 1.0}, "is a float"),
        ({}, "by variable"),
    ]:
        with pytest.raises(bc.InputError, match=words):
            bc.check_conditionals(schools, claims)


@pytest.mark.slow
def test_draws_against_a_model_a_result_and_other_draws(schools):
    def run(seed, **slip):
        return hierarchy.gibbs({"y": hierarchy.EFFECTS}, np.random.default_rng(seed), **slip)

    right, wrong = run(0), run(1, extra_shape=1)
    apart = right | {"mu": np.roll(right["mu"], 4000)}  # every marginal is still right
    result = bc.check_model(schools, seed=1)
    for truth in (schools, result, result.idata, run(2)):
        found = [bc.check_draws(x, truth, seed=1) for x in (right, wrong, apart)]
        assert [one.verdict for one in found] == ["consistent", "disagree", "disagree"]
        assert "rank correlation" in found[2].checks[-1].detail
    assert bc.check_draws({"mu": right["mu"]}, result).warnings[0].code == "not-drawn"
    with pytest.raises(bc.InputError, match="none of those"):
        bc.check_draws({"other": right["mu"]}, result)


def test_draws_against_a_fit_and_its_range():
    fit = bc.fit("bernoulli", successes=1, trials=10, prior="Beta(1, 1)", check=False)
    draws = np.random.default_rng(0).beta(2, 10, (4, 1000))
    assert bc.check_draws(draws, fit).verdict == "consistent"
    draws[0, 0] = -0.01
    assert bc.check_draws(draws, fit).verdict == "disagree"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "verdict"),
    [
        ({"count": 600}, "consistent"),
        ({"count": 600, "extra_shape": 2}, "disagree"),
        ({"count": 9}, "inconclusive"),
    ],
)
def test_calibrating_a_gibbs_sampler(schools, options, verdict):
    result = bc.calibrate(
        schools, sampler=partial(hierarchy.gibbs, **options), simulations=100, seed=1
    )
    assert result.verdict == verdict, result


@pytest.mark.slow
def test_calibration_respects_an_ordering():
    with pm.Model() as model:
        x = pm.Normal("x", shape=2, transform=pm.distributions.transforms.ordered, initval=[-1, 1])
        pm.Normal("y", x, 1, observed=[0.0, 1.0])
    assert bc.calibrate(model, simulations=100, seed=1).verdict == "consistent"


def test_a_function_may_ask_for_data_and_deterministics():
    with pm.Model() as model:
        sd = pm.Deterministic("sd", pm.Gamma("lam", 2, 2) ** -0.5)
        pm.Normal("y", pm.Flat("mu"), sd, observed=Y)
    claims = {
        "lam": lambda mu, y: stats.gamma(2 + len(y) / 2, scale=1 / (2 + ((y - mu) ** 2).sum() / 2)),
        "mu": lambda sd, y: stats.norm(y.mean(), sd / len(y) ** 0.5),
    }
    assert bc.check_conditionals(model, claims, seed=1).verdict == "agree"


def test_a_log_density_whose_argument_bears_another_variables_name():
    draws = dict(zip("ax", np.random.default_rng(0).normal(size=(2, 4, 1000)), strict=True))
    claims = {"a": lambda x: -(x**2) / 2, "x": stats.norm()}
    assert bc.check_draws(draws, claims).verdict == "consistent"


def test_every_element_of_a_long_vector_is_tried():
    with pm.Model() as model:
        pm.Normal("x", shape=150)
    sds = np.where(np.arange(150) == 120, 1.1, 1)
    result = bc.check_conditionals(model, {"x": lambda x: stats.norm(0, sds)}, seed=1)
    assert result.counterexamples["x"]["variable"] == "x[120]"
