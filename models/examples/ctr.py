"""Ten ads' click-through rates, each smoothed by one guessed prior."""

import pymc as pm
from scipy import stats

from bayescheck.models.examples import data
from bayescheck.models.examples.closed_form import ClosedForm

CLICKS, IMPRESSIONS = data.clicks(), data.IMPRESSIONS
A, B = 5, 95


def model() -> pm.Model:
    with pm.Model() as ctr:
        rate = pm.Beta("rate", A, B, shape=len(CLICKS))
        pm.Binomial("clicks", IMPRESSIONS, rate, observed=CLICKS)
    return ctr


def closed_form() -> ClosedForm:
    return ClosedForm(
        posterior={"rate": stats.beta(A + CLICKS, B + IMPRESSIONS - CLICKS)},
        map={"rate": (CLICKS + A - 1) / (IMPRESSIONS + A + B - 2)},
    )
