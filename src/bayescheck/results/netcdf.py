"""Draws as ArviZ's objects."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bayescheck.analysis.draws.chains import Draws
from bayescheck.analysis.draws.reading import ELEMENTS
from bayescheck.models.columns import Array


def to_idata(draws: Draws | None, observations: Mapping[str, Array]) -> Any:
    """Holds copies, so that changing it cannot change the result."""
    from arviz_base import from_dict

    groups: dict[str, Any] = {}
    dims, coords = {role: ["row"] for role in observations}, {}
    if draws is not None:
        parts = draws.space.split(draws.sample.values)
        groups["posterior"] = dict(zip(draws.space.variables, map(np.copy, parts), strict=True))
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
