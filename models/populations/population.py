"""What each pooled model states."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from bayescheck.models.columns import Array, Columns, Kind
from bayescheck.models.distributions.base import GroupDistribution, Numbers
from bayescheck.models.families.family import Family
from bayescheck.models.kernels import Likelihood
from bayescheck.models.libraries import Frozen, Tensor
from bayescheck.models.parameters import POSITIVE, Support


@dataclass(frozen=True)
class Population(ABC):
    """Each group's data are two numbers, x and `size`, such as its successes and its trials."""

    by_shape: bool = False
    """The hyperparameters are the law's own alpha and beta, not its mean and spread."""

    law: ClassVar[type[GroupDistribution]]
    fields: ClassVar[tuple[str, str]]
    """What x and size are called in a table."""
    layouts: ClassVar[tuple[Mapping[str, Kind], ...]]
    mean_and_spread: ClassVar[Mapping[str, Support]]
    family: ClassVar[Family]
    """Of one group. It lends its parameter's name and its default prior."""

    @property
    def domains(self) -> Mapping[str, Support]:
        return {"alpha": POSITIVE, "beta": POSITIVE} if self.by_shape else self.mean_and_spread

    @abstractmethod
    def addends(self, rows: Columns) -> Columns:
        """Two columns, `x` and `size`, that add up over a group's rows."""

    def totals(self, sums: Columns) -> tuple[Array, Array]:
        return sums["x"], sums["size"]

    def raw(self, x: Array, size: Array) -> Array:
        return np.asarray(x / np.where(size > 0, size, np.nan))

    @abstractmethod
    def default_hyperpriors(self, x: Array, size: Array) -> dict[str, str]: ...
    @abstractmethod
    def likelihood(self, x: Array, size: Array) -> Likelihood:
        """Of the hyperparameters, with the groups' own rates integrated out."""

    @abstractmethod
    def prior(self, first: Numbers, second: Numbers) -> GroupDistribution:
        """The law of a group's rate, given the hyperparameters."""

    @abstractmethod
    def update(self, prior: Any, x: Numbers, size: Numbers) -> GroupDistribution: ...
    @abstractmethod
    def marginal(self, prior: Any, size: Array) -> Frozen:
        """SciPy's distribution of x, with the group's rate integrated out."""

    @abstractmethod
    def as_family(self, x: Array, size: Array) -> tuple[Family, Columns]:
        """These groups as observations of a family."""

    @abstractmethod
    def observe(self, x: Array, size: Array, first: Tensor, second: Tensor) -> None:
        """Add the groups to the enclosing plain PyMC model."""
