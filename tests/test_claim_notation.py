"""`check`: where the sweep reaches, what it assumes, and what it confirms."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, optimize, special, stats

import bayescheck as bc
from bayescheck.analysis.formulas import modes
from bayescheck.analysis.formulas.predictions import Prediction
from bayescheck.analysis.formulas.rescaled import Rescaled
from bayescheck.models.families import conditional

COIN = {"family": "bernoulli", "prior": "Beta(a, b)"}
VARIANCE = {
    "family": "normal",
    "prior": "sigma^2 ~ InverseGamma(a, b)",
    "let": "S = ss + n*(mean_x - mu)^2",
}


def judged(claim, **options):
    return bc.check(claims=claim, **{"seed": 1} | options).claims[0]


def test_a_wrong_median_has_a_real_counterexample():
    example = judged("median = (a + k - 1/3) / (a + b + n - 2/3)", **COIN).counterexample
    n, k, a, b = (example.inputs[name] for name in "nkab")
    assert example.actual == pytest.approx(stats.beta(a + k, b + n - k).median())


@pytest.mark.slow
@pytest.mark.parametrize(
    "where",
    [
        "n == 137",
        "n > 1e10",
        "n == 20 and k == 7 and a == b",
        "k == n / 2 and n > 50",
        "a + b == 1",
        "a^2 == 2",
        "0.999 < a < 1.001",
        "mean_x > 0.999 and k < n",
        "n == 77 or n == 7777",
    ],
)
def test_the_sweep_reaches_wherever_it_is_pointed(where):
    right = judged("mean = (a + k) / (a + b + n)", where=where, **COIN)
    wrong = judged("mean = (a + k) / (a + b + n + 1)", where=where, **COIN)
    assert (right.verdict, right.tested, wrong.verdict) == ("agree", 200, "disagree")
    inputs = wrong.counterexample.inputs
    scope = inputs | {"mean_x": inputs["k"] / (inputs["n"] or 1), "a": round(inputs["a"], 15)}
    assert eval(where.replace("a^2 == 2", "abs(a*a - 2) < 1e-14"), {}, scope)


def test_the_ends_of_a_range_are_tried():
    found = judged("mean = (a + k) / (a + b + n + (n == 500))", where="30 <= n <= 500", **COIN)
    assert found.counterexample.inputs["n"] == 500


@pytest.mark.slow
@pytest.mark.parametrize(
    ("family", "prior", "claim", "where"),
    [
        ("normal", "Normal(m, t)", "mean = m", "mean_x == m and sigma < 1e-8"),
        ("normal", None, "mle[sigma^2] = 10 - mean_x^2", "sum_x2 == 100 and n == 10"),
        ("poisson", "Gamma(a, b)", "mean = (a + k) / (b + 2*n)", "exposure == 2*n"),
        ("multinomial", "Dirichlet(a)", "mean = (a + 3) / (3*a + 10)", "n == 10 and k1 == 3"),
    ],
)
def test_every_statistic_can_be_steered(family, prior, claim, where):
    found = judged(claim, family=family, prior=prior, where=where)
    assert (found.verdict, found.tested > 50) == ("agree", True)


def test_exposure_is_swept_only_when_named_and_otherwise_stated():
    options = {"family": "poisson", "prior": "Gamma(a, b)"}
    result = bc.check(claims="mean = (a + k) / (b + n)", **options)
    assert result.verdict == "agree"
    assert "unit exposure" in repr(result)
    assert judged("mle = k * exposure / n^2", **options).verdict == "disagree"
    given = judged("mean = (a + k) / (b + n)", values=[3, 4], exposure=[2, 5], **options)
    assert (given.assumed, given.counterexample.inputs["exposure"]) == ([], 7)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("claim", "scale"),
    [
        ("mean = (b + S/2) / (a + n/2 - 1)", "sigma^2"),
        ("map = sqrt((b + S/2) / (a + n/2 + 1/2))", "sigma"),
        ("density = sigma^(-2*a - n - 2) * exp(-(b + S/2) / sigma^2)", "sigma^2"),
    ],
)
def test_a_claim_that_names_no_scale_may_mean_the_priors(claim, scale):
    found = judged(claim, **VARIANCE)
    assert found.verdict == "agree"
    assert found.assumed[0].endswith(f"that of {scale}")


def test_a_claim_that_is_right_on_neither_scale_gets_the_better_hint():
    assert "Jacobian" in judged("map = sqrt((b + S/2) / (a + n/2 + 1))", **VARIANCE).hint


def test_a_claim_about_mu_makes_it_unknown():
    options = {"family": "normal", "prior": "sigma^2 ~ 1/sigma^2"}
    assert judged("mean[mu] = mean_x", **options).verdict == "agree"
    assert "mu is unknown too" in judged("mean[sigma^2] = ss / (n - 3)", **options).hint


def test_a_claim_that_names_no_parameter_is_told_which_it_fits():
    found = judged("posterior = InverseGamma((n - 1)/2, ss/2)", family="normal")
    assert "posterior[sigma^2]" in found.hint
    joint = "posterior[mu, precision] = NormalGamma(mean_x, n, (n - 1)/2, ss/2)"
    assert judged(joint, family="normal").verdict == "agree"


def test_a_joint_mode_is_called_one():
    found = judged("map[sigma^2] = ss / (n + 2)", family="normal")
    assert (found.verdict, found.assumed) == (
        "agree",
        ["the MAP is the joint mode of mu and sigma^2"],
    )
    assert "joint mode" in repr(bc.fit("normal", values=[1, 2, 4], check=False))
    assert "joint" not in repr(bc.fit("normal", values=[1, 2, 4], sigma=1, check=False))


@pytest.mark.slow
def test_data_are_read_as_fit_reads_them():
    frame = pd.DataFrame({"colour": ["red", "blue", "red"], "seen": [3, 1, 2]})
    for family, options in [
        ("categorical", {"values": "colour"}),
        ("categorical", {"values": "colour", "categories": "green,red,blue"}),
        ("multinomial", {"values": "seen", "by": "colour"}),
    ]:
        mean = bc.fit(family, frame, check=False, **options).parameters["theta[red]"].reference.mean
        claims = [f"mean[theta[red]] = {mean}", f"mean[theta[blue]] = {mean}"]
        found = bc.check(family, frame, claims=claims, **options).claims
        assert [one.verdict for one in found] == ["agree", "disagree"]


def test_a_typed_number_may_be_rounded():
    options = {"family": "bernoulli", "prior": "Beta(2, 2)", "successes": 7, "trials": 10}
    verdicts = [judged(f"mean = {x}", **options).verdict for x in ("0.643", "0.644", "0.6")]
    assert verdicts == ["agree", "disagree", "disagree"]


def test_figures_of_a_function_under_a_prior_with_no_closed_form():
    def density(rate):
        return stats.lognorm.pdf(rate, 0.8) * stats.poisson.pmf([2, 5], rate).prod()

    def average(function):
        return integrate.quad(lambda x: function(x) * density(x), 0, 60, epsrel=1e-12)[0]

    evidence = average(np.ones_like)
    mode = optimize.minimize_scalar(lambda y: -np.log(density(1 / y) / y**2), (0.2, 0.3, 0.5)).x
    zero = average(lambda x: np.exp(-x)) / evidence
    truths = {"mean[1/rate]": average(np.reciprocal) / evidence, "map[1/rate]": mode}
    truths |= {"log_evidence": np.log(evidence), "mean[exp(-rate)]": zero}
    claims = [f"{left} = {x} * {error}" for left, x in truths.items() for error in (1, 1.0001)]
    found = bc.check("poisson", values=[2, 5], prior="LogNormal(0, 0.8)", claims=claims).claims
    assert [one.verdict for one in found] == ["agree", "disagree"] * len(truths)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("family", "prior", "claim"),
    [
        ("multinomial", "Dirichlet(a, b, c)", "posterior[theta1/(1 - theta1)] = BetaPrime(a + k1, b + c + n - k1)"),
        ("multinomial", "Dirichlet(a, b)", "density = theta1^(a + k1 - 1) * (1 - theta1)^(b + k2 - 1)"),
        ("bernoulli", "Truncated(Beta(a, b), 0, 0.5)", "map[logit(theta)] = min(log((a + k)/(b + n - k)), 0)"),
        ("normal", "Uniform(-1, 1)", "posterior = TruncatedNormal(sum_x / max(n, 1), sigma / sqrt(n), lower=-1, upper=1)"),
        ("bernoulli", "Beta(a, b)", "predictive = BetaBinomial(n, a + k, b + n - k)"),
        ("bernoulli", "Beta(a, b)", "predictive = BetaBinomial(a + k, b + n - k, 10)"),
        ("poisson", "Weibull(1, s)", "predictive = NegativeBinomial(n=1 + k, p=(n + 1/s)/(n + 1/s + 1))"),
        ("normal", "mu ~ Normal(m, t); sigma ~ HalfCauchy(s)", "density[sigma | mu] = sigma^-n * exp(-(sum_x2 - 2*mu*sum_x + n*mu^2)/2/sigma^2)/(s^2 + sigma^2)"),
    ],
)  # fmt: skip
def test_right_claims_at_the_edge_of_floats(family, prior, claim):
    assert judged(claim, family=family, prior=prior, seed=3).verdict == "agree"


@pytest.mark.parametrize(
    ("claim", "options"),
    [
        ("mean = (a + k) / (a + b + n) + (1e30 + 1 - 1e30)", COIN),
        ("posterior = Uniform(0, 2)", {"family": "bernoulli", "where": "n == 0"}),
        ("posterior = Flat()", {"family": "bernoulli", "where": "n == 0"}),
        ("predictive = Categorical(0.5, 0.5, 0.5)", {"family": "multinomial", "values": [1, 1]}),
        ("predictive = (1 + (x == 3)) / 2^(x + 1)", {"family": "poisson", "prior": "Gamma(1, 1)", "values": []}),
    ],
)  # fmt: skip
def test_wrong_claims_that_look_right_at_first(claim, options):
    assert judged(claim, **options).verdict == "disagree"


def test_a_moment_that_does_not_exist_is_not_given_a_value():
    """The mean of exp(mu) is infinite under a Student t, however many its degrees of freedom."""
    values = stats.norm.ppf(np.linspace(0.001, 0.999, 2000))
    found = judged("mean[exp(mu)] = exp(mean_x + ss/n/(n - 3)/2)", family="normal", values=values)
    assert (found.verdict, found.tested) == ("inconclusive", 0)


def shifted_mean(self):
    return replace(FIRST(self), value=FIRST(self).value + 1)


def without_jacobian(_case, reference, _scale):
    return reference.mode


def without_the_term_of_mu(prior, _name, _value):
    return conditional.variance_prior(prior.alpha, prior.beta)


def halved(self, x):
    logs, errors = BY_EVIDENCE(self, x)
    return logs - np.log(2), errors


FIRST, BY_EVIDENCE = Rescaled.first.func, Prediction.by_evidence


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "options", "right", "as_wrong_as_we_are"),
    [
        ((Rescaled, "first", property(shifted_mean)), COIN, "mean[1 - theta] = (b + n - k)/(a + b + n)", "{} + 1"),
        ((modes, "joint_mode", without_jacobian), COIN | {"where": "a > 1 and b > 1"}, "map[logit(theta)] = log((a + k)/(b + n - k))", "map[logit(theta)] = log((a + k - 1)/(b + n - k - 1))"),
        ((conditional, "_given", without_the_term_of_mu), VARIANCE | {"prior": "NormalInverseGamma(m, lam, a, b)"}, "mean[precision | mu] = (2*a + n + 1)/(2*b + S + lam*(mu - m)^2)", "mean[precision | mu] = (2*a + n)/(2*b + S)"),
        ((Prediction, "by_evidence", halved), COIN, "predictive = (x*(a + k) + (1 - x)*(b + n - k))/(a + b + n)", "{} / 2"),
    ],
)  # fmt: skip
def test_a_fault_of_ours_neither_accuses_nor_approves(
    monkeypatch, fault, options, right, as_wrong_as_we_are
):
    monkeypatch.setattr(*fault)
    for claim in (right, as_wrong_as_we_are.format(right)):
        assert judged(claim, **options).verdict == "inconclusive"


def test_the_counterexample_is_drawn_and_saved(tmp_path):
    claims = [
        "posterior[logit(theta)] = Normal(0, 1)",
        "mean = (a + k) / (a + b + n)",
        "sd = 1",
        "predictive = Bernoulli(0.5)",
        "log_evidence = 1",
    ]
    result = bc.check(claims=claims, seed=1, **COIN)
    pickle.loads(pickle.dumps(result)).save(tmp_path / "out")
    labels = [f"counterexample-{i}" for i in (1, 3, 4, 5)]
    assert sorted(path.stem for path in (tmp_path / "out").glob("*.png")) == labels
    figures = bc.load(tmp_path / "out").plot()
    assert [figure.get_label() for figure in figures] == labels
    actual, claimed = figures[0].axes[0].lines
    n, k, a, b = (result.claims[0].counterexample.inputs[name] for name in "nkab")
    theta = special.expit(x := actual.get_xdata())
    true = stats.beta.pdf(theta, a + k, b + n - k) * theta * (1 - theta)
    assert actual.get_ydata() == pytest.approx(true)
    assert claimed.get_ydata() == pytest.approx(stats.norm.pdf(x))


@pytest.mark.parametrize(
    ("claim", "options", "words"),
    [
        ("median[theta*(1 - theta)] = 1", COIN, "not a monotone"),
        ("mean[theta > 0.5] = 1", COIN, "cannot be a function of a parameter"),
        ("mean[log(mu)] = 1", {"family": "normal"}, "not defined for every value"),
        ("mean[mu / sigma] = 1", {"family": "normal"}, "function of one parameter"),
        ("posterior[mu] = Normal(0, sigma)", {"family": "normal"}, r"posterior\[mu \| sigma\]"),
        ("posterior[theta1 | theta2] = Beta(1, 1)", {"family": "multinomial"}, "full conditional"),
        ("posterior = Dirichlet(1, 2)", {"family": "multinomial"}, "2 numbers for 3"),
        ("posterior[mu, sigma^2] = NormalGamma(0, 1, 1, 1)", {"family": "normal"}, "1/sigma"),
        ("predictive = Normal(0, 1)", COIN, "discrete"),
        ("posterior = Poisson(1)", COIN, "continuous"),
        ("predictive[theta] = 1", COIN, "whole model"),
        ("mean = a", COIN | {"let": "a = a + k"}, "used before its step"),
        ("mean = a", COIN | {"let": "n = 3"}, "already has a meaning"),
        ("mean = a", COIN | {"let": "3"}, "NAME = FORMULA"),
        ("mean = a", COIN | {"where": "k > n"}, "No generated case"),
        ("mean = a", COIN | {"let": [f"x{i + 1} = x{i} * x{i}" for i in range(40)]}, "too large"),
    ],
)
def test_bad_input(claim, options, words):
    with pytest.raises(bc.InputError, match=words):
        judged(claim, **options)
