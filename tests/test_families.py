"""One battery for every family. A new family adds a row to FAMILIES.

Each row restates the model with SciPy alone, so nothing here repeats a conjugate update.
"""

from dataclasses import dataclass, field

import numpy as np
import pytest
from scipy import integrate, optimize, stats

import bayescheck as bc
from bayescheck.models.families.registry import FAMILIES as REGISTRY


@dataclass
class Row:
    family: str
    prior: str
    scipy_prior: object
    sampling: object
    """From the parameter to SciPy's distribution of an observation."""
    truth: float
    constants: dict = field(default_factory=dict)

    def data(self, seed, n=12):
        return self.sampling(self.truth).rvs(n, random_state=seed)

    def fit(self, x, **options):
        return bc.fit(self.family, x, prior=self.prior, seed=1, **self.constants, **options)

    def log_likelihood(self, x, value):
        return log_probability(self.sampling(value), x).sum()

    def joint(self, x, new=()):
        """The unnormalised posterior on Gauss-Legendre nodes, as (nodes, masses)."""
        edges = self.scipy_prior.ppf(stats.norm.cdf(np.linspace(-7, 7, 200)))
        if self.family == "uniform":  # its likelihood jumps at each observation
            edges = np.union1d(edges, np.maximum([*x, *new], edges[0]))
        t, w = np.polynomial.legendre.leggauss(8)
        halves = np.diff(edges)[:, None] / 2
        nodes, weights = (edges[:-1, None] + halves * (t + 1)).ravel(), (halves * w).ravel()
        likelihood = log_probability(self.sampling(nodes[:, None]), x).sum(axis=1)
        return nodes, weights * np.exp(likelihood) * self.scipy_prior.pdf(nodes)


class RootOf:
    """The square root of a SciPy distribution."""

    def __init__(self, square):
        self.square = square

    def pdf(self, x):
        return 2 * x * self.square.pdf(x**2)

    def ppf(self, p):
        return np.sqrt(self.square.ppf(p))


def log_probability(law, x):
    return law.logpmf(x) if hasattr(law.dist, "pmf") else law.logpdf(x)


BETA, GAMMA = ("Beta(3, 4)", stats.beta(3, 4)), ("Gamma(3, 2)", stats.gamma(3, scale=0.5))
NORMAL = ("Normal(1, 2)", stats.norm(1, 2))
VARIANCE = ("sigma^2 ~ InverseGamma(4, 3)", RootOf(stats.invgamma(4, scale=3)))
FAMILIES = [
    Row("bernoulli", *BETA, stats.bernoulli, 0.4),
    Row("geometric", *BETA, stats.geom, 0.4),
    Row("negative-binomial", *BETA, lambda p: stats.nbinom(3, p), 0.4, {"size": 3}),
    Row("negative-binomial", *BETA, lambda p: stats.nbinom(2.5, p), 0.4, {"size": 2.5}),
    Row("poisson", *GAMMA, stats.poisson, 2.0),
    Row("exponential", *GAMMA, lambda r: stats.expon(scale=1 / r), 2.0),
    Row("gamma", *GAMMA, lambda r: stats.gamma(2.5, scale=1 / r), 2.0, {"shape": 2.5}),
    Row("pareto", *GAMMA, lambda a: stats.pareto(a, scale=3), 2.0, {"minimum": 3}),
    Row("uniform", "Pareto(4, 2)", stats.pareto(4, scale=2), lambda b: stats.uniform(0, b), 3.0),
    Row("normal", *NORMAL, lambda m: stats.norm(m, 1.5), 2.0, {"sigma": 1.5}),
    Row("normal", *VARIANCE, lambda s: stats.norm(2, s), 1.2, {"mu": 2}),
    Row("lognormal", *NORMAL, lambda m: stats.lognorm(0.8, scale=np.exp(m)), 1.0, {"sigma": 0.8}),
    Row("lognormal", *VARIANCE, lambda s: stats.lognorm(s, scale=np.exp(2)), 1.2, {"mu": 2}),
    Row(
        "poisson", "LogNormal(0.5, 0.7)", stats.lognorm(0.7, scale=np.exp(0.5)), stats.poisson, 2.0
    ),
    Row(
        "normal",
        "Logistic(1, 2)",
        stats.logistic(1, 2),
        lambda m: stats.norm(m, 3),
        2.0,
        {"sigma": 3},
    ),
]
each_family = pytest.mark.parametrize("row", FAMILIES, ids=lambda row: f"{row.family} {row.prior}")


def only(result):
    return next(iter(result.to_dict()["parameters"].values()))


def test_every_family_is_in_a_battery():
    tested_below = {"binomial", "categorical", "multinomial"}
    of_several_parameters = {"student-t", "weibull", "mvnormal"}  # see test_further_families.py
    assert {row.family for row in FAMILIES} | tested_below | of_several_parameters == set(REGISTRY)


@pytest.mark.parametrize("most_trials", [1, 30, 10**6])
def test_the_evidence_of_many_binomial_rows_has_each_ones_coefficient(most_trials):
    rng = np.random.default_rng(most_trials)
    k = rng.binomial(n := rng.integers(most_trials + 1, size=2000), 0.3)
    result = bc.fit("binomial", successes=k, trials=n, check=False)
    posterior = stats.beta(1 + k.sum(), 1 + (n - k).sum())
    evidence = stats.binom.logpmf(k, n, 0.3).sum() - posterior.logpdf(0.3)
    assert result.log_evidence == pytest.approx(evidence, abs=1e-4)


@each_family
@pytest.mark.parametrize("seed", [0, 1])
def test_figures_match_integration_of_scipys_density_and_nuts(row, seed):
    x = row.data(seed)
    result, (nodes, masses) = row.fit(x), row.joint(x)
    found, evidence = only(result), masses.sum()
    mean = masses @ nodes / evidence
    sd = np.sqrt(masses @ (nodes - mean) ** 2 / evidence)
    assert result.verdict == "agree"
    assert found["reference"]["mean"] == pytest.approx(mean, abs=1e-6 * sd)
    assert found["reference"]["sd"] == pytest.approx(sd, rel=1e-6)
    assert result.log_evidence == pytest.approx(np.log(evidence), abs=1e-6)
    assert found["nuts"]["mean"] == pytest.approx(mean, abs=5 * found["nuts"]["mcse_mean"])

    def posterior(value):
        return np.exp(row.log_likelihood(x, value)) * row.scipy_prior.pdf(value) / evidence

    inside, _ = integrate.fixed_quad(
        np.vectorize(posterior), found["reference"]["lower"], found["reference"]["upper"], n=40
    )
    assert inside == pytest.approx(0.95, abs=1e-6)
    bounds = max(mean - 4 * sd, nodes[0]), min(mean + 6 * sd, nodes[-1])
    if row.family == "uniform":  # both peak where they begin
        assert (found["reference"]["map"], found["mle"]) == (x.max(), x.max())
        return
    for key, curve in (("find_map", posterior), ("mle", lambda v: row.log_likelihood(x, v))):
        best = optimize.minimize_scalar(
            lambda v, f=curve: -f(v), bounds=bounds, options={"xatol": 1e-9}
        )
        assert found[key] == pytest.approx(best.x, abs=1e-5 * sd)


@each_family
def test_predictive_is_the_sampling_distribution_averaged_over_the_posterior(row):
    x, new = row.data(2), row.data(3, n=2)
    nodes, masses = row.joint(x, new)
    each, law = row.sampling(nodes[:, None]), row.fit(x, check=False).predictive()
    density = law.pmf(new) if hasattr(each.dist, "pmf") else law.pdf(new)
    assert density == pytest.approx(
        masses @ np.exp(log_probability(each, new)) / masses.sum(), rel=1e-6
    )
    assert law.cdf(new) == pytest.approx(masses @ each.cdf(new) / masses.sum(), rel=1e-6)
    median = law.ppf(0.5)
    assert law.cdf(median - 1e-6) <= 0.5 <= law.cdf(median + 1e-6)


@pytest.mark.slow
@each_family
def test_plain_model_has_scipys_joint_density(row):
    import pymc as pm

    x = row.data(4)
    model = row.fit(x, check=False).model
    assert np.isfinite(model.compile_logp(mode="FAST_COMPILE")(model.initial_point()))
    model.set_initval(model.free_RVs[0], None)
    model = pm.model.transform.conditioning.remove_value_transforms(model)
    name, value = model.free_RVs[0].name, row.truth
    expected = row.log_likelihood(x, value) + np.log(row.scipy_prior.pdf(value))
    if name == "sigma_squared":
        value, expected = value**2, expected - np.log(2 * value)
    assert model.compile_logp(mode="FAST_COMPILE")({name: value}) == pytest.approx(
        expected, rel=1e-7
    )


@each_family
def test_an_update_equals_one_fit_on_all_the_data(row):
    x = row.data(5)
    whole, updated = row.fit(x, check=False), row.fit(x[:5], check=False).update(x[5:])
    assert updated.log_evidence == pytest.approx(whole.log_evidence, rel=1e-10)
    assert updated.summary().select_dtypes("number").to_numpy() == pytest.approx(
        whole.summary().select_dtypes("number").to_numpy(), rel=1e-9, nan_ok=True
    )


@pytest.mark.slow
@pytest.mark.parametrize("family", ["normal", "lognormal"])
@pytest.mark.parametrize(
    ("prior", "density"),
    [
        (None, lambda mu, sigma: 1 / sigma),
        (
            "NormalInverseGamma(1, 2, 3, 4)",
            lambda mu, s: stats.normal_inverse_gamma(1, 2, 3, 4).pdf(mu, s**2) * 2 * s,
        ),
        (
            "mu ~ Normal(0, 3); sigma ~ HalfNormal(2)",
            lambda mu, sigma: stats.norm(0, 3).pdf(mu) * stats.halfnorm(scale=2).pdf(sigma),
        ),
    ],
)
def test_both_unknown_matches_a_dense_grid(family, prior, density):
    logs = np.random.default_rng(0).normal(1, 1.5, 25)
    x = logs if family == "normal" else np.exp(logs)
    mu, sigma = np.meshgrid(np.linspace(-4, 6, 401), np.linspace(0.3, 7, 403), indexing="ij")
    law = stats.norm(mu[..., None], sigma[..., None])
    masses = np.exp(law.logpdf(logs).sum(axis=-1)) * density(mu, sigma)
    result = bc.fit(family, x, prior=prior, seed=1)
    assert result.verdict == "agree"
    for name, grid in (("mu", mu), ("sigma", sigma)):
        found, mean = result.summary().loc[name], np.average(grid, weights=masses)
        assert found["mean"] == pytest.approx(mean, abs=1e-6)
        assert found["sd"] ** 2 == pytest.approx(
            np.average((grid - mean) ** 2, weights=masses), rel=1e-6
        )
        assert found["map"] == pytest.approx(
            grid.flat[masses.argmax()], abs=0.025
        )  # the grid's step
    new = np.exp(0.3) if family == "lognormal" else 0.3
    assert result.predictive().cdf(new) == pytest.approx(
        np.average(law.cdf(0.3)[..., 0], weights=masses), abs=1e-6
    )
    if prior:
        evidence = np.log(masses.sum() * 0.025 * 6.7 / 402) - logs.sum() * (family == "lognormal")
        assert result.log_evidence == pytest.approx(evidence, abs=1e-6)


def test_binomial_rows_and_exposures_enter_the_evidence():
    k, n = np.array([3, 0, 7]), np.array([10, 4, 12])
    result = bc.fit("binomial", successes=k, trials=n, prior="Beta(2, 3)", seed=1)
    evidence, _ = integrate.quad(
        lambda p: stats.binom.pmf(k, n, p).prod() * stats.beta.pdf(p, 2, 3), 0, 1
    )
    assert (result.verdict, result.log_evidence) == ("agree", pytest.approx(np.log(evidence)))
    result = bc.fit("poisson", values=k, exposure=n / 7, prior="Gamma(2, 3)", seed=1)
    evidence, _ = integrate.quad(
        lambda r: stats.poisson.pmf(k, r * n / 7).prod() * stats.gamma.pdf(r, 2, scale=1 / 3), 0, 30
    )
    assert (result.verdict, result.log_evidence) == ("agree", pytest.approx(np.log(evidence)))


def test_categories_match_integration_over_the_simplex():
    counts, a = [5, 2, 3], [2, 1.5, 3]

    def moment(f):
        def joint(y, x):
            theta = [x, y, 1 - x - y]
            return f(x) * stats.multinomial.pmf(counts, 10, theta) * stats.dirichlet.pdf(theta, a)

        def inner(x):
            return integrate.fixed_quad(np.vectorize(joint), 0, 1 - x, args=(x,), n=25)[0]

        return integrate.fixed_quad(np.vectorize(inner), 0, 1, n=25)[0]

    result = bc.fit("multinomial", counts, prior=f"Dirichlet({a})", categories="x,y,z", seed=1)
    evidence = moment(lambda x: 1)
    assert result.verdict == "agree"
    assert result.log_evidence == pytest.approx(np.log(evidence), abs=1e-6)
    assert result.summary().loc["theta[x]", "mean"] == pytest.approx(moment(lambda x: x) / evidence)
    assert result.idata.posterior["theta"].sel(category="y").shape[0] == 4
    labels = bc.fit("categorical", list("xxxxxyyzzz"), prior=f"Dirichlet({a})", seed=1)
    assert labels.summary()["mean"].tolist() == result.summary()["mean"].tolist()
    assert labels.log_evidence == pytest.approx(np.log(evidence / 2520))  # 10! / (5! 2! 3!)
    assert labels.predictive().pmf([1, 0, 0]) == pytest.approx(result.summary()["mean"].iloc[0])
    assert labels.update(["y"]).record["posterior"] == "Dirichlet(a=[7, 4.5, 6])"
    assert labels.model.free_RVs[0].name == "theta"


def test_whole_number_labels_are_positions_in_the_prior():
    result = bc.fit("categorical", [0, 0, 2], prior="Dirichlet(1, 2, 3, 4)", check=False)
    assert result.record["posterior"] == "Dirichlet(a=[3, 2, 4, 4])"


def test_batches_in_different_layouts_join():
    result = bc.fit("bernoulli", [1, 0, 1], seed=1).update(successes=4, trials=10)
    assert (result.verdict, result.record["posterior"]) == ("agree", "Beta(alpha=7, beta=8)")
