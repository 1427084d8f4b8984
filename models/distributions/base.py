"""Distributions with a closed form, which conjugate priors and their posteriors take.

They rest on `scipy.special` alone: a frozen `scipy.stats` distribution takes longer to import
than a whole unchecked fit, and longer to create than one case of a sweep.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from math import exp, inf, log, pi, sqrt
from typing import Any, ClassVar, Literal, Self

import numpy as np
from scipy import special

from bayescheck.models.columns import Array
from bayescheck.models.parameters import POSITIVE, REAL, UNIT, Support

type Numbers = Any
"""A float or an array of them; functions return what they were given."""
type ModeKind = Literal["interior", "boundary", "none"]


@dataclass(frozen=True)
class Mode:
    """The highest point of a density, one value for each parameter."""

    kind: ModeKind
    point: tuple[float, ...] | None = None


class Marginal(ABC):
    """The distribution of one parameter, however it was found. A missing moment is None."""

    support: Support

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
    def sf(self, x: Numbers) -> Numbers: ...
    @abstractmethod
    def ppf(self, p: Numbers) -> Numbers: ...

    @property
    def tail_index(self) -> float:
        """Moments exist below this order."""
        return inf

    def grid(self) -> Array:
        """Ascending points that resolve every feature of the density."""
        return np.asarray(self.ppf(special.expit(np.linspace(-21, 21, 421))))


class Law(Marginal):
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


class GroupLaw(Law):
    """A law whose fields may be arrays, with one entry for each of many groups."""

    @classmethod
    @abstractmethod
    def matching(cls, mean: Numbers, variance: Numbers) -> Self: ...
    @abstractmethod
    def draw(self, rng: np.random.Generator, size: tuple[int, ...] | None = None) -> Array: ...

    @property
    @abstractmethod
    def mean(self) -> Numbers: ...
    @property
    @abstractmethod
    def sd(self) -> Numbers: ...

    def __getitem__(self, index: Any) -> Self:
        return type(self)(*(getattr(self, field.name)[index] for field in fields(self)))


@dataclass(frozen=True)
class Beta(GroupLaw):
    """Density proportional to x^(alpha - 1) (1 - x)^(beta - 1)."""

    alpha: Numbers
    beta: Numbers
    support = UNIT

    @classmethod
    def matching(cls, mean: Numbers, variance: Numbers) -> Self:
        total = np.maximum(mean * (1 - mean) / variance - 1, 1e-12)
        return cls(mean * total, (1 - mean) * total)

    def draw(self, rng: np.random.Generator, size: tuple[int, ...] | None = None) -> Array:
        return np.asarray(rng.beta(self.alpha, self.beta, size))

    @property
    def mean(self) -> Numbers:
        return self.alpha / (self.alpha + self.beta)

    @property
    def sd(self) -> Numbers:
        total = self.alpha + self.beta
        return (self.mean * (self.beta / total) / (total + 1)) ** 0.5

    @property
    def typical(self) -> float:
        return float(min(self.mean, 1 - 2**-53))

    @property
    def mode(self) -> Mode:
        a, b = self.alpha, self.beta
        if a > 1 and b > 1:
            return Mode("interior", ((a - 1) / ((a - 1) + (b - 1)),))
        if (a < 1 and b < 1) or a == b:
            return Mode("none")
        return Mode("boundary", (0.0 if a < b else 1.0,))

    def logpdf(self, x: Numbers) -> Numbers:
        kernel = special.xlogy(self.alpha - 1, x) + special.xlog1py(self.beta - 1, -x)
        return kernel - special.betaln(self.alpha, self.beta)

    def score(self, x: Numbers) -> Numbers:
        return (self.alpha - 1) / x - (self.beta - 1) / (1 - x)

    def cdf(self, x: Numbers) -> Numbers:
        return special.betainc(self.alpha, self.beta, np.clip(x, 0, 1))

    def sf(self, x: Numbers) -> Numbers:
        return special.betaincc(self.alpha, self.beta, np.clip(x, 0, 1))

    def ppf(self, p: Numbers) -> Numbers:
        return special.betaincinv(self.alpha, self.beta, p)


@dataclass(frozen=True)
class Gamma(GroupLaw):
    """Density proportional to x^(alpha - 1) exp(-beta x): alpha is the shape, beta the rate."""

    alpha: Numbers
    beta: Numbers
    support = POSITIVE

    @classmethod
    def matching(cls, mean: Numbers, variance: Numbers) -> Self:
        return cls(mean**2 / variance, mean / variance)

    def draw(self, rng: np.random.Generator, size: tuple[int, ...] | None = None) -> Array:
        return np.asarray(rng.gamma(self.alpha, 1 / self.beta, size))

    @property
    def mean(self) -> Numbers:
        return self.alpha / self.beta

    @property
    def sd(self) -> Numbers:
        return self.alpha**0.5 / self.beta

    @property
    def typical(self) -> float:
        return float(self.mean)

    @property
    def mode(self) -> Mode:
        if self.alpha > 1:
            return Mode("interior", ((self.alpha - 1) / self.beta,))
        return Mode("boundary", (0.0,))

    def logpdf(self, x: Numbers) -> Numbers:
        if not self.proper:
            return special.xlogy(self.alpha - 1, x)
        # Relative to the mean, so that a large shape does not bury the curve in rounding.
        a, y = self.alpha, x / self.mean
        at_mean = (a - 1) * np.log(a) - a - special.gammaln(a) + np.log(self.beta)
        return special.xlogy(a - 1, y) - a * (y - 1) + at_mean

    def score(self, x: Numbers) -> Numbers:
        return (self.alpha - 1) / x - self.beta

    def cdf(self, x: Numbers) -> Numbers:
        return special.gammainc(self.alpha, self.beta * np.maximum(x, 0))

    def sf(self, x: Numbers) -> Numbers:
        return special.gammaincc(self.alpha, self.beta * np.maximum(x, 0))

    def ppf(self, p: Numbers) -> Numbers:
        return special.gammaincinv(self.alpha, p) / self.beta


@dataclass(frozen=True)
class Normal(GroupLaw):
    """With an infinite sigma, the flat prior."""

    mu: Numbers
    sigma: Numbers
    support = REAL

    @classmethod
    def matching(cls, mean: Numbers, variance: Numbers) -> Self:
        return cls(mean, variance**0.5)

    def draw(self, rng: np.random.Generator, size: tuple[int, ...] | None = None) -> Array:
        return np.asarray(rng.normal(self.mu, self.sigma, size))

    @property
    def proper(self) -> bool:
        return bool(np.all(self.sigma < inf))

    @property
    def mean(self) -> Numbers:
        return self.mu

    @property
    def sd(self) -> Numbers:
        return self.sigma

    @property
    def typical(self) -> float:
        return float(self.mu)

    @property
    def mode(self) -> Mode:
        return Mode("interior", (self.mu,))

    def logpdf(self, x: Numbers) -> Numbers:
        kernel = -0.5 * ((x - self.mu) / self.sigma) ** 2
        return kernel - np.log(self.sigma * sqrt(2 * pi)) if self.proper else kernel

    def score(self, x: Numbers) -> Numbers:
        return (self.mu - x) / self.sigma**2

    def cdf(self, x: Numbers) -> Numbers:
        return special.ndtr((x - self.mu) / self.sigma)

    def sf(self, x: Numbers) -> Numbers:
        return special.ndtr((self.mu - x) / self.sigma)

    def ppf(self, p: Numbers) -> Numbers:
        return self.mu + self.sigma * special.ndtri(p)


@dataclass(frozen=True)
class StudentT(Marginal):
    """The marginal of a Normal mean when sigma is unknown."""

    nu: float
    mu: float
    sigma: float
    support = REAL

    @property
    def tail_index(self) -> float:
        return self.nu

    @property
    def mean(self) -> float | None:
        return self.mu if self.nu > 1 else None

    @property
    def sd(self) -> float | None:
        return self.sigma * sqrt(self.nu / (self.nu - 2)) if self.nu > 2 else None

    def logpdf(self, x: Numbers) -> Numbers:
        kernel = -(self.nu + 1) / 2 * np.log1p(((x - self.mu) / self.sigma) ** 2 / self.nu)
        return kernel - special.betaln(0.5, self.nu / 2) - log(self.sigma * sqrt(self.nu))

    def cdf(self, x: Numbers) -> Numbers:
        return special.stdtr(self.nu, (x - self.mu) / self.sigma)

    def sf(self, x: Numbers) -> Numbers:
        return special.stdtr(self.nu, (self.mu - x) / self.sigma)

    def ppf(self, p: Numbers) -> Numbers:
        return self.mu + self.sigma * special.stdtrit(self.nu, p)


@dataclass(frozen=True)
class RootInverseGamma(Law):
    """The law of sigma when sigma^2 is InverseGamma: sigma^(-2 alpha - 1) exp(-beta / sigma^2)."""

    alpha: float
    beta: float
    support = POSITIVE

    def __str__(self) -> str:
        return f"sqrt(InverseGamma(alpha={self.alpha:.10g}, beta={self.beta:.10g}))"

    @property
    def tail_index(self) -> float:
        return 2 * self.alpha

    @property
    def mean(self) -> float | None:
        if self.alpha <= 0.5:
            return None
        return sqrt(self.beta) / float(special.poch(self.alpha - 0.5, 0.5))

    @property
    def sd(self) -> float | None:
        z = self.alpha - 1
        if z <= 0:
            return None
        # log(mean^2 / E[sigma^2]). The exact form cancels for large z, where the series is exact.
        exact = log(z) - 2 * log(special.poch(z + 0.5, 0.5))
        ratio = exact if z < 50 else -1 / (4 * z) + 1 / (96 * z**3) - 1 / (320 * z**5)
        return sqrt(-self.beta / z * special.expm1(ratio))

    @property
    def typical(self) -> float:
        return sqrt(self.beta / (self.alpha + 0.5))

    @property
    def mode(self) -> Mode:
        return Mode("interior", (self.typical,))

    def logpdf(self, x: Numbers) -> Numbers:
        kernel = -(2 * self.alpha + 1) * np.log(x) - self.beta / x**2
        if not self.proper:
            return kernel
        return kernel + log(2) + self.alpha * log(self.beta) - special.gammaln(self.alpha)

    def score(self, x: Numbers) -> Numbers:
        return (2 * self.beta / x**2 - 2 * self.alpha - 1) / x

    def cdf(self, x: Numbers) -> Numbers:
        return special.gammaincc(self.alpha, self.beta / np.maximum(x, exp(-300)) ** 2)

    def sf(self, x: Numbers) -> Numbers:
        return special.gammainc(self.alpha, self.beta / np.maximum(x, exp(-300)) ** 2)

    def ppf(self, p: Numbers) -> Numbers:
        with np.errstate(divide="ignore", over="ignore"):
            return np.sqrt(self.beta / special.gammainccinv(self.alpha, p))
