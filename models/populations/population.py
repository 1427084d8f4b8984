"""What each pooled model states."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Self

import numpy as np

from bayescheck.models.columns import Array, Columns
from bayescheck.models.distributions.base import GroupDistribution, Numbers
from bayescheck.models.families.family import AnyFamily
from bayescheck.models.families.statistics import Totals
from bayescheck.models.kernels import Likelihood
from bayescheck.models.libraries import Frozen, Tensor
from bayescheck.models.parameters import POSITIVE, ParameterSpace

type Form = Literal["spread", "logit", "shapes"]
"""How a population is written: by its mean and its spread, on the rate's own scale or on the
logit's; or by the distribution's own parameters."""

SHAPES = ParameterSpace.of(alpha=POSITIVE, beta=POSITIVE)


@dataclass(frozen=True)
class Population(ABC):
    """Each group's data are two numbers, x and `size`, such as its successes and its trials."""

    form: Form = "spread"

    distribution: ClassVar[type[GroupDistribution]]
    fields: ClassVar[tuple[str, str]]
    """What x and size are called in a table."""
    spaces: ClassVar[Mapping[Form, ParameterSpace]]
    """The hyperparameters of each form."""
    family: ClassVar[AnyFamily]
    """Of one group. It lends its parameter's name, its default prior and its update."""

    @property
    def space(self) -> ParameterSpace:
        return self.spaces[self.form]

    def naming(self, names: Collection[str]) -> Self:
        """In the first form that has all these hyperparameters; with none named, as it is."""
        fitting = (form for form, space in self.spaces.items() if set(names) <= set(space.names))
        return replace(self, form=next(fitting, self.form)) if names else self

    def raw(self, x: Array, size: Array) -> Array:
        return np.asarray(x / np.where(size > 0, size, np.nan))

    @abstractmethod
    def default_hyperpriors(self, x: Array, size: Array, rows: Numbers) -> dict[str, str]:
        """`rows` is how many each group's data sum up."""

    @abstractmethod
    def likelihood(self, x: Array, size: Array) -> Likelihood:
        """Of the hyperparameters, with the groups' own rates integrated out."""

    @abstractmethod
    def prior(self, first: Numbers, second: Numbers) -> GroupDistribution:
        """The distribution of a group's rate, given the hyperparameters."""

    @abstractmethod
    def hyperparameters(self, prior: Any) -> tuple[Numbers, Numbers]:
        """The mean and the spread, in the default form, that give this `prior`."""

    def update(self, prior: Any, x: Numbers, size: Numbers) -> GroupDistribution:
        family, statistics = self.as_statistics(x, size)
        posterior = family.update(prior, statistics)
        assert isinstance(posterior, GroupDistribution)
        return posterior

    @abstractmethod
    def as_statistics(self, x: Numbers, size: Numbers) -> tuple[AnyFamily, Totals]:
        """Each group as a data set of its own."""

    @abstractmethod
    def rounding(self, prior: Any, x: Array, size: Array) -> Array:
        """What cancellation can cost SciPy's log of `marginal`."""

    @abstractmethod
    def marginal(self, prior: Any, size: Array) -> Frozen:
        """SciPy's distribution of x, with the group's rate integrated out."""

    @abstractmethod
    def as_family(self, x: Array, size: Array) -> tuple[AnyFamily, Columns]:
        """These groups as observations of a family."""

    @abstractmethod
    def plain(self, size: Array, first: Tensor, second: Tensor) -> Tensor:
        """PyMC's distribution of x, with the group's rate integrated out."""

    @abstractmethod
    def on_link(self, x: Array, size: Array) -> tuple[Array, Array]:
        """Roughly, the logit or log of each group's own rate, and its variance."""
