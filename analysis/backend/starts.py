"""Where the searches of a user's model begin: at its prior and its data, never at an answer."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from pymc.initial_point import make_initial_point_fn

from bayescheck.analysis.density import Density
from bayescheck.models.columns import Array
from bayescheck.models.errors import InputError

_PRIOR_DRAWS = 64
_OBSERVED = 30
_JITTER = 2.0
"""In free coordinates, as Stan starts its chains."""
_TRIES = 2000
_FURTHEST = 40.0
"""On a log or logit axis."""


def prior_points(model: Any, start: Mapping[str, Array]) -> tuple[Array, bool]:
    """The initial point and then draws from the prior, in free coordinates; and whether all of
    the prior can be drawn from, as an improper one cannot."""
    flat = [
        rv for rv in model.free_RVs if getattr(rv.owner.op, "name", "") in ("flat", "half_flat")
    ]
    points, is_drawable = [start] * (1 + _PRIOR_DRAWS), False
    with suppress(NotImplementedError):
        draw = make_initial_point_fn(
            model=model, overrides=dict.fromkeys(flat, "support_point"), default_strategy="prior"
        )
        for seed in range(_PRIOR_DRAWS):
            with suppress(ValueError, ArithmeticError):  # a vague prior's draw may overflow
                points[1 + seed] = draw(seed)
        is_drawable = not flat
    rows = np.array([np.hstack([np.ravel(x) for x in point.values()]) for point in points], float)
    continuous = np.hstack([np.full(x.size, x.dtype.kind == "f") for x in start.values()])
    undrawn = continuous & (rows == rows[0]).all(axis=0)
    rows[1:] += undrawn * np.random.default_rng(0).uniform(-_JITTER, _JITTER, rows[1:].shape)
    return rows[np.isfinite(rows).all(axis=1)], is_drawable


def observed_values(observations: Mapping[str, Array]) -> Array:
    """Some of their distinct values, the extremes among them."""
    distinct = np.unique(np.concatenate([[], *map(np.ravel, observations.values())]))
    return np.union1d(distinct[:: 1 + len(distinct) // _OBSERVED], distinct[-1:])


def with_a_possible_one(density: Density, points: Array) -> Array:
    """The data can rule out all that the prior is likely to give, as when they bound a range."""
    if np.isfinite(density.log(points)).any():
        return points
    rng, limit = np.random.default_rng(0), np.where(density.space.curved, _FURTHEST, np.inf)
    origin = points[0] if len(points) else np.zeros(density.size)
    for reach in 4.0 ** np.arange(16):
        steps = rng.normal(size=(_TRIES, density.size)) * np.minimum(reach, limit)
        if len(possible := (origin + steps)[np.isfinite(density.log(origin + steps))]):
            return np.asarray(possible[:_PRIOR_DRAWS])
    raise InputError("The model's density is zero or undefined at every starting point.")
