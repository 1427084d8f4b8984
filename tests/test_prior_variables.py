"""A prior as a variable of a plain PyMC model, and as text."""

import inspect
import subprocess
import sys

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from pytensor.graph import graph_replace
from scipy import stats

import bayescheck as bc
from bayescheck.models.distributions.gamma import Gamma
from bayescheck.models.parameters import POSITIVE, REAL, ParameterSpace
from bayescheck.models.point import Point
from bayescheck.models.priors.catalogue import SIGNATURES
from bayescheck.models.priors.text import PriorText

TOLERANCE = 2e-9
"""A fifth of what a fit allows between its plain model and its compiled density."""
INTERPRETED = pytensor.compile.Mode("py", optimizer=None)

# Every distribution, in every set of parameters. Each has mass between 0.35 and 0.9.
TEXTS = [
    "AsymmetricLaplace(2, 1, 0.5)",
    "AsymmetricLaplace(q=0.3, mu=0.1, b=3)",
    "Beta(2, 3)",
    "Beta(mu=0.4, nu=5)",
    "Beta(mu=0.4, sigma=0.1)",
    "Beta(1e9, 1e9)",
    "Cauchy(-1, 2)",
    "ChiSquared(3)",
    "ExGaussian(1, 2, 3)",
    "ExGaussian(nu=0.05)",
    "Exponential(3)",
    "Exponential(scale=3)",
    "Gamma(3, 7)",
    "Gamma(mu=3, sigma=2)",
    "Gumbel(1, 3)",
    "HalfCauchy(3)",
    "HalfNormal()",
    "HalfNormal(tau=3)",
    "HalfStudentT(3, 2)",
    "HalfStudentT(3, lam=2)",
    "InverseGamma(3, 2)",
    "InverseGamma(mu=3, sigma=2)",
    "Kumaraswamy(2, 3)",
    "Laplace(1, 3)",
    "LogNormal(0.5, 0.7)",
    "LogNormal(tau=3)",
    "Logistic(1, 3)",
    "LogitNormal(0.5, 2)",
    "LogitNormal(tau=3)",
    "Moyal(1, 3)",
    "Normal(1, 3)",
    "Normal(1, tau=3)",
    "Pareto(3, 0.3)",
    "Rice(1, 3)",
    "Rice(b=2)",
    "SkewNormal(10, 0, 1)",
    "SkewNormal(-3, tau=3)",
    "SkewStudentT(2, 3, 1, 2)",
    "SkewStudentT(2, 3, lam=3)",
    "StudentT(4, 1, 3)",
    "StudentT(4, lam=3)",
    "Triangular(0, 3, 0.7)",
    "TruncatedNormal(1, tau=3, lower=0.1)",
    "Uniform(0.1, 3)",
    "VonMises(0.5, 2)",
    "Wald(2)",
    "Wald(1, 2, alpha=0.3)",
    "Wald(mu=2, phi=3)",
    "Wald(lam=2, phi=3)",
    "Weibull(2, 3)",
]
ONE_EACH = list({text.split("(")[0]: text for text in reversed(TEXTS)}.values())


def read(text):
    domain = POSITIVE if "~" in text else REAL
    return PriorText(text, ParameterSpace.of(x=domain)).bind({}).priors[0]


def declared(prior, shape=None):
    with pm.Model() as model:
        prior.variable("x", shape)
    return model


@np.errstate(all="ignore")
def hold(text):
    """The model's density, `log_density` and the twin agree, in the bulk and far out."""
    prior = read(text)
    steps = np.array([1e-5, 0.3, 1.7, 9, 55, 2e3, 3e6])
    x = prior.support.to_value(np.concatenate([-steps, steps]))
    x = x[(prior.support.lower < x) & (x < prior.support.upper) & (prior.twin_logpdf(x) > -1e15)]
    x = x[(abs(x) > 1e-100) & (abs(x) < 1e100) & (abs(x - 1) > 1e-6)]
    assert len(x) >= 4
    model, value = declared(prior), pt.dscalar()
    (variable,) = model.free_RVs
    at = value**2 if prior.squared else value
    terms = model.logp(jacobian=False, sum=False)
    (free,), transform = model.value_vars, model.rvs_to_transforms[variable]
    if transform is not None:
        at = transform.forward(at, *variable.owner.inputs)
    plain = graph_replace(sum(terms), {free: at}, strict=False)
    with pytensor.config.change_flags(floatX="float64"):
        plain += pt.log(2 * value) if prior.squared else 0
    both = [plain, prior.log_density(Point(value), prior.support)]
    function = pytensor.function([value], both, mode=INTERPRETED, on_unused_input="ignore")
    for found in np.array(list(map(function, x))).T:
        assert found == pytest.approx(prior.twin_logpdf(x), rel=TOLERANCE, abs=TOLERANCE), text


@pytest.mark.slow
@pytest.mark.parametrize("text", TEXTS)
def test_the_variable_has_the_density_in_every_parameterisation(text):
    hold(text)
    assert read(str(read(text))) == read(text)


@pytest.mark.slow
@pytest.mark.parametrize("text", ONE_EACH)
def test_the_variable_truncated_mixed_and_squared(text):
    hold(f"Truncated({text}, 0.35, 0.9)")
    hold(f"0.3*{text} + 0.7*Laplace(0.1, 3)")
    hold(f"x^2 ~ Truncated({text}, lower=0)")


@pytest.mark.parametrize(
    "text",
    [
        "Flat()",
        "HalfFlat()",
        "PowerLaw(-0.3)",
        "x^2 ~ 1/x^2",
        "x^2 ~ HalfFlat()",
        "Interpolated([0, 0.7, 3], [1, 5, 0])",
        "0.3*Interpolated([0, 0.7, 3], [1, 5, 0]) + 0.7*Gamma(2, 3)",
        "Truncated(Normal(0, 1), 50, 60)",
        "Truncated(Gamma(2, 1), 900, inf)",
        "Truncated(StudentT(3, 0, 1e-5), lower=0)",
    ],
)
def test_the_variable_of_an_unusual_prior(text):
    hold(text)


def test_float32_leaves_the_arithmetic_in_float64():
    with pytensor.config.change_flags(floatX="float32"):
        for text in ONE_EACH:
            hold(text)
        hold("x^2 ~ 0.3*Truncated(Normal(0.1, 0.7), 0.1, 3.3) + 0.7*Gamma(2.1, 0.3)")


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("Beta(2, 3)", pm.Beta),
        ("Beta(0.5, 500)", pm.Beta),
        ("Gamma(0.001, 0.001)", pm.Gamma),
        ("InverseGamma(0.001, 0.001)", pm.InverseGamma),
        ("Normal(1e6, 1e-3)", pm.Normal),
        ("HalfNormal(5)", pm.HalfNormal),
        ("HalfCauchy(1)", pm.HalfCauchy),
        ("Exponential(1)", pm.Exponential),
        ("LogNormal(0, 1)", pm.LogNormal),
        ("StudentT(4, 0, 1)", pm.StudentT),
        ("Uniform(0, 1)", pm.Uniform),
        ("Weibull(2, 3)", pm.Weibull),
        ("Truncated(Normal(0.5, 0.1), 0, 1)", pm.TruncatedNormal),
        ("Truncated(Cauchy(1, 1), 0, 5)", pm.Truncated),
        ("Truncated(Beta(2, 2), 0, 0.5)", pm.Truncated),
        ("0.8*Beta(20, 80) + 0.2*Beta(80, 20)", pm.Mixture),
    ],
)
def test_an_ordinary_prior_stays_plain(text, kind):
    assert isinstance(declared(read(text))["x"].owner.op, kind.rv_type)


@pytest.mark.parametrize(
    ("text", "cdf"),
    [
        ("SkewNormal(10, 0, 1)", stats.skewnorm(10).cdf),
        ("Kumaraswamy(0.3, 0.5)", lambda x: 1 - np.sqrt(1 - x**0.3)),
        ("Truncated(Exponential(1), 900, inf)", stats.expon(900).cdf),
        ("Truncated(HalfStudentT(1, 2), 0, 3)", lambda x: np.arctan(x / 2) / np.arctan(1.5)),
    ],
)
def test_a_custom_variable_can_be_drawn_from_and_started(text, cdf):
    model = declared(read(text), shape=4000)
    draws = pm.draw(model["x"], random_seed=1, mode="FAST_COMPILE")
    assert stats.kstest(draws, cdf).pvalue > 1e-4  # the chance of a false alarm
    start = pm.distributions.distribution.support_point(model["x"]).eval(mode=INTERPRETED)
    assert cdf(start) == pytest.approx(0.5, abs=1e-3)


def test_names_parameters_and_defaults_are_pymcs():
    names = set(pm.distributions.continuous.__all__) - {"PolyaGamma"}
    assert set(SIGNATURES) == names | {"PowerLaw"}
    for name in names:
        assert list(SIGNATURES[name].items()) == [
            (key, None if p.default is p.empty else p.default)
            for key, p in inspect.signature(getattr(pm, name).dist).parameters.items()
            if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
        ]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("StudentT(0)", "nu is 0; it must be above 0"),
        ("StudentT(3, sigma=1, lam=1)", r"It takes \(nu, mu, sigma, lam\)"),
        ("Cauchy(1)", r"It takes \(alpha, beta\)"),
        ("Wald(1, 2, 3)", "cannot be made from"),
        ("Wald(1, alpha=-1)", "0 or more"),
        ("Rice(nu=1, b=1)", "cannot be made from"),
        ("AsymmetricLaplace(q=1, mu=0, b=1)", "below 1"),
        ("Triangular(0, 1, 2)", "lower <= c <= upper"),
        ("Uniform(1, 1)", "below its upper"),
        ("Truncated(Gumbel(0, 1), upper=-800)", "no mass"),
        ("x ~ 1/x^x", "number in place of x"),
    ],
)
def test_bad_parameters_are_refused_with_their_rule(text, words):
    with pytest.raises(bc.InputError, match=words):
        read(text)


@pytest.mark.parametrize(
    ("text", "power"),
    [
        ("1/sigma", -1),
        ("sigma ~ 1/sigma^2", -2),
        ("sigma ~ 1 / (sigma**(3/2))", -1.5),
        ("sigma ~ 1/sqrt(sigma)", -0.5),
        ("sigma^2 ~ 1/sigma^2", -1),
        ("variance ~ 1/variance", -1),
        ("sigma^2 ~ 1/sigma", 0),
        ("sigma^2 ~ 1/sigma^3", -2),
        ("sigma^2 ~ HalfFlat()", 1),
        ("sigma^2 ~ PowerLaw(-1)", -1),
    ],
)
def test_a_power_is_the_density_as_written(text, power):
    (prior,) = PriorText(text, ParameterSpace.of(sigma=POSITIVE)).bind({}).priors
    assert prior.conjugate == Gamma(power + 1, 0)
    assert prior.twin_logpdf(np.array([3.0])) == pytest.approx(power * np.log(3))


def test_one_over_sigma_squared_has_the_closed_form():
    values = [1, 3, 4.5, 2, 7]
    result = bc.fit("normal", values, prior="sigma^2 ~ 1/sigma^2", check=False)
    found = result.to_dict()["parameters"]["mu"]["reference"]
    assert found["method"] == "closed-form"
    exact = stats.t(4, np.mean(values), stats.sem(values))
    assert (found["lower"], found["upper"]) == pytest.approx(exact.interval(0.95))


def test_reading_a_prior_imports_only_what_it_needs():
    script = """
import sys
from bayescheck.models.parameters import POSITIVE, ParameterSpace
from bayescheck.models.priors.text import PriorText

for text in "Beta(2, 3)", "Uniform(0, 1)", "x^2 ~ InverseGamma(3, 2)", "Weibull(2, 3)":
    PriorText(text, ParameterSpace.of(x=POSITIVE)).bind({}).landmarks
assert "scipy.stats" not in sys.modules
PriorText("Truncated(Cauchy(0, 1), 0, 5)", ParameterSpace.of(x=POSITIVE)).bind({}).landmarks
assert "pytensor" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
