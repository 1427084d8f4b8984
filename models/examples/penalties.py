"""Ridge and the lasso: a squared penalty is a Normal prior, and an absolute one a Laplace prior.

Eight runs set three factors to -1 or 1 in every way. The columns are orthogonal, so each
coefficient has a formula of its own.
"""

from itertools import product

import numpy as np
import pymc as pm
from scipy import stats

from bayescheck.models.columns import Array
from bayescheck.models.examples.closed_form import ClosedForm

X = np.array(list(product([-1.0, 1.0], repeat=3)))
Y = np.array([-1.2, -0.6, -2.9, -2.8, 2.6, 3.1, 0.7, 1.1])
SIGMA = 1.0
RIDGE, LASSO = 4.0, 3.0
"""The weights of the penalties."""
TAU, B = SIGMA / RIDGE**0.5, SIGMA**2 / LASSO
"""The Normal prior's sd and the Laplace prior's scale that they stand for."""


def model() -> pm.Model:
    with pm.Model() as ridge:
        w = pm.Normal("w", 0, TAU, shape=3)  # the penalty
        pm.Normal("y", X @ w, SIGMA, observed=Y)  # the squared loss
    return ridge


def ridge_risk(w: Array) -> float:
    return float(((Y - X @ w) ** 2).sum() + RIDGE * (w**2).sum()) / 2 / len(Y)


def lasso_risk(w: Array) -> float:
    return float(((Y - X @ w) ** 2).sum() / 2 + LASSO * np.abs(w).sum()) / len(Y)


def closed_form() -> ClosedForm:
    shrunk = X.T @ Y / (len(Y) + RIDGE)
    return ClosedForm({"w": stats.norm(shrunk, SIGMA / (len(Y) + RIDGE) ** 0.5)}, {"w": shrunk})
