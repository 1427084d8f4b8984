"""The free coordinates in PyTensor, exact far into the tails."""

from typing import Any

import pymc as pm
import pytensor.tensor as pt
from pymc.logprob.transforms import Transform

from bayescheck.models.libraries import Tensor
from bayescheck.models.parameters import Support


class Between(Transform):  # type: ignore[misc]
    """The PyTensor side of a `Support`. Bounds of 0 and 1 are constants, which PyTensor folds
    away, so log(theta) and log(1 - theta) stay finite where theta itself rounds to a bound."""

    name = "free"
    ndim_supp = 0

    def __init__(self, support: Support) -> None:
        self.support = support

    def forward(self, value: Tensor, *_: Any) -> Tensor:
        has_lower, has_upper = self.support.bounded
        above = pt.log(value - self.support.lower) if has_lower else 0
        return above - (pt.log(self.support.upper - value) if has_upper else 0)

    def backward(self, value: Tensor, *_: Any) -> Tensor:
        lower, upper = self.support.lower, self.support.upper
        if self.support == Support(0, 1):
            return pt.sigmoid(value)
        if all(self.support.bounded):
            inside = lower + (upper - lower) * pt.sigmoid(value)
            return pt.switch(inside > upper, upper, inside)
        return lower + pt.exp(value) if self.support.bounded[0] else upper - pt.exp(-value)

    def log_jac_det(self, value: Tensor, *_: Any) -> Tensor:
        if all(self.support.bounded):
            width = pt.cast(self.support.upper - self.support.lower, "float64")
            return pt.log(width) - pt.softplus(value) - pt.softplus(-value)
        return value if self.support.bounded[0] else -value


def declare(name: str, support: Support) -> tuple[Tensor, Tensor]:
    """Add a free coordinate to the enclosing model. Gives the value and the log Jacobian."""
    free = pm.Flat(f"{name}_free")
    if not any(support.bounded):
        return free, 0.0
    return Between(support).backward(free), Between(support).log_jac_det(free)


def declare_simplex(name: str, size: int) -> tuple[Tensor, Tensor]:
    """Each coordinate is the logit of one category's share of what the earlier ones left."""
    free, zero = pm.Flat(f"{name}_free", shape=size - 1), pt.zeros(1)
    left = pt.concatenate([zero, -pt.cumsum(pt.softplus(free))])
    log_shares = left - pt.concatenate([pt.softplus(-free), zero])
    return pt.exp(log_shares), log_shares.sum()


def logit(theta: Tensor) -> Tensor:
    """The free coordinate itself where theta was made from one: it outlasts theta's rounding."""
    if theta.owner.op == pt.sigmoid:
        return theta.owner.inputs[0]
    return pt.log(theta) - pt.log1p(-theta)
