"""Priors on variances and precisions, held to sums over SciPy's density on that very scale."""

import mpmath
import numpy as np
import pytest
from scipy import stats

import bayescheck as bc
from bayescheck.models.distributions.root_inverse_gamma import RootInverseGamma

VALUES = np.array([4.1, 5.3, 3.2, 6.0, 4.8, 5.9])
LOGS = np.linspace(-14, 14, 400_001)


def mixed(x):
    return 0.3 * stats.gamma.pdf(x, 2) + 0.7 * stats.expon.pdf(x, scale=1 / 3)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("prior", "power", "pdf"),
    [
        ("1/sigma^2 ~ Gamma(3, 2)", -2, stats.gamma(3, scale=1 / 2).pdf),
        ("precision ~ ChiSquared(4)", -2, stats.chi2(4).pdf),
        ("sigma^(-2) ~ LogNormal(1, 0.5)", -2, stats.lognorm(0.5, scale=np.e).pdf),
        ("1/sigma² ~ 1/precision", -2, lambda x: 1 / x),
        ("1/variance ~ HalfFlat()", -2, np.ones_like),
        ("1/sigma^2 ~ 0.3*Gamma(2, 1) + 0.7*Exponential(3)", -2, mixed),
        ("1/sigma^2 ~ Truncated(Gamma(3, 2), 0, 1)", -2, lambda x: x**2 * np.exp(-2 * x) * (x < 1)),
        ("1/sigma ~ InverseGamma(3, 2)", -1, stats.invgamma(3, scale=2).pdf),
        ("ScaledInverseChiSquared(5, 2)", 2, lambda v: stats.chi2.pdf(10 / v, 5) / v**2),
        ("sigma^2 ~ sigma^-2", 2, lambda v: 1 / v),
    ],
)
def test_a_prior_on_another_scale(prior, power, pdf):
    x = np.exp(LOGS)
    sigma = x ** (1 / power)
    weights = pdf(x) * x * sigma**-6 * np.exp(-((VALUES - 5) ** 2).sum() / 2 / sigma**2)
    result = bc.fit("normal", values=VALUES, mu=5, prior=prior, seed=1)
    assert result.verdict == "agree"
    mean = result.parameters["sigma"].reference.mean
    assert mean == pytest.approx(np.average(sigma, weights=weights), rel=1e-4)


def test_the_joint_notations_are_one_prior():
    priors = ["NormalGamma(4, 2, 3, 6)", "NormalInverseChiSquared(4, 2, 6, 2)"]
    mu, tau = np.meshgrid(np.linspace(-3, 13, 801), np.linspace(1e-4, 6, 2001))
    weights = stats.gamma.pdf(tau, 3, scale=1 / 6) * stats.norm.pdf(mu, 4, (2 * tau) ** -0.5)
    weights *= tau**3 * np.exp(-tau * sum((x - mu) ** 2 for x in VALUES) / 2)
    for prior in priors:
        found = bc.fit("normal", values=VALUES, prior=prior, check=False).parameters
        assert found["mu"].reference.mean == pytest.approx(np.average(mu, weights=weights))
        assert found["sigma"].reference.mean == pytest.approx(
            np.average(tau**-0.5, weights=weights)
        )


@pytest.mark.parametrize(
    ("prior", "words"),
    [
        ("1/sigma^2 ~ HalfCauchy(1)", "prior on a reciprocal"),
        ("1/sigma^2 ~ Normal(0, 1)", "outside"),
        ("1/mu ~ Gamma(1, 1)", "no scale or rate"),
        ("sigma^3 ~ Gamma(1, 1)", "cannot be on 'sigma\\^3'"),
        ("ScaledInverseChiSquared(0, 1)", "nu is 0"),
        ("NormalGamma(0, 1, 2)", "beta is missing"),
    ],
)
def test_refusals(prior, words):
    with pytest.raises(bc.InputError, match=words):
        bc.fit("normal", values=VALUES, prior=prior)


@pytest.mark.parametrize("alpha", [0.6, 2, 2.5, 50, 52, 9120.5, 1e9])
def test_the_mean_of_sigma_keeps_its_digits(alpha):
    with mpmath.workdps(40):
        exact = mpmath.sqrt(3) * mpmath.gamma(mpmath.mpf(alpha) - 0.5) / mpmath.gamma(alpha)
    assert RootInverseGamma(alpha, 3.0).mean == pytest.approx(float(exact), rel=1e-13, abs=0)
