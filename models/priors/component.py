"""One named distribution in a prior, perhaps truncated."""

from dataclasses import dataclass
from math import inf
from typing import Any

import numpy as np

from bayescheck.models.distributions.base import Distribution
from bayescheck.models.distributions.beta import Beta
from bayescheck.models.distributions.gamma import Gamma
from bayescheck.models.distributions.normal import Normal
from bayescheck.models.libraries import Tensor
from bayescheck.models.parameters import POSITIVE, REAL, UNIT, Support

type Arguments = tuple[tuple[str, Any], ...]
"""Parameter names and their values, in the order of PyMC's signature."""

IMPROPER = ("Flat", "HalfFlat", "PowerLaw")
FLAT_ON = {UNIT: "Beta(1, 1)", POSITIVE: "HalfFlat()", REAL: "Flat()"}


@dataclass(frozen=True)
class Component:
    name: str
    arguments: Arguments
    support: Support
    log_mass: float | None = None
    """If truncated: the log of the mass that the whole distribution has on `support`."""

    def __str__(self) -> str:
        text = f"{self.name}({', '.join(f'{k}={show(v)}' for k, v in self.arguments)})"
        if self.log_mass is None:
            return text
        lower, upper = show(self.support.lower), show(self.support.upper)
        return f"Truncated({text}, lower={lower}, upper={upper})"

    @property
    def law(self) -> Distribution | None:
        """This distribution as a conjugate law, if it is one."""
        return None if self.log_mass is not None else as_law(self.name, dict(self.arguments))

    def log_density(self, value: Tensor) -> Tensor:
        import pymc as pm
        import pytensor.tensor as pt

        from bayescheck.models.transforms import logit

        given = dict(self.arguments)
        if self.name == "PowerLaw":
            return given["exponent"] * pt.log(value)
        if self.name == "Interpolated":  # PyMC's calls into SciPy, which Numba cannot compile
            x, y = given["x_points"], given["pdf_points"]
            area = ((x[1:] - x[:-1]) * (y[1:] + y[:-1])).sum() / 2
            right = pt.clip((x <= value).sum(), 1, x.shape[0] - 1)
            share = (value - x[right - 1]) / (x[right] - x[right - 1])
            return pt.log(((1 - share) * y[right - 1] + share * y[right]) / area)
        if self.name == "LogitNormal":  # PyMC's loses the tails, where the value rounds to a bound
            free = logit(value)
            density = pm.logp(pm.Normal.dist(**given), free)
            density += pt.softplus(free) + pt.softplus(-free)
        else:
            density = pm.logp(getattr(pm, self.name).dist(**given), value)
        return density if self.log_mass is None else density - self.log_mass

    def constructor(self) -> tuple[Any, dict[str, Any]]:
        """The PyMC class and arguments that make this distribution in a plain model."""
        import pymc as pm

        kind, given = getattr(pm, self.name), dict(self.arguments)
        if self.log_mass is None:
            return kind, given
        bounds = zip(("lower", "upper"), (self.support.lower, self.support.upper), strict=True)
        return pm.Truncated, {
            "dist": kind.dist(**given),
            **{k: v for k, v in bounds if abs(v) < inf},
        }


def as_law(name: str, given: dict[str, Any]) -> Distribution | None:
    match name, given:
        case "Beta", {"alpha": alpha, "beta": beta}:
            return Beta(alpha, beta)
        case "Beta", {"mu": mu, "nu": nu}:
            return Beta(mu * nu, (1 - mu) * nu)
        case "Beta", {"mu": mu, "sigma": sigma}:
            return as_law(name, {"mu": mu, "nu": mu * (1 - mu) / sigma**2 - 1})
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


def law_text(law: Distribution) -> str:
    """Reads back as exactly this prior."""
    if not law.proper:
        return f"PowerLaw({show(law.alpha - 1)})" if isinstance(law, Gamma) else "Flat()"
    return f"{type(law).__name__}({', '.join(f'{key}={show(x)}' for key, x in vars(law).items())})"


def show(value: Any) -> str:
    """The shortest text that reads back as the same number."""
    if np.ndim(value):
        return f"[{', '.join(map(show, value))}]"
    return repr(float(value)).removesuffix(".0")
