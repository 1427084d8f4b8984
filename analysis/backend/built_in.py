"""The PyMC model of a built-in prior and likelihood.

A model is compiled once for its *shape*, with every number in it as an input. `_split` takes its
records apart into that shape and those numbers; `_assemble` rebuilds them around symbolic inputs.
"""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from functools import lru_cache
from math import isinf
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayescheck.analysis.backend.compiler import compile_density
from bayescheck.analysis.backend.graphs import building
from bayescheck.analysis.density import Compiled, Density
from bayescheck.models.columns import Array
from bayescheck.models.kernels import Likelihood, NoData
from bayescheck.models.libraries import Tensor
from bayescheck.models.parameters import Blocks, Constraint, Covariance, ParameterSpace, Support
from bayescheck.models.point import Assembled, Factored, FreePoint, Point, Shares
from bayescheck.models.priors.joint import GraphPrior, Separate
from bayescheck.models.priors.scalar import Prior
from bayescheck.models.transforms import Between


def density_of(prior: GraphPrior, likelihood: Likelihood, space: ParameterSpace) -> Density:
    shape, numbers = _split((prior, likelihood))
    is_stacked = isinstance(prior.constraints[0], Blocks)
    sizes = [1] * len(prior.names) if is_stacked else [parameter.size for parameter in space]
    compiled = replace(_compile(shape, tuple(sizes)), value_count=len(space.names))
    return Density(compiled, np.append(numbers, 1.0), space)


def prior_alone(prior: Prior) -> Density:
    """One parameter's prior, with no data."""
    return density_of(Separate.of(x=prior), NoData(), ParameterSpace.of(x=prior.support))


@lru_cache(maxsize=128)
def _compile(shape: Hashable, sizes: tuple[int, ...]) -> Compiled:
    with building():
        inputs = pt.dvector("inputs")
        prior, likelihood = _assemble(shape, inputs)
        model = _build(prior, likelihood, sizes, inputs[-1])
        outputs = [*model.deterministics, model["prior"], model["likelihood"]]
        free = {variable: variable.type.shape for variable in model.value_vars}
        if isinstance(blocks := prior.constraints[0], Blocks):
            free[model.value_vars[0]] = (_length(blocks),)
        values = model.replace_rvs_by_values(outputs)
        return compile_density(model.logp(), values, free, inputs, sum(sizes))


def _build(
    prior: GraphPrior, likelihood: Likelihood, sizes: tuple[int, ...], jacobian_weight: Tensor
) -> Any:
    """It sees the prior and the likelihood, and never a conjugate update."""
    with pm.Model(model=None) as model:
        points, log_jacobians = zip(
            *map(_declare, prior.names, prior.constraints, sizes, strict=True), strict=True
        )
        pm.Potential("prior", prior.log_density(*points))
        pm.Potential("likelihood", likelihood.centred(*points))
        pm.Potential("jacobian", jacobian_weight * sum(log_jacobians))
    return model


def _declare(name: str, constraint: Constraint, size: int) -> tuple[Point, Tensor]:
    """Add a parameter's free coordinates to the enclosing model. Also gives the log Jacobian."""
    point: Point
    if isinstance(constraint, Support):
        free = pm.Flat(f"{name}_free", shape=size if size > 1 else ())
        point, log_jacobian = _within(constraint, free)
    elif isinstance(constraint, Covariance):
        point, log_jacobian = _factored(
            constraint, pm.Flat(f"{name}_free", shape=len(constraint.axes))
        )
    elif isinstance(constraint, Blocks):
        point, log_jacobian = _assembled(
            constraint, pm.Flat(f"{name}_free", shape=_length(constraint))
        )
    else:
        free, zero = pm.Flat(f"{name}_free", shape=size - 1), pt.zeros(1)
        left = pt.concatenate([zero, -pt.cumsum(pt.softplus(free))])
        point = Shares(left - pt.concatenate([pt.softplus(-free), zero]))
        log_jacobian = point.log.sum()
    pm.Deterministic(name, point.value)
    return point, log_jacobian


def _within(support: Support, free: Tensor) -> tuple[Point, Tensor]:
    if not any(support.bounded):
        return Point(free), 0.0
    return FreePoint(free, support), Between(support).log_jac_det(free).sum()


def _factored(constraint: Covariance, free: Tensor) -> tuple[Point, Tensor]:
    size, diagonal = constraint.size, np.flatnonzero(np.equal(*constraint.lower))
    logs = free[diagonal]
    root = pt.zeros((size, size))[constraint.lower].set(free[diagonal].set(1.0)) * pt.exp(logs)
    return Factored(root, logs.sum()), size * np.log(2) + (2 * np.arange(size, 0, -1) * logs).sum()


def _assembled(blocks: Blocks, free: Tensor) -> tuple[Point, Tensor]:
    values, parts, total = free, [], 0.0
    for places, support in zip(blocks.places, blocks.supports, strict=True):
        own = places.astype("int64") if blocks.places[1:] else slice(None)
        part, log_jacobian = _within(support, free[own])
        values = values[own].set(part.value) if any(support.bounded) else values
        parts.append(part)
        total += log_jacobian
    return Assembled(values, tuple(parts)), total


def _length(blocks: Blocks) -> Tensor:
    return sum(places.shape[0] for places in blocks.places)


def _split(record: Any) -> tuple[Hashable, Array]:
    """Floats and arrays become inputs; text, whole numbers and infinities belong to the shape."""
    numbers: list[float] = []
    arrays: list[tuple[int, Array]] = []

    def shape_of(item: Any) -> Hashable:
        if isinstance(item, float) and not isinf(item):
            numbers.append(item)
            return float
        if isinstance(item, np.ndarray):
            arrays.append((len(numbers), item))
            numbers.extend((0, 0))  # where it starts and stops, so that its length may change
            return np.ndarray
        if isinstance(item, tuple):
            return (tuple, *map(shape_of, item))
        if isinstance(item, Prior):
            item = item.stacked
        if isinstance(item, Support) and not np.ndim(item.lower):  # see transforms.Between
            lower, upper = item.lower, item.upper
            return (Support, 0 if lower == 0 else shape_of(float(lower)),
                    1 if upper == 1 else shape_of(float(upper)))  # fmt: skip
        if hasattr(item, "__dataclass_fields__"):
            return (type(item), *(shape_of(getattr(item, f)) for f in item.__match_args__))
        return item  # type: ignore[no-any-return]

    shape = shape_of(record)
    stop = len(numbers)
    for place, array in arrays:
        numbers[place : place + 2] = stop, stop + len(array)
        stop += len(array)
    return shape, np.concatenate([numbers, *(array for _, array in arrays)])


def _assemble(shape: Any, inputs: Tensor) -> Any:
    slots: Iterator[Tensor] = (inputs[i] for i in range(2**31))

    def rebuild(part: Any) -> Any:
        if part is float:
            return next(slots)
        if part is np.ndarray:
            return inputs[next(slots).astype("int64") : next(slots).astype("int64")]
        if isinstance(part, tuple):
            children = [rebuild(child) for child in part[1:]]
            return tuple(children) if part[0] is tuple else part[0](*children)
        return part

    return rebuild(shape)
