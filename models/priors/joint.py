"""The prior on all of a model's parameters together."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

import numpy as np

from bayescheck.models.columns import Array
from bayescheck.models.distributions.beta import Beta
from bayescheck.models.distributions.gamma import Gamma
from bayescheck.models.libraries import Tensor, scipy_stats
from bayescheck.models.parameters import POSITIVE, REAL, Constraint, Simplex, Support
from bayescheck.models.priors.component import Component, as_conjugate, show
from bayescheck.models.priors.scalar import Prior

if TYPE_CHECKING:
    from bayescheck.models.point import Point


class GraphPrior(Protocol):
    """What is compiled."""

    @property
    def names(self) -> tuple[str, ...]: ...
    @property
    def constraints(self) -> tuple[Constraint, ...]: ...
    def log_density(self, *points: Point) -> Tensor: ...


class JointPrior(GraphPrior, Protocol):
    """Its `str` reads back as the same prior."""

    @property
    def proper(self) -> bool: ...
    @property
    def squared(self) -> tuple[bool, ...]:
        """For each variable, whether the plain PyMC model declares its square."""

    @property
    def strength(self) -> float:
        """The largest argument of a gamma function in the density's constant."""

    @property
    def landmarks(self) -> list[list[float]]:
        """For each axis of a box, the places where the density may have a peak or a kink."""

    def twin_logpdf(self, *values: Array) -> Array:
        """The same density, from SciPy."""

    def variables(self) -> list[Tensor]:
        """Add the parameters to the enclosing PyMC model as a user would write them."""


@dataclass(frozen=True)
class Separate:
    """An independent prior on each parameter."""

    names: tuple[str, ...]
    priors: tuple[Prior, ...]
    constraints: tuple[Support, ...]

    @classmethod
    def of(cls, **priors: Prior) -> Separate:
        supports = tuple(prior.support for prior in priors.values())
        return cls(tuple(priors), tuple(priors.values()), supports)

    def __str__(self) -> str:
        return "; ".join(map(Prior.clause, self.priors, self.names, strict=True))

    @property
    def proper(self) -> bool:
        return all(prior.proper for prior in self.priors)

    @property
    def squared(self) -> tuple[bool, ...]:
        return tuple(prior.squared for prior in self.priors)

    @property
    def strength(self) -> float:
        return max(_largest_shape(part) for prior in self.priors for part in prior.components)

    @property
    def landmarks(self) -> list[list[float]]:
        return [prior.landmarks for prior in self.priors]

    @property
    def by_scalar(self) -> tuple[Prior, ...]:
        return self.priors

    def log_density(self, *points: Point) -> Tensor:
        return sum(map(Prior.log_density, self.priors, points, self.constraints, strict=True))

    def twin_logpdf(self, *values: Array) -> Array:
        return np.asarray(sum(map(Prior.twin_logpdf, self.priors, values, strict=True)))

    def variables(self) -> list[Tensor]:
        return list(map(Prior.variable, self.priors, self.names, strict=True))


@dataclass(frozen=True)
class NormalInverseGamma:
    """sigma^2 ~ InverseGamma(alpha, beta), and mu ~ Normal(mu, sigma / sqrt(lam)) given sigma."""

    mu: float
    lam: float
    alpha: float
    beta: float
    names = ("mu", "sigma")
    proper = True
    constraints = (REAL, POSITIVE)
    squared = (False, True)

    def __str__(self) -> str:
        return f"NormalInverseGamma({', '.join(f'{k}={show(v)}' for k, v in vars(self).items())})"

    @property
    def landmarks(self) -> list[list[float]]:
        return [[self.mu], [(self.beta / self.alpha) ** 0.5]]

    @property
    def strength(self) -> float:
        return self.alpha

    def log_density(self, *points: Point) -> Tensor:
        from bayescheck.models.point import Square
        from bayescheck.models.priors.densities import inverse_gamma, normal

        mu, sigma = points
        scale = inverse_gamma(Square(sigma), self.alpha, self.beta)
        location = normal(mu.value, self.mu, sigma.value / self.lam**0.5).sum()
        return location + scale + np.log(2) + sigma.log

    def twin_logpdf(self, *values: Array) -> Array:
        mu, sigma = values
        twin = scipy_stats().normal_inverse_gamma
        of_variance = twin.logpdf(mu, sigma**2, self.mu, self.lam, self.alpha, self.beta)
        return np.asarray(of_variance + np.log(2 * sigma))

    def variables(self, locations: Sequence[str] = ("mu",)) -> list[Tensor]:
        import pymc as pm

        variance = pm.InverseGamma("sigma_squared", self.alpha, self.beta)
        sigma = pm.Deterministic("sigma", pm.math.sqrt(variance))
        return [*(pm.Normal(name, self.mu, sigma / self.lam**0.5) for name in locations), sigma]


@dataclass(frozen=True)
class Dirichlet:
    """Density proportional to the product of theta[i]^(a[i] - 1)."""

    a: Array
    size: int
    names = ("theta",)
    proper = True
    constraints = (Simplex(),)
    squared = (False,)

    def __str__(self) -> str:
        return f"theta ~ Dirichlet(a={show(self.a)})"

    @property
    def landmarks(self) -> list[list[float]]:
        return []

    @property
    def strength(self) -> float:
        return float(self.a.sum())

    def log_density(self, *points: Point) -> Tensor:
        import pytensor.tensor as pt

        # PyMC's is the same sum, behind a test that theta adds up to 1 which rounding can fail.
        normaliser = pt.gammaln(self.a).sum() - pt.gammaln(self.a.sum())
        return ((self.a - 1) * points[0].log).sum() - normaliser

    def twin_logpdf(self, *values: Array) -> Array:
        # Independent Gammas are a Dirichlet times their sum. SciPy's Dirichlet refuses rounding.
        gamma = scipy_stats().gamma
        return np.asarray(gamma.logpdf(values[0], self.a).sum(-1) - gamma.logpdf(1, self.a.sum()))

    def variables(self) -> list[Tensor]:
        import pymc as pm

        return [pm.Dirichlet("theta", self.a)]


def _largest_shape(part: Component) -> float:
    given = dict(part.arguments)
    match as_conjugate("Gamma" if part.name == "InverseGamma" else part.name, given):
        case Beta(alpha, beta):
            return float(alpha + beta)
        case Gamma(alpha, _):
            return abs(float(alpha))
    return float(given.get("nu", 0.0)) if "StudentT" in part.name else 0.0
