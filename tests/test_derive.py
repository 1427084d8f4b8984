"""`derive`, against updates worked by hand."""

import hierarchy
import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from scipy import stats

import bayescheck as bc

RNG = np.random.default_rng(0)
X = np.column_stack([np.ones(20), RNG.normal(3, 1, (20, 2))])
Y = X @ [1, 2, 3] + RNG.normal(size=20)
UNIT_COVARIANCE = np.linalg.inv(X.T @ X + np.eye(3) / 9)
MEAN = UNIT_COVARIANCE @ X.T @ Y
SHAPE, SCALE = 3 + 10, 2 + (Y @ Y - MEAN @ X.T @ Y) / 2


def built(build):
    with pm.Model() as model:
        build()
    return model


def by_potentials():
    p = pm.Uniform("x")
    pm.Potential("heads", 7 * pt.log(p))
    pm.Potential("tails", pt.log((1 - p) ** 3))


@pytest.mark.parametrize(
    ("build", "exact"),
    [
        (lambda: pm.Bernoulli("y", pm.Beta("x", 0.5, 2), observed=[0, 0]), stats.beta(0.5, 4)),
        (lambda: pm.Binomial("y", 10**12, pm.Beta("x", 2, 2), observed=3), stats.beta(5, 1e12 - 1)),
        (by_potentials, stats.beta(8, 4)),
        (
            lambda: pm.Poisson("y", 1e9 * pm.Exponential("x", 1), observed=4),
            stats.gamma(5, scale=1 / (1e9 + 1)),
        ),
        (lambda: pm.Gamma("x", 0.001, 0.001), stats.gamma(0.001, scale=1000)),
        (
            lambda: pm.Normal("y", 0, pm.InverseGamma("x", 2, 1) ** 0.5, observed=[1, 3]),
            stats.invgamma(3, scale=6),
        ),
        (lambda: pm.HalfNormal("x", 3), stats.halfnorm(scale=3)),
        (
            lambda: pm.Normal("y", pm.Flat("x"), 1e-3, observed=[1e6, 1e6 + 1e-3]),
            stats.norm(1e6 + 5e-4, 1e-3 / 2**0.5),
        ),
        (
            lambda: pm.LogNormal("y", pm.Normal("x", 0, 1), 1, observed=np.e**4),
            stats.norm(2, 0.5**0.5),
        ),
    ],
)
def test_a_scalars_closed_form(build, exact):
    found, levels = bc.derive(built(build)).posterior["x"], [0.6, 0.9, 0.999]
    assert found.cdf(exact.ppf(levels)) == pytest.approx(levels, abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize(
    "build",
    [
        lambda: pm.Normal("y", pm.StudentT("x", 1000, mu=0, sigma=100), 0.1, observed=1),
        lambda: pm.Poisson("y", pm.LogNormal("x", 0, 30), observed=10**6),
        lambda: pm.TruncatedNormal("x", 0, 1, lower=-5),
        lambda: pm.Potential("cut", pt.switch(pm.Normal("x") > -5, 0, -np.inf)),
        lambda: pm.NormalMixture(
            "y", [0.5, 0.5], pm.Normal("x", 0, 10) * np.ones(2), [1e-5, 5], observed=3.3
        ),
        lambda: pm.Normal("y", pm.Flat("x", shape=2).sum(), 1, observed=1),
        lambda: pm.Normal("y", pm.Normal("x"), pm.InverseGamma("v", 2, 2) ** 0.5, observed=[1, 2]),
        lambda: pm.Poisson("y", pm.Gamma("x", 2, 1, shape=2).prod(), observed=3),
    ],
)
def test_none_where_there_is_none(build):
    found = bc.derive(built(build))
    assert found.posterior is None
    assert "posterior none" in " ".join(str(found).split())


@pytest.mark.slow
@pytest.mark.parametrize("spelling", ["variance", "precision", "sd"])
def test_normal_inverse_gamma_however_it_is_spelt(spelling):
    with pm.Model() as model:
        if spelling == "variance":
            sd = pm.InverseGamma("s", 3, 2) ** 0.5
        elif spelling == "precision":
            sd = pm.Gamma("s", 3, 2) ** -0.5
        else:
            sd = pm.HalfFlat("s")
            pm.Potential("prior", pm.logp(pm.InverseGamma.dist(3, 2), sd**2) + pt.log(2 * sd))
        a, b = pm.Normal("a", 0, 3 * sd), pm.Normal("b", 0, 3 * sd, shape=2)
        pm.Normal("y", a + X[:, 1:] @ b, sd, observed=Y)
    found = bc.derive(model).posterior
    s = {"variance": 4, "precision": 1 / 4, "sd": 2}[spelling]
    below = stats.invgamma.cdf(4, SHAPE, scale=SCALE)
    assert found["s"].cdf(s) == pytest.approx(1 - below if spelling == "precision" else below)
    assert found["a", "b"](s=s).cov == pytest.approx(4 * UNIT_COVARIANCE)
    result = bc.check_model(model, found, seed=1)
    exact = stats.t(2 * SHAPE, MEAN[0], (UNIT_COVARIANCE[0, 0] * SCALE / SHAPE) ** 0.5)
    assert result.verdict == "agree", result
    assert result.parameters["a"].reference.upper == pytest.approx(exact.ppf(0.975))
    if spelling != "sd":  # there the prior is a Potential on a flat one
        marginal = stats.multivariate_t(shape=2 / 3 * (np.eye(20) + 9 * X @ X.T), df=6)
        assert result.log_evidence == pytest.approx(marginal.logpdf(Y))


@pytest.mark.slow
def test_independent_blocks_and_rows_of_shares():
    counts = np.array([[5, 3, 2], [0, 1, 9]])
    with pm.Model() as model:
        pm.Multinomial("moves", 10, pm.Dirichlet("P", np.ones((2, 3))), observed=counts)
        pm.Poisson("y", pm.Gamma("rate", 2, 1, shape=3), observed=[1, 5, 9])
        pm.Normal("z", pm.Normal("m", shape=2), observed=[2, 4])
    derived = bc.derive(model)
    found = derived.posterior
    assert np.array([row.alpha for row in found["P"]]) == pytest.approx(counts + 1)
    assert found["rate"].mean() == pytest.approx([1.5, 3.5, 5.5])
    assert found["m"].mean() == pytest.approx([1, 2])
    assert "rate ~ Gamma(alpha=[3, 7, 11], beta=[2, 2, 2])" in str(derived)
    assert bc.check_model(model, found, seed=1).verdict == "agree"


@pytest.mark.slow
def test_a_large_ill_conditioned_normal():
    x = np.linspace(0, 10, 150)
    kernel, y = np.exp(-np.abs(x[:, None] - x)), np.sin(x)
    with pm.Model() as model:
        pm.Normal("y", pm.MvNormal("f", 0 * x, kernel), 0.3, observed=y)
    gain = kernel @ np.linalg.inv(kernel + 0.09 * np.eye(150))
    found = bc.derive(model).posterior["f"]
    assert found.mean == pytest.approx(gain @ y, abs=1e-9)
    assert found.cov == pytest.approx(kernel - gain @ kernel, abs=1e-9)


def test_full_conditionals(tmp_path):
    derived, theta = bc.derive(hierarchy.model()), np.arange(8.0)
    assert derived.posterior is None
    for name, given in (
        ("tau2", {"mu": 0.7, "theta": theta}),
        ("mu", {"tau2": 9, "theta": theta}),
        ("theta", {"mu": 0.7, "tau2": 9}),
    ):
        found, exact = derived.conditional(name, **given), hierarchy.CONDITIONALS[name](**given)
        assert found.dist.name == exact.dist.name
        assert np.array(found.stats()) == pytest.approx(np.array(exact.stats()))
    assert derived.conditional("theta[1]", mu=0, tau2=100).mean() == pytest.approx(4)
    with pytest.raises(bc.InputError, match="depends on theta"):
        derived.conditional("tau2", mu=0.7)
    with pytest.raises(bc.InputError, match="zero at those values"):
        derived.conditional("theta", mu=0, tau2=-1)
    derived.save(tmp_path / "s")
    assert str(bc.load(tmp_path / "s")) == str(derived)


@pytest.mark.slow
def test_conditionals_of_labels_and_of_what_has_none():
    y = np.array([-1.0, 0.2, 2.5])
    with pm.Model() as model:
        z, mu = pm.Bernoulli("z", 0.3, shape=3), pm.Laplace("mu", 0, 2, shape=2)
        pm.Normal("y", mu[z], 1, observed=y)
    derived = bc.derive(model)
    odds = 0.3 * stats.norm.pdf(y, 2) / (0.7 * stats.norm.pdf(y, -1))
    assert derived.conditional("z", mu=[-1, 2]).mean() == pytest.approx(odds / (1 + odds))
    assert derived.conditional("mu", z=[0, 1, 1]) is None
