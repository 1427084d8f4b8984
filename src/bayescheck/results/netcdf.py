"""Draws as ArviZ's objects."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from bayescheck.analysis.draws.chains import Draws
from bayescheck.analysis.draws.reading import ELEMENTS
from bayescheck.models.columns import Array

if TYPE_CHECKING:
    from bayescheck.analysis.backend.user_model import UserModel

MOST_LIKELIHOODS = 25_000_000
"""Draws times observations: 200 MB."""


def to_idata(draws: Draws | None, observations: Mapping[str, Array]) -> Any:
    """Holds copies, so that changing it cannot change the result."""
    from arviz_base import from_dict

    groups: dict[str, Any] = {}
    dims, coords = {role: ["row"] for role in observations}, {}
    if draws is not None:
        parts = draws.space.split(draws.sample.values)
        names = (name.replace("/", "∕") for name in draws.space.variables)  # it parts groups
        groups["posterior"] = dict(zip(names, map(np.copy, parts), strict=True))
        if draws.sample.statistics:
            groups["sample_stats"] = {name: x.copy() for name, x in draws.sample.statistics.items()}
        first, *others = draws.space
        if first.labels and len(first.shape) == 1 and not others:
            dims[first.name], coords["category"] = ["category"], list(first.labels)
    if observations:
        groups["observed_data"] = {role: x.copy() for role, x in observations.items()}
    tree = from_dict(groups, dims=dims, coords=coords)
    for parameter in draws.space if draws else ():
        if parameter.labels:
            tree["posterior"][parameter.name].attrs[ELEMENTS] = list(parameter.labels)
    return tree


def of_model(draws: Draws, model: UserModel) -> Any:
    """With the model's coordinates and observations, and what `arviz.loo` needs if it fits."""
    from arviz_base import from_dict

    values, graphs = draws.sample.values, model.graphs
    observed = {name: x.copy() for name, x in graphs.observations.items()}
    groups = {
        "posterior": dict(
            zip(draws.space.variables, map(np.copy, draws.space.split(values)), strict=True)
        ),
        "sample_stats": {name: x.copy() for name, x in draws.sample.statistics.items()},
        "observed_data": observed,
    }
    if 0 < values[..., 0].size * sum(x.size for x in observed.values()) <= MOST_LIKELIHOODS:
        groups["log_likelihood"] = _log_likelihoods(values, model)
    trees = {
        group: from_dict(
            {group: arrays},
            dims={
                k: _axes(model, k, x.ndim - 2 * (group != "observed_data"))
                for k, x in arrays.items()
                if k in model.labels.dims
            },
            coords=model.labels.coords,
        )[group]
        for group, arrays in groups.items()
        if arrays
    }
    return type(trees["posterior"])(children=trees)


def _axes(model: UserModel, name: str, count: int) -> list[str]:
    """A multivariate observation has one log likelihood for all of its last axis."""
    return list(model.labels.dims[name][:count])


def _log_likelihoods(values: Array, model: UserModel) -> dict[str, Array]:
    graphs, found = model.graphs, dict[str, Array]()
    for index in np.ndindex(values.shape[:2]):
        parts = model.space.split(values[index][: len(model.space.names)])
        terms = graphs.log_likelihoods(*parts, *graphs.observations.values())
        for name, term in zip(graphs.observations, terms, strict=True):
            if name not in found:
                found[name] = np.empty((*values.shape[:2], *term.shape))
            found[name][index] = term
    return found
