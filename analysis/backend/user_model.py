"""A user's own `pm.Model` as a compiled density. The model itself is only read."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod
from typing import Any, Self

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.initial_point import make_initial_point_fn
from pytensor.compile import SharedVariable
from pytensor.graph import ancestors, graph_replace

from bayescheck.analysis.backend.compiler import compile_density
from bayescheck.analysis.backend.graphs import INTERPRETED, building
from bayescheck.analysis.density import Compiled, Density
from bayescheck.analysis.optimum import climb_from
from bayescheck.models.columns import Array
from bayescheck.models.errors import InputError, unknown
from bayescheck.models.model import Model
from bayescheck.models.parameters import EDGE, Parameter, ParameterSpace, Support, Transformed
from bayescheck.models.posterior import Posterior

_PRIOR_DRAWS = 40
_STARTS = 8
_OBSERVED = 30
_SAME_TRANSFORM = 1e-12
"""The relative rounding error by which two spellings of one transform can differ."""


@dataclass(frozen=True, eq=False)
class UserModel(Model):
    source: Any
    density: Density
    derived: ParameterSpace
    """The deterministics that were asked for."""
    prior_points: Array
    """The model's initial point, then draws from its prior."""
    observed: Array
    """Some of the observations' distinct values."""
    solution: Posterior | None = None
    """Its closed form, if one is known. It is checked like any other."""

    @property
    def closed_form(self) -> Posterior | None:
        return self.solution

    @property
    def space(self) -> ParameterSpace:
        return self.density.space

    @cached_property
    def outputs(self) -> ParameterSpace:
        return self.space + self.derived

    @property
    def offset(self) -> float:
        return 0.0

    @property
    def starts(self) -> list[Array]:
        return list(self.prior_points)

    @cached_property
    def landmarks(self) -> list[Array]:
        if not self.space.is_box:
            return []
        peaks = [optimum.point for optimum in climb_from(self.density, self.starts[:_STARTS])]
        points = np.vstack([*peaks, self.prior_points])
        # A likelihood's narrowest peaks tend to lie at the observations themselves.
        marks = (
            np.append(x, s.to_free(self.observed))
            for x, s in zip(points.T, self.space.ranges, strict=True)
        )
        return [np.array(list(dict.fromkeys(x[np.isfinite(x)]))) for x in marks]

    def observing(self, data: Sequence[Array]) -> Self:
        """Given other observations, for a model that was read with `new_data`."""
        density = replace(self.density, inputs=np.concatenate([*map(np.ravel, data), [1.0]]))
        return replace(self, density=density, prior_points=self.prior_points[:1])

    def own_log_density(self, points: Array) -> Array:
        """PyMC's own `compile_logp`, without the Jacobian."""
        with building(pytensor.config.floatX):
            logp = self.source.compile_logp(jacobian=False, mode=INTERPRETED)
            like = self.source.initial_point(0)
        names = [variable.name for variable in self.source.value_vars]
        free = ParameterSpace(tuple(Parameter(name, shape=like[name].shape) for name in names))
        typed = [
            {name: np.asarray(x, like[name].dtype) for name, x in zip(names, parts, strict=True)}
            for parts in map(free.split, points)
        ]
        return np.array(list(map(logp, typed)), dtype=float)


def read_model(model: Any, wanted: Sequence[str] = (), new_data: bool = False) -> UserModel:
    """With `new_data`, the observations become inputs that can change without recompiling."""
    if not isinstance(model, pm.model.core.BaseModel):
        raise InputError(f"Expected a pm.Model, not {type(model).__name__}.")
    if discrete := [model.values_to_rvs[v].name for v in model.discrete_value_vars]:
        raise InputError(f"{', '.join(discrete)} is discrete; NUTS needs continuous parameters.")
    if not model.free_RVs:
        raise InputError("The model has no free parameters.")
    known = {v.name: v for v in (*model.free_RVs, *model.deterministics)}
    for name in wanted:
        if name not in known:
            raise unknown("variable", str(name), known)
    kept = {name: known[name] for name in (*(rv.name for rv in model.free_RVs), *wanted)}
    with building(pytensor.config.floatX):
        start = model.initial_point(0)
        free = {v: start[v.name].shape for v in model.value_vars}
        values = model.replace_rvs_by_values(list(kept.values()))
        at_start = model.compile_fn(
            values, inputs=model.value_vars, mode="FAST_COMPILE", on_unused_input="ignore"
        )(start)
        compiled, inputs = _compile(
            model, list(kept.values()), free, sum(x.size for x in at_start), new_data
        )
        points = [start]
        with suppress(NotImplementedError):  # a flat prior cannot be drawn from
            draw = make_initial_point_fn(model=model, default_strategy="prior")
            points += map(draw, range(_PRIOR_DRAWS))
    rows = np.array([np.hstack([point[v.name].ravel() for v in free]) for point in points], float)
    shapes = {name: value.shape for name, value in zip(kept, at_start, strict=True)}
    parameters = tuple(
        Parameter(rv.name, Transformed(prod(free[model.rvs_to_values[rv]])), shapes.pop(rv.name))
        for rv in model.free_RVs
    )
    density = Density(compiled, inputs, ParameterSpace(parameters))
    derived = ParameterSpace(tuple(Parameter(name, shape=shape) for name, shape in shapes.items()))
    density = replace(density, space=_as_box(density))
    return UserModel(model, density, derived, rows[np.isfinite(rows).all(axis=1)], _observed(model))


def _observed(model: Any) -> Array:
    given = [model.rvs_to_values[rv] for rv in model.observed_RVs]
    constant = [
        x.get_value() if isinstance(x, SharedVariable) else getattr(x, "data", []) for x in given
    ]
    distinct = np.unique(np.concatenate([[], *map(np.ravel, constant)]))
    return distinct[:: 1 + len(distinct) // _OBSERVED]


def _compile(
    model: Any, kept: list[Any], free: dict[Any, tuple[int, ...]], count: int, new_data: bool
) -> tuple[Compiled, Array]:
    inputs = pt.dvector("inputs")
    jacobians = [
        transform.log_jac_det(model.rvs_to_values[rv], *rv.owner.inputs).sum()
        for rv in model.free_RVs
        if (transform := model.rvs_to_transforms[rv]) is not None
    ]
    jacobian, *values = model.replace_rvs_by_values([sum(jacobians, pt.zeros(())), *kept])
    graphs = [model.logp(jacobian=False) + inputs[-1] * jacobian, *values]
    numbers = np.empty(0)
    for rv in model.observed_RVs if new_data else ():
        observed = model.rvs_to_values[rv]
        data = observed.eval(mode="FAST_COMPILE")
        piece = inputs[len(numbers) : len(numbers) + data.size].reshape(data.shape)
        graphs = graph_replace(
            graphs, {observed: observed.type.filter_variable(piece.astype(observed.dtype))}
        )
        numbers = np.append(numbers, data)
    shared = [
        v
        for v in ancestors(graphs)
        if isinstance(v, SharedVariable) and isinstance(v.type, pt.TensorType)
    ]
    frozen = {v: v.type.filter_variable(pt.constant(v.get_value())) for v in shared}
    graphs = graph_replace(graphs, frozen) if frozen else graphs
    return compile_density(graphs[0], graphs[1:], free, inputs, count), np.append(numbers, 1.0)


def _as_box(density: Density) -> ParameterSpace:
    """The space with each scalar's interval, if all are the standard function of a coordinate."""
    space, count = density.space, len(density.space.names)
    if count != density.size:
        return space
    lowest, highest = density.values(np.outer([-EDGE, EDGE], np.ones(count)))[:, :count]
    supports = list(map(Support, map(_bound, lowest), map(_bound, highest)))
    trials = np.random.default_rng(0).normal(size=(5, count))
    with np.errstate(all="ignore"):
        expected = np.column_stack([s.to_value(u) for s, u in zip(supports, trials.T, strict=True)])
    if not np.allclose(density.values(trials)[:, :count], expected, rtol=_SAME_TRANSFORM, atol=0):
        return space
    columns = (space.columns([name]) for name in space.variables)
    return space.constrained([tuple(supports[i] for i in own) for own in columns])


def _bound(value: float) -> float:
    """The bound that a value at the edge of its free coordinate stands for."""
    if abs(value) == EDGE or abs(value) > np.exp(EDGE - 1):
        return float(np.copysign(np.inf, value))
    return value if abs(value) > np.exp(10 - EDGE) else 0.0
