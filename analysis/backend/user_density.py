"""A user's compiled density, with the ranges that its values and distributions show."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np
import pymc as pm
from pytensor.graph.utils import MissingInputError

from bayescheck.analysis.backend.user_graphs import UserGraphs, is_random
from bayescheck.analysis.density import Compiled, Density
from bayescheck.models.columns import Array
from bayescheck.models.parameters import (
    EDGE,
    Constraint,
    Parameter,
    ParameterSpace,
    Support,
    Transformed,
    Whole,
)

_SAME_TRANSFORM = {"float64": 1e-12, "float32": 1e-6}
"""The relative rounding error by which two spellings of one transform can differ."""


def user_density(
    graphs: UserGraphs,
    free: ParameterSpace,
    shapes: Mapping[str, tuple[int, ...]],
    new_data: bool = False,
) -> Density:
    model = graphs.model
    parameters = tuple(
        Parameter(
            rv.name,
            Transformed(own.size) if rv.dtype.startswith("float") else _whole_numbers(rv),
            shapes[rv.name],
        )
        for rv, own in zip(model.free_RVs, free, strict=True)
    )
    compiled, inputs = compile_outputs(graphs, free, shapes, new_data=new_data)
    density = Density(compiled, inputs, ParameterSpace(parameters))
    constraints = [_as_intervals(density, one, graphs.precision) for one in parameters]
    return replace(density, space=density.space.constrained(constraints))


def compile_outputs(
    graphs: UserGraphs, free: ParameterSpace, shapes: Mapping[str, tuple[int, ...]], **options: bool
) -> tuple[Compiled, Array]:
    model = graphs.model
    return graphs.compile(
        [model[name] for name in shapes],
        {variable: own.shape for variable, own in zip(model.value_vars, free, strict=True)},
        sum(map(prod, shapes.values())),
        **options,
    )


def _as_intervals(density: Density, parameter: Parameter, precision: str) -> Constraint:
    """Each scalar's interval, if each is the standard function of its own coordinate."""
    if parameter.size != parameter.free_size or isinstance(parameter.constraint, Whole):
        return parameter.constraint
    space = density.space
    axes, columns = space.coordinates([parameter.name]), space.columns([parameter.name])
    points = np.random.default_rng(0).normal(size=(7, density.size)) * ~space.whole
    points[:2, axes] = [[-EDGE], [EDGE]]
    lowest, highest, *found = density.values(points)[:, columns]
    if not (lowest < highest).all():
        return parameter.constraint
    supports = tuple(map(Support, map(_bound, lowest), map(_bound, highest), strict=True))
    with np.errstate(all="ignore"):
        expected = [s.to_value(u) for s, u in zip(supports, points[2:, axes].T, strict=True)]
    is_standard = np.allclose(found, np.transpose(expected), _SAME_TRANSFORM[precision], atol=0)
    return supports if is_standard else parameter.constraint


def _whole_numbers(rv: Any) -> Whole:
    """A label's range is needed: used as an index, one beyond it would read other memory."""
    op, parameters = rv.owner.op, rv.owner.inputs
    with suppress(MissingInputError):
        if isinstance(op, pm.Bernoulli):
            return Whole(0, 1)
        if isinstance(op, pm.Categorical):
            return Whole(0, int(parameters[-1].shape[-1].eval(mode="FAST_COMPILE")) - 1)
        if isinstance(op, pm.DiscreteUniform) and not any(map(is_random, parameters[-2:])):
            lower, upper = (bound.eval(mode="FAST_COMPILE") for bound in parameters[-2:])
            return Whole(int(lower.min()), int(upper.max()))
    return Whole()


def _bound(value: float) -> float:
    """The bound that a value at the edge of its free coordinate stands for."""
    if abs(value) == EDGE or abs(value) > np.exp(EDGE - 1):
        return float(np.copysign(np.inf, value))
    return value if abs(value) > np.exp(10 - EDGE) else 0.0
