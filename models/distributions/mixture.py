"""A weighted mixture of laws: the posterior under a mixture of conjugate priors."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp, softmax

from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import Distribution, Mode, Numbers
from bayescheck.models.parameters import Support

TIE = 1e-9
"""Peaks whose log densities are closer than this count as equally high."""


@dataclass(frozen=True)
class Mixture(Distribution):
    log_weights: tuple[float, ...]
    laws: tuple[Distribution, ...]

    @classmethod
    def of(cls, weights: tuple[float, ...], laws: tuple[Distribution, ...]) -> "Mixture":
        return cls(tuple(np.log(weights)), laws)

    def __str__(self) -> str:
        return " + ".join(f"{w:.6g}*{law}" for w, law in zip(self.weights, self.laws, strict=True))

    @property
    def support(self) -> Support:  # type: ignore[override]
        return self.laws[0].support

    @property
    def weights(self) -> Array:
        return np.exp(self.log_weights)

    @property
    def proper(self) -> bool:
        return all(law.proper for law in self.laws)

    @property
    def tail_index(self) -> float:
        return min(law.tail_index for law in self.laws)

    @property
    def typical(self) -> float:
        return self.laws[int(self.weights.argmax())].typical

    @property
    def mean(self) -> float | None:
        if self.tail_index <= 1:
            return None
        return float(self.weights @ np.array([law.mean for law in self.laws]))

    @property
    def sd(self) -> float | None:
        if self.tail_index <= 2:
            return None
        means, sds = np.array([(law.mean, law.sd) for law in self.laws]).T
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

    def grid(self) -> Array:
        return np.unique([law.grid() for law in self.laws])

    def logpdf(self, x: Numbers) -> Numbers:
        return logsumexp(self._weighted_logpdfs(x), axis=-1)

    def score(self, x: Numbers) -> Numbers:
        scores = np.stack([law.score(x) for law in self.laws], axis=-1)
        return (softmax(self._weighted_logpdfs(x), axis=-1) * scores).sum(axis=-1)

    def cdf(self, x: Numbers) -> Numbers:
        return np.stack([law.cdf(x) for law in self.laws], axis=-1) @ self.weights

    def sf(self, x: Numbers) -> Numbers:
        return np.stack([law.sf(x) for law in self.laws], axis=-1) @ self.weights

    def ppf(self, p: Numbers) -> Numbers:
        from scipy.optimize.elementwise import find_root

        # The mixture's quantile lies between those of its components.
        quantiles = np.array([law.ppf(p) for law in self.laws])
        low, high = quantiles.min(axis=0), quantiles.max(axis=0)
        root = find_root(lambda x, p: self.cdf(x) - p, (low, high), args=(p,))
        return np.where(root.success, root.x, np.where(self.cdf(low) >= p, low, high))[()]

    def _weighted_logpdfs(self, x: Numbers) -> Numbers:
        return np.stack([law.logpdf(x) for law in self.laws], axis=-1) + self.log_weights
