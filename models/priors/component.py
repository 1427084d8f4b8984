"""One named distribution in a prior, perhaps truncated."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from math import inf
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from scipy.special import xlogy

from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import Distribution
from bayescheck.models.distributions.beta import Beta
from bayescheck.models.distributions.blend import Blend
from bayescheck.models.distributions.gamma import Gamma
from bayescheck.models.distributions.normal import Normal
from bayescheck.models.libraries import PYTENSOR_LOCK, Tensor
from bayescheck.models.parameters import POSITIVE, REAL, UNIT, Support
from bayescheck.models.priors import truncation
from bayescheck.models.priors.twins import Twin, piecewise_linear_logpdf, twin_of

if TYPE_CHECKING:
    from bayescheck.models.point import Point

type Arguments = tuple[tuple[str, Any], ...]
"""Parameter names and their values, in the order of PyMC's signature."""

IMPROPER = ("Flat", "HalfFlat", "PowerLaw")
FLAT_ON = {UNIT: "Beta(1, 1)", POSITIVE: "HalfFlat()", REAL: "Flat()"}

_MOST_CANCELLED = 1e6
"""Terms this many times the size of their sum leave it right to 2e-10, and no better."""


@dataclass(frozen=True)
class Component:
    name: str
    arguments: Arguments
    support: Support
    log_mass: float | None = None
    """If truncated: the log of the mass that the whole distribution has on `support`."""
    concentrated: bool = False
    """A shape is so large that the textbook density would cancel."""

    def __str__(self) -> str:
        text = f"{self.name}({', '.join(f'{k}={show(v)}' for k, v in self.arguments)})"
        if self.log_mass is None:
            return text
        lower, upper = show(self.support.lower), show(self.support.upper)
        return f"Truncated({text}, lower={lower}, upper={upper})"

    @property
    def conjugate(self) -> Distribution | None:
        """This distribution as a conjugate distribution, if it is one."""
        return None if self.log_mass is not None else as_conjugate(self.name, dict(self.arguments))

    @property
    def landmarks(self) -> list[float]:
        """Places where the density may have a peak or a kink."""
        if (distribution := self.conjugate) is not None:
            return [distribution.typical] if distribution.proper else []
        given = dict(self.arguments)
        if self.name == "Interpolated":
            return list(given["x_points"])
        # A kink or a jump always lies at one of the parameters, such as Laplace's mu.
        return [self.twin.centre, *given.values()]

    @property
    def twin(self) -> Twin:
        """Of the whole distribution. An improper or Interpolated one has none."""
        return twin_of(self.name, dict(self.arguments))

    def log_density(self, x: Point) -> Tensor:
        """`x` is known to lie within the support."""
        import pytensor.tensor as pt

        from bayescheck.models.priors.densities import log_density

        with double_precision():
            given = {key: pt.as_tensor(value, dtype="float64") for key, value in self.arguments}
            density = log_density(self.name, given, x, self.concentrated)
            return density if self.log_mass is None else density - self.log_mass

    def log_density_anywhere(self, x: Point) -> Tensor:
        """Minus infinity outside the support and at a pole, with no NaN in the gradient."""
        import pytensor.tensor as pt

        with double_precision():
            inside = (x.value >= self.support.lower) & (x.value <= self.support.upper)
            density = self.log_density(x.where(inside))
            return pt.switch(inside & (density < inf), density, -inf)

    @np.errstate(all="ignore")
    def twin_logpdf(self, x: Array) -> Array:
        """NaN where SciPy cannot keep its digits."""
        density, cancelled = self._whole_twin_logpdf(x)
        density = density - self._twin_log_mass
        cancelled = cancelled + abs(self._twin_log_mass)
        lost = cancelled > _MOST_CANCELLED * np.maximum(abs(density), 1)
        outside = (x < self.support.lower) | (x > self.support.upper)
        return np.where(outside, -inf, np.where(lost, np.nan, density))

    def quantile(self, p: Array) -> Array:
        """To about 1e-4 in `p`."""
        return truncation.quantile(self.twin, self.support, p)

    def _whole_twin_logpdf(self, x: Array) -> tuple[Array, Array | float]:
        match self.name, dict(self.arguments):
            case name, given if name in IMPROPER:
                return xlogy(given.get("exponent", 0), x), 0.0
            case "Interpolated", {"x_points": knots, "pdf_points": heights}:
                return piecewise_linear_logpdf(x, knots, heights), 0.0
            case "Triangular", {"lower": lower, "c": c, "upper": upper}:
                knots = np.unique([lower, c, upper])  # SciPy's `triang` cancels near `upper`
                return piecewise_linear_logpdf(x, knots, 1.0 * (knots == c)), 0.0
        return self.twin.logpdf(x)

    @cached_property
    def _twin_log_mass(self) -> float:
        return 0.0 if self.log_mass is None else truncation.twin_log_mass(self.twin, self.support)


@contextmanager
def double_precision() -> Iterator[None]:
    """For building graphs: under floatX=float32, PyTensor would round every Python float."""
    import pytensor

    with PYTENSOR_LOCK, pytensor.config.change_flags(floatX="float64"):
        yield


def as_conjugate(name: str, given: dict[str, Any]) -> Distribution | None:
    match name, given:
        case "Beta", {"alpha": alpha, "beta": beta}:
            return Beta(alpha, beta)
        case "Beta", {"mu": mu, "nu": nu}:
            return Beta(mu * nu, (1 - mu) * nu)
        case "Beta", {"mu": mu, "sigma": sigma}:
            return as_conjugate(name, {"mu": mu, "nu": mu * (1 - mu) / sigma**2 - 1})
        case "Uniform", {"lower": 0, "upper": 1}:
            return Beta(1.0, 1.0)
        case "Gamma", {"alpha": alpha, "beta": beta}:
            return Gamma(alpha, beta)
        case "Gamma", {"mu": mu, "sigma": sigma}:
            return Gamma((mu / sigma) ** 2, mu / sigma**2)
        case "Exponential", {"lam": lam}:
            return Gamma(1.0, lam)
        case "Exponential", {"scale": scale}:
            return Gamma(1.0, 1 / scale)
        case "ChiSquared", {"nu": nu}:
            return Gamma(nu / 2, 0.5)
        case "HalfFlat", _:
            return Gamma(1.0, 0.0)
        case "PowerLaw", {"exponent": exponent}:
            return Gamma(exponent + 1, 0.0)
        case "Normal", {"mu": mu, "sigma": sigma}:
            return Normal(mu, sigma)
        case "Normal", {"mu": mu, "tau": tau}:
            return Normal(mu, tau**-0.5)
        case "Flat", _:
            return Normal(0.0, inf)
    return None


def conjugate_text(distribution: Distribution | Blend) -> str:
    """Reads back as exactly this prior."""
    if isinstance(distribution, Blend):
        texts = [conjugate_text(cast(Distribution, part)) for part in distribution.each]
        weighted = (
            f"{show(w)}*{text}" for w, text in zip(distribution.weights, texts, strict=True)
        )
        return " + ".join(weighted) if texts[1:] else texts[0]
    if not distribution.proper:
        return (
            f"PowerLaw({show(distribution.alpha - 1)})"
            if isinstance(distribution, Gamma)
            else "Flat()"
        )
    arguments = ", ".join(f"{key}={show(x)}" for key, x in vars(distribution).items())
    return f"{type(distribution).__name__}({arguments})"


def show(value: Any) -> str:
    """The shortest text that reads back as the same number."""
    if np.ndim(value):
        return f"[{', '.join(map(show, value))}]"
    return repr(float(value)).removesuffix(".0")
