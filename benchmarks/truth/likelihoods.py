"""Each family's likelihood, from the raw observations. Constants are taken in mpmath."""

from dataclasses import dataclass
from typing import Any

import mpmath as mp
import numpy as np

from truth.axes import Array
from truth.law import Landmark
from truth.priors import LogDensity

mp.mp.dps = 50  # log factorials of 1e15 cancel to leave 30 digits


@dataclass(frozen=True)
class Likelihood:
    """The log likelihood is `constant + shape(x, 1 - x)`, with `shape` near 0 at its peak."""

    name: str
    shape: LogDensity
    constant: float
    mle: float | None
    landmarks: list[Landmark]


@dataclass(frozen=True)
class Sample:
    """Normal observations, or the logs of lognormal ones."""

    n: int
    mean: float
    squares: float  # about the mean
    constant: float

    @classmethod
    def of(cls, call: dict[str, Any]) -> Sample:
        logged = call["family"] == "lognormal"
        values = [mp.log(x) if logged else mp.mpf(x) for x in call["values"]]
        n = len(values)
        mean = mp.fsum(values) / max(n, 1)
        constant = -n * mp.log(2 * mp.pi) / 2 - (n * mean if logged else 0)
        return cls(n, float(mean), float(mp.fsum((x - mean) ** 2 for x in values)), float(constant))

    def log_likelihood(self, mu: Array, sigma: Array) -> Array:
        squares = self.squares + self.n * (mu - self.mean) ** 2
        return -self.n * np.log(sigma) - squares * (0.5 / sigma**2)


def _log_ratio(x: Array, centre: float, offset: Array) -> Array:
    """log(x / centre), from x - centre where that is small: it is multiplied by up to 1e12."""
    return np.where(abs(offset) < centre / 2, np.log1p(offset / centre), np.log(x / centre))


def proportion(hits: float, misses: float, constant: Any = 0) -> Likelihood:
    """theta^hits (1 - theta)^misses."""
    n = hits + misses
    exact = (mp.mpf(hits) + 1) / (mp.mpf(hits) + misses + 2)
    p, q = float(exact), float(1 - exact)

    def shape(x: Array, rest: Array) -> Array:
        offset = x - p if p < q else q - rest
        return hits * _log_ratio(x, p, offset) + misses * _log_ratio(rest, q, -offset)

    constant += hits * mp.log(exact) + misses * mp.log(1 - exact)
    width = (p * q / (abs(n) + 3)) ** 0.5
    return Likelihood("theta", shape, float(constant), hits / n if n else None, [(p, width)])


def intensity(events: float, exposure: float, constant: Any = 0) -> Likelihood:
    """rate^events exp(-rate exposure)."""
    if not exposure:
        return Likelihood("rate", lambda x, _: np.zeros_like(x), 0.0, None, [])
    r = (events + 2) / exposure

    def shape(x: Array, _: Array) -> Array:
        return events * _log_ratio(x, r, x - r) - exposure * (x - r)

    constant += events * mp.log(r) - mp.mpf(exposure) * r
    width = r / (events + 2) ** 0.5
    return Likelihood("rate", shape, float(constant), events / exposure, [(r, width)])


def _location(sample: Sample, sigma: float) -> Likelihood:
    n, mean = sample.n, sample.mean
    return Likelihood(
        "mu",
        lambda x, _: -n * ((x - mean) / sigma) ** 2 / 2,
        sample.constant + sample.log_likelihood(mean, sigma),
        mean if n else None,
        [(mean, sigma / n**0.5)] if n else [],
    )


def _scale(sample: Sample, mu: float) -> Likelihood:
    n = sample.n
    mle = (sample.squares / n + (sample.mean - mu) ** 2) ** 0.5 if n else None
    landmarks = [(mle, mle / (2 * n) ** 0.5)] if n else []
    return Likelihood(
        "sigma", lambda x, _: sample.log_likelihood(mu, x), sample.constant, mle, landmarks
    )


def log_choose(*parts: Any) -> Any:
    return mp.loggamma(mp.fsum(parts) + 1) - mp.fsum(mp.loggamma(k + 1) for k in parts)


def likelihood_of(call: dict[str, Any]) -> Likelihood:
    """For the families with one unknown."""
    values = call.get("values", [])
    n, total = len(values), float(mp.fsum(values))
    match call["family"]:
        case "bernoulli":
            return proportion(total, n - total)
        case "binomial":
            hits, misses = call["successes"], call["trials"] - call["successes"]
            return proportion(hits, misses, log_choose(hits, misses))
        case "geometric":
            return proportion(n, total - n)
        case "negative-binomial":
            size = mp.mpf(call["size"])
            ways = mp.fsum(log_choose(x, size - 1) for x in values)
            return proportion(float(n * size), total, ways)
        case "poisson":
            exposure = call.get("exposure", [1] * n)
            pairs = zip(values, exposure, strict=True)
            constant = mp.fsum(x * mp.log(t) - mp.loggamma(x + 1) for x, t in pairs)
            return intensity(total, float(mp.fsum(exposure)), constant)
        case "exponential":
            return intensity(n, total)
        case "gamma":
            shape = mp.mpf(call["shape"])
            constant = mp.fsum((shape - 1) * mp.log(x) - mp.loggamma(shape) for x in values)
            return intensity(float(n * shape), total, constant)
    sample = Sample.of(call)
    return _location(sample, call["sigma"]) if "sigma" in call else _scale(sample, call["mu"])
