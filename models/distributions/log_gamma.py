"""The log of a standard Gamma variable, from which a log Gamma and a logit Beta are built."""

import numpy as np
from scipy import special

from bayescheck.models.distributions.base import Numbers

FAR = 200.0
"""This far out on a log scale, a tail equals the leading term of its series to the last digit."""
HUGE = 1e6
"""From this shape SciPy's incomplete functions lose digits, and `near_normal_cdf` errs by 1e-8."""
_STIRLING = 1e4
"""From this shape, two terms of Stirling's series beat a difference that cancels."""


def log_peak(shape: Numbers) -> Numbers:
    """The log density at its mode, log(shape)."""
    exact = shape * np.log(shape) - shape - special.gammaln(shape)
    series = np.log(shape / (2 * np.pi)) / 2 - 1 / (12 * shape)
    return np.where(shape < _STIRLING, exact, series)


def near_normal_cdf(step: Numbers, a: Numbers, b: Numbers = np.inf) -> Numbers:
    """Of log Gamma(a) - log Gamma(b), at a step from its mode.

    A power of the ratio has no skew. With b infinite, it is Wilson and Hilferty's cube root.
    """
    sd, power = _sd_and_power(a, b)
    step = np.clip(step, -1, 1)  # hundreds of sd, and clear of infinity
    return special.ndtr(step * special.exprel(power * step) / sd + power * sd)


def near_normal_ppf(p: Numbers, a: Numbers, b: Numbers = np.inf) -> Numbers:
    sd, power = _sd_and_power(a, b)
    return special.log1p(special.inv_boxcox1p(sd * (special.ndtri(p) - power * sd), power))


def _sd_and_power(a: Numbers, b: Numbers) -> tuple[Numbers, Numbers]:
    variance = 1 / a + 1 / b
    return variance**0.5, (1 / a - 1 / b) / (3 * variance)
