"""Priors in every form, and the quadrature that they rest on."""

import numpy as np
import preliz as pz
import pymc as pm
import pytest
from scipy import integrate, optimize, stats

import bayescheck as bc
from bayescheck.models.priors.catalogue import distribution_names
from bayescheck.models.priors.objects import prior_text

# Each of PyMC's distributions, beside SciPy's.
TWINS = {
    "AsymmetricLaplace(kappa=2, mu=1, b=0.5)": stats.laplace_asymmetric(2, 1, 2),
    "Beta(mu=0.4, nu=5)": stats.beta(2, 3),
    "Cauchy(1, 2)": stats.cauchy(1, 2),
    "ChiSquared(3)": stats.chi2(3),
    "ExGaussian(1, 2, 3)": stats.exponnorm(1.5, 1, 2),
    "Exponential(2)": stats.expon(scale=0.5),
    "Gamma(3, 2)": stats.gamma(3, scale=0.5),
    "Gumbel(1, 2)": stats.gumbel_r(1, 2),
    "HalfCauchy(2)": stats.halfcauchy(scale=2),
    "HalfNormal(2)": stats.halfnorm(scale=2),
    "HalfStudentT(1, 2)": stats.halfcauchy(scale=2),
    "Interpolated([0, 1, 3], [0, 5, 0])": stats.triang(1 / 3, 0, 3),
    "InverseGamma(3, 2)": stats.invgamma(3, scale=2),
    "Kumaraswamy(1, 3)": stats.beta(1, 3),
    "Laplace(1, 2)": stats.laplace(1, 2),
    "LogNormal(0.5, 0.7)": stats.lognorm(0.7, scale=np.exp(0.5)),
    "Logistic(1, 2)": stats.logistic(1, 2),
    "LogitNormal(0.5, 2)": stats.johnsonsb(-0.25, 0.5),
    "Moyal(1, 2)": stats.moyal(1, 2),
    "Normal(1, tau=4)": stats.norm(1, 0.5),
    "Pareto(3, 0.5)": stats.pareto(3, scale=0.5),
    "Rice(nu=1, sigma=2)": stats.rice(0.5, scale=2),
    "SkewNormal(alpha=3, mu=1, sigma=2)": stats.skewnorm(3, 1, 2),
    "SkewStudentT(a=2, b=3, mu=1, sigma=2)": stats.jf_skew_t(2, 3, 1, 2),
    "StudentT(4, 1, 2)": stats.t(4, 1, 2),
    "Triangular(lower=0, upper=4, c=1)": stats.triang(0.25, 0, 4),
    "TruncatedNormal(1, 2, lower=0, upper=3)": stats.truncnorm(-0.5, 1, 1, 2),
    "Uniform(-1, 3)": stats.uniform(-1, 4),
    "VonMises(0.5, 2)": stats.vonmises(2, 0.5),
    "Wald(mu=1, lam=2, alpha=0.3)": stats.invgauss(0.5, 0.3, 2),
    "Weibull(2, 3)": stats.weibull_min(2, scale=3),
}


def figures(result):
    return next(iter(result.to_dict()["parameters"].values()))["reference"]


def test_every_distribution_has_a_twin():
    improper = {"Flat", "HalfFlat", "PowerLaw"}
    assert {text.split("(")[0] for text in TWINS} == set(distribution_names()) - improper


@pytest.mark.sampled(8)
@pytest.mark.parametrize("text", TWINS)
def test_each_distribution_as_text_and_as_an_object(text):
    twin, likelihood = TWINS[text], stats.norm(0.8, 0.5)
    low, high = np.clip(twin.support(), *((-np.pi, np.pi) if "VonMises" in text else (-5, 7)))

    def moment(power):
        breaks = [x for x in (0, 1) if low < x < high]
        return integrate.quad(
            lambda x: x**power * twin.pdf(x) * likelihood.pdf(x), low, high, points=breaks
        )[0]

    result = bc.fit("normal", 0.8, sigma=0.5, prior=text, seed=1)
    assert result.verdict == "agree"
    assert figures(result)["mean"] == pytest.approx(moment(1) / moment(0), abs=1e-7)
    assert result.log_evidence == pytest.approx(np.log(moment(0)), abs=1e-6)
    (part,) = result.family_model.prior.priors[0].components
    dist = getattr(pm, part.name).dist(**dict(part.arguments))
    if part.log_mass is not None:
        dist = pm.Truncated.dist(dist, part.support.lower, part.support.upper)
    again = bc.fit("normal", 0.8, sigma=0.5, prior=dist, check=False)
    assert figures(again)["mean"] == pytest.approx(figures(result)["mean"], abs=1e-7)


@pytest.mark.parametrize(
    ("prior", "text"),
    [
        (pz.Gamma(3, 4), "Gamma(alpha=3, beta=4)"),
        (
            pm.Truncated.dist(pm.Cauchy.dist(0, 2), 0, None),
            "Truncated(Cauchy(alpha=0, beta=2), 0, inf)",
        ),
        (
            pm.Mixture.dist([0.5, 0.5], pm.Beta.dist([1, 2], 3)),
            "0.5*Beta(alpha=1, beta=3) + 0.5*Beta(alpha=2, beta=3)",
        ),
        (
            {"sigma": pm.HalfNormal.dist(2), "mu": "Flat()"},
            "sigma ~ HalfNormal(sigma=2); mu ~ Flat()",
        ),
    ],
)
def test_objects_become_text(prior, text):
    assert prior_text(prior) == text


@pytest.mark.parametrize(
    ("prior", "words"),
    [
        ("Normal(0.5, 0.1)", r"Truncated\(Normal\(mu=0.5, sigma=0.1\), 0, 1\)"),
        ("Beta(-1, 2)", "alpha is -1"),
        ("Beta(2)", "alpha and beta"),
        ("Beta(2, 2, 2)", "alpha and beta"),
        ("Beta(a, 2)", "number in place of a"),
        ("Beta(2, gamma=2)", "Unknown parameter"),
        ("beta(2, 2)", "Did you mean 'Beta'"),
        ("Kumaraswamy(-1, 2)", "a is -1; it must be above 0"),
        ("Poisson(2)", "Unknown prior distribution"),
        ("0.5*Beta(1, 2) + 0.4*Beta(2, 1)", "add up to 1"),
        ("Truncated(Beta(1, 2), 2, 3)", "no mass"),
        ("Truncated(Normal(0, 1), 1, 0)", "below its upper"),
        ("mu ~ Beta(1, 1)", "parameters are theta"),
        ("Dirichlet(1, 1)", "categorical"),
        ("90% between 0.8 and 0.2", "rising"),
        ("__import__('os').system('true')", "not a distribution"),
        ("Beta(2, 2", "Cannot read"),
        (stats.beta(2, 2), "A prior is text"),
        (pm.Beta.dist([1, 2], 2), "one finite number"),
    ],
)
def test_a_bad_prior_is_refused_with_its_cause(prior, words):
    with pytest.raises(bc.InputError, match=words):
        bc.fit("bernoulli", [1], prior=prior)


@pytest.mark.parametrize(
    "arguments",
    [
        {"family": "normal", "values": [1], "prior": "mu ~ Normal(0, 10)"},
        {
            "family": "normal",
            "values": [1, 1],
            "prior": "mu ~ Normal(0, 10); sigma ~ HalfNormal(5)",
        },
        {"family": "normal", "values": [], "sigma": 1, "prior": "HalfFlat()"},
        {"family": "poisson", "values": [0], "prior": "1/rate"},
    ],
)
def test_an_improper_posterior_is_refused(arguments):
    with pytest.raises(bc.InputError, match="improper"):
        bc.fit(**arguments)


@pytest.mark.parametrize(
    ("family", "options"),
    [("bernoulli", {}), ("poisson", {"exposure": 0}), ("normal", {"sigma": 1})],
)
def test_a_prior_from_an_interval_has_that_interval(family, options):
    prior = "90% between 0.02 and 0.08"
    found = figures(bc.fit(family, [], prior=prior, interval=0.9, check=False, **options))
    assert (found["lower"], found["upper"]) == pytest.approx((0.02, 0.08), rel=1e-8)


@pytest.mark.slow
def test_a_spike_of_width_one_millionth_is_found():
    result = bc.fit("normal", 2, sigma=1, prior="0.5*Normal(3, 1e-6) + 0.5*Cauchy(0, 1)", seed=1)
    spike = stats.norm.pdf(2, 3)
    slab, _ = integrate.quad(lambda x: stats.cauchy.pdf(x) * stats.norm.pdf(2, x), -20, 20)
    inside = result.probability(above=3 - 1e-5, below=3 + 1e-5)
    assert inside == pytest.approx(spike / (spike + slab), abs=1e-6)  # the slab adds 5e-7
    assert figures(result)["map"] == pytest.approx(3, abs=1e-9)
    assert result.verdict == "inconclusive"


@pytest.mark.parametrize("seed", range(3))
def test_a_far_second_mode_is_named_and_weighed(seed):
    result = bc.fit("normal", 750, sigma=100, prior="StudentT(4, 0, 1)", hdi=True, seed=seed)

    def joint(x):
        return stats.t.pdf(x, 4) * stats.norm.pdf(750, x, 100) * 1e18

    mass, first = (
        integrate.quad(lambda x, p=p: x**p * joint(x), -500, 2000, points=[-5, 0, 5, 650])[0]
        for p in (0, 1)
    )
    assert figures(result)["mean"] == pytest.approx(first / mass, abs=1e-6 * 161)
    assert result.summary()["find_map"].item() == pytest.approx(0.06005, abs=1e-4)
    assert len(figures(result)["region"]) == len(result.to_dict()["modes"]) == 2
    nuts = result.parameters["mu"].nuts
    assert result.verdict == "agree"
    assert nuts.mean == pytest.approx(first / mass, abs=4 * nuts.mcse_mean)
    assert "multimodal" in [warning.code for warning in result.warnings]


def test_a_mixture_of_conjugate_priors_has_a_closed_form():
    result = bc.fit(
        "bernoulli", successes=4, trials=10, prior="0.7*Beta(2, 3) + 0.3*Beta(5, 4)", seed=1
    )

    def joint(p):
        return stats.binom.pmf(4, 10, p) * (
            0.7 * stats.beta.pdf(p, 2, 3) + 0.3 * stats.beta.pdf(p, 5, 4)
        )

    found, evidence = figures(result), integrate.quad(joint, 0, 1)[0]
    assert (result.verdict, found["method"]) == ("agree", "closed-form")
    assert integrate.quad(joint, 0, found["lower"])[0] / evidence == pytest.approx(0.025)
    assert result.predictive().pmf(1) == pytest.approx(found["mean"])


@pytest.mark.parametrize(("nu", "mean", "sd"), [(1, None, None), (2, 0, None), (2.5, 0, 5**0.5)])
def test_moments_that_do_not_exist_are_null(nu, mean, sd):
    found = figures(bc.fit("normal", [], sigma=1, prior=f"StudentT({nu}, 0, 1)", check=False))
    assert [found["mean"], found["sd"]] == pytest.approx([mean, sd], abs=1e-6)
    assert found["upper"] == pytest.approx(stats.t.ppf(0.975, nu), rel=1e-7)


@pytest.mark.slow
def test_missing_moments_with_two_parameters():
    # Far out, sigma's marginal falls as sigma^-(n - 1) times the prior's sigma^-2.
    two, three = (
        bc.fit("normal", x, prior="sigma ~ HalfCauchy(1)", check=False).summary()
        for x in ([1, 2], [1, 2, 4])
    )
    assert two["sd"].isna().all()
    assert two["mean"].notna().all()
    assert three["sd"].notna().all()


def test_a_mode_a_hair_inside_its_bound_is_interior():
    result = bc.fit("normal", 1e-5, sigma=1, prior="HalfNormal(1)", seed=1)
    assert (result.verdict, figures(result)["map_kind"]) == ("agree", "interior")
    assert figures(result)["map"] == pytest.approx(5e-6)


def test_an_endpoint_singularity():
    found = figures(bc.fit("exponential", [], prior="Weibull(0.3, 2)", check=False))
    exact = stats.weibull_min(0.3, scale=2)
    assert [found[key] for key in ("mean", "sd", "lower")] == pytest.approx(
        [exact.mean(), exact.std(), exact.ppf(0.025)], rel=1e-6
    )
    assert (found["map_kind"], found["map"]) == ("boundary", 0)


@pytest.mark.parametrize("prior", ["Gamma(3, 5)", "Truncated(Gamma(3, 5), 0, 1000)"])
def test_the_hdi_is_the_shortest_interval(prior):
    result = bc.fit("poisson", 3, exposure=2, prior=prior, hdi=True, interval=0.9, seed=1)
    exact = stats.gamma(6, scale=1 / 7)
    start = optimize.brentq(lambda p: np.diff(exact.pdf(exact.ppf([p, p + 0.9])))[0], 1e-6, 0.09)
    assert result.verdict == "agree"
    assert figures(result)["region"] == [pytest.approx(exact.ppf([start, start + 0.9]), abs=1e-7)]


def test_a_mixture_has_its_central_quantiles():
    prior = "0.3*Beta(0.01, 50) + 0.7*Beta(80, 2)"
    central = bc.fit("bernoulli", values=[], prior=prior, check=False).posterior["theta"].central
    below = 0.3 * stats.beta.cdf(central, 0.01, 50) + 0.7 * stats.beta.cdf(central, 80, 2)
    assert below == pytest.approx([0.16, 0.5, 0.84], rel=1e-9)
