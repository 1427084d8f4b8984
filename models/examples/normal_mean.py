"""The mean of three measurements whose sigma is known, under a Normal(0, tau) prior."""

import numpy as np
import pymc as pm
from scipy import stats

from bayescheck.models.examples.closed_form import ClosedForm

X = np.array([4.0, 6.0, 8.0])
SIGMA, TAU = 2.0, 3.0


def model() -> pm.Model:
    with pm.Model() as normal_mean:
        mu = pm.Normal("mu", 0, TAU)
        pm.Normal("x", mu, SIGMA, observed=X)
    return normal_mean


def closed_form() -> ClosedForm:
    n = len(X)
    mean = X.sum() / (n + SIGMA**2 / TAU**2)
    variance = 1 / (n / SIGMA**2 + 1 / TAU**2)
    return ClosedForm(posterior={"mu": stats.norm(mean, np.sqrt(variance))}, map={"mu": mean})
