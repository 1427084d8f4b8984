"""The log density of the plain PyMC model that a result hands out."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt

from bayescheck.analysis.backend.graphs import INTERPRETED, building
from bayescheck.models.columns import Array, Columns
from bayescheck.models.families.family import AnyFamily
from bayescheck.models.model import BuiltInModel
from bayescheck.models.priors.joint import Separate


def plain_model(model: BuiltInModel) -> Any:
    with building():
        return model.plain()


def plain_table(prior: Separate, family: AnyFamily, rows: Columns) -> Any:
    """Each row has a parameter of its own, under one prior."""
    with building(), pm.Model(model=None) as model:
        count = len(family.outcomes(rows))
        family.observe(rows, prior.priors[0].variable(prior.names[0], shape=count))
    return model


def plain_log_densities(model: BuiltInModel, values: Array) -> Array:
    """For each row of values: each observation's term, and then the prior's terms."""
    with building():
        plain = model.plain()
        names = zip(model.space.variables, model.prior.squared, strict=True)
        free = [plain[f"{name}_squared" if squared else name] for name, squared in names]
        # `plain.logp()` is the sum of these same terms, and takes three times as long to build.
        given = {rv: plain.rvs_to_values[rv] for rv in plain.observed_RVs} | {v: v for v in free}
        terms = [pm.logp(rv, value, warn_rvs=False) for rv, value in given.items()]
        joined = pt.concatenate([term.ravel() for term in (*terms, *plain.potentials)])
        function = pytensor.function(free, joined, mode=INTERPRETED, on_unused_input="ignore")

    def of_row(row: Array) -> Array:
        parts = list(zip(model.space.split(row), model.prior.squared, strict=True))
        jacobians = [np.log(2 * x) for x, squared in parts if squared]
        return np.append(function(*(x**2 if squared else x for x, squared in parts)), jacobians)

    return np.array(list(map(of_row, values)))
