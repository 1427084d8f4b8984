"""What a user's variables range over, as their compiled values and distributions show."""

from contextlib import suppress
from typing import Any

import numpy as np
import pymc as pm
from pytensor.graph.utils import MissingInputError

from bayescheck.analysis.backend.user_graphs import is_random
from bayescheck.analysis.density import Density
from bayescheck.models.parameters import EDGE, Constraint, Parameter, Support, Whole

_SAME_TRANSFORM = {"float64": 1e-12, "float32": 1e-6}
"""The relative rounding error by which two spellings of one transform can differ."""


def as_intervals(density: Density, parameter: Parameter, precision: str) -> Constraint:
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
    supports = tuple(map(Support, map(_bound, lowest), map(_bound, highest)))
    with np.errstate(all="ignore"):
        expected = [s.to_value(u) for s, u in zip(supports, points[2:, axes].T, strict=True)]
    is_standard = np.allclose(found, np.transpose(expected), _SAME_TRANSFORM[precision], atol=0)
    return supports if is_standard else parameter.constraint


def whole_numbers(rv: Any) -> Whole:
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
