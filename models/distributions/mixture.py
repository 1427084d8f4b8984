"""A weighted mixture of distributions: the posterior under a mixture of conjugate priors."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import logsumexp, softmax

from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import CENTRAL, Distribution, Mode, Numbers
from bayescheck.models.parameters import Support

TIE = 1e-9
"""Peaks whose log densities are closer than this count as equally high."""


@dataclass(frozen=True)
class Mixture(Distribution):
    log_weights: tuple[float, ...]
    distributions: tuple[Distribution, ...]

    @classmethod
    def of(cls, weights: tuple[float, ...], distributions: tuple[Distribution, ...]) -> Mixture:
        return cls(tuple(np.log(weights)), distributions)

    def __str__(self) -> str:
        return " + ".join(
            f"{w:.6g}*{part}" for w, part in zip(self.weights, self.distributions, strict=True)
        )

    @property
    def support(self) -> Support:  # type: ignore[override]
        return self.distributions[0].support

    @property
    def weights(self) -> Array:
        return np.exp(self.log_weights)

    @property
    def proper(self) -> bool:
        return all(part.proper for part in self.distributions)

    @property
    def tail_index(self) -> float:
        return min(part.tail_index for part in self.distributions)

    @property
    def typical(self) -> float:
        return self.distributions[int(self.weights.argmax())].typical

    @property
    def mean(self) -> float | None:
        if self.tail_index <= 1:
            return None
        return float(self.weights @ np.array([part.mean for part in self.distributions]))

    @property
    def sd(self) -> float | None:
        if self.tail_index <= 2:
            return None
        means, sds = np.array([(part.mean, part.sd) for part in self.distributions]).T
        return float(np.sqrt(self.weights @ (sds**2 + (means - self.weights @ means) ** 2)))

    @property
    def mode(self) -> Mode:
        from scipy.optimize import brentq

        bounds = [x for x in (self.support.lower, self.support.upper) if np.isfinite(x)]
        grid = np.setdiff1d(self.grid(), bounds)
        with np.errstate(all="ignore"):
            slopes = self.score(grid)
            falls = np.flatnonzero((slopes[:-1] > 0) & (slopes[1:] <= 0))
            peaks = [brentq(self.score, grid[i], grid[i + 1], xtol=1e-300) for i in falls]
            places = np.array([*bounds, *peaks], dtype=float)
            heights = np.nan_to_num(self.logpdf(places), nan=-np.inf, posinf=np.inf)
        highest = np.flatnonzero(heights >= heights.max() - TIE)
        if len(highest) > 1:
            return Mode("none")
        place = float(places[highest[0]])
        return Mode("boundary" if place in bounds else "interior", (place,))

    @cached_property
    def central(self) -> Array:
        """For so few levels, one root at a time is several times as quick as `ppf`."""
        from scipy.optimize import brentq

        def quantile(p: float, low: float, high: float) -> float:
            if not self.cdf(low) < p < self.cdf(high):
                return low if self.cdf(low) >= p else high
            return float(brentq(lambda x: self.cdf(x) - p, low, high, xtol=1e-300, maxiter=5000))

        each = np.array([part.central for part in self.distributions])
        return np.array(
            list(map(quantile, CENTRAL, each.min(axis=0), each.max(axis=0), strict=True))
        )

    def grid(self) -> Array:
        return np.unique([part.grid() for part in self.distributions])

    def logpdf(self, x: Numbers) -> Numbers:
        return logsumexp(self._each("logpdf", x) + self.log_weights, axis=-1)

    def score(self, x: Numbers) -> Numbers:
        shares = softmax(self._each("logpdf", x) + self.log_weights, axis=-1)
        return (shares * self._each("score", x)).sum(axis=-1)

    def cdf(self, x: Numbers) -> Numbers:
        return self._each("cdf", x) @ self.weights

    def sf(self, x: Numbers) -> Numbers:
        return self._each("sf", x) @ self.weights

    def ppf(self, p: Numbers) -> Numbers:
        from scipy.optimize.elementwise import find_root

        # The mixture's quantile lies between those of its components.
        quantiles = self._each("ppf", p)
        low, high = quantiles.min(axis=-1), quantiles.max(axis=-1)
        root = find_root(lambda x, p: self.cdf(x) - p, (low, high), args=(p,))
        return np.where(root.success, root.x, np.where(self.cdf(low) >= p, low, high))[()]

    def _each(self, method: str, x: Numbers) -> Array:
        """With the components along a last axis."""
        return np.stack([getattr(part, method)(x) for part in self.distributions], axis=-1)
