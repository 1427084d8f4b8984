"""A coin that landed heads 712 times in 1000, under a Beta(a, b) prior."""

import pymc as pm
from scipy import stats

from bayescheck.models.examples import data
from bayescheck.models.examples.closed_form import ClosedForm

TOSSES = data.tosses()
A, B = 2, 2


def model() -> pm.Model:
    with pm.Model() as coin:
        theta = pm.Beta("theta", A, B)
        pm.Bernoulli("y", theta, observed=TOSSES)
    return coin


def closed_form() -> ClosedForm:
    k, n = TOSSES.sum(), len(TOSSES)
    return ClosedForm(
        posterior={"theta": stats.beta(A + k, B + n - k)},
        map={"theta": (k + A - 1) / (n + A + B - 2)},
    )
