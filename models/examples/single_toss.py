"""Two coins, each tossed once: one landed tails and the other heads."""

import pymc as pm
from scipy import stats

from bayescheck.models.examples.closed_form import ClosedForm

A, B = 2, 2


def model() -> pm.Model:
    with pm.Model() as single_toss:
        after_tail = pm.Beta("theta_after_tail", A, B)
        pm.Bernoulli("tail", after_tail, observed=0)
        after_head = pm.Beta("theta_after_head", A, B)
        pm.Bernoulli("head", after_head, observed=1)
    return single_toss


def closed_form() -> ClosedForm:
    return ClosedForm(
        posterior={
            "theta_after_tail": stats.beta(A, B + 1),
            "theta_after_head": stats.beta(A + 1, B),
        },
        map={"theta_after_tail": (A - 1) / (A + B - 1), "theta_after_head": A / (A + B - 1)},
    )
