"""A prior and a likelihood, and the PyMC model that multiplies them.

A model is compiled once for its *shape*, with every number in it as an input. `split` takes a
record apart into that shape and those numbers; `assemble` rebuilds it around symbolic inputs.
"""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from math import isinf
from typing import Any

import numpy as np

from bayescheck.models.columns import Array
from bayescheck.models.kernels import Likelihood
from bayescheck.models.libraries import Tensor
from bayescheck.models.parameters import Support
from bayescheck.models.priors.joint import Dirichlet, JointPrior


@dataclass(frozen=True)
class Spec:
    prior: JointPrior
    kernel: Likelihood

    def build(self, jacobian_weight: Tensor) -> Any:
        """The PyMC model. It sees the prior and the likelihood, and never a conjugate update."""
        import pymc as pm

        from bayescheck.models.transforms import declare, declare_simplex

        prior = self.prior
        with pm.Model(model=None) as model:
            if isinstance(prior, Dirichlet):
                declared = [declare_simplex("theta", prior.size)]
            else:
                declared = list(map(declare, prior.names, prior.supports))
            values, jacobians = zip(*declared, strict=True)
            for name, value in zip(prior.names, values, strict=True):
                pm.Deterministic(name, value)
            pm.Potential("prior", prior.log_density(*values))
            pm.Potential("likelihood", self.kernel.centred(*values))
            pm.Potential("jacobian", jacobian_weight * sum(jacobians))
        return model


def split(record: Any) -> tuple[Hashable, Array]:
    """Floats and arrays become inputs; text, whole numbers and infinities belong to the shape."""
    numbers: list[float] = []
    arrays: list[tuple[int, Array]] = []

    def shape_of(item: Any) -> Hashable:
        if isinstance(item, float) and not isinf(item):
            numbers.append(item)
            return float
        if isinstance(item, np.ndarray):
            arrays.append((len(numbers), item))
            numbers.extend((0, 0))  # where it starts and stops, so that its length may change
            return np.ndarray
        if isinstance(item, tuple):
            return (tuple, *map(shape_of, item))
        if isinstance(item, Support):  # see transforms.Between
            lower, upper = item.lower, item.upper
            return (Support, 0 if lower == 0 else shape_of(float(lower)),
                    1 if upper == 1 else shape_of(float(upper)))  # fmt: skip
        if hasattr(item, "__dataclass_fields__"):
            return (type(item), *(shape_of(getattr(item, f)) for f in item.__match_args__))
        return item  # type: ignore[no-any-return]

    shape = shape_of(record)
    stop = len(numbers)
    for place, array in arrays:
        numbers[place : place + 2] = stop, stop + len(array)
        stop += len(array)
    return shape, np.concatenate([numbers, *(array for _, array in arrays)])


def assemble(shape: Any, inputs: Tensor) -> Any:
    slots: Iterator[Tensor] = (inputs[i] for i in range(2**31))

    def rebuild(part: Any) -> Any:
        if part is float:
            return next(slots)
        if part is np.ndarray:
            return inputs[next(slots).astype("int64") : next(slots).astype("int64")]
        if isinstance(part, tuple):
            children = [rebuild(child) for child in part[1:]]
            return tuple(children) if part[0] is tuple else part[0](*children)
        return part

    return rebuild(shape)
