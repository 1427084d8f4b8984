"""The free coordinates in PyTensor, exact far into the tails."""

from typing import Any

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
