"""Monotone changes of variable, which carry a parameter to one of SciPy's standard forms."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from bayescheck.models.distributions.base import Numbers


@dataclass(frozen=True)
class Change:
    forward: Callable[[Numbers], Numbers]
    inverse: Callable[[Numbers], Numbers]
    log_jacobian: Callable[[Numbers], Numbers]
    """log |d forward(x) / dx|."""


def standardise(loc: float, scale: float) -> Change:
    return Change(
        lambda x: (x - loc) / scale, lambda y: loc + scale * y, lambda _: -np.log(abs(scale))
    )


def times(factor: float) -> Change:
    return Change(lambda x: x * factor, lambda y: y / factor, lambda _: np.log(abs(factor)))


LOG = Change(np.log, np.exp, lambda x: -np.log(x))
EXP = Change(np.exp, np.log, lambda x: x)
LOGIT = Change(special.logit, special.expit, lambda x: -np.log(x) - np.log1p(-x))
RECIPROCAL = Change(np.reciprocal, np.reciprocal, lambda x: -2 * np.log(x))
ARCSINH = Change(np.arcsinh, np.sinh, lambda x: -np.log(np.hypot(1, x)))
