"""The coin under a uniform prior, where the MAP is the MLE."""

import pymc as pm
from scipy import stats

from bayescheck.models.examples import data
from bayescheck.models.examples.closed_form import ClosedForm

TOSSES = data.tosses()


def model() -> pm.Model:
    with pm.Model() as flat_prior:
        theta = pm.Beta("theta", 1, 1)
        pm.Bernoulli("y", theta, observed=TOSSES)
    return flat_prior


def closed_form() -> ClosedForm:
    k, n = TOSSES.sum(), len(TOSSES)
    return ClosedForm(posterior={"theta": stats.beta(1 + k, 1 + n - k)}, map={"theta": k / n})
