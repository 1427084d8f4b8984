"""Priors given as PreliZ or PyMC objects, held to those objects' own densities."""

import numpy as np
import preliz as pz
import pymc as pm
import pytensor
import pytest

import bayescheck as bc
from bayescheck.models.parameters import REAL, ParameterSpace
from bayescheck.models.priors.objects import prior_text
from bayescheck.models.priors.text import PriorText

CONVERTED = [
    pz.AsymmetricLaplace(2, 0.1, 10),
    pz.AsymmetricLaplace(q=0.2, mu=0.1, b=3),
    pz.Beta(2, 3),
    pz.Beta(mu=0.4, sigma=0.1),
    pz.Cauchy(1, 2),
    pz.ChiSquared(3),
    pz.ExGaussian(1, 2, 3),
    pz.Exponential(3),
    pz.Exponential(scale=3),
    pz.Gamma(mu=3, sigma=2),
    pz.Gumbel(1, 2),
    pz.HalfCauchy(2),
    pz.HalfNormal(tau=3),
    pz.HalfStudentT(3, lam=2),
    pz.InverseGamma(mu=3, sigma=2),
    pz.Kumaraswamy(2, 3),
    pz.Laplace(1, 2),
    pz.Logistic(1, 2),
    pz.LogNormal(1, 2),
    pz.LogitNormal(1, tau=2),
    pz.Moyal(1, 2),
    pz.Normal(1, tau=3),
    pz.Pareto(3, 0.2),
    pz.Rice(1, 2),
    pz.Rice(b=3, sigma=2),
    pz.SkewNormal(1, 2, 3),
    pz.SkewStudentT(1, 2, 3, 4),
    pz.StudentT(3, 1, lam=2),
    pz.Triangular(0, 0.5, 4),
    pz.TruncatedNormal(1, 2, 0, np.inf),
    pz.Uniform(-1, 3),
    pz.VonMises(0.5, 2),
    pz.Wald(2, 3),
    pz.Wald(mu=2, phi=3),
    pz.Weibull(2, 3),
    pz.Truncated(pz.AsymmetricLaplace(2, 0.1, 10), 0, 5),
    pz.Mixture([pz.AsymmetricLaplace(2, 0.1, 10), pz.Normal(1, 2)], [1, 3]),
]
REFUSED = [
    pz.BetaPrime(2, 3),
    pz.BetaScaled(2, 3, 0, 5),
    pz.Frechet(2, 3),
    pz.LogLogistic(2, 3),
    pz.Poisson(2),
    pz.Censored(pz.Normal(0, 1), 0, 1),
]


def name_of(dist):
    return type(dist).__name__


@pytest.fixture(autouse=True)
def interpreted(monkeypatch):
    """PreliZ would spend a second or two compiling each density."""
    mode = pytensor.compile.Mode("py", optimizer=None)

    def function(inputs, outputs, **_):
        return pytensor.function(inputs, outputs, mode=mode, on_unused_input="ignore")

    monkeypatch.setattr("preliz.internal.distribution_helper.function", function)


def test_every_continuous_preliz_distribution_is_converted_or_refused():
    assert set(pz.distributions.all_continuous) <= set(map(type, CONVERTED + REFUSED))


@pytest.mark.slow
@pytest.mark.parametrize("dist", CONVERTED, ids=name_of)
def test_a_preliz_prior_has_its_own_density(dist):
    (prior,) = PriorText(prior_text(dist), ParameterSpace.of(x=REAL)).bind({}).priors
    x = np.array([0.25, 0.6, 0.9])
    assert prior.twin_logpdf(x) == pytest.approx(dist.logpdf(x), abs=1e-9)


@pytest.mark.parametrize("dist", REFUSED, ids=name_of)
def test_what_cannot_be_converted_is_refused_by_name(dist):
    with pytest.raises(bc.InputError, match=f"PreliZ's {name_of(dist)} is not"):
        prior_text(dist)


def test_a_preliz_distribution_needs_its_parameters():
    with pytest.raises(bc.InputError, match="all its parameters"):
        prior_text(pz.Beta())


def test_the_b_of_a_preliz_asymmetric_laplace_is_a_scale():
    result = bc.fit("normal", [4, 6, 8], sigma=2, prior=pz.AsymmetricLaplace(1, 0, 10), check=False)
    # Far above the kink the prior is exp(-mu / 10), which lowers the mean by the variance / 10.
    assert result.summary()["mean"].item() == pytest.approx(6 - 4 / 3 / 10, abs=1e-6)


def test_an_object_whose_density_is_another_is_refused(monkeypatch):
    monkeypatch.setattr(pz.Laplace, "logpdf", lambda self, x: np.log(self.b / 2) - self.b * abs(x))
    with pytest.raises(bc.InputError, match="its own log density"):
        prior_text(pz.Laplace(0, 3))


def test_a_pymc_object_whose_density_is_another_is_refused(monkeypatch):
    monkeypatch.setattr(pm, "logp", lambda _, x: pm.math.abs(x))
    with pytest.raises(bc.InputError, match="its own log density"):
        prior_text(pm.Laplace.dist(0, 3))


@pytest.mark.parametrize(
    "dist",
    [
        pz.ExGaussian(0, 1, 0.05),
        pm.ExGaussian.dist(0, 1, nu=0.05),
        pz.Beta(0.001, 0.001),
        pm.Gamma.dist(0.001, 0.001),
        pm.InverseGamma.dist(0.001, 0.001),
        pz.InverseGamma(0.001, 0.001),
        pm.Beta.dist(1e7, 1e9),
        pz.StudentT(1e6, 0, 1),
        pz.HalfStudentT(1e6, 1),
        pz.VonMises(0, 1e4),
        pz.TruncatedNormal(0, 1, 50, 60),
        pm.TruncatedNormal.dist(0, 1, lower=50),
        pm.Normal.dist(0, 1, shape=1),
    ],
    ids=name_of,
)
@pytest.mark.slow
def test_an_extreme_object_is_still_read(dist):
    PriorText(prior_text(dist), ParameterSpace.of(x=REAL)).bind({})
