"""The log of a standard Gamma variable, from which a log Gamma and a logit Beta are built."""

import numpy as np
from scipy import special

from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import Numbers

FAR = 200.0
"""This far out on a log scale, a tail equals the leading term of its series to the last digit."""
_STIRLING = 1e4
"""From this shape, two terms of Stirling's series beat a difference that cancels."""


def log_peak(shape: Numbers) -> Numbers:
    """The log density at its mode, log(shape)."""
    exact = shape * np.log(shape) - shape - special.gammaln(shape)
    series = np.log(shape / (2 * np.pi)) / 2 - 1 / (12 * shape)
    return np.where(shape < _STIRLING, exact, series)


def draw(shape: Array, rng: np.random.Generator) -> Array:
    """Gamma(a) is Gamma(a + 1) U^(1/a), whose log does not underflow when a is small."""
    if shape.min() >= 1:
        return np.log(rng.standard_gamma(shape))
    return np.log(rng.standard_gamma(shape + 1)) - rng.standard_exponential(shape.shape) / shape
