"""The eight schools with an inverse gamma on tau^2: its model, conditionals and exact moments."""

import numpy as np
import pymc as pm
from scipy import stats

# Rubin (1981), as in Bayesian Data Analysis, Table 5.2.
EFFECTS = np.array([28, 8, -3, 7, -1, 1, 18, 12.0])
ERRORS = np.array([15, 10, 16, 11, 9, 11, 10, 18.0])
A, B, PRIOR_SD = 4, 90, 10


def model():
    with pm.Model(coords={"school": list("ABCDEFGH")}) as schools:
        mu, tau2 = pm.Normal("mu", 0, PRIOR_SD), pm.InverseGamma("tau2", A, B)
        theta = pm.Normal("theta", mu, tau2**0.5, dims="school")
        pm.Normal("y", theta, ERRORS, observed=EFFECTS, dims="school")
    return schools


def of_theta(mu, tau2, y=EFFECTS):
    variance = 1 / (1 / ERRORS**2 + 1 / tau2)
    return variance * (y / ERRORS**2 + mu / tau2), variance**0.5


def of_mu(theta, tau2):
    variance = 1 / (8 / tau2 + 1 / PRIOR_SD**2)
    return variance * theta.sum() / tau2, variance**0.5


def of_tau2(theta, mu):
    return A + 8 / 2, B + ((theta - mu) ** 2).sum() / 2


CONDITIONALS = {
    "theta": lambda mu, tau2: stats.norm(*of_theta(mu, tau2)),
    "mu": lambda theta, tau2: stats.norm(*of_mu(theta, tau2)),
    "tau2": lambda theta, mu: stats.invgamma(of_tau2(theta, mu)[0], scale=of_tau2(theta, mu)[1]),
}


def gibbs(observed, rng, count=8000, extra_shape=0):
    mu, tau2, draws = 0.0, 30.0, []
    for _ in range(count + 50):
        theta = rng.normal(*of_theta(mu, tau2, observed["y"]))
        mu = rng.normal(*of_mu(theta, tau2))
        shape, scale = of_tau2(theta, mu)
        tau2 = scale / rng.gamma(shape + extra_shape)
        draws.append((theta, mu, tau2))
    return dict(
        zip(("theta", "mu", "tau2"), map(np.array, zip(*draws[50:], strict=True)), strict=True)
    )


def exact(tau, log_prior, prior_sd):
    """Given tau all else is Normal, so a sum over a grid of tau is the whole integral.

    Gives the log evidence, and some means and sds by name.
    """
    variances = ERRORS**2 + tau[:, None] ** 2
    logs = log_prior + [
        stats.multivariate_normal.logpdf(EFFECTS, cov=np.diag(v) + prior_sd**2) for v in variances
    ]
    weights = np.exp(logs) * np.gradient(tau)
    mu_variance = 1 / ((1 / variances).sum(axis=1) + prior_sd**-2.0)
    mu, shrinkage = (
        mu_variance * (EFFECTS / variances).sum(axis=1),
        ERRORS[0] ** 2 / variances[:, 0],
    )
    given = {
        "mu": (mu, mu_variance),
        "theta[0]": (
            shrinkage * mu + (1 - shrinkage) * EFFECTS[0],
            shrinkage * tau**2 + shrinkage**2 * mu_variance,
        ),
        "tau": (tau, 0),
        "tau2": (tau**2, 0),
    }
    moments = {}
    for name, (means, spreads) in given.items():
        mean = np.average(means, weights=weights)
        moments[name] = mean, np.average(spreads + (means - mean) ** 2, weights=weights) ** 0.5
    return np.log(weights.sum()), moments
