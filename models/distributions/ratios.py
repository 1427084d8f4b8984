"""Logs of ratios that are close to 1."""

import numpy as np
from scipy.special import xlog1py, xlogy

from bayescheck.models.distributions.base import Numbers


def xlog_ratio(power: Numbers, top: Numbers, bottom: Numbers, difference: Numbers) -> Numbers:
    """power * log(top / bottom), given `difference`, which is top - bottom before any rounding."""
    close = abs(difference) < bottom / 2
    return np.where(close, xlog1py(power, difference / bottom), xlogy(power, top / bottom))[()]
