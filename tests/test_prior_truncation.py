"""The mass that a truncation keeps, by both routes, and fits under priors that were once wrong."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import mpmath as mp
import numpy as np
import pytest
from scipy import integrate, stats

import bayescheck as bc
from bayescheck.analysis.backend.built_in import prior_alone
from bayescheck.models.parameters import REAL, ParameterSpace
from bayescheck.models.priors import truncation
from bayescheck.models.priors.text import PriorText

TOLERANCE = 1e-10
"""Of a log mass: a tenth of what a fit allows."""


def read(text):
    return PriorText(text, ParameterSpace.of(x=REAL)).bind({}).priors[0]


def gamma(a, lower, upper):
    return mp.gammainc(a, lower, upper, regularized=True)


def beta(a, b, lower, upper):
    return mp.betainc(a, b, lower, upper, regularized=True)


def t_tail(nu, z):
    return beta(nu / 2, 0.5, 0, nu / (nu + mp.mpf(z) ** 2)) / 2


def integral(pdf, lower, upper):
    return mp.quad(lambda x: pdf(x) / pdf(upper), mp.linspace(lower, upper, 9)) * pdf(upper)


MASSES = {
    "Normal(0, 1), 50, 60": lambda: mp.ncdf(-50) - mp.ncdf(-60),
    "Normal(0, 1), upper=-1000": lambda: mp.ncdf(-1000),
    "Normal(0, 1), 0.5, 0.500000001": lambda: mp.ncdf(0.500000001) - mp.ncdf(0.5),
    "Normal(0.3, 1e-12), 0, 1": lambda: 1,
    "Normal(0, 1e12), 0, 1": lambda: mp.ncdf(1 / mp.mpf(1e12)) - 0.5,
    "Gamma(2, 1), 900, inf": lambda: gamma(2, 900, mp.inf),
    "Gamma(0.001, 0.001), 0, 5": lambda: gamma(0.001, 0, 0.005),
    "Gamma(1e5, 1), 0, 98000": lambda: gamma(1e5, 0, 98000),
    "InverseGamma(0.001, 0.001), lower=1": lambda: gamma(0.001, 0, 0.001),
    "Beta(0.001, 0.001), 0, 0.7": lambda: beta(0.001, 0.001, 0, 0.7),
    "Beta(2, 0.5), 0.5, 1": lambda: beta(2, 0.5, 0.5, 1),
    "Beta(2, 5000), 0.9, 1": lambda: beta(5000, 2, 0, 1 - mp.mpf(0.9)),
    "Beta(1e12, 1e12), 0, 0.5": lambda: 0.5,
    "Beta(0.001, 1e6), 0, 1e-6": lambda: beta(0.001, 1e6, 0, 1e-6),
    "StudentT(3, 0, 1e-5), lower=0": lambda: 0.5,
    "StudentT(0.01, 0, 1), lower=1e9": lambda: t_tail(0.01, 1e9),
    "StudentT(1e9, 0, 1), lower=0": lambda: 0.5,
    "HalfStudentT(3, 2), lower=1": lambda: 2 * t_tail(3, 0.5),
    "Cauchy(0, 1), lower=1e12": lambda: mp.acot(1e12) / mp.pi,
    "Weibull(0.001, 1), 0, 2": lambda: 1 - mp.exp(-(mp.mpf(2) ** 0.001)),
    "Weibull(3, 1), lower=20": lambda: mp.exp(-8000),
    "Kumaraswamy(2, 3), 0, 1e-6": lambda: 1 - (1 - mp.mpf(1e-6) ** 2) ** 3,
    "Kumaraswamy(2, 0.001), 0.5, 1": lambda: mp.mpf(0.75) ** 0.001,
    "Pareto(0.01, 1), lower=10": lambda: mp.mpf(10) ** -0.01,
    "Gumbel(0, 1), upper=-8": lambda: mp.exp(-mp.exp(8)),
    "Moyal(0, 1), lower=2000": lambda: mp.erf(mp.exp(-1000) / mp.sqrt(2)),
    "Laplace(0, 1), -1, 900": lambda: 1 - mp.exp(-1) / 2,
    "LogitNormal(0, 500), 0.5, 1": lambda: 0.5,
    "SkewStudentT(0.01, 0.01), lower=0": lambda: 0.5,
    "SkewNormal(1e6, 0, 1), upper=0": lambda: mp.acot(1e6) / mp.pi,
    "SkewNormal(10, 0, 1), -5, -4.9": lambda: integral(
        lambda x: 2 * mp.npdf(x) * mp.ncdf(10 * x), -5, -4.9
    ),
    "Rice(0, 1), lower=50": lambda: mp.exp(-1250),
    "VonMises(3, 100), -3.1, -3": lambda: integral(
        lambda x: mp.exp(100 * mp.cos(x - 3)) / (2 * mp.pi * mp.besseli(0, 100)), -3.1, -3
    ),
    "Triangular(0, 4, 1), 0.5, 2": lambda: 1 - mp.mpf(1) / 16 - mp.mpf(1) / 3,
    "TruncatedNormal(0, 1, lower=1), upper=2": lambda: mp.ncdf(2) - mp.ncdf(1),
}


@pytest.mark.parametrize("inside", MASSES)
@mp.workdps(40)
def test_both_routes_find_the_mass(inside):
    (part,) = read(f"Truncated({inside})").components
    right = pytest.approx(float(mp.log(MASSES[inside]())), rel=TOLERANCE, abs=TOLERANCE)
    assert part.log_mass == right
    assert truncation.twin_log_mass(part.twin, part.support) == right


def test_a_wrong_mass_parts_the_density_from_its_twin():
    prior = read("Truncated(Normal(0, 1), 50, 60)")
    (part,) = prior.components
    wrong = replace(prior, components=(replace(part, log_mass=part.log_mass + 1e-3),))
    x = np.array([50.01])
    compiled = prior_alone(wrong).natural.log(wrong.support.to_free(x))
    assert wrong.twin_logpdf(x) - compiled == pytest.approx(1e-3)


def test_the_twin_abstains_where_it_has_no_digits():
    assert np.isnan(read("Truncated(Normal(0, 1), lower=1e6)").twin_logpdf(np.array([1e6 + 1e-6])))
    steps = read("0.5*Uniform(0, 0.1) + 0.5*Uniform(0, 1)")
    found = steps.twin_logpdf(np.array([0.05, 0.1, 2]))
    assert found == pytest.approx([np.log(5.5), np.nan, -np.inf], nan_ok=True)


def test_threads_keep_their_own_masses():
    def log_mass(i):
        return read(f"Truncated(Cauchy({i}, 1), 0, 5)").components[0].log_mass

    places = np.arange(64)
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(log_mass, places))
    assert found == pytest.approx(np.log((np.arctan(5 - places) + np.arctan(places)) / np.pi))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("prior", "value", "sigma", "logpdf", "bulk"),
    [
        ("SkewNormal(mu=0, sigma=1, alpha=10)", -3, 0.1, stats.skewnorm(10).logpdf, (-2.5, -0.5)),
        ("ExGaussian(0, 1, 0.05)", 0, 10, stats.exponnorm(0.05).logpdf, (-10, 10)),
        ("Rice(0, 1)", 100, 1, stats.rayleigh.logpdf, (40, 60)),
        ("Truncated(Normal(0, 1), 50, 60)", 55, 1, stats.norm.logpdf, (50, 51)),
        ("Truncated(Gamma(2, 1), 900, inf)", 905, 1, stats.gamma(2).logpdf, (900, 915)),
    ],
)
def test_a_posterior_where_pymcs_density_fails(prior, value, sigma, logpdf, bulk):
    x = np.linspace(*bulk, 20_001)
    log_joint = logpdf(x) + stats.norm.logpdf(value, x, sigma)
    joint = np.exp(log_joint - log_joint.max())
    mean = integrate.simpson(x * joint) / integrate.simpson(joint)
    result = bc.fit("normal", value, sigma=sigma, prior=prior, seed=1)
    assert result.verdict == "agree"
    assert result.summary()["mean"].item() == pytest.approx(mean, abs=1e-6)


@pytest.mark.slow
def test_a_tiny_truncated_prior():
    prior = "Truncated(StudentT(3, 0, 1e-5), lower=0)"
    result = bc.fit("poisson", 3, exposure=1e5, prior=prior, seed=1)
    mass, first = (
        integrate.quad(lambda y, p=p: y**p * np.exp(-y) * stats.t.pdf(y, 3), 0, np.inf)[0]
        for p in (3, 4)
    )
    assert result.verdict == "agree"
    assert result.summary()["mean"].item() == pytest.approx(1e-5 * first / mass, rel=1e-6)
