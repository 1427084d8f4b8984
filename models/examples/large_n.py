"""The coin and the Normal mean again, after more and more observations.

Each size has parameters of its own, and the data enter through their sufficient statistics.
"""

import numpy as np
import pymc as pm
from scipy import stats

from bayescheck.models.examples import data
from bayescheck.models.examples.closed_form import ClosedForm

N = np.array([10, 100, 1_000, 10_000, 100_000])
HEADS = np.cumsum(data.tosses(N[-1]))[N - 1]
MEAN_X = np.cumsum(data.measurements(N[-1]))[N - 1] / N
A, B = 2, 2
SIGMA, TAU = 2.0, 3.0


def model() -> pm.Model:
    with pm.Model() as large_n:
        theta = pm.Beta("theta", A, B, shape=len(N))
        pm.Binomial("heads", N, theta, observed=HEADS)
        mu = pm.Normal("mu", 0, TAU, shape=len(N))
        pm.Normal("mean_x", mu, SIGMA / np.sqrt(N), observed=MEAN_X)
    return large_n


def closed_form() -> ClosedForm:
    mean = N * MEAN_X / (N + SIGMA**2 / TAU**2)
    variance = 1 / (N / SIGMA**2 + 1 / TAU**2)
    return ClosedForm(
        posterior={
            "theta": stats.beta(A + HEADS, B + N - HEADS),
            "mu": stats.norm(mean, np.sqrt(variance)),
        },
        map={"theta": (HEADS + A - 1) / (N + A + B - 2), "mu": mean},
    )
