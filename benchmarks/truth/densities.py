"""Textbook log densities under PyMC's names and arguments, written to hold far into the tails."""

from collections.abc import Callable

import numpy as np
from numpy import log, pi
from scipy.special import betaln, erfcx, gammaln, i0e, log_ndtr, xlogy

from truth.axes import Array

LOG_ROOT_2PI = log(2 * pi) / 2


def normal(x: Array, mu: float, sigma: float) -> Array:
    return -(((x - mu) / sigma) ** 2) / 2 - log(sigma) - LOG_ROOT_2PI


def student(x: Array, nu: float, mu: float, sigma: float) -> Array:
    scale = sigma * nu**0.5
    return -(nu + 1) * log(np.hypot(1, (x - mu) / scale)) - log(scale) - betaln(nu / 2, 0.5)


def gamma(x: Array, alpha: float, beta: float) -> Array:
    return xlogy(alpha - 1, beta * x) - beta * x + log(beta) - gammaln(alpha)


def asymmetric_laplace(x: Array, kappa: float, mu: float, b: float) -> Array:
    return log(b / (kappa + 1 / kappa)) - b * np.maximum((x - mu) * kappa, (mu - x) / kappa)


def ex_gaussian(x: Array, mu: float, sigma: float, nu: float) -> Array:
    z, ratio = (x - mu) / sigma, sigma / nu
    left = log(erfcx((ratio - z) / 2**0.5) / 2) - z**2 / 2
    return np.where(z < ratio, left, ratio * (ratio / 2 - z) + log_ndtr(z - ratio)) - log(nu)


def gumbel(x: Array, mu: float, beta: float) -> Array:
    return (mu - x) / beta - np.exp((mu - x) / beta) - log(beta)


def moyal(x: Array, mu: float, sigma: float) -> Array:
    return ((mu - x) / sigma - np.exp((mu - x) / sigma)) / 2 - log(sigma) - LOG_ROOT_2PI


def logistic(x: Array, mu: float, s: float) -> Array:
    return -np.logaddexp(0, (x - mu) / s) - np.logaddexp(0, (mu - x) / s) - log(s)


def rice(x: Array, nu: float, sigma: float) -> Array:
    return log(x / sigma**2) - ((x - nu) / sigma) ** 2 / 2 + log(i0e(x * nu / sigma**2))


def skew_normal(x: Array, alpha: float, mu: float, sigma: float) -> Array:
    return log(2) + normal(x, mu, sigma) + log_ndtr(alpha * (x - mu) / sigma)


def skew_student(x: Array, a: float, b: float, mu: float, sigma: float) -> Array:
    """Jones and Faddy's, in which 1 + t/√(a + b + t²) is 2·expit(2·asinh(t/√(a + b)))."""
    w = 2 * np.arcsinh((x - mu) / sigma / (a + b) ** 0.5)
    kernel = -(a + 0.5) * np.logaddexp(0, -w) - (b + 0.5) * np.logaddexp(0, w)
    return kernel + log(4 / sigma / (a + b) ** 0.5) - betaln(a, b)


def triangular(x: Array, lower: float, upper: float, c: float) -> Array:
    return log(2 / (upper - lower) * np.interp(x, [lower, c, upper], [0, 1, 0]))


def interpolated(x: Array, x_points: list[float], pdf_points: list[float]) -> Array:
    return log(np.interp(x, x_points, pdf_points) / np.trapezoid(pdf_points, x_points))


def wald(x: Array, mu: float, lam: float, alpha: float) -> Array:
    y = x - alpha
    return (log(lam) - 3 * log(y) - lam * (y / mu - 1) ** 2 / y) / 2 - LOG_ROOT_2PI


def weibull(x: Array, alpha: float, beta: float) -> Array:
    return log(alpha / beta) + xlogy(alpha - 1, x / beta) - (x / beta) ** alpha


def log_of(x: Array, rest: Array) -> Array:
    """log x, given 1 - x too."""
    return np.where(x < 0.5, log(x), np.log1p(-rest))


def beta(x: Array, rest: Array, alpha: float, beta: float) -> Array:
    return xlogy(alpha - 1, x) + xlogy(beta - 1, rest) - betaln(alpha, beta)


def kumaraswamy(x: Array, rest: Array, a: float, b: float) -> Array:
    return log(a * b) + xlogy(a - 1, x) + xlogy(b - 1, -np.expm1(a * log_of(x, rest)))


def logit_normal(x: Array, rest: Array, mu: float, sigma: float) -> Array:
    return normal(log(x / rest), mu, sigma) - log(x * rest)


type Densities = dict[str, Callable[..., Array]]

# These take 1 - x as well, which x cannot give near 1.
UNIT: Densities = {"Beta": beta, "Kumaraswamy": kumaraswamy, "LogitNormal": logit_normal}
POSITIVE: Densities = {
    "ChiSquared": lambda x, nu: gamma(x, nu / 2, 0.5),
    "Exponential": lambda x, lam: log(lam) - lam * x,
    "Gamma": gamma,
    "HalfCauchy": lambda x, beta: log(2) + student(x, 1, 0, beta),
    "HalfFlat": np.zeros_like,
    "HalfNormal": lambda x, sigma: log(2) + normal(x, 0, sigma),
    "HalfStudentT": lambda x, nu, sigma: log(2) + student(x, nu, 0, sigma),
    "InverseGamma": lambda x, alpha, beta: gamma(1 / x, alpha, beta) - 2 * log(x),
    "LogNormal": lambda x, mu, sigma: normal(log(x), mu, sigma) - log(x),
    "Pareto": lambda x, alpha, m: log(alpha / m) - (alpha + 1) * log(x / m),
    "PowerLaw": lambda x, power: xlogy(power, x),
    "Rice": rice,
    "Wald": wald,
    "Weibull": weibull,
}
OTHER: Densities = {
    "AsymmetricLaplace": asymmetric_laplace,
    "Cauchy": lambda x, alpha, beta: student(x, 1, alpha, beta),
    "ExGaussian": ex_gaussian,
    "Flat": np.zeros_like,
    "Gumbel": gumbel,
    "Interpolated": interpolated,
    "Laplace": lambda x, mu, b: -abs(x - mu) / b - log(2 * b),
    "Logistic": logistic,
    "Moyal": moyal,
    "Normal": normal,
    "SkewNormal": skew_normal,
    "SkewStudentT": skew_student,
    "StudentT": student,
    "Triangular": triangular,
    "TruncatedNormal": lambda x, mu, sigma, lower, upper: normal(x, mu, sigma),  # scaled later
    "Uniform": lambda x, lower, upper: np.zeros_like(x) - log(upper - lower),
    "VonMises": lambda x, mu, kappa: kappa * (np.cos(x - mu) - 1) - log(2 * pi * i0e(kappa)),
}
DENSITIES = UNIT | POSITIVE | OTHER
IMPROPER = ("Flat", "HalfFlat", "PowerLaw")
