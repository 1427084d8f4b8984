"""Regressions, held to formulas in mpmath and SciPy and to a lattice of SciPy's densities."""

import mpmath
import numpy as np
import pandas as pd
import pytest
from scipy import integrate, optimize, special, stats

import bayescheck as bc
import regressions
from bayescheck.models.regression.kernels import Logits
from lattice import lattice


def figures(result, key):
    return np.array([getattr(one.reference, key) for one in result.parameters.values()], float)


def codes(result):
    return [warning.code for warning in result.warnings]


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    x, w = rng.normal(size=(2, 60))
    y = 1 + x + rng.normal(size=60)
    return pd.DataFrame({"x": x, "w": w + x / 2, "y": y, "b": 1 * (y > 1), "g": list("abc") * 20})


def matrix_of(table):
    return np.column_stack([np.ones(len(table)), table.x, table.w])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("family", "prior"), list(zip(regressions.FAMILIES, [*regressions.PRIORS] * 2, strict=True))
)
def test_every_family_matches_a_lattice(family, prior):
    truth = regressions.problem(family, prior, np.random.default_rng(0))
    result = bc.fit(family, truth.table, seed=1, **truth.options)
    assert result.verdict == "agree"
    assert list(result.parameters)[:3] == ["Intercept", "x", "group[b]"]
    # Importance sampling promises 0.01 sd.
    assert figures(result, "mean") / truth.sds == pytest.approx(truth.means / truth.sds, abs=0.01)
    assert figures(result, "sd") == pytest.approx(truth.sds, rel=0.01)
    assert result.log_evidence == pytest.approx(truth.log_evidence, abs=0.01)
    best = optimize.minimize(lambda u: -truth.log_likelihood(u[None])[0], np.zeros(len(truth.sds)))
    mle = [one.mle for one in result.parameters.values()]
    assert mle == pytest.approx([*best.x[:3], *np.exp(best.x[3:])], abs=1e-3)
    assert [rv.name for rv in result.model.observed_RVs] == ["y"]


def test_least_squares_keeps_its_digits_on_columns_that_are_all_but_collinear():
    rng = np.random.default_rng(0)
    year = np.arange(1947.0, 1963)
    table = pd.DataFrame({"year": year, "gnp": 2e4 * year + rng.normal(0, 5e3, 16)})
    table["y"] = 30 * year + rng.normal(0, 300, 16)
    result = bc.fit("normal", table, formula="y ~ year + I(year^2) + gnp", seed=1)
    with mpmath.workdps(60):
        x = mpmath.matrix(np.column_stack([np.ones(16), year, year**2, table.gnp]).tolist())
        y, inverse = mpmath.matrix(table.y.tolist()), (x.T * x) ** -1
        fit = inverse * x.T * y
        scales = [mpmath.norm(y - x * fit) * mpmath.sqrt(inverse[i, i] / 12) for i in range(4)]
    exact = stats.t(12, np.array(list(fit), float), np.array(scales, float))
    assert result.verdict == "agree"
    assert figures(result, "mean")[:4] == pytest.approx(exact.mean(), rel=1e-8)
    assert figures(result, "sd")[:4] == pytest.approx(exact.std(), rel=1e-8)
    assert figures(result, "upper")[:4] == pytest.approx(exact.ppf(0.975), rel=1e-8)


@pytest.mark.slow
def test_the_conjugate_priors_give_the_evidence_of_a_multivariate_t_and_normal(table):
    x = matrix_of(table)
    result = bc.fit(
        "normal", table, formula="y ~ x + w", prior="NormalInverseGamma(0.3, 2, 3, 4)", seed=1
    )
    marginal = stats.multivariate_t(x.sum(axis=1) * 0.3, 4 / 3 * (np.eye(60) + x @ x.T / 2), 6)
    assert (result.verdict, result.log_evidence) == (
        "agree",
        pytest.approx(marginal.logpdf(table.y)),
    )
    assert figures(result, "mean")[:3] == pytest.approx(
        np.linalg.solve(x.T @ x + 2 * np.eye(3), x.T @ table.y + 0.6)
    )
    prior = "Intercept ~ Normal(1, 3); coefficients ~ Normal(0, 0.5)"
    result = bc.fit("normal", table, formula="y ~ x + w", sigma=2, prior=prior, seed=1)
    marginal = stats.multivariate_normal(np.ones(60), 4 * np.eye(60) + x * [9, 0.25, 0.25] @ x.T)
    assert (result.verdict, result.log_evidence) == (
        "agree",
        pytest.approx(marginal.logpdf(table.y)),
    )
    assert result.parameters["x"].reference.method == "closed-form"


@pytest.mark.slow
def test_normal_priors_with_any_prior_on_sigma_are_integrated_exactly(table):
    x, y, spreads = matrix_of(table), table.y.to_numpy(), np.array([9, 0.04, 0.04])

    def average(function):
        def weighed(sigma):
            cov = np.linalg.inv(x.T @ x / sigma**2 + np.diag(1 / spreads))
            slope = stats.norm((cov @ x.T @ y / sigma**2)[1], cov[1, 1] ** 0.5)
            likelihood = stats.multivariate_normal(
                cov=sigma**2 * np.eye(60) + x * spreads @ x.T
            ).pdf(y)
            return function(slope) * likelihood * stats.halfcauchy.pdf(sigma, scale=2)

        return integrate.fixed_quad(np.vectorize(weighed), 0.5, 3, n=50)[0]

    prior = "Intercept ~ Normal(0, 3); coefficients ~ Normal(0, 0.2); sigma ~ HalfCauchy(2)"
    result = bc.fit("normal", table, formula="y ~ x + w", prior=prior, seed=1)
    found, evidence = result.parameters["x"].reference, average(lambda _: 1)
    assert (result.verdict, result.log_evidence) == ("agree", pytest.approx(np.log(evidence)))
    assert found.mean == pytest.approx(average(lambda slope: slope.mean()) / evidence)
    assert average(lambda slope: slope.cdf(found.lower)) / evidence == pytest.approx(0.025)


@pytest.mark.slow
def test_the_map_under_a_laplace_prior_is_the_lasso(table):
    result = bc.fit(
        "normal", table, formula="y ~ x + w + g", sigma=1, prior="Laplace(0, 0.08)", seed=1
    )
    x = np.column_stack([matrix_of(table), table.g == "b", table.g == "c"])
    mode = figures(result, "map")
    slopes = x.T @ (table.y - x @ mode)
    is_zero = mode == 0
    assert result.verdict == "agree"
    assert 0 < is_zero.sum() < 4
    # The conditions of Karush, Kuhn and Tucker.
    assert (np.abs(slopes[is_zero]) < 1 / 0.08).all()
    assert slopes[~is_zero] == pytest.approx(
        (np.sign(mode) * [0, 1, 1, 1, 1])[~is_zero] / 0.08, abs=1e-3
    )
    assert [one.find_map for one in result.parameters.values()] == pytest.approx(mode, abs=1e-5)


@pytest.mark.slow
def test_a_prior_may_bound_a_coefficient(table):
    prior = "Intercept ~ Normal(0, 3); x ~ Normal(0, 3); w ~ HalfNormal(1)"
    result = bc.fit("normal", table, formula="y ~ x + w", sigma=1, prior=prior, seed=1)

    def log_density(u):
        b = np.column_stack([u[:, :2], np.exp(u[:, 2])])
        of_prior = stats.norm.logpdf(b, 0, [3, 3, 1]).sum(axis=1) + np.log(2) + u[:, 2]
        return of_prior + stats.norm.logpdf(table.y, b @ matrix_of(table).T).sum(axis=1)

    truth = lattice(log_density, np.zeros(3))
    mean, sd = truth.moments(np.exp(truth.points[:, 2]))
    assert result.verdict == "agree"
    assert result.parameters["w"].reference.mean == pytest.approx(mean, abs=0.01 * sd)


@pytest.mark.slow
@pytest.mark.parametrize("family", ["bernoulli", "student-t"])
def test_a_change_of_units_or_of_origin_changes_nothing(family, table):
    response, stretch = ("b", 1) if family == "bernoulli" else ("y", 1e6)
    moved = table.assign(x=1.7e9 + 1e3 * table.x, w=table.w * 1e-9, y=table.y * stretch + 5)
    one, other = (bc.fit(family, x, formula=f"{response} ~ x + w", seed=1) for x in (table, moved))
    assert (one.verdict, other.verdict) == ("agree", "agree")
    units, sds = np.array([1e3, 1e-9]) / stretch, figures(one, "sd")[1:3]
    assert figures(other, "map")[1:3] * units == pytest.approx(figures(one, "map")[1:3], abs=1e-4)
    assert figures(other, "mean")[1:3] * units / sds == pytest.approx(
        figures(one, "mean")[1:3] / sds, abs=0.02
    )


def test_trials_give_the_same_as_their_rows_one_by_one():
    counts = pd.DataFrame({"x": [0.0, 1, 2], "k": [1, 2, 4], "n": [5, 4, 5]})
    rows = [(x, int(i < k)) for x, k, n in counts.itertuples(index=False) for i in range(n)]
    summed = bc.fit("binomial", counts, formula="k ~ x", trials="n", check=False)
    apart = bc.fit(
        "bernoulli", pd.DataFrame(rows, columns=["x", "k"]), formula="k ~ x", check=False
    )
    assert figures(summed, "mean") == pytest.approx(figures(apart, "mean"))
    assert summed.log_evidence - apart.log_evidence == pytest.approx(np.log(5 * 6 * 5))


def test_rows_with_no_trials_change_nothing():
    counts = pd.DataFrame({"x": [0.0, 1, 2] * 800, "k": [1, 2, 4] * 800, "n": 5})
    padded = pd.concat([counts.assign(k=0, n=0), counts])
    one, other = (
        bc.fit("binomial", x, formula="k ~ x", trials="n", seed=1) for x in (counts, padded)
    )
    assert (other.verdict, other.log_evidence) == ("agree", one.log_evidence)


@pytest.mark.slow
def test_billions_of_trials(table):
    clicks = np.random.default_rng(0).binomial(10**10, special.expit(-4 + table.x / 3))
    result = bc.fit(
        "binomial", table.assign(k=clicks, n=1e10), formula="k ~ x + w", trials="n", seed=1
    )
    assert result.verdict == "agree"
    assert (np.abs(figures(result, "mean") - [-4, 1 / 3, 0]) < 5 * figures(result, "sd")).all()
    assert result.parameters["x"].mle == pytest.approx(1 / 3, abs=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("family", "outcomes", "cause"),
    [
        ("bernoulli", lambda t: 1 * (t.x > 0), "x"),
        ("bernoulli", lambda t: t.b | (t.g == "c"), r"g\[c\]"),
        ("poisson", lambda t: (1 + t.b) * (t.g != "c"), r"g\[c\]"),
    ],
)
def test_separation_has_a_finite_answer_and_no_mle(family, outcomes, cause, table):
    table["k"] = 1 * outcomes(table)
    result = bc.fit(family, table, formula="k ~ x + g", seed=1)
    assert result.verdict == "agree"
    assert "separation" in codes(result)
    assert {one.mle for one in result.parameters.values()} == {None}
    with pytest.raises(bc.InputError, match=f"improper.*separated by .*{cause}"):
        bc.fit(
            family, table, formula="k ~ x + g", prior="coefficients ~ Flat(); Intercept ~ Flat()"
        )


@pytest.mark.parametrize(
    ("family", "formula", "prior", "message"),
    [
        ("normal", "y ~ x + w + I(x - 2 * w)", None, r"I\(x - 2 \* w\) is a combination of x, w"),
        ("bernoulli", "b ~ x + I(2 * x)", None, "collinear"),
        ("normal", "y ~ x + I(0 * x + 3)", None, "the same in every row"),
        ("normal", "I(2 * x + 1) ~ x", None, "improper"),
        ("normal", "I(2 * x + 1) ~ x", "sigma ~ HalfNormal(1)", "improper"),
        ("student-t", "y ~ x", "nu ~ HalfFlat()", "improper.*nu"),
        ("student-t", "I(y * (x > 1.5)) ~ w", None, "improper.*fitted exactly"),
        ("negative-binomial", "b ~ x", "alpha ~ 1/alpha", "improper.*alpha"),
        ("normal", "y ~ x + w", "x ~ PowerLaw(-1)", "improper.*near x = 0"),
        ("normal", "y ~ I(x * 1e80)", None, "Change its units"),
        ("student-t", "I(y * 1e-80) ~ x", None, "Change its units"),
        ("normal", "y ~ x", "z ~ Normal(0, 1)", "Unknown parameter 'z'"),
        ("normal", "y ~ x", "x ~ Flat(); x ~ Flat()", "Two priors"),
        ("poisson", "b ~ x", "NormalInverseGamma(0, 1, 1, 1)", "Normal regression"),
        ("poisson", "y ~ x", None, "whole number"),
        ("poisson", "I(b / 2) ~ x", None, "whole number"),
        ("weibull", "y ~ x", None, "--formula is for"),
    ],
)
def test_refusals_name_their_cause(family, formula, prior, message, table):
    with pytest.raises(bc.InputError, match=message):
        bc.fit(family, table, formula=formula, prior=prior)


def test_collinear_columns_pass_under_a_prior_that_was_chosen(table):
    result = bc.fit("normal", table, formula="y ~ x + I(2 * x)", prior="Normal(0, 1)", seed=1)
    assert (result.verdict, result.parameters["x"].mle) == ("agree", None)
    assert "collinear" in codes(result)
    assert figures(result, "mean")[2] == pytest.approx(2 * figures(result, "mean")[1])


def test_a_name_overrides_its_term_and_a_term_the_coefficients(table):
    prior = "coefficients ~ Normal(0, 1); g = Normal(0, 2); g[c] ~ Normal(0, 3)"
    result = bc.fit("normal", table, formula="y ~ x + g", prior=prior, check=False)
    sds = [f"{name} ~ Normal(mu=0, sigma={i + 1})" for i, name in enumerate(["x", "g[b]", "g[c]"])]
    assert result.record["inputs"]["prior"].split("; ")[:4] == ["Intercept ~ Flat()", *sds]


def test_predictions_under_a_flat_prior_are_the_classical_intervals(table):
    result = bc.fit("normal", table, formula="y ~ x + w", check=False)
    new, x = pd.DataFrame({"x": [0.0, 3.0], "w": [1.0, -2.0]}, index=["p", "q"]), matrix_of(table)
    fit, (squares,), *_ = np.linalg.lstsq(x, table.y)
    leverage = np.diag(matrix_of(new) @ np.linalg.inv(x.T @ x) @ matrix_of(new).T)
    found = result.predict(new, interval=0.9)
    assert list(found.index) == ["p", "q"]
    for column, variance in (("upper", leverage), ("new_upper", 1 + leverage)):
        exact = stats.t(57, matrix_of(new) @ fit, np.sqrt(squares / 57 * variance))
        assert found[column].to_numpy() == pytest.approx(exact.ppf(0.95))


@pytest.mark.slow
def test_predictions_of_counts_average_over_the_posterior():
    table = regressions.table_of("poisson", np.random.default_rng(1), 30)
    prior = "Intercept ~ Normal(0, 1); x ~ Normal(0, 1)"
    result = bc.fit(
        "poisson", table, formula="y ~ x", exposure="size", prior=prior, check=False, seed=1
    )

    def log_density(b):
        means = table["size"].to_numpy() * np.exp(b[:, :1] + b[:, 1:] * table.x.to_numpy())
        return stats.norm.logpdf(b).sum(axis=1) + stats.poisson.logpmf(table.y, means).sum(axis=1)

    truth = lattice(log_density, np.zeros(2))
    rates = np.exp(truth.points @ [1, 2])
    (mean, sd), found = truth.moments(rates), result.predict({"x": 2}, exposure=50).iloc[0]
    assert [found["mean"], found["sd"]] == pytest.approx([mean, sd], abs=0.03 * sd)
    by_column = result.predict(pd.DataFrame({"x": [2], "size": [50]})).iloc[0]
    assert by_column.tolist() == found.tolist()
    below, within = stats.poisson.cdf(found["new_upper"] - [[1], [0]], 50 * rates) @ truth.weights
    assert below - 0.004 < 0.975 < within + 0.004  # four standard errors of 32,768 draws


@pytest.mark.slow
@pytest.mark.parametrize(
    ("family", "outcome", "said"),
    [
        ("normal", lambda x, rng: rng.normal(x**2), "residuals follow"),
        ("normal", lambda x, rng: rng.normal(x, np.exp(x / 2)), "size changes"),
        ("bernoulli", lambda x, rng: 1 * (rng.logistic(2 * x**2 - 2) > 0), "residuals follow"),
        (
            "poisson",
            lambda x, rng: rng.negative_binomial(1, 1 / (1 + 5 * np.exp(x / 2))),
            "overdispersed",
        ),
    ],
)
def test_a_poor_fit_is_a_warning(family, outcome, said):
    rng = np.random.default_rng(0)
    x = rng.normal(size=300)
    result = bc.fit(family, {"x": x, "y": outcome(x, rng)}, formula="y ~ x", seed=1)
    assert result.verdict == "agree"
    assert said in next(one.message for one in result.warnings if one.code == "poor-fit")


def test_a_prior_in_the_wrong_units_is_a_warning(table):
    result = bc.fit(
        "normal", table.assign(x=table.x / 1000), formula="y ~ x", prior="Normal(0, 1)", seed=1
    )
    assert "prior-data-conflict" in codes(result)


@pytest.mark.slow
@pytest.mark.parametrize(("family", "response"), [("normal", "y"), ("bernoulli", "b")])
def test_a_saved_regression_answers_as_before(family, response, table, tmp_path):
    table = table.assign(g=table.g.map({"a": "<b>", "b": "x/y;z", "c": "$1~2$"}))
    result = bc.fit(family, table, formula=f"{response} ~ I(x / 2) + g", rope=(0, 1), seed=1)
    result.save(tmp_path)
    loaded = bc.load(tmp_path)
    assert loaded.to_dict() == result.to_dict()
    pd.testing.assert_frame_equal(loaded.predict(table[:3]), result.predict(table[:3]))
    assert loaded.probability("I(x / 2)", above=0, below=1) == pytest.approx(
        result.parameters["I(x / 2)"].prob_in_rope
    )
    assert [figure.get_label() for figure in loaded.plot()][:2] == ["coefficients", "fitted"]
    assert list(loaded.idata.posterior) == list(result.idata.posterior)
    assert len(loaded.model.free_RVs) == len(result.parameters)
    assert "g[<b>]" not in (tmp_path / "report.html").read_text()


@pytest.mark.slow
def test_several_priors_are_compared(table, tmp_path):
    priors = ["Normal(0, 10)", "Normal(0, 0.1)", "Laplace(0, 1)"]
    result = bc.fit("normal", table, formula="y ~ x + w", prior=priors, seed=1)
    result.save(tmp_path)
    assert result.verdict == "agree"
    assert "For x the prior matters" in repr(bc.load(tmp_path))


@pytest.mark.parametrize("rows", [1, 1000, 2345])
def test_single_trials_add_up_to_scipys_log_likelihood(rows):
    rng = np.random.default_rng(rows)
    successes = 1.0 * rng.integers(2, size=rows)
    logits = rng.normal(size=(4, rows)) * [[0], [1], [30], [1e5]]
    exact = special.log_expit(np.where(successes, logits, -logits)).sum(axis=1)
    found = Logits(successes, np.ones(rows), 0.0, is_large=False).total(logits)
    assert found == pytest.approx(exact, rel=1e-13, abs=1e-15)
