"""A user's own `pm.Model` as a compiled density. The model itself is only read."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from math import prod
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.initial_point import make_initial_point_fn
from pytensor.compile import SharedVariable
from pytensor.graph import ancestors, graph_replace

from bayescheck.analysis.backend.density import PYTENSOR_LOCK, Density, compile_density
from bayescheck.analysis.draws.reading import element_names
from bayescheck.analysis.problem import Target
from bayescheck.analysis.references.quadrature.peaks import EDGE
from bayescheck.models.columns import Array
from bayescheck.models.errors import InputError, unknown
from bayescheck.models.parameters import Support

_PRIOR_DRAWS = 40


@dataclass(frozen=True)
class UserModel:
    density: Density
    shapes: dict[str, tuple[int, ...]]
    """Of each parameter, and then of each requested deterministic."""
    coordinates: dict[str, Array]
    """Which free coordinates belong to each parameter."""
    seeds: Array
    """The model's initial point, then draws from its prior."""
    bounds: list[Support]
    """The range of each value, as far as its transform limits it."""

    @property
    def names(self) -> list[str]:
        return [x for name, shape in self.shapes.items() for x in element_names(name, shape)]

    @property
    def parameter_count(self) -> int:
        return sum(prod(self.shapes[name]) for name in self.coordinates)

    @property
    def target(self) -> Target:
        landmarks = [np.array(list(dict.fromkeys(axis))) for axis in self.seeds.T]
        return Target(
            self.density, landmarks if self.density.supports else [], tuple(self.seeds[:8])
        )

    def observing(self, data: Sequence[Array]) -> Density:
        """The density given other observations, for a model compiled with `new_data`."""
        return replace(self.density, inputs=np.concatenate([*map(np.ravel, data), [1.0]]))


def adopt(model: Any, wanted: Sequence[str] = (), new_data: bool = False) -> UserModel:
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
    with PYTENSOR_LOCK, warnings.catch_warnings(action="ignore"):
        start = model.initial_point(0)
        free = {v: start[v.name].shape for v in model.value_vars}
        values = model.replace_rvs_by_values(list(kept.values()))
        at_start = model.compile_fn(
            values, inputs=model.value_vars, mode="FAST_COMPILE", on_unused_input="ignore"
        )(start)
        density = _compile(
            model, list(kept.values()), free, sum(x.size for x in at_start), new_data
        )
        points = [start]
        with suppress(NotImplementedError):  # a flat prior cannot be drawn from
            draw = make_initial_point_fn(model=model, default_strategy="prior")
            points += map(draw, range(_PRIOR_DRAWS))
    seeds = np.array(
        [np.hstack([point[v.name].ravel() for v in free]) for point in points], dtype=float
    )
    seeds = seeds[np.isfinite(seeds).all(axis=1)]
    stops = np.cumsum([prod(shape) for shape in free.values()])
    coordinates = dict(zip(kept, np.split(np.arange(stops[-1]), stops[:-1]), strict=False))
    shapes = {name: value.shape for name, value in zip(kept, at_start, strict=True)}
    adopted = UserModel(density, shapes, coordinates, seeds, [])
    bounds = _bounds(density, adopted.parameter_count)
    if bounds and density.size <= 2:
        density = replace(density, supports=tuple(bounds))
    return replace(adopted, density=density, bounds=bounds)


def _compile(
    model: Any, kept: list[Any], free: dict[Any, tuple[int, ...]], count: int, new_data: bool
) -> Density:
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
    return Density(
        compile_density(graphs[0], graphs[1:], free, inputs, count), np.append(numbers, 1.0)
    )


def _bounds(density: Density, count: int) -> list[Support]:
    """Each parameter's support, if all are the standard function of their own coordinate."""
    if count != density.size:
        return []
    lowest, highest = density.values(np.outer([-EDGE, EDGE], np.ones(count)))[:, :count]
    supports = [
        Support(
            -np.inf if low == -EDGE or low < -1e300 else low * (abs(low) > 1e-300),
            np.inf if high == EDGE or high > 1e300 else high * (abs(high) > 1e-300),
        )
        for low, high in zip(lowest, highest, strict=True)
    ]
    trials = np.random.default_rng(0).normal(size=(5, count))
    with np.errstate(all="ignore"):
        expected = np.column_stack([s.to_value(u) for s, u in zip(supports, trials.T, strict=True)])
    return (
        supports
        if np.allclose(density.values(trials)[:, :count], expected, rtol=1e-12, atol=0)
        else []
    )
