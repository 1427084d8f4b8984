"""The prior on all of a model's parameters together."""

from dataclasses import dataclass
from math import log
from typing import Protocol

from bayescheck.models.columns import Array
from bayescheck.models.libraries import Tensor
from bayescheck.models.parameters import POSITIVE, REAL, Support
from bayescheck.models.priors.component import show
from bayescheck.models.priors.scalar import Prior


class JointPrior(Protocol):
    """Its `str` reads back as the same prior."""

    @property
    def names(self) -> tuple[str, ...]: ...
    @property
    def proper(self) -> bool: ...
    @property
    def supports(self) -> tuple[Support, ...]:
        """One for each parameter; none where the parameters constrain each other."""

    @property
    def landmarks(self) -> list[list[float]]:
        """For each support, the places where the density may have a peak or a kink."""

    def log_density(self, *values: Tensor) -> Tensor: ...
    def variables(self) -> list[Tensor]:
        """Add the parameters to the enclosing PyMC model as a user would write them."""


@dataclass(frozen=True)
class Separate:
    """An independent prior on each parameter."""

    names: tuple[str, ...]
    priors: tuple[Prior, ...]
    supports: tuple[Support, ...]

    def __str__(self) -> str:
        pairs = zip(self.names, self.priors, strict=True)
        return "; ".join(f"{name}{'^2' * prior.squared} ~ {prior}" for name, prior in pairs)

    @property
    def proper(self) -> bool:
        return all(prior.proper for prior in self.priors)

    @property
    def landmarks(self) -> list[list[float]]:
        return [prior.landmarks for prior in self.priors]

    def log_density(self, *values: Tensor) -> Tensor:
        return sum(map(Prior.log_density, self.priors, values, self.supports))

    def variables(self) -> list[Tensor]:
        return list(map(Prior.variable, self.priors, self.names))


@dataclass(frozen=True)
class NormalInverseGamma:
    """sigma^2 ~ InverseGamma(alpha, beta), and mu ~ Normal(mu, sigma / sqrt(lam)) given sigma."""

    mu: float
    lam: float
    alpha: float
    beta: float
    names = ("mu", "sigma")
    proper = True
    supports = (REAL, POSITIVE)

    def __str__(self) -> str:
        return f"NormalInverseGamma({', '.join(f'{k}={show(v)}' for k, v in vars(self).items())})"

    @property
    def landmarks(self) -> list[list[float]]:
        return [[self.mu], [(self.beta / self.alpha) ** 0.5]]

    def log_density(self, *values: Tensor) -> Tensor:
        import pymc as pm

        mu, sigma = values
        variance = pm.math.exp(2 * pm.math.log(sigma))
        scale = pm.logp(pm.InverseGamma.dist(self.alpha, self.beta), variance)
        location = pm.logp(pm.Normal.dist(self.mu, sigma / self.lam**0.5), mu)
        return location + scale + log(2) + pm.math.log(sigma)

    def variables(self) -> list[Tensor]:
        import pymc as pm

        variance = pm.InverseGamma("sigma_squared", self.alpha, self.beta)
        sigma = pm.Deterministic("sigma", pm.math.sqrt(variance))
        return [pm.Normal("mu", self.mu, sigma / self.lam**0.5), sigma]


@dataclass(frozen=True)
class Dirichlet:
    """Density proportional to the product of theta[i]^(a[i] - 1)."""

    a: Array
    size: int
    names = ("theta",)
    proper = True
    supports = ()

    def __str__(self) -> str:
        return f"theta ~ Dirichlet(a={show(self.a)})"

    @property
    def landmarks(self) -> list[list[float]]:
        return []

    def log_density(self, *values: Tensor) -> Tensor:
        import pytensor.tensor as pt

        # PyMC's is the same sum, behind a test that theta adds up to 1 which rounding can fail.
        normaliser = pt.gammaln(self.a).sum() - pt.gammaln(self.a.sum())
        return ((self.a - 1) * pt.log(values[0])).sum() - normaliser

    def variables(self) -> list[Tensor]:
        import pymc as pm

        return [pm.Dirichlet("theta", self.a)]
