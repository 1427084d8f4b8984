"""The three populations, each with two parameters (a, b) and conjugate to a group's (x, n)."""

from typing import Any

import numpy as np
from scipy import special

from truth import densities
from truth.axes import LOG, LOGIT, Array, Axis, Sinh
from truth.conjugate import beta_law, gamma_law
from truth.law import Law, Resolution

STIRLING = 1e3  # above this, one term of the series is good to 1e-12
NEARLY_NORMAL = 1e5  # above this shape, a skew-corrected Normal is good to 1e-5 sd, and fast


def _log_rising(a: Array, k: Array) -> Array:
    """log Γ(a + k) - log Γ(a), whose terms cancel when a is huge."""
    series = (a - 0.5) * np.log1p(k / a) + k * (np.log(a + k) - 1) - k / (a + k) / (12 * a)
    return np.where(a > STIRLING, series, special.gammaln(a + k) - special.gammaln(a))


def _log_gammas(rng: np.random.Generator, a: Array) -> Array:
    """Logs of Gamma draws, which underflow for a small shape."""
    return np.log(rng.standard_gamma(a + 1)) - rng.standard_exponential(a.shape) / a


def _skewed_cdf(x: float, mean: Array, variance: Array, skew: Array) -> Array:
    z = np.clip((x - mean) / np.sqrt(variance), -10, 10)
    return special.ndtr(z - skew * (z**2 - 1) / 6)


class Beta:
    """Draws and rankings use the coordinate of `axis`, in which near-certain rates differ."""

    axis: Axis = LOGIT
    default = (1.0, 1.0)

    def from_spread(self, mean: Array, spread: Array) -> tuple[Array, Array]:
        """Both are given in the coordinates of their MAP."""
        return LOGIT.x(mean) * np.exp(-2 * spread), LOGIT.rest(mean) * np.exp(-2 * spread)

    def log_marginal(self, a: Array, b: Array, x: Array, n: Array) -> Array:
        return _log_rising(a, x) + _log_rising(b, n - x) - _log_rising(a + b, n)

    def update(self, a: Array, b: Array, x: Array, n: Array) -> tuple[Array, Array]:
        return a + x, b + (n - x)

    def moments(self, a: Array, b: Array) -> tuple[Array, Array]:
        """The mean and variance."""
        return a / (a + b), a / (a + b) * b / (a + b) / (a + b + 1)

    def cdf(self, x: float, a: Array, b: Array) -> Array:
        skew = 2 * (b - a) / (a + b + 2) * np.sqrt((a + b + 1) / a / b)
        rough = _skewed_cdf(x, *self.moments(a, b), skew)
        exact = np.minimum(a, b) < NEARLY_NORMAL
        rough[exact] = special.betainc(a[exact], b[exact], np.clip(x, 0, 1))
        return rough

    def law(self, a: float, b: float, at: Resolution) -> Law:
        return beta_law(a, b, at)

    def draw(self, rng: np.random.Generator, a: Array, b: Array) -> Array:
        return _log_gammas(rng, a) - _log_gammas(rng, b)

    def lift(self, u: Array, baseline: Array) -> Array:
        return np.expm1(special.log_expit(u) - special.log_expit(baseline))

    def lifted(self, u: Array, lift: float, direction: int) -> Array:
        """The point with this lift over u, or for direction -1 the one that u has it over."""
        if lift == 0:
            return u
        log_x = np.minimum(special.log_expit(u) + direction * np.log1p(max(lift, -1)), 0)
        return log_x - np.log(-np.expm1(log_x))


class Gamma:
    axis: Axis = LOG
    default = (0.5, 0.0)

    def from_spread(self, mean: Array, spread: Array) -> tuple[Array, Array]:
        return np.exp(-2 * spread), np.exp(-2 * spread - mean)

    def log_marginal(self, a: Array, b: Array, x: Array, n: Array) -> Array:
        return _log_rising(a, x) - a * np.log1p(n / b) - x * np.log1p(b / n)

    def update(self, a: Array, b: Array, x: Array, n: Array) -> tuple[Array, Array]:
        return a + x, b + n

    def moments(self, a: Array, b: Array) -> tuple[Array, Array]:
        return a / b, a / b / b

    def cdf(self, x: float, a: Array, b: Array) -> Array:
        rough, exact = _skewed_cdf(x, *self.moments(a, b), 2 / np.sqrt(a)), a < NEARLY_NORMAL
        rough[exact] = special.gammainc(a[exact], b[exact] * max(x, 0))
        return rough

    def law(self, a: float, b: float, at: Resolution) -> Law:
        return gamma_law(a, b, at)

    def draw(self, rng: np.random.Generator, a: Array, b: Array) -> Array:
        return _log_gammas(rng, a) - np.log(b)

    def lift(self, u: Array, baseline: Array) -> Array:
        return np.expm1(u - baseline)

    def lifted(self, u: Array, lift: float, direction: int) -> Array:
        return u + direction * np.log1p(max(lift, -1))


class Normal:
    """(a, b) are a mean and an sd, and n is a standard error."""

    default = (0.0, 1e100)  # flat, to the last digit

    def __init__(self, axis: Sinh) -> None:
        self.axis = axis

    def from_spread(self, mean: Array, spread: Array) -> tuple[Array, Array]:
        return mean, np.exp(spread)

    def log_marginal(self, a: Array, b: Array, x: Array, n: Array) -> Array:
        return densities.normal(x, a, np.hypot(b, n))

    def update(self, a: Array, b: Array, x: Array, n: Array) -> tuple[Array, Array]:
        total = np.hypot(b, n)
        return a * (n / total) ** 2 + x * (b / total) ** 2, b / total * n

    def moments(self, a: Array, b: Array) -> tuple[Array, Array]:
        return a, b**2

    def cdf(self, x: float, a: Array, b: Array) -> Array:
        return special.ndtr((x - a) / b)

    def law(self, a: float, b: float, at: Resolution) -> Law:
        place = self.axis.u(a)
        landmarks = [(place, self.axis.u(a + b) - place)]
        return Law(lambda u: densities.normal(self.axis.x(u), a, b), self.axis, at, landmarks)

    def draw(self, rng: np.random.Generator, a: Array, b: Array) -> Array:
        return self.axis.u(rng.normal(a, b))

    def lift(self, u: Array, baseline: Array) -> Array:
        return self.axis.minus(u, baseline)

    def lifted(self, u: Array, lift: float, direction: int) -> Array:
        return self.axis.u(self.axis.x(u) + direction * lift)


type Population = Beta | Gamma | Normal


def population_of(call: dict[str, Any], x: Array, n: Array) -> Population:
    if "errors" in call:
        return Normal(Sinh(x.mean(), n.min()))
    return Beta() if "trials" in call else Gamma()
