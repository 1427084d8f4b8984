"""The log density of the plain PyMC model that a result hands out."""

from functools import lru_cache
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.tensor.random.op import RandomVariable

from bayescheck.analysis.backend.graphs import building
from bayescheck.models.columns import Array, Columns
from bayescheck.models.families.family import AnyFamily
from bayescheck.models.libraries import Tensor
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


def plain_means(rows: Array, means: Array, errors: Array) -> Any:
    """Each group's Normal measurements, by way of their mean and their sum of squares."""
    with building(), pm.Model(model=None) as model:
        mu = pm.Flat("mu", initval=means.copy(), shape=len(rows))
        log_sigma = pm.Flat("log_sigma", initval=np.log(errors * rows**0.5), shape=len(rows))
        sigma = pm.Deterministic("sigma", pt.exp(log_sigma))
        pm.Normal("mean", mu, sigma / rows**0.5, observed=means.copy())
        squares = errors**2 * rows * (rows - 1)
        pm.Gamma("squares", (rows - 1) / 2, 1 / (2 * sigma**2), observed=squares)
    return model


def plain_log_densities(model: BuiltInModel, values: Array) -> Array:
    """For each row of values, every term of the plain model's log density.

    `compile_logp` sums these same terms, but takes longer to build than all the rest of a fit.
    """
    with building():
        plain = model.plain()
        names = zip(model.prior.names, model.prior.squared, strict=True)
        free = [plain[f"{name}_squared" if squared else name] for name, squared in names]
        latent = {plain[name]: value for name, value in model.latent.items()}
        given = {rv: plain.rvs_to_values[rv] for rv in plain.observed_RVs}
        given |= {v: v for v in (*free, *latent)}
        terms = [
            *map(_logp, given, given.values(), strict=True),
            *(([], [], p) for p in plain.potentials),
        ]

    def of_row(row: Array) -> Array:
        parts = list(zip(model.space.split(row), model.prior.squared, strict=True))
        known = latent | dict(
            zip(free, (np.asarray(x**2 if squared else x) for x, squared in parts), strict=True)
        )
        found = [np.log(2 * x) for x, squared in parts if squared]
        for slots, arguments, graph in terms:
            filled = {slot: _run(x, known) for slot, x in zip(slots, arguments, strict=True)}
            found.append(_run(graph, known | filled))
        return np.hstack(list(map(np.ravel, found)))

    return np.array(list(map(of_row, values)))


def _logp(rv: Tensor, value: Tensor) -> tuple[list[Tensor], list[Tensor], Tensor]:
    """A graph's open inputs, what fills them, and the graph of a variable's log density.

    A plain distribution's graph is built once, for any arguments. Interpolated needs its own.
    """
    op = rv.owner.op
    if not isinstance(op, RandomVariable) or isinstance(op, pm.Interpolated.rv_type):
        return [], [], pm.logp(rv, value, warn_rvs=False)
    arguments = [value, *op.dist_params(rv.owner)]
    slots, graph = _logp_of(op, *(x.type for x in arguments))
    return slots, arguments, graph


@lru_cache(maxsize=128)
def _logp_of(op: Any, *types: Any) -> tuple[list[Tensor], Tensor]:
    value, *parameters = slots = [kind() for kind in types]
    return slots, pm.logp(op.make_node(pt.random.rng("rng"), None, *parameters).outputs[1], value)


def _run(graph: Tensor, known: dict[Tensor, Any]) -> Any:
    """Perform a graph's operations one by one, which is quicker than linking it to run once."""
    if graph not in known:
        if graph.owner is None:
            return graph.data
        step = graph.owner
        results: list[list[Any]] = [[None] for _ in step.outputs]
        step.op.perform(step, [_run(x, known) for x in step.inputs], results)
        known.update(zip(step.outputs, (result for (result,) in results), strict=True))
    return known[graph]
