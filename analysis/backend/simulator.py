"""Draw parameters and data from a user's PyMC model."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pymc as pm
import pytensor

from bayescheck.analysis.backend.graphs import building
from bayescheck.analysis.backend.user_model import UserModel
from bayescheck.models.columns import Array
from bayescheck.models.errors import InputError

type Simulated = tuple[Array, list[Array], Callable[[Array], Array]]
"""The true values; data for the fitted model's observed variables; and the generator's log
likelihood of each row of values."""


def simulate(
    model: UserModel, generator: Any, count: int, rng: np.random.Generator
) -> Iterator[Simulated]:
    free, observed = list(model.space.variables), [rv.name for rv in generator.observed_RVs]
    fitted = [rv.name for rv in model.source.observed_RVs]
    if generator.potentials or not observed or {*free, *fitted} - generator.named_vars.keys():
        raise InputError(
            "Data can be simulated only from a model with observed variables and no potentials. "
            "Pass one as `generator`, with the same variable names."
        )
    variables = [generator[name] for name in free + observed]
    with building(pytensor.config.floatX):
        try:
            drawn = pm.draw(variables, count, random_seed=rng, mode="FAST_COMPILE")
        except NotImplementedError:
            raise InputError("Calibration draws from the prior, so it must be proper.") from None
        values = {rv: rv.type() for rv in variables}
        terms = pm.logprob.conditional_logp(values)
        total = sum(terms[values[generator[name]]].sum() for name in observed)
        likelihood = pm.compile(list(values.values()), total, on_unused_input="ignore")

    def simulated(*parts: Array) -> Simulated:
        data = dict(zip(observed, map(np.asarray, parts[len(free) :]), strict=True))

        def log_likelihood(rows: Array) -> Array:
            return np.array([likelihood(*model.space.split(row), *data.values()) for row in rows])

        truth = np.hstack([np.ravel(x) for x in parts[: len(free)]])
        return truth, [data[name] for name in fitted], log_likelihood

    return map(simulated, *drawn)
