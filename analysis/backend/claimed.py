"""A claim given as a `pm.X.dist(...)`."""

from collections.abc import Callable
from math import prod
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.shape_utils import change_dist_size

from bayescheck.analysis.backend.graphs import building
from bayescheck.models.columns import Array
from bayescheck.models.posterior import Draw


def read_dist(dist: Any, shape: tuple[int, ...]) -> tuple[Callable[[Array], Array], Draw, bool]:
    """The terms of its log density for rows of values, its draws, and whether it is elementwise.

    Raises ValueError if it does not have the shape.
    """
    event = dist.owner.op.ndim_supp
    with building():
        np.broadcast_to(np.empty(dist.shape.eval(mode="FAST_COMPILE")), shape)
        values = pt.tensor(
            shape=(None, *shape), dtype=dist.dtype if dist.dtype[0] != "f" else "float64"
        )
        function = pm.compile(
            [values], pm.logp(dist, values), mode="FAST_COMPILE", allow_input_downcast=True
        )

    def terms(rows: Array) -> Array:
        try:
            return np.reshape(function(rows.reshape(-1, *shape)), (len(rows), -1))
        except ValueError:  # one row that is no covariance, say, must not spoil the others
            return np.vstack([terms(row[None]) for row in rows]) if rows[1:].size else impossible

    def draw(count: int, rng: np.random.Generator) -> Array:
        with building():
            many = change_dist_size(dist, (count, *shape[: len(shape) - event]))
            return np.reshape(pm.draw(many, random_seed=rng, mode="FAST_COMPILE"), (count, -1))

    impossible = np.full((1, prod(shape[: len(shape) - event])), np.nan)
    return terms, draw, event == 0
