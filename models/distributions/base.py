"""What every distribution with a closed form can do.

They rest on `scipy.special` alone: a frozen `scipy.stats` distribution takes longer to import
than a whole unchecked fit, and longer to create than one case of a sweep.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from math import inf
from typing import Any, ClassVar, Literal, Self

import numpy as np
from scipy import special

from bayescheck.models.columns import Array
from bayescheck.models.libraries import Frozen
from bayescheck.models.parameters import Support

type Numbers = Any
"""A float or an array of them; functions return what they were given."""

CENTRAL = np.array([0.16, 0.5, 0.84])


@dataclass(frozen=True)
class Mode:
    """The highest point of a density, one value for each scalar; `none` has no point."""

    kind: Literal["interior", "boundary", "none"]
    point: tuple[float, ...] | None = None


class Marginal(ABC):
    """The distribution of one parameter, however it was found. A missing moment is None."""

    support: Support
    size: float = inf
    """How many independent draws it is as good as."""

    @property
    @abstractmethod
    def mean(self) -> float | None: ...
    @property
    @abstractmethod
    def sd(self) -> float | None: ...
    @abstractmethod
    def logpdf(self, x: Numbers) -> Numbers: ...
    @abstractmethod
    def cdf(self, x: Numbers) -> Numbers: ...
    @abstractmethod
    def ppf(self, p: Numbers) -> Numbers: ...

    def sf(self, x: Numbers) -> Numbers:
        """A distribution with a formula for its upper tail keeps more digits."""
        return 1 - self.cdf(x)

    @property
    def tail_index(self) -> float:
        """Moments exist below this order."""
        return inf

    @property
    def central(self) -> Array:
        """The median, between the ends of the central 68%."""
        return np.asarray(self.ppf(CENTRAL))

    def grid(self) -> Array:
        """Ascending points that resolve every feature of the density."""
        return np.asarray(self.ppf(special.expit(np.linspace(-21, 21, 421))))


class Distribution(Marginal):
    """A named distribution. An improper one, which only a prior can be, is left unnormalised."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    def __str__(self) -> str:
        arguments = ", ".join(f"{f.name}={getattr(self, f.name):.10g}" for f in fields(self))
        return f"{type(self).__name__}({arguments})"

    @property
    def proper(self) -> bool:
        return bool(np.minimum(*vars(self).values()).min() > 0)

    @property
    @abstractmethod
    def mode(self) -> Mode: ...
    @property
    @abstractmethod
    def typical(self) -> float:
        """A value in the bulk, clear of the bounds."""

    @abstractmethod
    def score(self, x: Numbers) -> Numbers:
        """The slope of `logpdf`."""


class Groupwise(Marginal):
    """A distribution whose fields may be arrays, with one entry for each of many groups.

    A moment that a group lacks is NaN.
    """

    __dataclass_fields__: ClassVar[dict[str, Any]]

    @abstractmethod
    def to_scipy(self) -> Frozen:
        """The same distribution in code that the checks can hold this to."""

    @abstractmethod
    def draw(self, rng: np.random.Generator, size: tuple[int, ...] | None = None) -> Array: ...

    @property
    @abstractmethod
    def mean(self) -> Numbers: ...
    @property
    @abstractmethod
    def sd(self) -> Numbers: ...

    @property
    def scale(self) -> Numbers:
        """The sd, or what stands in for it under heavy tails."""
        return self.sd

    # On the free coordinate of `support`, values that would round to a bound stay apart.

    @property
    @abstractmethod
    def free_mode(self) -> Numbers: ...
    @abstractmethod
    def free_logpdf(self, u: Numbers) -> Numbers: ...
    @abstractmethod
    def free_cdf(self, u: Numbers) -> Numbers: ...
    @abstractmethod
    def free_ppf(self, p: Numbers) -> Numbers: ...

    def __getitem__(self, index: Any) -> Self:
        return type(self)(*(getattr(self, field.name)[index] for field in fields(self)))


class OnTheLine(Groupwise):
    """Its values are their own free coordinates."""

    def free_logpdf(self, u: Numbers) -> Numbers:
        return self.logpdf(u)

    def free_cdf(self, u: Numbers) -> Numbers:
        return self.cdf(u)

    def free_ppf(self, p: Numbers) -> Numbers:
        return self.ppf(p)


class GroupDistribution(Distribution, Groupwise):
    """One that a population of groups can have."""

    @classmethod
    @abstractmethod
    def matching(cls, mean: Numbers, variance: Numbers) -> Self: ...
