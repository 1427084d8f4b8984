"""In machine code: a group's log likelihood, with its rate integrated out, and its slopes.

A component is given by its location, the logit or log of its mean, and by the log of its spread.
Terms that depend on neither are left out.
"""

from math import exp, log, log1p

from bayescheck.models.columns import Array
from bayescheck.models.libraries import inner_loop

BINOMIAL, POISSON, NORMAL = range(3)

_STIRLING = 8.0
"""From here on, six terms of the series are good to 1e-14."""
_FURTHEST = 200.0
"""A logit or log beyond which a mean is taken to be on its bound."""

type Shape = tuple[float, float, float, float]
"""An argument of the gamma function, its log, and its two `_remainders`."""


@inner_loop
def _remainders(z: float, log_z: float) -> tuple[float, float]:
    """What Stirling's formula leaves of log Gamma(z), and what log z leaves of its slope."""
    of_value, of_slope = 0.0, 0.0
    if z < _STIRLING:
        product, rate = z, 1.0
        for step in range(1, int(_STIRLING)):
            product, rate = product * (z + step), rate * (z + step) + product
        log_moved = log(z + _STIRLING)
        of_value = (z - 0.5) * (log_moved - log_z) + _STIRLING * (log_moved - 1) - log(product)
        of_slope = log_moved - log_z - rate / product
        z += _STIRLING
    w = 1 / z
    v = w * w
    tail = 1 / 1260 - v * (1 / 1680 - v * (1 / 1188 - v * (691 / 360360)))
    of_value += w * (1 / 12 - v * (1 / 360 - v * tail))
    tail = 1 / 252 - v * (1 / 240 - v * (1 / 132 - v * (691 / 32760)))
    return of_value, of_slope - w / 2 - v * (1 / 12 - v * (1 / 120 - v * tail))


@inner_loop
def _shape(log_a: float) -> Shape:
    a = exp(log_a)
    of_value, of_slope = _remainders(a, log_a)
    return a, log_a, of_value, of_slope


@inner_loop
def _both_ways(a: float, x: float, log_ratio: float) -> tuple[float, float]:
    """log(1 + x / a) and log(1 + a / x), from one logarithm. `log_ratio` is that of a / x."""
    ratio = min(a, x) / max(a, x)
    rounded = 1 + ratio
    least = log(rounded) + (ratio - (rounded - 1)) * (2 - rounded)  # log1p takes twice as long
    return (least, least + log_ratio) if x < a else (least - log_ratio, least)


@inner_loop
def _rising(shape: Shape, x: float, log_x: float) -> tuple[float, float]:
    """log Gamma(a + x) - log Gamma(a), as in `Histogram.rising`, and its slope in log a."""
    if x == 0:
        return 0.0, 0.0
    a, log_a, of_value, of_slope = shape
    up, down = _both_ways(a, x, log_a - log_x)
    moved = _remainders(a + x, log_a + up)
    value = a * up + (x - 0.5) * down + log_a / 2 + moved[0] - of_value
    return value, a * (up + moved[1] - of_slope)


@inner_loop
def _beta_binomial(location: float, log_spread: float, data: Array, out: Array) -> None:
    last, mean = 2 * _FURTHEST, 0.0
    alpha = beta = total = (0.0, 0.0, 0.0, 0.0)
    for i in range(len(data)):
        logit = min(max(location + data[i, 0], -_FURTHEST), _FURTHEST)
        if logit != last:
            small = exp(-abs(logit))
            softplus = log1p(small) + max(logit, 0.0)
            last, mean = logit, (small if logit < 0 else 1.0) / (1 + small)
            alpha = _shape(softplus - 2 * log_spread)
            beta = _shape(alpha[1] - logit)
            total = _shape(beta[1] + softplus)
        x, size = data[i, 1], data[i, 2]
        successes = _rising(alpha, x, data[i, 3])
        failures = _rising(beta, size - x, data[i, 5])
        trials = _rising(total, size, data[i, 4])
        out[i, 0] = successes[0] + failures[0] - trials[0]
        out[i, 1] = mean * (successes[1] - trials[1]) - (1 - mean) * (failures[1] - trials[1])
        out[i, 2] = -2 * (successes[1] + failures[1] - trials[1])
        out[i, 3] = size * mean * (1 - mean)


@inner_loop
def _gamma_poisson(location: float, log_spread: float, data: Array, out: Array) -> None:
    shape, last, mean = _shape(-2 * log_spread), 2 * _FURTHEST, 0.0
    a = shape[0]
    for i in range(len(data)):
        log_mean = min(max(location + data[i, 0], -_FURTHEST), _FURTHEST)
        if log_mean != last:
            last, mean = log_mean, exp(log_mean)
        x, expected = data[i, 1], data[i, 2] * mean
        up, down = _both_ways(a, expected, shape[1] - log_mean - data[i, 4])
        value, slope = _rising(shape, x, data[i, 3])
        out[i, 0] = value - a * up - (x * down if x else 0.0)
        out[i, 1] = (x - expected) * a / (a + expected)
        out[i, 2] = -2 * (slope - a * up - out[i, 1])
        out[i, 3] = expected


@inner_loop
def _normal_normal(location: float, log_spread: float, data: Array, out: Array) -> None:
    between = exp(2 * log_spread)
    for i in range(len(data)):
        gap, within = data[i, 1] - location - data[i, 0], data[i, 2] ** 2
        slope = gap / (between + within)
        out[i, 0] = -(log1p(between / within) + gap * slope) / 2
        out[i, 1] = slope
        out[i, 2] = between / (between + within) * (gap * slope - 1)
        out[i, 3] = 1 / within


@inner_loop
def fill(family: int, location: float, log_spread: float, data: Array, out: Array) -> None:
    """`data` has a row for each group: the shift in its location, x, size, and the logs of x, size
    and size - x. `out` gets the log likelihood, its slopes in the location and the log spread, and
    the precision that the group's data alone have."""
    if family == BINOMIAL:
        _beta_binomial(location, log_spread, data, out)
    elif family == POISSON:
        _gamma_poisson(location, log_spread, data, out)
    else:
        _normal_normal(location, log_spread, data, out)
