"""Factorised claims, claimed figures, and approximations."""

import numpy as np
import pymc as pm
import pytest
from scipy import stats

import bayescheck as bc

RNG = np.random.default_rng(0)
X = RNG.normal(size=(30, 4)) + RNG.normal(size=(30, 1))
Y = X @ [1, 0.3, 0, 0] + RNG.normal(size=30)
PRECISION = X.T @ X + 4 * np.eye(4)
COVARIANCE = np.linalg.inv(PRECISION)
RIDGE, SDS = COVARIANCE @ X.T @ Y, np.diag(COVARIANCE) ** 0.5
EVIDENCE = stats.multivariate_normal.logpdf(Y, cov=np.eye(30) + X @ X.T / 4)


def regression(prior=lambda: pm.Normal("w", 0, 0.5, shape=4)):
    with pm.Model() as model:
        w = prior()
        pm.Deterministic("total", w.sum())
        pm.Normal("y", X @ w, 1, observed=Y)
    return model


def lasso(penalty):
    w = np.zeros(4)
    for j in np.arange(4000) % 4:
        pull = X[:, j] @ (Y - X @ w + X[:, j] * w[j])
        w[j] = np.sign(pull) * max(abs(pull) - penalty, 0) / (X[:, j] @ X[:, j])
    return w


def normal_gamma():
    with pm.Model() as model:
        lam = pm.Gamma("lam", 3, 4)
        pm.Normal("y", pm.Normal("mu", 0, tau=lam), tau=lam, observed=[1.0, 2.0, 3.0, 4.0])
    return model


LAM = stats.gamma(5, scale=1 / 9)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("claims", "verdict"),
    [
        ({"lam": LAM, "mu": lambda lam: stats.norm(2, (5 * lam) ** -0.5)}, "agree"),
        ({"lam": LAM, "mu": lambda lam: stats.norm(2, (4 * lam) ** -0.5)}, "disagree"),
        ({"mu": stats.t(10, 2, 0.6).logpdf}, "consistent"),
        ({"mu": stats.t(11, 2, 0.6).logpdf}, "disagree"),
        ({"mu": pm.StudentT.dist(10, mu=2, sigma=0.6)}, "consistent"),
        ({"mu": pm.StudentT.dist(11, mu=2, sigma=0.6)}, "disagree"),
    ],
)
def test_factors_and_marginals(claims, verdict):
    result = bc.check_model(normal_gamma(), claims, seed=1)
    assert result.verdict == verdict, result


def test_conditionals_that_are_no_factorisation_are_refused():
    of_mu = {"mu": lambda lam: stats.norm(2, (5 * lam) ** -0.5)}
    for claims in (of_mu, of_mu | {"lam": lambda mu: LAM}):
        with pytest.raises(bc.InputError, match="check_conditionals"):
            bc.check_model(normal_gamma(), claims)


def test_a_wrong_claim_is_shown_beside_the_right_one():
    claims = {"lam": stats.gamma(5, scale=9), "mu": lambda lam: stats.norm(2, (5 * lam) ** -0.5)}
    result = bc.check_model(normal_gamma(), claims, seed=1)
    assert "lam ~ Gamma(alpha=5, beta=9)" in str(result)
    assert "lam ~ Gamma(alpha=5, beta=0.1111111)" in str(result)
    assert result.summary().loc["lam", "claim_mean"] == pytest.approx(45)
    assert {"posterior", "contours"} <= {figure.get_label() for figure in result.plot()}


@pytest.mark.slow
def test_a_further_claim_never_weakens_a_check():
    total = stats.norm(RIDGE.sum(), COVARIANCE.sum() ** 0.5)
    for scale, verdict in ((1, "consistent"), (1.001, "disagree")):
        claims = {"w": stats.multivariate_normal(RIDGE, scale * COVARIANCE), "total": total}
        assert bc.check_model(regression(), claims, seed=1).verdict == verdict


@pytest.mark.slow
@pytest.mark.parametrize(
    ("figures", "verdict"),
    [
        (
            {"map": {"w": RIDGE}, "mean": {"w": RIDGE}, "sd": {"w": SDS}, "log_evidence": EVIDENCE},
            "agree",
        ),
        (
            {
                "map": {"w": RIDGE.round(4)},
                "mean": {"w": RIDGE.round(4)},
                "log_evidence": round(EVIDENCE, 2),
            },
            "agree",
        ),
        ({"mean": {"total": RIDGE.sum()}}, "consistent"),
        ({"map": {"w": np.linalg.solve(X.T @ X + 3.9 * np.eye(4), X.T @ Y)}}, "disagree"),
        ({"mean": {"w": RIDGE + 1e-4 * SDS}}, "disagree"),
        ({"sd": {"w": np.diag(PRECISION) ** -0.5}}, "disagree"),
        ({"log_evidence": EVIDENCE + 1e-3}, "disagree"),
    ],
)
def test_claimed_figures(figures, verdict):
    result = bc.check_model(regression(), **figures, seed=1)
    assert result.verdict == verdict, result


@pytest.mark.slow
def test_a_lasso_map():
    model = regression(lambda: pm.Laplace("w", 0, 1 / 8, shape=4))
    assert 0 < np.count_nonzero(lasso(8)) < 4
    for claim, verdict in ((lasso(8), "agree"), (lasso(7.8), "disagree"), (0 * RIDGE, "disagree")):
        result = bc.check_model(model, map={"w": claim}, seed=1)
        assert result.verdict == verdict, result


@pytest.mark.slow
def test_a_lower_peak_is_no_map():
    with pm.Model() as model:
        pm.NormalMixture("x", [0.6, 0.4], [-9, 9], [1, 0.5])
        pm.Normal("z", shape=2)
    found = [bc.check_model(model, map={"x": x}, seed=1).verdict for x in (9, -9)]
    assert found == ["agree", "disagree"]


def test_figures_that_do_not_exist():
    model = regression(lambda: pm.Flat("w", shape=4))
    assert bc.check_model(model, log_evidence=-41.2, seed=1).verdict == "inconclusive"
    with pytest.raises(bc.InputError, match="shape"):
        bc.check_model(model, mean={"w": [1, 2]})


def test_a_mean_field_approximation():
    sds = np.diag(PRECISION) ** -0.5
    claim = {"w": stats.norm(RIDGE + 0.1 * SDS, sds)}
    result = bc.check_model(regression(), claim, approximate=True, seed=1)
    found, shift = result.to_dict()["approximation"], 0.1 * SDS
    kl = (shift @ PRECISION @ shift + np.linalg.slogdet(COVARIANCE)[1] - 2 * np.log(sds).sum()) / 2
    assert result.verdict == "consistent"
    assert found["kl"] == pytest.approx(kl, abs=2 * found["kl_error"])
    assert found["parameters"]["w[0]"] == pytest.approx(
        {"mean_error": 0.1, "sd_ratio": sds[0] / SDS[0]}
    )
    assert found["pareto_k"] > 0.5  # in theory 1 less the least variance ratio, about 0.7


def test_an_approximation_that_leaves_the_range():
    claim = {"lam": stats.norm(0.5, 0.25), "mu": stats.norm(2, 0.6)}
    found = bc.check_model(normal_gamma(), claim, approximate=True, seed=1).to_dict()[
        "approximation"
    ]
    assert found["kl"] is None
    assert found["outside"] == pytest.approx(stats.norm.cdf(-2), abs=0.002)
