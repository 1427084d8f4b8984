"""Other coordinates for the same posterior, where a model's own are too hard to work in."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.transforms import Interval
from pymc.logprob.transforms import Transform

from bayescheck.analysis.backend.user_graphs import UserGraphs, is_random
from bayescheck.models.libraries import Tensor
from bayescheck.models.parameters import Support
from bayescheck.models.transforms import Between

_LOCATION_AND_SCALE = pm.Normal, pm.StudentT, pm.Laplace, pm.Cauchy, pm.Logistic
"""Each has those two as its last parameters."""


def non_centred(graphs: UserGraphs) -> dict[str, Transform]:
    """For each variable whose scale is itself uncertain, and so may make a funnel."""
    found: dict[str, Transform] = {}
    for rv in graphs.model.free_RVs:
        if graphs.transforms[rv] is None and is_random(rv.owner.inputs[-1]):
            if isinstance(rv.owner.op, _LOCATION_AND_SCALE):
                found[rv.name] = _Standardised()
            elif isinstance(rv.owner.op, pm.MvNormal):
                found[rv.name] = _Whitened()
    return found


def on_circles(graphs: UserGraphs) -> list[str]:
    """The variables whose free coordinate goes round and round, so that it has no integral."""
    return [
        rv.name for rv in graphs.free if getattr(graphs.transforms[rv], "name", "") == "circular"
    ]


def bounded(graphs: UserGraphs, supports: Mapping[str, Sequence[Support]]) -> dict[str, Transform]:
    """For each variable, an interval for each of its scalars."""
    found: dict[str, Transform] = {}
    for name, own in supports.items():
        if len(set(own)) == 1:
            found[name] = Between(own[0])
        else:
            shape = graphs.model[name].shape.eval(mode="FAST_COMPILE")
            lower, upper = np.transpose([(s.lower, s.upper) for s in own]).reshape(2, *shape)
            found[name] = Interval(bounds_fn=lambda *_, ends=(lower, upper): ends)
    return found


class _Standardised(Transform):  # type: ignore[misc]
    name = "standardised"
    ndim_supp = 0

    def forward(self, value: Tensor, *inputs: Any) -> Tensor:
        return (value - inputs[-2]) / inputs[-1]

    def backward(self, value: Tensor, *inputs: Any) -> Tensor:
        return inputs[-2] + inputs[-1] * value

    def log_jac_det(self, value: Tensor, *inputs: Any) -> Tensor:
        return pt.log(inputs[-1]) + pt.zeros_like(value)


class _Whitened(Transform):  # type: ignore[misc]
    name = "whitened"
    ndim_supp = 1

    def forward(self, value: Tensor, *inputs: Any) -> Tensor:
        root = pt.linalg.cholesky(inputs[-1])
        return pt.linalg.solve_triangular(root, value - inputs[-2], lower=True, b_ndim=1)

    def backward(self, value: Tensor, *inputs: Any) -> Tensor:
        return inputs[-2] + pt.matvec(pt.linalg.cholesky(inputs[-1]), value)

    def log_jac_det(self, value: Tensor, *inputs: Any) -> Tensor:
        diagonal = pt.diagonal(pt.linalg.cholesky(inputs[-1]), axis1=-2, axis2=-1)
        return (pt.log(diagonal) + pt.zeros_like(value)).sum(axis=-1)
