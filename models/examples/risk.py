"""The coin as risk minimisation: log loss is a likelihood, and a penalty is a prior.

The model's log density is -n times the structural risk, so its MAP minimises that risk.
"""

import pymc as pm
from scipy import stats

from bayescheck.models.examples import data
from bayescheck.models.examples.closed_form import ClosedForm

TOSSES = data.tosses()
A, B = 2, 2


def model() -> pm.Model:
    with pm.Model() as risk:
        theta = pm.Beta("theta", A, B)  # the penalty
        pm.Bernoulli("y", theta, observed=TOSSES)  # the log loss
    return risk


def empirical_risk(theta: float) -> float:
    return float(-stats.bernoulli.logpmf(TOSSES, theta).mean())


def structural_risk(theta: float) -> float:
    return empirical_risk(theta) - float(stats.beta.logpdf(theta, A, B)) / len(TOSSES)


def closed_form() -> ClosedForm:
    k, n = TOSSES.sum(), len(TOSSES)
    return ClosedForm(
        posterior={"theta": stats.beta(A + k, B + n - k)},
        map={"theta": (k + A - 1) / (n + A + B - 2)},
    )
