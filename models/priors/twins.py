"""Each of PyMC's distributions in terms of SciPy's: the twin that its density is held to.

Nothing here is shared with the PyTensor densities, not even the change of parameters.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf, log, pi, remainder

import numpy as np

from bayescheck.models.columns import Array
from bayescheck.models.parameters import POSITIVE, REAL, UNIT, Support
from bayescheck.models.priors.changes import (
    ARCSINH,
    EXP,
    LOG,
    LOGIT,
    RECIPROCAL,
    Change,
    standardise,
    times,
)
from bayescheck.models.priors.standard import LARGEST, SMALLEST, Standard


@dataclass(frozen=True)
class Twin:
    """`changes`, made in turn, carry the parameter to a variable distributed as `standard`."""

    standard: Standard
    changes: tuple[Change, ...]
    support: Support = REAL
    log_factor: float = 0.0
    """log 2 where `support` keeps half of `standard`."""

    @property
    def centre(self) -> float:
        return float(self.from_standard(np.array(self.standard.centre)))

    @np.errstate(all="ignore")
    def to_standard(self, x: Array) -> Array:
        for change in self.changes:
            x = change.forward(x)
        return x

    @np.errstate(all="ignore")
    def from_standard(self, y: Array) -> Array:
        for change in reversed(self.changes):
            y = change.inverse(y)
        return y

    @np.errstate(all="ignore")
    def log_jacobian(self, x: Array) -> Array:
        total = np.zeros_like(x)
        for change in self.changes:
            total += change.log_jacobian(x)
            x = change.forward(x)
        return total

    @np.errstate(all="ignore")
    def logpdf(self, x: Array) -> tuple[Array, Array]:
        """The log density, NaN beyond SciPy's reach; and the size of the terms that cancelled."""
        y = self.to_standard(x)
        standard = self.standard.logpdf(y)
        underflowed = (abs(y) < SMALLEST) & (self.standard.scipy.a == 0)
        density = standard + self.log_jacobian(x) + self.log_factor
        density[underflowed | (abs(y) > LARGEST)] = np.nan
        return density, self.standard.cancelled(standard)


def twin_of(name: str, given: dict[str, float]) -> Twin:
    """Raises TypeError unless `given` is one of the distribution's sets of parameters."""
    with np.errstate(all="ignore"):
        return _TWINS[name](**_usual(name, {key: np.float64(x) for key, x in given.items()}))


def _usual(name: str, given: dict[str, float]) -> dict[str, float]:
    """The parameters that `_TWINS` takes, from any other set of PyMC's."""
    match name, given:
        case "AsymmetricLaplace", {"q": q, **rest}:
            return dict(kappa=np.sqrt(q / (1 - q)), **rest)
        case "Beta", {"mu": mu, "nu": nu, **rest}:
            return dict(alpha=mu * nu, beta=(1 - mu) * nu, **rest)
        case "Beta", {"mu": mu, "sigma": sigma, **rest}:
            return _usual(name, dict(mu=mu, nu=mu * (1 - mu) / sigma**2 - 1, **rest))
        case "Exponential", {"scale": scale, **rest}:
            return dict(lam=1 / scale, **rest)
        case "Gamma", {"mu": mu, "sigma": sigma, **rest}:
            return dict(alpha=(mu / sigma) ** 2, beta=mu / sigma / sigma, **rest)
        case "InverseGamma", {"mu": mu, "sigma": sigma, **rest}:
            return dict(alpha=(mu / sigma) ** 2 + 2, beta=mu * ((mu / sigma) ** 2 + 1), **rest)
        case "Rice", {"nu": nu, **rest}:
            return dict(b=nu / rest.get("sigma", 1.0), **rest)
        case "Wald", {"mu": mu, "phi": phi, **rest}:
            return dict(mu=mu, lam=mu * phi, **rest)
        case "Wald", {"lam": lam, "phi": phi, **rest}:
            return dict(mu=lam / phi, lam=lam, **rest)
        case "StudentT" | "HalfStudentT" | "SkewStudentT", {"lam": precision, **rest}:
            return dict(sigma=1 / np.sqrt(precision), **rest)
        case _, {"tau": precision, **rest}:
            return dict(sigma=1 / np.sqrt(precision), **rest)
    return given


def _located(name: str, loc: float, scale: float, *shapes: float) -> Twin:
    return Twin(Standard(name, shapes), (standardise(loc, scale),))


def _scaled(standard: Standard, scale: float, lower: float = 0) -> Twin:
    return Twin(standard, (standardise(lower, scale),), Support(lower, inf))


def _between(standard: Standard, lower: float, upper: float) -> Twin:
    return Twin(standard, (standardise(lower, upper - lower),), Support(lower, upper))


def _gamma(alpha: float, *changes: Change) -> Twin:
    return Twin(Standard("gamma", (alpha,), alpha), changes, POSITIVE)


def _kumaraswamy(a: float, b: float) -> Twin:
    """-a log x has the distribution function (1 - exp(-y))^b."""
    return Twin(Standard("exponweib", (b, 1.0), np.log1p(b)), (LOG, times(-a)), UNIT)


def _moyal(mu: float, sigma: float) -> Twin:
    """exp(-z) / 2 is Gamma(1 / 2). SciPy's `moyal` underflows."""
    return Twin(Standard("loggamma", (0.5,)), (standardise(mu, -sigma), standardise(log(2), 1)))


def _skew_student_t(a: float, b: float, mu: float, sigma: float = 1.0) -> Twin:
    """Jones and Faddy's t is a function of a Beta variable. SciPy's `jf_skew_t` cancels."""
    changes = standardise(mu, sigma * np.sqrt(a + b)), ARCSINH, times(2), EXP
    return Twin(Standard("betaprime", (a, b), a / b), changes)


def _triangular(lower: float, upper: float, c: float) -> Twin:
    peak = (c - lower) / (upper - lower)
    return _between(Standard("triang", (peak,), peak), lower, upper)


def _von_mises(mu: float, kappa: float) -> Twin:
    shift = standardise(remainder(mu, 2 * pi), 1)
    return Twin(Standard("vonmises", (kappa,)), (shift,), Support(-pi, pi))


def _wald(mu: float, alpha: float, lam: float = 1.0) -> Twin:
    mean = mu / lam
    mode = mean / (np.hypot(1, 1.5 * mean) + 1.5 * mean)
    return _scaled(Standard("invgauss", (mean,), mode), lam, lower=alpha)


# SciPy's `laplace`, `johnsonsb` and `pareto` take the log of a density that underflows.
_TWINS: dict[str, Callable[..., Twin]] = {
    "AsymmetricLaplace": lambda kappa, mu, b: _located("laplace_asymmetric", mu, 1 / b, kappa),
    "Beta": lambda alpha, beta: _between(
        Standard("beta", (alpha, beta), alpha / (alpha + beta)), 0, 1
    ),
    "Cauchy": lambda alpha, beta: _located("cauchy", alpha, beta),
    "ChiSquared": lambda nu: _gamma(nu / 2, times(0.5)),
    "ExGaussian": lambda mu, sigma, nu: _located("exponnorm", mu, sigma, nu / sigma),
    "Exponential": lambda lam: _scaled(Standard("expon", centre=1), 1 / lam),
    "Gamma": lambda alpha, beta: _gamma(alpha, times(beta)),
    "Gumbel": lambda mu, beta: _located("gumbel_r", mu, beta),
    "HalfCauchy": lambda beta: _scaled(Standard("halfcauchy", centre=1), beta),
    "HalfNormal": lambda sigma=1.0: _scaled(Standard("halfnorm", centre=1), sigma),
    "HalfStudentT": lambda nu, sigma=1.0: Twin(
        Standard("t", (nu,), 1), (standardise(0, sigma),), POSITIVE, log(2)
    ),
    "InverseGamma": lambda alpha, beta: _gamma(alpha, RECIPROCAL, times(beta)),
    "Kumaraswamy": _kumaraswamy,
    "Laplace": lambda mu, b: _located("laplace_asymmetric", mu, b, 1.0),
    "LogNormal": lambda mu, sigma=1.0: Twin(
        Standard("norm"), (LOG, standardise(mu, sigma)), POSITIVE
    ),
    "Logistic": lambda mu, s: _located("logistic", mu, s),
    "LogitNormal": lambda mu, sigma=1.0: Twin(
        Standard("norm"), (LOGIT, standardise(mu, sigma)), UNIT
    ),
    "Moyal": _moyal,
    "Normal": lambda mu, sigma: _located("norm", mu, sigma),
    "Pareto": lambda alpha, m: _scaled(Standard("lomax", (alpha,), 1 / alpha), m, lower=m),
    "Rice": lambda b, sigma=1.0: _scaled(Standard("rice", (b,), np.hypot(1, b)), sigma),
    "SkewNormal": lambda alpha, mu, sigma=1.0: _located("skewnorm", mu, sigma, alpha),
    "SkewStudentT": _skew_student_t,
    "StudentT": lambda nu, mu, sigma=1.0: _located("t", mu, sigma, nu),
    "Triangular": _triangular,
    "Uniform": lambda lower, upper: _between(Standard("uniform", centre=0.5), lower, upper),
    "VonMises": _von_mises,
    "Wald": _wald,
    "Weibull": lambda alpha, beta: Twin(
        Standard("gumbel_l"), (standardise(0, beta), LOG, times(alpha)), POSITIVE
    ),
}


def piecewise_linear_logpdf(x: Array, knots: Array, heights: Array) -> Array:
    """As a B-spline, which keeps its digits as it falls to 0 at either end."""
    from scipy.interpolate import BSpline

    spline = BSpline(np.pad(knots, 1, "edge"), heights, 1)
    return np.asarray(np.log(spline(x) / np.trapezoid(heights, knots)))
