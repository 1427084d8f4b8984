"""`check`: right formulas pass, and wrong ones get a counterexample and a hint."""

import pytest
from scipy import stats

import bayescheck as bc

RIGHT = [
    ("bernoulli", "Beta(a, b)", "a > 1 and b > 1", [
        "map = (k + a - 1) / (n + a + b - 2)",
        "mle = k / n",
        "var = (k+a)*(k+a+1) / ((n+a+b)*(n+a+b+1)) - ((k+a) / (n+a+b))^2",  # cancels in floats
    ]),
    ("bernoulli", "Beta(a, b)", None, [
        "mean = (k + a) / (n + a + b)",
        "posterior = Beta(a + k, b + n - k)",
        "density = theta^(k + a - 1) * (1 - theta)^(n - k + b - 1)",
    ]),
    ("bernoulli", "w*Beta(2, 5) + (1 - w)*Beta(5, 2)", "n == 0", ["mean = (2*w + 5*(1 - w)) / 7"]),
    ("bernoulli", "Truncated(Beta(a, b), 0, 0.5)", None, [
        "posterior = Truncated(Beta(a + k, b + n - k), 0, 0.5)",
    ]),
    ("geometric", "Beta(a, b)", None, ["posterior = Beta(a + n, b + sum_x - n)"]),
    ("negative-binomial", "Beta(a, b)", None, ["posterior = Beta(a + n*size, b + sum_x)"]),
    ("poisson", "Gamma(a, b)", None, [
        "posterior = Gamma(a + sum_x, b + n)",
        "map = max(a + sum_x - 1, 0) / (b + n)",
        "sd = sqrt(a + sum_x) / (b + n)",
    ]),
    ("exponential", "Exponential(lambda)", None, ["mean = (1 + n) / (lambda + sum_x)"]),
    ("gamma", "Gamma(a, b)", None, ["density = rate^(a + n*shape - 1) * exp(-rate * (b + sum_x))"]),
    ("normal", "Normal(m, tau)", None, [
        "median = (m/tau^2 + n*mean_x/sigma^2) / (1/tau^2 + n/sigma^2)",
        "posterior = Normal((m/tau^2 + sum_x/sigma^2) / (1/tau^2 + n/sigma^2), (1/tau^2 + "
        "n/sigma^2)^-0.5)",
        "density = exp(-(mu - m)^2 / (2*tau^2) - n * (mu - mean_x)^2 / (2*sigma^2))",
    ]),
    ("normal", "Laplace(0, b)", None, ["map = sign(sum_x) * max(abs(sum_x) - sigma^2 / b, 0) / n"]),
    ("normal", "sigma^2 ~ InverseGamma(a, b)", None, [
        "posterior[sigma^2] = InverseGamma(a + n/2, b + (ss + n*(mean_x - mu)^2) / 2)",
    ]),
    ("normal", None, None, [
        "map[sigma] = sqrt(ss / (n + 1))",
        "mle[sigma] = sqrt(sum_x2 / n - mean_x^2)",
        "posterior[mu] = StudentT(n - 1, mean_x, sqrt(ss / (n * (n - 1))))",
    ]),
    ("normal", "NormalInverseGamma(m, l, a, b)", None, [
        "posterior = NormalInverseGamma((l*m + sum_x) / (l + n), l + n, a + n/2,"
        " b + ss/2 + l*n*(mean_x - m)^2 / (2*(l + n)))",
    ]),
    ("lognormal", "Normal(0, tau)", None, ["mean = sum_log_x / (n + sigma^2 / tau^2)"]),
    ("multinomial", "Dirichlet(a, b, c)", None, [
        "posterior = Dirichlet(a + k1, b + k2, c + k3)",
        "mean[theta2] = (b + k2) / (a + b + c + n)",
    ]),
]  # fmt: skip


@pytest.mark.sampled(3)
@pytest.mark.parametrize(("family", "prior", "where", "claims"), RIGHT)
def test_right_claims_agree(family, prior, where, claims):
    result = bc.check(family, prior=prior, where=where, claims=claims, seed=1)
    assert result.verdict == "agree", result
    assert all(claim.tested >= 50 for claim in result.claims)


@pytest.mark.parametrize(
    ("family", "prior", "claim", "hint"),
    [
        ("bernoulli", "Beta(a, b)", "map = (k + a - 1) / (n + a + b - 2)", "interior"),
        ("bernoulli", "Beta(a, b)", "map = (k + a) / (n + a + b)", "posterior mean"),
        ("bernoulli", "Beta(a, b)", "mean = (k + a - 1) / (n + a + b - 2)", "mode"),
        ("bernoulli", "Beta(a, b)", "mean = (k + a) / (n + a + b + 1)", "off-by-one"),
        ("bernoulli", "Beta(a, b)", "mean = (k + 1) / (n + 2)", "prior was left out"),
        (
            "bernoulli",
            "Beta(a, b)",
            "density = theta^(k + a) * (1 - theta)^(n - k + b - 1)",
            "off-by-one",
        ),
        (
            "bernoulli",
            "Beta(a, b)",
            "density = theta^(k + a) * (1 - theta)^(n - k + b)",
            "off-by-one",
        ),
        ("bernoulli", "Beta(2, 2)", "map = k / n", "MLE"),
        ("bernoulli", "Truncated(Beta(2, 2), 0, 0.5)", "posterior = Beta(2 + k, 2 + n - k)", None),
        ("poisson", "Gamma(a, b)", "posterior = Gamma(a + sum_x, 1 / (b + n))", "scale"),
        ("poisson", "Gamma(a, b)", "mean = (a + sum_x) / (1/b + n)", "scale"),
        ("poisson", "Gamma(a, b)", "mean = (a + sum_x) * (b + n)", "scale"),
        ("poisson", "Gamma(a, b)", "mean = (a + min(sum_x, 1e5)) / (b + n)", None),
        ("normal", "Normal(0, tau)", "sd = 1 / (n / sigma^2 + 1 / tau^2)", "variance"),
        (
            "normal",
            "Normal(0, tau)",
            "mean = sum_x / (n + sigma / tau)",
            "sd in place of a variance",
        ),
        (
            "normal",
            "Laplace(0, b)",
            "map = sign(sum_x) * max(abs(sum_x) - sigma^2 * b, 0) / n",
            "scale",
        ),
        (
            "normal",
            None,
            "posterior[mu] = StudentT(n, mean_x, sqrt(ss / (n * (n - 1))))",
            "off-by-one",
        ),
    ],
)
def test_wrong_claims_disagree_with_the_right_hint(family, prior, claim, hint):
    (found,) = bc.check(family, prior=prior, claims=claim, seed=1).claims
    assert found.verdict == "disagree"
    assert found.counterexample.claimed != found.counterexample.actual
    assert hint in found.hint if hint else found.hint is None


@pytest.mark.parametrize("seed", range(3))
def test_the_counterexample_is_small_and_real(seed):
    result = bc.check(
        "bernoulli", prior="Beta(a, b)", claims="mean = (k + a) / (n + a + b + 1)", seed=seed
    )
    example = result.claims[0].counterexample
    n, k, a, b = (example.inputs[name] for name in "nkab")
    assert {n, k, a, b} <= {0, 1, 2}
    assert example.actual == pytest.approx(stats.beta(a + k, b + n - k).mean())
    assert example.claimed == pytest.approx((k + a) / (n + a + b + 1))


@pytest.mark.parametrize(
    "claim", ["posterior = Beta(k + 1, n - k + 2)", "mean = (k + 1) / (n + 4)"]
)
def test_an_off_by_one_in_a_billion(claim):
    result = bc.check(
        "bernoulli", prior="Beta(2, 2)", claims=claim, successes=712e6, trials=1e9, seed=1
    )
    assert result.verdict == "disagree"


def test_undefined_cases_are_skipped_and_counted():
    (some,) = bc.check("bernoulli", prior="Beta(1, 1)", claims="map = k / n", seed=1).claims
    (every,) = bc.check(
        "bernoulli", prior="Beta(1, 1)", claims="map = 0.5", where="n == 0", seed=1
    ).claims
    assert (some.verdict, some.skipped > 0) == ("agree", True)
    assert (every.verdict, every.tested) == ("inconclusive", 0)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"claims": "mean = heads / n"}, "heads"),
        ({"claims": "average = k / n"}, "Unknown quantity"),
        ({"claims": "k / n"}, "QUANTITY = EXPRESSION"),
        ({"claims": "posterior = Bta(a, b)"}, "Did you mean 'Beta'"),
        ({"claims": []}, "at least one"),
        ({"claims": "mean = a", "where": "c > 1"}, "--where"),
        ({"claims": "mean = a", "where": "a < 0"}, "No generated case"),
        ({"claims": "mean = a", "prior": "Beta(n, a)"}, "already has a meaning"),
    ],
)
def test_bad_input(options, words):
    with pytest.raises(bc.InputError, match=words):
        bc.check("bernoulli", **{"prior": "Beta(a, b)"} | options)
