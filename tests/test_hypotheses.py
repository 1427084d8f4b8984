"""Bayes factors and ranges, held to integrals of SciPy's densities."""

import numpy as np
import pytest
from scipy import integrate, stats

import bayescheck as bc
import regressions
from lattice import lattice

X = np.array([0.8, 1.9, -0.4, 1.2, 2.2, 0.3])


def test_a_fair_coin_against_every_width_of_prior():
    result = bc.fit("bernoulli", successes=60, trials=100, prior="Beta(2, 2)", null=0.5, seed=1)
    assert result.verdict == "agree"
    assert [one.width for one in result.bayes_factor.widths] == [0.25, 0.5, 1, 2, 4]
    for one in result.bayes_factor.widths:
        shape = 2 / one.width**2
        exact = stats.binom.pmf(60, 100, 0.5) / stats.betabinom.pmf(60, 100, shape, shape)
        assert (one.bf01, one.bf10) == pytest.approx((exact, 1 / exact))
    later = result.update(successes=40, trials=100).bayes_factor
    assert later.bf01 == pytest.approx(
        stats.binom.pmf(100, 200, 0.5) / stats.betabinom.pmf(100, 200, 2, 2)
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("prior", "density", "null"),
    [
        ("Cauchy(0, 0.7)", stats.cauchy(0, 0.7), 0),
        ("Laplace(1, 2)", stats.laplace(1, 2), -9),
        ("HalfNormal(1)", stats.halfnorm(), 0),
        ("Uniform(-1, 3)", stats.uniform(-1, 4), 3),
    ],
)
def test_a_mean_whose_sigma_is_unknown(prior, density, null):
    def given(mu):
        sigma = np.linspace(0.05, 25, 2500)
        heights = stats.norm.pdf(X[:, None], mu, sigma).prod(axis=0) * stats.gamma.pdf(sigma, 3)
        return integrate.trapezoid(heights, sigma)

    ends = np.clip(density.support(), -25, 25)
    whole = integrate.quad(lambda mu: given(mu) * density.pdf(mu), *ends, points=[1])[0]
    result = bc.fit("normal", X, prior=f"mu ~ {prior}; sigma ~ Gamma(3, 1)", null=null, seed=1)
    assert (result.verdict, result.bayes_factor.bf01) == (
        "agree",
        pytest.approx(given(null) / whole, rel=1e-4),
    )


def test_under_a_joint_prior_the_null_has_the_conditional_prior():
    result = bc.fit("normal", X, prior="NormalInverseGamma(1, 2, 3, 4)", null="mu=0", seed=1)
    whole = stats.multivariate_t(np.ones(6), 4 / 3 * (np.eye(6) + 1 / 2), 6).pdf(X)
    at_null = stats.multivariate_t(np.zeros(6), 5 / 3.5 * np.eye(6), 7).pdf(X)
    assert (result.verdict, result.bayes_factor.bf01) == ("agree", pytest.approx(at_null / whole))


@pytest.mark.slow
def test_a_coefficient():
    truth = regressions.problem("bernoulli", "Normal(0.2, 1.5)", np.random.default_rng(0))

    def log_density(b):
        of_prior = stats.norm.logpdf(b, [0, 0.2], [3, 1.5]).sum(axis=1)
        return of_prior + truth.log_likelihood(np.insert(b, 1, 0, axis=1))

    result = bc.fit("bernoulli", truth.table, null={"x": 0}, seed=1, **truth.options)
    exact = lattice(log_density, np.zeros(2)).log_integral - truth.log_evidence
    assert (result.verdict, result.bayes_factor.log_bf01) == (
        "agree",
        pytest.approx(exact, abs=0.01),
    )


def test_overwhelming_evidence_keeps_its_log(tmp_path):
    result = bc.fit("bernoulli", successes=9000, trials=10_000, null=0.5, seed=1)
    exact = stats.binom.logpmf(9000, 10_000, 0.5) + np.log(10_001)
    result.save(tmp_path)
    found = bc.load(tmp_path).bayes_factor
    assert (result.verdict, found.log_bf01, found.bf10) == ("agree", pytest.approx(exact), np.inf)
    assert "e1596 to 1 against theta = 0.5" in repr(result)


def test_a_null_that_the_data_rule_out():
    result = bc.fit("uniform", [1, 4], prior="Pareto(2, 1)", null=3, seed=1)
    assert (result.verdict, result.bayes_factor.bf01) == ("agree", 0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"null": 0}, "improper.*mu, sigma"),
        ({"null": 0, "prior": "mu ~ Normal(0, 1)"}, "proper prior for sigma"),
        ({"null": -1, "sigma": 1, "prior": "HalfNormal(1)"}, "value that the prior allows"),
        ({"null": "sigma=0", "prior": "NormalInverseGamma(0, 1, 1, 1)"}, "lies inside"),
        ({"null": "tau=0"}, "Unknown parameter"),
        ({"null": "zero"}, "must be numbers"),
        ({"rope": "2,1"}, "lower end and a higher"),
        ({"rope": 1}, "lower end and a higher"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(bc.InputError, match=message):
        bc.fit("normal", X, **options)


@pytest.mark.parametrize("ends", [(0.5, 1.5), (-np.inf, 0), (40, 50), (-1e9, 1e9)])
def test_the_probability_of_a_range(ends):
    result = bc.fit("normal", X, rope={"mu": ends}, seed=1)
    exact = np.diff(stats.t(5, X.mean(), stats.sem(X)).cdf(ends))[0]
    assert (result.verdict, result.parameters["mu"].prob_in_rope) == ("agree", pytest.approx(exact))
    assert result.parameters["sigma"].prob_in_rope is None
    assert result.update([1.0]).parameters["mu"].prob_in_rope is not None
