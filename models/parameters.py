"""A model's parameters: their names, shapes and constraints.

Values are laid out as one row of scalars. Optimisers, samplers and integrals work on *free*
coordinates instead, each of which ranges over the whole line.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from math import inf, log, prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, log_expit

from bayescheck.models.columns import Array

EDGE = 700.0
"""The free coordinate that stands for a bound: exp(700) is still a float."""
ROUNDS_TO_BOUND = 30.0
"""Not far past this free coordinate, a value can no longer be told from a bound other than 0."""


@dataclass(frozen=True)
class Support:
    """An interval. Its free coordinate is the log of the distance to a bound, or the logit."""

    lower: float = -inf
    upper: float = inf

    def __str__(self) -> str:
        return f"({self.lower:g}, {self.upper:g})"

    @property
    def bounded(self) -> tuple[bool, bool]:
        return bool(self.lower != -inf), bool(self.upper != inf)

    def covers(self, other: Support) -> bool:
        return self.lower <= other.lower and other.upper <= self.upper

    def to_value(self, free: ArrayLike) -> Array:
        u: Any = np.asarray(free, dtype=float)
        match self.bounded:
            case True, True:
                u = np.minimum(self.lower + (self.upper - self.lower) * expit(u), self.upper)
            case True, False:
                u = self.lower + np.exp(np.minimum(u, EDGE))
            case False, True:
                u = self.upper - np.exp(np.minimum(-u, EDGE))
        return np.asarray(u)

    def to_free(self, value: ArrayLike) -> Array:
        """Infinite on and beyond a bound."""
        x = np.asarray(value, dtype=float)
        has_lower, has_upper = self.bounded
        if not (has_lower or has_upper):
            return x
        with np.errstate(divide="ignore"):
            above = np.log(np.maximum(x - self.lower, 0)) if has_lower else 0.0
            below = np.log(np.maximum(self.upper - x, 0)) if has_upper else 0.0
        return np.asarray(above - below)

    def log_jacobian(self, free: ArrayLike) -> Array:
        """log(d value / d free)."""
        u = np.asarray(free, dtype=float)
        match self.bounded:
            case True, True:
                return np.asarray(log(self.upper - self.lower) + log_expit(u) + log_expit(-u))
            case True, False:
                return u
            case False, True:
                return -u
        return np.zeros_like(u)


REAL = Support()
POSITIVE = Support(0, inf)
UNIT = Support(0, 1)


@dataclass(frozen=True)
class Simplex:
    """Shares that add up to 1. A free coordinate is the logit of one within what is left."""

    @staticmethod
    def to_free(shares: Array) -> Array:
        later = np.cumsum(shares[..., ::-1], axis=-1)[..., -2::-1]
        return np.asarray(np.log(shares[..., :-1]) - np.log(later))


@dataclass(frozen=True)
class Covariance:
    """A positive definite matrix. The free coordinates follow its Cholesky factor, row by row: the
    log of a diagonal entry, or another's ratio to that of its column. The ratios are slopes, which
    stay apart from the variances however strong the correlation."""

    size: int

    @property
    def lower(self) -> tuple[Array, ...]:
        return np.tril_indices(self.size)

    @property
    def axes(self) -> tuple[Support, ...]:
        return tuple(POSITIVE if i == j else REAL for i, j in zip(*self.lower, strict=True))

    def to_free(self, matrices: Array) -> Array:
        """NaN for one that floats do not show to be positive definite."""
        roots, (i, j) = np.full(matrices.shape, np.nan), self.lower
        for place in np.ndindex(matrices.shape[:-2]):
            with suppress(np.linalg.LinAlgError):
                roots[place] = np.linalg.cholesky(matrices[place])
        return np.where(i == j, np.log(roots[..., j, j]), roots[..., i, j] / roots[..., j, j])

    def to_value(self, free: Array) -> Array:
        roots, (i, j) = np.zeros((*free.shape[:-1], self.size, self.size)), self.lower
        roots[..., i, j] = np.where(i == j, 1, free) * np.exp(free[..., i == j])[..., j]
        return roots @ roots.swapaxes(-1, -2)


@dataclass(frozen=True)
class Transformed:
    """A constraint that is known only through a PyMC model's own transform."""

    free_size: int


@dataclass(frozen=True)
class Whole:
    """Whole numbers from `lower` to `upper`. Each is its own free coordinate."""

    lower: float = -inf
    upper: float = inf


@dataclass(frozen=True)
class Blocks:
    """For a graph that serves a vector of any length: the elements that share each interval."""

    places: tuple[Array, ...]
    supports: tuple[Support, ...]


type Constraint = (
    Support | tuple[Support, ...] | Simplex | Covariance | Transformed | Whole | Blocks
)
"""A tuple gives each element its own interval."""


@dataclass(frozen=True)
class Parameter:
    name: str
    constraint: Constraint = REAL
    shape: tuple[int, ...] = ()
    labels: tuple[str, ...] = ()
    """Of a vector's elements, if they are not just numbered."""

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def free_size(self) -> int:
        if isinstance(self.constraint, Transformed):
            return self.constraint.free_size
        if isinstance(self.constraint, Covariance):
            return len(self.constraint.axes)
        return self.size - 1 if isinstance(self.constraint, Simplex) else self.size

    @property
    def names(self) -> list[str]:
        """One for each scalar, such as `beta[0]`."""
        if not self.shape:
            return [self.name]
        labels = self.labels or [",".join(map(str, index)) for index in np.ndindex(self.shape)]
        return [f"{self.name}[{label}]" for label in labels]

    @property
    def ranges(self) -> tuple[Support, ...]:
        """The interval that each scalar is known to lie in."""
        match self.constraint:
            case tuple():
                return self.constraint
            case Support():
                return (self.constraint,) * self.size
            case Covariance(size):
                return tuple(POSITIVE if i == j else REAL for i, j in np.ndindex(size, size))
        return (UNIT if isinstance(self.constraint, Simplex) else REAL,) * self.size

    @property
    def is_box(self) -> bool:
        """Whether each scalar is a continuous function of its own free coordinate alone."""
        return isinstance(self.constraint, Support | tuple)

    @property
    def axes(self) -> tuple[Support | None, ...]:
        """The interval that each free coordinate maps onto, if it stands for one scalar."""
        if isinstance(self.constraint, Covariance):
            return self.constraint.axes
        is_plain = self.is_box or isinstance(self.constraint, Whole)
        return self.ranges if is_plain else (None,) * self.free_size


@dataclass(frozen=True)
class ParameterSpace:
    parameters: tuple[Parameter, ...] = ()

    @classmethod
    def of(cls, **supports: Support) -> ParameterSpace:
        return cls(tuple(map(Parameter, supports, supports.values(), strict=True)))

    def __iter__(self) -> Iterator[Parameter]:
        return iter(self.parameters)

    def __getitem__(self, name: str) -> Parameter:
        return self.parameters[self.variables.index(name)]

    def __add__(self, other: ParameterSpace) -> ParameterSpace:
        return ParameterSpace(self.parameters + other.parameters)

    @cached_property
    def variables(self) -> tuple[str, ...]:
        return tuple(parameter.name for parameter in self)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """One for each scalar."""
        return tuple(name for parameter in self for name in parameter.names)

    @property
    def subject(self) -> str:
        """The variables, as they stand before a distribution."""
        return f"({', '.join(self.variables)})" if self.variables[1:] else self.variables[0]

    @cached_property
    def owners(self) -> tuple[str, ...]:
        """The variable that each scalar belongs to."""
        return tuple(parameter.name for parameter in self for _ in range(parameter.size))

    @cached_property
    def ranges(self) -> tuple[Support, ...]:
        return tuple(support for parameter in self for support in parameter.ranges)

    @cached_property
    def free_size(self) -> int:
        return sum(parameter.free_size for parameter in self)

    @cached_property
    def is_box(self) -> bool:
        return all(parameter.is_box for parameter in self)

    @cached_property
    def axes(self) -> tuple[Support | None, ...]:
        return tuple(support for parameter in self for support in parameter.axes)

    @property
    def is_simplex(self) -> bool:
        return [parameter.constraint for parameter in self] == [Simplex()]

    @cached_property
    def curved(self) -> Array:
        """Which free coordinates are, or may be, a log or a logit."""
        return np.array([support is None or any(support.bounded) for support in self.axes])

    @cached_property
    def whole(self) -> Array:
        """Which free coordinates are whole numbers."""
        kinds = [isinstance(parameter.constraint, Whole) for parameter in self]
        return np.repeat(kinds, [parameter.free_size for parameter in self])

    def admits(self, points: Array) -> Array:
        """Which rows of free coordinates have whole numbers, in range, wherever they must."""
        admitted = np.ones(len(points), dtype=bool)
        for parameter in self:
            if isinstance(whole := parameter.constraint, Whole):
                x = points[:, self.coordinates([parameter.name])]
                admitted &= ((whole.lower <= x) & (x <= whole.upper) & (x % 1 == 0)).all(axis=1)
        return admitted

    def constrained(self, constraints: Sequence[Constraint]) -> ParameterSpace:
        pairs = zip(self, constraints, strict=True)
        return ParameterSpace(tuple(replace(old, constraint=new) for old, new in pairs))

    def select(self, variables: Sequence[str]) -> ParameterSpace:
        return ParameterSpace(tuple(self[name] for name in variables))

    def columns(self, variables: Sequence[str]) -> Array:
        """Where these variables' scalars lie in a row of values."""
        return self._positions(variables, [parameter.size for parameter in self])

    def coordinates(self, variables: Sequence[str]) -> Array:
        """Where these variables lie among the free coordinates."""
        return self._positions(variables, [parameter.free_size for parameter in self])

    def split(self, values: Array) -> tuple[Array, ...]:
        """Scalars along the last axis, as one array for each variable, in its own shape."""
        stops = np.cumsum([parameter.size for parameter in self])[:-1]
        parts = zip(self, np.split(values, stops, axis=-1), strict=True)
        return tuple(part.reshape(values.shape[:-1] + one.shape)[()] for one, part in parts)

    def to_free(self, values: Array) -> Array:
        """For a model of our own. Infinite on a bound."""
        if self.is_simplex:
            return Simplex.to_free(values)
        if isinstance(last := self.parameters[-1].constraint, Covariance):
            *others, matrices = self.split(values)
            return np.concatenate([*others, last.to_free(matrices)], axis=-1)
        free = [support.to_free(values[..., i]) for i, support in enumerate(self.ranges)]
        return np.stack(free, axis=-1)

    def to_values(self, free: Array) -> Array:
        """For a box; or for real vectors, and then a covariance."""
        if isinstance(last := self.parameters[-1].constraint, Covariance):
            others, own = np.split(free, [-len(last.axes)], axis=-1)
            return np.concatenate(
                [others, last.to_value(own).reshape(*free.shape[:-1], -1)], axis=-1
            )
        values = [support.to_value(free[..., i]) for i, support in enumerate(self.ranges)]
        return np.stack(values, axis=-1)

    def _positions(self, variables: Sequence[str], sizes: list[int]) -> Array:
        ends = [0, *accumulate(sizes)]
        places = map(self.variables.index, variables)
        return np.concatenate([np.arange(ends[i], ends[i + 1]) for i in places])
