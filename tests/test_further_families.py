"""Families of several parameters, and censoring. Those of one are in the common battery."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import bayescheck as bc
from lattice import lattice

CASES = {
    "student-t": (("mu", "sigma", "nu"), lambda m, s, nu: stats.t(nu, m, s), {}),
    "student-t with nu": (("mu", "sigma"), lambda m, s: stats.t(3, m, s), {"nu": 3}),
    "negative-binomial": (("mu", "alpha"), lambda m, a: stats.nbinom(a, a / (a + m)), {}),
    "weibull": (("alpha", "beta"), lambda a, b: stats.weibull_min(a, scale=b), {}),
    "weibull censored": (("alpha", "beta"), lambda a, b: stats.weibull_min(a, scale=b), {}),
    "lognormal censored": (("mu", "sigma"), lambda m, s: stats.lognorm(s, scale=np.exp(m)), {}),
    "gamma censored": (("rate",), lambda r: stats.gamma(2, scale=1 / r), {"shape": 2}),
    "exponential censored": (("rate",), lambda r: stats.expon(scale=1 / r), {}),
    "pareto censored": (("alpha",), lambda a: stats.pareto(a, scale=2), {"minimum": 2}),
}


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_figures_match_a_lattice_of_scipys_density(case, tmp_path):
    names, sampling, constants = CASES[case]
    x = sampling(*[1.5] * len(names)).rvs(40, random_state=0)
    censored = (x > np.quantile(x, 0.7)) & ("censored" in case)
    x = np.where(censored, np.quantile(x, 0.7), x)

    def log_likelihood(logs):
        each = sampling(*np.exp(logs).T[..., None])
        ended = each.logpmf(x) if case == "negative-binomial" else each.logpdf(x)
        return np.where(censored, each.logsf(x), ended).sum(axis=1)

    truth = lattice(
        lambda u: log_likelihood(u) + stats.norm(0.5, 0.7).logpdf(u).sum(axis=1),
        np.zeros(len(names)),
        31,
    )
    prior = "; ".join(f"{name} ~ LogNormal(0.5, 0.7)" for name in names)
    bounds = {"censored": censored} if censored.any() else {}
    options = {"prior": prior, "seed": 1, **constants}
    result = bc.fit(case.split()[0], x, **bounds, **options)
    (means, sds), found = truth.moments(np.exp(truth.points)), result.summary()
    within = 0.01 if len(names) > 2 else 1e-4
    assert result.verdict == "agree"
    assert found["mean"].to_numpy() / sds == pytest.approx(means / sds, abs=within)
    assert found["sd"].to_numpy() == pytest.approx(sds, rel=within)
    assert result.log_evidence == pytest.approx(truth.log_integral, abs=within)
    best = optimize.minimize(lambda u: -log_likelihood(u[None])[0], truth.mode)
    assert found["mle"].to_numpy() == pytest.approx(np.exp(best.x), rel=1e-4)
    chance = truth.weights @ sampling(*np.exp(truth.points).T).cdf(3)
    result.save(tmp_path)
    assert bc.load(tmp_path).predictive().cdf(3) == pytest.approx(chance, abs=within)
    first, later = (
        {k: v[part] for k, v in {"values": x, **bounds}.items()}
        for part in (slice(9), slice(9, None))
    )
    updated = bc.fit(case.split()[0], check=False, **first, **options).update(seed=1, **later)
    assert updated.log_evidence == pytest.approx(result.log_evidence, abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize(("family", "known"), [("lognormal", {}), ("gamma", {"shape": 2})])
def test_parts_of_sorted_lifetimes_may_be_all_censored_or_not_at_all(family, known):
    x = np.sort(stats.gamma(2).rvs(2100, random_state=0))
    assert bc.fit(family, np.minimum(x, 1.5), censored=x > 1.5, seed=1, **known).verdict == "agree"


def test_censored_exponential_lifetimes_stay_conjugate():
    result = bc.fit(
        "exponential", [2, 3, 10, 10], censored=[0, 0, 1, 1], prior="Gamma(2, 5)", seed=1
    )
    assert (result.verdict, result.record["posterior"]) == ("agree", "Gamma(alpha=4, beta=30)")
    assert result.update([4]).record["posterior"] == "Gamma(alpha=5, beta=34)"


@pytest.mark.parametrize("prior", [None, "alpha ~ Gamma(3, 2)"])
def test_an_update_under_a_default_that_follows_the_data_is_one_fit_on_all(prior):
    first, later, options = [3, 5, 9, 4], [40, 70, 55], {"prior": prior, "check": False}
    updated = bc.fit("weibull", first, **options).update(later)
    whole = bc.fit("weibull", first + later, **options)
    assert updated.log_evidence == pytest.approx(whole.log_evidence, abs=1e-6)


def test_a_default_prior_follows_the_units():
    x = stats.weibull_min(2).rvs(20, random_state=0)
    one, other = (bc.fit("weibull", x * unit, check=False).summary()["mean"] for unit in (1, 1e9))
    assert (other / one).tolist() == pytest.approx([1, 1e9], rel=1e-5)


def test_rows_are_gathered_from_dask():
    table = pd.DataFrame({"x": stats.weibull_min(2).rvs(50, random_state=0)})
    whole, parts = (bc.fit("weibull", x, check=False) for x in (table, dd.from_pandas(table, 3)))
    assert parts.log_evidence == whole.log_evidence


def test_no_mle_is_given_where_the_likelihood_rises_for_ever():
    result = bc.fit("negative-binomial", [4, 5, 5, 6, 5, 4], seed=1)
    assert (result.verdict, result.parameters["alpha"].mle) == ("agree", None)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("family", "prior", "infinite"),
    [
        ("student-t", "nu ~ Truncated(HalfCauchy(5), lower=1)", ["mean[nu]", "sd[nu]"]),
        ("weibull", "beta ~ 1/beta", ["mean[beta]", "sd[beta]"]),
    ],
)
def test_a_moment_is_not_given_if_a_faint_tail_makes_it_infinite(family, prior, infinite):
    x = np.abs(stats.t(2).rvs(2500, random_state=0))
    result = bc.fit(family, x, prior=prior, check=False, seed=1)
    assert result.withheld == infinite
    assert result.posterior[infinite[0][5:-1]].mean is None


@pytest.mark.parametrize(
    ("family", "options", "message"),
    [
        ("student-t", {"values": [1, 1, 1, 1, 2]}, "improper.*4 of the 5"),
        ("student-t", {"values": [1, 2, 4], "prior": "nu ~ HalfFlat()"}, "improper"),
        ("weibull", {"values": [1, 2, 4], "prior": "beta ~ HalfFlat()"}, "improper"),
        ("weibull", {"values": []}, "at least one"),
        ("exponential", {"values": [1, 2], "censored": [1, 1]}, "improper"),
        ("lognormal", {"values": [1, 2, 3], "censored": [0, 1, 1]}, "improper"),
        ("poisson", {"values": [1, 2], "censored": [0, 1]}, "--censored"),
        ("uniform", {"values": [1, 7], "prior": "Uniform(0, 5)"}, "below 5, but one value is 7"),
        ("pareto", {"values": [1, 7], "minimum": 2}, "below --minimum"),
        ("mvnormal", {"values": np.eye(3)}, "improper"),
        ("mvnormal", {"values": [[1, 2], [2, 4], [4, 8]]}, "1 is a combination of 0"),
        ("mvnormal", {"values": [1, 2, 3]}, "one row an observation"),
        (
            "mvnormal",
            {"values": np.eye(2), "prior": "NormalInverseWishart(0, 1, -1, 3)"},
            "definite",
        ),
        ("mvnormal", {"values": np.eye(2), "prior": "Normal(0, 1)"}, "NormalInverseWishart"),
    ],
)
def test_refusals(family, options, message):
    with pytest.raises(bc.InputError, match=message):
        bc.fit(family, **options)


@pytest.mark.slow
def test_the_multivariate_normal_matches_scipys_draws_and_a_chain_of_predictions(tmp_path):
    x = stats.multivariate_normal([1, 200], [[1, 18], [18, 400]]).rvs(25, random_state=0)
    table, psi = pd.DataFrame(x, columns=["a", "b"]), np.array([[2.0, 5], [5, 300]])
    prior = f"NormalInverseWishart([0, 190], 2, {psi.tolist()}, 6)"
    result = bc.fit("mvnormal", table, values=["a", "b"], prior=prior, seed=1)
    mu, lam, nu, evidence = np.array([0.0, 190]), 2, 6, 0
    for row in x:
        evidence += stats.multivariate_t(mu, psi * (lam + 1) / lam / (nu - 1), nu - 1).logpdf(row)
        psi = psi + lam / (lam + 1) * np.outer(row - mu, row - mu)
        mu, lam, nu = (lam * mu + row) / (lam + 1), lam + 1, nu + 1
    assert (result.verdict, result.log_evidence) == ("agree", pytest.approx(evidence))
    exact, found = stats.invwishart(nu, psi), result.summary()
    assert found["mean"].tolist() == pytest.approx([*mu, *exact.mean().flat])
    assert found["sd"][2:].tolist() == pytest.approx(np.sqrt(exact.var()).ravel())
    assert found["mle"][2:].tolist() == pytest.approx(np.cov(x.T, ddof=0).ravel())
    below = exact.rvs(100_000, random_state=0)[:, 0, 1] < found.loc["cov[a,b]", "lower"]
    assert below.mean() == pytest.approx(0.025, abs=0.002)  # four standard errors
    result.save(tmp_path)
    assert bc.load(tmp_path).predictive().loc == pytest.approx(mu)
    updated = bc.fit("mvnormal", x[:9], prior=prior, check=False).update(x[9:])
    assert updated.log_evidence == pytest.approx(evidence)


@pytest.mark.slow
def test_columns_may_be_all_but_perfectly_correlated():
    x = np.random.default_rng(0).normal(size=(40, 2)) @ [[1, 1000], [0, 1]]
    result = bc.fit("mvnormal", x, seed=1)
    assert result.verdict == "agree"
    assert result.summary()["mean"][2:].tolist() == pytest.approx(np.cov(x.T).ravel() * 39 / 36)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("family", "prior", "right", "wrong"),
    [
        ("uniform", "Pareto(a, m)", "Pareto(a + n, max(m, max_x))", "Pareto(a + n, m + max_x)"),
        ("uniform", "1/upper", "Pareto(n, max_x)", "Pareto(n, max_x / 2)"),
        (
            "pareto",
            "Gamma(a, b)",
            "Gamma(a + n, b + sum_log_x - n * log(minimum))",
            "Gamma(a + n, b + sum_log_x)",
        ),
        (
            "exponential",
            "Gamma(a, b)",
            "Gamma(a + events, b + sum_x)",
            "Gamma(a + n + 0 * events, b + sum_x)",
        ),
    ],
)
def test_check_takes_the_conjugate_ones(family, prior, right, wrong):
    result = bc.check(
        family, prior=prior, claims=[f"posterior = {x}" for x in (right, wrong)], seed=1
    )
    assert [claim.verdict for claim in result.claims] == ["agree", "disagree"]


@pytest.mark.parametrize("family", ["weibull", "mvnormal"])
def test_check_refuses_the_others(family):
    with pytest.raises(bc.InputError, match="check_model"):
        bc.check(family, claims="mean = 1")
