"""Read a user's `pm.Model`, or say why it cannot be. The model itself is left as it is."""

from collections.abc import Mapping, Sequence
from math import prod
from typing import Any

import numpy as np

from bayescheck.analysis.backend import starts
from bayescheck.analysis.backend.graphs import building
from bayescheck.analysis.backend.user_density import user_density
from bayescheck.analysis.backend.user_graphs import UserGraphs, is_random
from bayescheck.analysis.backend.user_model import Labels, UserModel
from bayescheck.models.columns import Array
from bayescheck.models.errors import Caveat, InputError, unknown
from bayescheck.models.parameters import Parameter, ParameterSpace

MOST_DERIVED = 200
"""Scalars of `Deterministic`s that are given figures, besides any that a claim names."""


def read_model(
    model: Any,
    wanted: Sequence[str] = (),
    *,
    derived: bool = False,
    discrete: bool = False,
    new_data: bool = False,
) -> UserModel:
    """`wanted` are the variables that must be kept, and `derived` keeps other `Deterministic`s too.

    With `new_data`, the observations become inputs that can change without recompiling.
    """
    graphs = UserGraphs.of(model)
    if not discrete and (names := [model.values_to_rvs[v].name for v in model.discrete_value_vars]):
        raise InputError(
            f"{', '.join(names)} is discrete; NUTS needs continuous parameters. Sum it out of the "
            "model, or use check_conditionals, derive, or calibrate with a sampler."
        )
    known = {v.name: v for v in (*model.free_RVs, *model.deterministics)}
    for name in wanted:
        if name not in known:
            raise unknown("variable", str(name), known)
    needed = list(dict.fromkeys((*(rv.name for rv in model.free_RVs), *wanted)))
    with building(graphs.precision):
        start = model.initial_point(0)
        shapes = _shapes(graphs, [known[name] for name in (known if derived else needed)], start)
        points, is_drawable = starts.prior_points(model, start)
    if random := [name for name in needed if name not in shapes]:
        raise InputError(
            f"{random[0]} has randomness of its own, so the posterior does not fix it."
        )
    shapes, notes = _without_the_largest(shapes, needed)
    free = ParameterSpace(tuple(Parameter(name, shape=x.shape) for name, x in start.items()))
    density = user_density(graphs, free, shapes, new_data)
    kept = (Parameter(n, shape=s) for n, s in shapes.items() if n not in density.space.variables)
    return UserModel(
        graphs,
        density,
        ParameterSpace(tuple(kept)),
        free,
        starts.with_a_possible_one(density, points),
        starts.observed_values(graphs.observations),
        is_drawable,
        Labels.of(model),
        notes,
    )


def _shapes(
    graphs: UserGraphs, variables: Sequence[Any], start: Mapping[str, Array]
) -> dict[str, tuple[int, ...]]:
    """Of those variables that the parameters fix."""
    pairs = zip(variables, graphs.of_free(variables), strict=True)
    fixed = {v.name: x for v, x in pairs if not is_random(x)}
    if unsure := [x for x in fixed.values() if None in x.type.shape]:
        evaluate = graphs.model.compile_fn(
            unsure, inputs=graphs.model.value_vars, mode="FAST_COMPILE", on_unused_input="ignore"
        )
        found = iter(evaluate(start))
    return {
        k: next(found).shape if None in x.type.shape else x.type.shape for k, x in fixed.items()
    }


def _without_the_largest(
    shapes: Mapping[str, tuple[int, ...]], needed: Sequence[str]
) -> tuple[dict[str, tuple[int, ...]], tuple[Caveat, ...]]:
    sizes = {name: prod(shape) for name, shape in shapes.items() if name not in needed}
    by_size = sorted(sizes, key=sizes.__getitem__)
    totals = np.cumsum([sizes[name] for name in by_size])
    left_out = [name for name, total in zip(by_size, totals, strict=True) if total > MOST_DERIVED]
    message = (
        f"No figures are given for {', '.join(left_out)}: Deterministics get them up to "
        f"{MOST_DERIVED} scalars in all. pm.compute_deterministics gives their draws from `idata`."
    )
    kept = {
        name: shape for name, shape in shapes.items() if name not in left_out and sizes.get(name, 1)
    }
    return kept, (Caveat("large-deterministic", message),) if left_out else ()
