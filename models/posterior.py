"""A posterior, however it was come by: a closed form, an integral, or a user's claim."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import Marginal, Mode
from bayescheck.models.parameters import ParameterSpace


@dataclass(frozen=True)
class LocalMode:
    """One of several modes, with the probability that lies around it."""

    point: tuple[float, ...]
    mass: float
    axis: int
    """The scalar that best tells the modes apart."""
    between: tuple[float, float]
    """This mode's stretch of that axis."""


@dataclass(frozen=True, eq=False)
class Posterior:
    """Each part is None, or empty, where this way of finding it does not give that part."""

    method: Literal["closed-form", "quadrature", "search", "claim"]
    space: ParameterSpace
    marginals: tuple[Marginal, ...] = ()
    mode: Mode | None = None
    log_evidence: float | None = None
    log_density: Callable[[Array], Array] | None = None
    """Of each row of values."""
    draws: Array | None = None
    """A great many rows of values."""
    error: float = 0.0
    """Bounds the error in a probability, and in a mean or sd as a share of the sd."""
    local_modes: tuple[LocalMode, ...] = ()
    """Every mode that matters, if there are several."""
    text: str | None = None
    source: Any = None
    """What it was read from: a conjugate distribution, or a quadrature's grid."""
    elementwise: bool = False
    """It gives each scalar a distribution of its own, and says nothing of their dependence."""


def product_of(parts: Sequence[Posterior], space: ParameterSpace) -> Callable[[Array], Array]:
    """The log density, on rows of values in `space`, of parts that are independent."""

    def log_density(values: Array) -> Array:
        total = np.zeros(len(values))
        for part in parts:
            assert part.log_density is not None
            total += part.log_density(values[:, space.columns(part.space.variables)])
        return total

    return log_density
