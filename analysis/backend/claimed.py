"""A claim given as a `pm.X.dist(...)`."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.shape_utils import change_dist_size

from bayescheck.analysis.backend.graphs import building
from bayescheck.models.columns import Array


def read_dist(
    dist: Any, shape: tuple[int, ...]
) -> tuple[Callable[[Array], Any], Callable[[int], Array], bool]:
    """Its log density at one value, a source of draws, and whether it is elementwise.

    Raises ValueError if it does not have the shape.
    """
    event = dist.owner.op.ndim_supp
    with building():
        np.broadcast_to(np.empty(pm.draw(dist, mode="FAST_COMPILE").shape), shape)
        value = pt.tensor(shape=shape, dtype="float64")
        log_density = pm.compile([value], pm.logp(dist, value).sum(), mode="FAST_COMPILE")

    def draw(count: int) -> Array:
        with building():
            many = change_dist_size(dist, (count, *shape[: len(shape) - event]))
            return np.asarray(pm.draw(many, random_seed=0, mode="FAST_COMPILE"))

    return log_density, draw, event == 0
