"""A posterior, however it was come by: a closed form, an integral, or a user's claim."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import Marginal, Mode
from bayescheck.models.parameters import ParameterSpace

type Method = Literal["closed-form", "quadrature", "importance", "search", "claim", "other draws"]
type Draw = Callable[[int, np.random.Generator], Array]
"""Gives so many independent rows of values."""


@dataclass(frozen=True, eq=False)
class LocalMode:
    """One of several modes, with the probability that lies around it."""

    point: tuple[float, ...]
    mass: float
    axis: int
    """The scalar that best tells the modes apart."""
    cell: Array
    """What counts as around it: a row of lower bounds on the free coordinates, and one of upper."""
    between: tuple[float, float] = (-np.inf, np.inf)
    """Its stretch of that axis, where the modes are parted along no other."""


@dataclass(frozen=True, eq=False)
class Posterior:
    """Each part is None, or empty, where this way of finding it does not give that part."""

    method: Method
    space: ParameterSpace
    marginals: tuple[Marginal, ...] = ()
    mode: Mode | None = None
    log_evidence: float | None = None
    log_density: Callable[[Array], Array] | None = None
    """Of each row of values."""
    draw: Draw | None = None
    error: float = 0.0
    """Bounds the error in a probability, and in a mean or sd as a share of the sd."""
    evidence_error: float = 0.0
    """Of Monte Carlo."""
    evidence_rounding: float = 0.0
    local_modes: tuple[LocalMode, ...] = ()
    """Every mode that matters, if there are several."""
    text: str | None = None
    source: Any = None
    """What it was read from: a conjugate distribution, or a quadrature's grid."""
    elementwise: bool = False
    """It gives each scalar a distribution of its own, and says nothing of their dependence."""
    given: tuple[str, ...] = ()
    """The variables that it is conditional on. If any, its density takes rows of every variable."""
    rounding: Callable[[Array], Array] | None = None
    """For each row: how far its log density may be moved by rounding that is alike at nearby rows,
    such as that of its own parameters."""


def product_of(parts: Sequence[Posterior], space: ParameterSpace) -> Callable[[Array], Array]:
    """The log density, on rows of values in `space`, of factors."""

    def log_density(values: Array) -> Array:
        total = np.zeros(len(values))
        for part in parts:
            assert part.log_density is not None
            own = values if part.given else values[:, space.columns(part.space.variables)]
            total += part.log_density(own)
        return total

    return log_density


def everywhere(size: int) -> Array:
    """The cell that has no bounds."""
    return np.outer([-np.inf, np.inf], np.ones(size))


def is_within(points: Array, cell: Array) -> Array:
    return np.asarray(((cell[0] <= points) & (points <= cell[1])).all(axis=-1))
