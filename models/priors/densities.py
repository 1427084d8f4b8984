"""Log densities in PyTensor, right in value and gradient wherever a posterior can sit.

PyMC's own is used where it is. Each of the others says what PyMC's loses, and takes the parameters
that PyMC's `logp` does, so that PyMC still converts between their sets. A `switch` evaluates both
branches, so each branch is given an argument on which it is finite.
"""

from collections.abc import Callable
from math import inf, log, pi, sqrt
from typing import Any

import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.dist_math import i0e

from bayescheck.models.libraries import Tensor
from bayescheck.models.point import Point
from bayescheck.models.priors.special import (
    LARGEST_EXPONENT,
    LOG_ROOT_TWO_PI,
    NORMAL_TAIL,
    guarded_exp,
    log1p_square,
    log_mills_ratio,
    log_normal_cdf,
    log_power,
    log_t_constant,
    stirling_error,
)

_CANCELLING_SHAPE = 100.0
"""While either shape of a Beta is below this, its kernel's two terms cancel by under 1e-12."""
_LOG_TINY = -500.0
"""Within exp of this of 1, 1 - x^a is a (1 - x) to every digit."""


def log_density(name: str, given: dict[str, Any], x: Point, concentrated: bool) -> Tensor:
    """`concentrated` asks for the larger graphs that Betas and Gammas need at large shapes."""
    if name == "PowerLaw":
        return given["exponent"] * x.log
    if name == "Interpolated":
        return _interpolated(x, **given)
    dist = getattr(pm, "Normal" if name == "LogitNormal" else name).dist(**given)
    densities = _DENSITIES | _CONCENTRATED if concentrated else _DENSITIES
    if name not in densities:
        return pm.logp(dist, x.value)
    return densities[name](x, *dist.owner.op.dist_params(dist.owner))


# PyMC's forms of these fail once the value, or a power of it, underflows or rounds to a bound.


def _beta(x: Point, alpha: Tensor, beta: Tensor) -> Tensor:
    log_beta = pt.gammaln(alpha) + pt.gammaln(beta) - pt.gammaln(alpha + beta)
    return log_power(x.log, alpha - 1) + log_power(x.log1m, beta - 1) - log_beta


def _gamma(x: Point, alpha: Tensor, scale: Tensor) -> Tensor:
    constant = pt.gammaln(alpha) + alpha * pt.log(scale)
    return log_power(x.log, alpha - 1) - x.value / scale - constant


def inverse_gamma(x: Point, alpha: Tensor, beta: Tensor) -> Tensor:
    log_ratio = pt.log(beta) - x.log
    return alpha * log_ratio - guarded_exp(log_ratio) - x.log - pt.gammaln(alpha)


def _kumaraswamy(x: Point, a: Tensor, b: Tensor) -> Tensor:
    at_one = x.log1m < _LOG_TINY
    log_rest = pt.switch(at_one, pt.log(a) + x.log1m, pt.log1mexp(a * x.where(~at_one).log))
    return pt.log(a * b) + log_power(x.log, a - 1) + log_power(log_rest, b - 1)


def _log_normal(x: Point, mu: Tensor, sigma: Tensor) -> Tensor:
    return normal(x.log, mu, sigma) - x.log


def _logit_normal(x: Point, mu: Tensor, sigma: Tensor) -> Tensor:
    return normal(x.log - x.log1m, mu, sigma) - x.log - x.log1m


def _pareto(x: Point, alpha: Tensor, m: Tensor) -> Tensor:
    return pt.log(alpha / m) - (alpha + 1) * pt.log1p(x.above(m) / m)


def _triangular(x: Point, lower: Tensor, c: Tensor, upper: Tensor) -> Tensor:
    rising = (x.value < c) | pt.eq(c, upper)
    distance = pt.switch(rising, x.above(lower), x.below(upper))
    side = pt.switch(rising, c - lower, upper - c)
    return pt.log(distance) - pt.log(side * (upper - lower) / 2)


def _wald(x: Point, mu: Tensor, lam: Tensor, alpha: Tensor) -> Tensor:
    y = x.above(alpha)
    misfit = pt.sqr((y - mu) / (mu * pt.sqrt(y)))
    return (pt.log(lam) - 3 * pt.log(y) - lam * misfit) / 2 - LOG_ROOT_TWO_PI


def _weibull(x: Point, alpha: Tensor, beta: Tensor) -> Tensor:
    log_ratio = x.log - pt.log(beta)
    return pt.log(alpha / beta) + log_power(log_ratio, alpha - 1) - guarded_exp(alpha * log_ratio)


# PyMC's forms of these cancel at large shapes. They are written about their peaks.


def _concentrated_beta(x: Point, alpha: Tensor, beta: Tensor) -> Tensor:
    return _beta_of_logs(x.log, x.log1m, alpha, beta)


def _beta_of_logs(log_x: Tensor, log1m_x: Tensor, alpha: Tensor, beta: Tensor) -> Tensor:
    total = alpha + beta
    errors = stirling_error(total) - stirling_error(alpha) - stirling_error(beta)
    peak = pt.log(alpha * beta / total) / 2 - LOG_ROOT_TWO_PI + errors  # of the logit's density
    step = log_x - log1m_x - pt.log(alpha / beta)
    near = pt.clip(step, -1, 1)
    fall = alpha * pt.log1p(pt.expm1(-near) * beta / total)
    rise = beta * pt.log1p(pt.expm1(near) * alpha / total)
    kernel = log_power(log_x, alpha - 1) + log_power(log1m_x, beta - 1)
    far = kernel + alpha * pt.log1p(beta / alpha) + beta * pt.log1p(alpha / beta)
    cancels = (abs(step) < 1) & (pt.minimum(alpha, beta) > _CANCELLING_SHAPE)
    return peak + pt.switch(cancels, -fall - rise - log_x - log1m_x, far)


def _concentrated_gamma(x: Point, alpha: Tensor, scale: Tensor) -> Tensor:
    return _log_gamma(x.log - pt.log(alpha * scale), alpha) - x.log


def _concentrated_inverse_gamma(x: Point, alpha: Tensor, beta: Tensor) -> Tensor:
    return _log_gamma(pt.log(beta / alpha) - x.log, alpha) - x.log


def _log_gamma(step: Tensor, alpha: Tensor) -> Tensor:
    """The density of the log of a Gamma variable over its mean."""
    near = pt.minimum(step, LARGEST_EXPONENT)
    peak = pt.log(alpha) / 2 - LOG_ROOT_TWO_PI - stirling_error(alpha)
    return pt.switch(step > LARGEST_EXPONENT, -inf, peak - alpha * (pt.expm1(near) - near))


def _von_mises(x: Point, mu: Tensor, kappa: Tensor) -> Tensor:
    return -2 * kappa * pt.sqr(pt.sin((x.value - mu) / 2)) - pt.log(2 * pi * i0e(kappa))


# PyMC's forms of these overflow, underflow or cancel in a tail.


def _student_t(x: Point, nu: Tensor, mu: Tensor, sigma: Tensor) -> Tensor:
    spread = log1p_square((x.value - mu) / (sigma * pt.sqrt(nu)))
    return log_t_constant(nu) - pt.log(sigma) - (nu + 1) / 2 * spread


def _half_student_t(x: Point, nu: Tensor, sigma: Tensor) -> Tensor:
    spread = pt.softplus(2 * (x.log - pt.log(sigma)) - pt.log(nu))
    return log_t_constant(nu) - pt.log(sigma / 2) - (nu + 1) / 2 * spread


def _cauchy(x: Point, alpha: Tensor, beta: Tensor) -> Tensor:
    return -pt.log(pi * beta) - log1p_square((x.value - alpha) / beta)


def _half_cauchy(x: Point, beta: Tensor) -> Tensor:
    return -pt.log(pi / 2 * beta) - pt.softplus(2 * (x.log - pt.log(beta)))


def _skew_student_t(x: Point, a: Tensor, b: Tensor, mu: Tensor, sigma: Tensor) -> Tensor:
    """(1 + z / sqrt(a + b + z^2)) / 2 is Beta(a, b)."""
    width = sigma * pt.sqrt(a + b)
    logit = 2 * pt.arcsinh((x.value - mu) / width)
    log_y, log1m_y = -pt.softplus(-logit), -pt.softplus(logit)
    return _beta_of_logs(log_y, log1m_y, a, b) + 1.5 * (log_y + log1m_y) - pt.log(width / 4)


def _skew_normal(x: Point, mu: Tensor, sigma: Tensor, alpha: Tensor) -> Tensor:
    return log(2) + normal(x.value, mu, sigma) + log_normal_cdf(alpha * (x.value - mu) / sigma)


def _ex_gaussian(x: Point, mu: Tensor, sigma: Tensor, nu: Tensor) -> Tensor:
    """PyMC's is also no more than a Normal's once nu is below sigma / 20."""
    z, rate = (x.value - mu) / sigma, sigma / nu
    in_tail = z - rate < -NORMAL_TAIL
    mills = log_mills_ratio(pt.switch(in_tail, rate - z, NORMAL_TAIL))
    tail = mills - pt.sqr(z) / 2 - LOG_ROOT_TWO_PI
    rest = rate * (rate / 2 - z) + pt.log(pt.erfc(pt.switch(in_tail, 0, rate - z) / sqrt(2)) / 2)
    return pt.switch(in_tail, tail, rest) - pt.log(nu)


def _rice(x: Point, b: Tensor, sigma: Tensor) -> Tensor:
    z = x.value / sigma
    return x.log - 2 * pt.log(sigma) - pt.sqr(z - b) / 2 + pt.log(i0e(z * b))


def _logistic(x: Point, mu: Tensor, s: Tensor) -> Tensor:
    z = (x.value - mu) / s
    return -pt.softplus(z) - pt.softplus(-z) - pt.log(s)


def _gumbel(x: Point, mu: Tensor, beta: Tensor) -> Tensor:
    z = (mu - x.value) / beta
    return z - guarded_exp(z) - pt.log(beta)


def _moyal(x: Point, mu: Tensor, sigma: Tensor) -> Tensor:
    z = (mu - x.value) / sigma
    return (z - guarded_exp(z)) / 2 - pt.log(sigma) - LOG_ROOT_TWO_PI


def _interpolated(x: Point, x_points: Tensor, pdf_points: Tensor) -> Tensor:
    """PyMC's calls into SciPy, which Numba cannot compile."""
    widths = x_points[1:] - x_points[:-1]
    area = (widths * (pdf_points[1:] + pdf_points[:-1])).sum() / 2
    right = pt.clip((x_points <= x.value[..., None]).sum(axis=-1), 1, x_points.shape[0] - 1)
    from_left = x.below(x_points[right]) * pdf_points[right - 1]
    from_right = x.above(x_points[right - 1]) * pdf_points[right]
    return pt.log(from_left + from_right) - pt.log(widths[right - 1] * area)


def normal(value: Tensor, mu: Tensor, sigma: Tensor) -> Tensor:
    return -pt.sqr((value - mu) / sigma) / 2 - pt.log(sigma) - LOG_ROOT_TWO_PI


_DENSITIES: dict[str, Callable[..., Tensor]] = {
    "Beta": _beta,
    "Cauchy": _cauchy,
    "ChiSquared": _gamma,
    "ExGaussian": _ex_gaussian,
    "Gamma": _gamma,
    "Gumbel": _gumbel,
    "HalfCauchy": _half_cauchy,
    "HalfStudentT": _half_student_t,
    "InverseGamma": inverse_gamma,
    "Kumaraswamy": _kumaraswamy,
    "LogNormal": _log_normal,
    "Logistic": _logistic,
    "LogitNormal": _logit_normal,
    "Moyal": _moyal,
    "Pareto": _pareto,
    "Rice": _rice,
    "SkewNormal": _skew_normal,
    "SkewStudentT": _skew_student_t,
    "StudentT": _student_t,
    "Triangular": _triangular,
    "VonMises": _von_mises,
    "Wald": _wald,
    "Weibull": _weibull,
}
_CONCENTRATED: dict[str, Callable[..., Tensor]] = {
    "Beta": _concentrated_beta,
    "ChiSquared": _concentrated_gamma,
    "Gamma": _concentrated_gamma,
    "InverseGamma": _concentrated_inverse_gamma,
}
