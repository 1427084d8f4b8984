"""Every prior's compiled density, its gradient and its SciPy twin, against mpmath."""

from functools import cache

import mpmath as mp
import numpy as np
import pytest

from bayescheck.analysis.backend.built_in import prior_alone
from bayescheck.models.parameters import POSITIVE, REAL, ParameterSpace
from bayescheck.models.priors.catalogue import distribution_names
from bayescheck.models.priors.text import PriorText

DIGITS = 400
"""Enough to tell 1 - exp(-800) from 1."""
TOLERANCE = 1e-10
"""Of a log density, beside its size: a tenth of what a fit allows."""
SLOPE_TOLERANCE = 1e-7
"""A slope guides searches, which end well within this of a width."""
ROUNDING = 16 * np.finfo(float).eps
"""A few roundings of a value move a steep density by this much times value times slope."""


def normal(x, mu, sigma):
    return mp.npdf(x, mu, sigma)


def gamma(x, alpha, beta):
    return beta**alpha * x ** (alpha - 1) * mp.exp(-beta * x) / mp.gamma(alpha)


def student_t(x, nu, mu, sigma):
    kernel = (1 + ((x - mu) / sigma) ** 2 / nu) ** (-(nu + 1) / 2)
    return kernel / (mp.sqrt(nu) * mp.beta(nu / 2, 0.5) * sigma)


def skew_student_t(x, a, b, mu, sigma):
    share = (x - mu) / mp.sqrt((a + b) * sigma**2 + (x - mu) ** 2)
    constant = 2 ** (a + b - 1) * mp.beta(a, b) * mp.sqrt(a + b) * sigma
    return (1 + share) ** (a + 0.5) * (1 - share) ** (b + 0.5) / constant


def ex_gaussian(x, mu, sigma, nu):
    tail = mp.ncdf((x - mu) / sigma - sigma / nu)
    return mp.exp((mu - x) / nu + (sigma / nu) ** 2 / 2) * tail / nu


def asymmetric_laplace(x, kappa, mu, b):
    return b / (kappa + 1 / kappa) * mp.exp(-b * (x - mu) * (kappa if x > mu else -1 / kappa))


def rice(x, nu, sigma):
    bessel = mp.besseli(0, x * nu / sigma**2)
    return x / sigma**2 * mp.exp(-(x**2 + nu**2) / (2 * sigma**2)) * bessel


def triangular(x, lower, upper, c):
    share = (x - lower) / (c - lower) if x < c else (upper - x) / (upper - c)
    return 2 * share / (upper - lower)


def wald(x, mu, lam, alpha):
    y = x - alpha
    return mp.sqrt(lam / (2 * mp.pi * y**3)) * mp.exp(-lam * (y - mu) ** 2 / (2 * mu**2 * y))


def decay(rate):
    """exp(-rate), without the time that mpmath would take over a huge one."""
    return mp.exp(-min(rate, mp.mpf(10) ** 250))


# The textbook density, and parameters both ordinary and extreme, in PyMC's order.
PLACES = [(1, 2), (0, 1e-12), (-1e6, 1e12)]
SCALES = [(2,), (1e-12,), (1e12,)]
SHAPES = [(3, 2), (1, 1), (1e-3, 1e-3), (5e3, 1e-9), (0.5, 1e12), (2e4, 3), (1e12, 1e9)]
CASES = {
    "AsymmetricLaplace": (asymmetric_laplace, [(2, 1, 0.5), (1e-6, 0, 1e12), (1e6, 3, 1e-9)]),
    "Beta": (
        lambda x, a, b: x ** (a - 1) * (1 - x) ** (b - 1) / mp.beta(a, b),
        [
            (2, 3),
            (1, 1),
            (1e-3, 1e-3),
            (9e3, 0.5),
            (1, 1e12),
            (1e12, 0.5),
            (300, 1e9),
            (1e12, 3e12),
        ],
    ),
    "Cauchy": (lambda x, a, b: student_t(x, mp.mpf(1), a, b), PLACES),
    "ChiSquared": (lambda x, nu: gamma(x, nu / 2, mp.mpf(0.5)), [(3,), (1e-3,), (1e4,)]),
    "ExGaussian": (
        ex_gaussian,
        [(1, 2, 3), (0, 1, 0.05), (0, 1, 0.033), (0, 1, 1e-9), (0, 1e-9, 1), (5, 1e12, 1e11)],
    ),
    "Exponential": (lambda x, lam: lam * mp.exp(-lam * x), SCALES),
    "Gamma": (gamma, SHAPES),
    "Gumbel": (lambda x, m, b: mp.exp((m - x) / b) * decay(mp.exp((m - x) / b)) / b, PLACES),
    "HalfCauchy": (lambda x, b: 2 * student_t(x, mp.mpf(1), 0, b), SCALES),
    "HalfNormal": (lambda x, sigma: 2 * normal(x, 0, sigma), SCALES),
    "HalfStudentT": (
        lambda x, nu, sigma: 2 * student_t(x, nu, 0, sigma),
        [(3, 2), (1e-3, 1e-12), (9e3, 1), (1e12, 1e12)],
    ),
    "InverseGamma": (lambda x, a, b: gamma(1 / x, a, b) / x**2, SHAPES),
    "Kumaraswamy": (
        lambda x, a, b: a * b * x ** (a - 1) * (1 - x**a) ** (b - 1),
        [(2, 3), (1, 1), (1e-3, 2), (2, 1e-3), (1e6, 0.5), (3, 1e9)],
    ),
    "Laplace": (lambda x, mu, b: mp.exp(-abs(x - mu) / b) / (2 * b), PLACES),
    "LogNormal": (lambda x, m, s: normal(mp.log(x), m, s) / x, [(1, 2), (0, 1e-6), (-30, 500)]),
    "Logistic": (lambda x, mu, s: mp.sech((x - mu) / (2 * s)) ** 2 / (4 * s), PLACES),
    "LogitNormal": (
        lambda x, mu, sigma: normal(mp.log(x / (1 - x)), mu, sigma) / (x * (1 - x)),
        [(1, 2), (-20, 1e-3), (0, 500)],
    ),
    "Moyal": (
        lambda x, m, s: mp.sqrt(mp.exp((m - x) / s) * decay(mp.exp((m - x) / s)) / 2 / mp.pi) / s,
        PLACES,
    ),
    "Normal": (normal, PLACES),
    "Pareto": (lambda x, a, m: a * m**a / x ** (a + 1), [(3, 0.5), (1e-3, 1e-12), (1e9, 1e12)]),
    "Rice": (rice, [(1, 2), (0, 1e-12), (1e5, 1), (1e12, 1e11)]),
    "SkewNormal": (
        lambda x, a, m, s: 2 * normal(x, m, s) * mp.ncdf(a * (x - m) / s),
        [(10, 0, 1), (0, 1, 2), (-1e6, 0, 1e-12), (0.1, 5, 1e12)],
    ),
    "SkewStudentT": (
        skew_student_t,
        [(2, 3, 1, 2), (1e-2, 50, 0, 1e-12), (2e3, 3e3, 0, 1), (1e9, 1e9, 0, 1e12), (1e6, 2, 0, 1)],
    ),
    "StudentT": (student_t, [(4, 1, 2), (1e-3, 0, 1e-12), (9e3, 0, 1), (1e12, 0, 1e12)]),
    "Triangular": (triangular, [(-1, 4, 1), (-1, 4, -1), (-1, 4, 4), (-3e-12, 1e-20, -1e-12)]),
    "Uniform": (lambda _, lower, upper: 1 / (upper - lower), [(-1, 3), (1e-12, 1e12)]),
    "VonMises": (
        lambda x, mu, k: mp.exp(k * mp.cos(x - mu)) / (2 * mp.pi * mp.besseli(0, k)),
        [(0.5, 2), (7, 1e-9), (3, 500), (0, 1e9)],
    ),
    "Wald": (wald, [(1, 2, 0.3), (1e-12, 1e-6, 0.3), (1e9, 1e-3, 5)]),
    "Weibull": (
        lambda x, a, b: a / b * (x / b) ** (a - 1) * decay((x / b) ** a),
        [(2, 3), (1, 1e-12), (1e-3, 1e12), (1e6, 2)],
    ),
}


def read(text):
    domain = POSITIVE if text.startswith("x^2") else REAL
    return PriorText(text, ParameterSpace.of(x=domain)).bind({}).priors[0]


def written(name, numbers):
    keys = {
        "AsymmetricLaplace": ["kappa", "mu", "b"],
        "Wald": ["mu", "lam", "alpha"],
    }.get(name)
    pairs = [f"{k}={x}" for k, x in zip(keys, numbers, strict=True)] if keys else map(str, numbers)
    return f"{name}({', '.join(pairs)})"


def value_at(support, free):
    match support.bounded:
        case True, True:
            return support.lower + (mp.mpf(support.upper) - support.lower) / (1 + mp.exp(-free))
        case True, False:
            return support.lower + mp.exp(free)
        case False, True:
            return support.upper - mp.exp(-free)
    return free


def free_points(prior):
    """At every scale about the centre, and out to where a value underflows or rounds."""
    centre = prior.support.to_free(prior.landmarks[0])
    centre = centre if np.isfinite(centre) else 0.0
    steps = 0.7 * 10.0 ** np.array([-13, -11, -9, -6, -4, -2, -1, 0, 0.5, 1, 1.5, 2, 3, 6, 12, 14])
    points = centre + np.concatenate([-steps, steps])
    if not any(prior.support.bounded):
        return points
    # A density that falls to 0 in a straight line is followed only while it is itself a float.
    end = 700 if prior.components[0].name in ("Triangular", "Interpolated") else 800
    ends = [-end, end if all(prior.support.bounded) else 300]
    return np.append(points[abs(points) < 300], ends)


@mp.workdps(DIGITS)
def hold(text, pdf):
    """Both routes wherever the log density is above -1e18. The twin may abstain only far out."""
    prior = read(text)
    support, free = prior.support, free_points(prior)
    heights, slopes = prior_alone(prior).natural.log_and_gradient(free)
    values = support.to_value(free)
    twins = prior.twin_logpdf(values)

    def exact(u):
        return mp.log(pdf(value_at(support, u)))

    for u, x, height, slope, twin in zip(free, values, heights, slopes[:, 0], twins, strict=True):
        at, step = mp.mpf(u), mp.mpf(10) ** -40
        if (right := exact(at)) < -1e18:
            assert height < -1e17, (text, u)
            continue
        ahead, behind = exact(at + step), exact(at - step)
        right_slope = (ahead - behind) / (2 * step)
        bend = abs(ahead - 2 * right + behind) / step**2
        blur = ROUNDING * (abs(u) + any(support.bounded))
        if support.lower < x < support.upper and support.lower != 0 and any(support.bounded):
            blur += ROUNDING * abs(x) * min(1e3, np.exp(-support.log_jacobian(u)))
        allowed = TOLERANCE * max(1, abs(right)) + blur * abs(right_slope)
        assert abs(height - right) <= allowed, (text, u, "value", height, float(right))
        allowed = SLOPE_TOLERANCE * (abs(right_slope) + mp.sqrt(bend)) + blur * bend + ROUNDING
        assert abs(slope - right_slope) <= allowed, (text, u, "slope", slope, float(right_slope))
        if not support.lower < x < support.upper:
            continue
        if np.isnan(twin):
            assert right < -400 or abs(u) > 100, (text, x, "no twin")
            continue
        right = mp.log(pdf(mp.mpf(x)))
        allowed = TOLERANCE * max(1, abs(right)) + blur * abs(right_slope)
        assert abs(twin - right) <= allowed, (text, x, "twin", twin, float(right))


def test_every_distribution_is_swept():
    apart = {"Flat", "HalfFlat", "PowerLaw", "Interpolated", "TruncatedNormal"}
    assert set(CASES) == set(distribution_names()) - apart


@pytest.mark.sampled(10)
@pytest.mark.parametrize("name", CASES)
def test_each_density_at_extreme_parameters_and_in_far_tails(name):
    pdf, cases = CASES[name]
    for numbers in cases:
        exact = [mp.mpf(x) for x in numbers]
        hold(written(name, numbers), lambda x, exact=exact: pdf(x, *exact))


def part(name, *numbers):
    return lambda x: CASES[name][0](x, *map(mp.mpf, numbers))


def over(pdf, mass):
    mass = cache(mass)
    return lambda x: pdf(x) / mass()


def on_square(pdf):
    return lambda x: 2 * x * pdf(x**2)


def beta_mass(a, b, lower, upper):
    return lambda: mp.betainc(a, b, lower, upper, regularized=True)


COMPOSED = {
    "Truncated(Normal(0, 1), 50, 60)": over(
        part("Normal", 0, 1), lambda: mp.ncdf(-50) - mp.ncdf(-60)
    ),
    "Truncated(Gamma(2, 1), 900, inf)": over(part("Gamma", 2, 1), lambda: 901 * mp.exp(-900)),
    "Truncated(Gamma(0.001, 1), 0, 5)": over(
        part("Gamma", 0.001, 1), lambda: mp.gammainc(0.001, 0, 5, regularized=True)
    ),
    "Truncated(Beta(0.001, 2), 0, 0.5)": over(part("Beta", 0.001, 2), beta_mass(0.001, 2, 0, 0.5)),
    "Truncated(Beta(2, 0.001), 0.3, 1)": over(part("Beta", 2, 0.001), beta_mass(2, 0.001, 0.3, 1)),
    "Truncated(StudentT(3, 0, 1e-5), lower=0)": over(part("StudentT", 3, 0, 1e-5), lambda: 0.5),
    "Interpolated([0, 1, 3], [0, 5, 0])": part("Triangular", 0, 3, 1),
    "x^2 ~ InverseGamma(0.001, 0.001)": on_square(part("InverseGamma", 0.001, 0.001)),
    "x^2 ~ Beta(0.01, 0.01)": on_square(part("Beta", 0.01, 0.01)),
    "x^2 ~ 1/x": lambda _: mp.mpf(1),
    "PowerLaw(-0.5)": lambda x: x**-0.5,
    "0.25*Gumbel(0, 1) + 0.75*Weibull(0.5, 3)": lambda x: (
        part("Gumbel", 0, 1)(x) / 4 + (part("Weibull", 0.5, 3)(x) * 3 / 4 if x > 0 else 0)
    ),
    "0.25*Gumbel(0, 1) + 0.75*Cauchy(0, 3)": lambda x: (
        part("Gumbel", 0, 1)(x) / 4 + part("Cauchy", 0, 3)(x) * 3 / 4
    ),
    # So many parts are stacked by their form, though their supports and masses differ.
    "0.125*Cauchy(0, 3) + 0.25*Pareto(3, 0.5) + 0.25*Cauchy(7, 0.1) + 0.125*Pareto(1, 2)"
    " + 0.125*Truncated(Cauchy(0, 1), 1, inf) + 0.125*Truncated(Cauchy(0, 2), -2, 2)": lambda x: (
        part("Cauchy", 0, 3)(x) / 8
        + part("Cauchy", 7, 0.1)(x) / 4
        + (part("Pareto", 3, 0.5)(x) / 4 if x > 0.5 else 0)
        + (part("Pareto", 1, 2)(x) / 8 if x > 2 else 0)
        + (part("Cauchy", 0, 1)(x) / 2 if x > 1 else 0)
        + (part("Cauchy", 0, 2)(x) / 4 if abs(x) < 2 else 0)
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("text", COMPOSED)
def test_truncated_squared_and_mixed_densities(text):
    hold(text, COMPOSED[text])
