"""Special functions in PyTensor, with values and gradients that hold far out."""

from math import inf, log, pi, sqrt

import pytensor.tensor as pt

from bayescheck.models.libraries import Tensor

LOG_ROOT_TWO_PI = log(2 * pi) / 2
LARGEST_EXPONENT = 600.0
"""exp of this, times any shape, is still a float."""
NORMAL_TAIL = 30.0
"""Beyond this many sds the series for Mills' ratio is exact to 2e-14; erfc underflows at 38."""

_STIRLING_SERIES = 30.0
"""Above this, three terms of Stirling's series are exact to 3e-14."""
_NEARLY_NORMAL = 1e4
"""Above this nu, one term of the series for a t's constant is exact to 4e-14."""
_LARGEST_ROOT = 1e100
"""Its square is still a float, and 1 is nothing beside it."""


def guarded_exp(x: Tensor) -> Tensor:
    """Overflows with a gradient of 0. An infinite one would make a whole mixture's NaN."""
    return pt.switch(x > LARGEST_EXPONENT, inf, pt.exp(pt.minimum(x, LARGEST_EXPONENT)))


def log_power(log_x: Tensor, exponent: Tensor) -> Tensor:
    """log(x^exponent), with 0^0 = 1."""
    return pt.switch(pt.eq(exponent, 0), 0, exponent * log_x)


def log1p_square(x: Tensor) -> Tensor:
    far = abs(x) > _LARGEST_ROOT
    return pt.switch(
        far, 2 * pt.log(pt.switch(far, abs(x), 1)), pt.log1p(pt.switch(far, 0, x) ** 2)
    )


def stirling_error(a: Tensor) -> Tensor:
    """log Gamma(a), less Stirling's approximation to it."""
    series = (1 / 12 - (1 / 360 - 1 / (1260 * a**2)) / a**2) / a
    difference = pt.gammaln(a) - (a - 0.5) * pt.log(a) + a - LOG_ROOT_TWO_PI
    return pt.switch(a > _STIRLING_SERIES, series, difference)


def log_t_constant(nu: Tensor) -> Tensor:
    """The log density of a standard Student t at 0."""
    exact = pt.gammaln((nu + 1) / 2) - pt.gammaln(nu / 2) - pt.log(pi * nu) / 2
    return pt.switch(nu > _NEARLY_NORMAL, -LOG_ROOT_TWO_PI - 0.25 / nu, exact)


def log_mills_ratio(z: Tensor) -> Tensor:
    """The Normal's upper tail over its density, for z of at least `NORMAL_TAIL`."""
    w = pt.sqr(1 / z)
    return pt.log1p(-w * (1 - 3 * w * (1 - 5 * w * (1 - 7 * w * (1 - 9 * w))))) - pt.log(z)


def log_normal_cdf(z: Tensor) -> Tensor:
    in_tail = z < -NORMAL_TAIL
    tail = log_mills_ratio(pt.switch(in_tail, -z, NORMAL_TAIL)) - pt.sqr(z) / 2 - LOG_ROOT_TWO_PI
    return pt.switch(in_tail, tail, pt.log(pt.erfc(pt.switch(in_tail, 0, -z) / sqrt(2)) / 2))
