"""A `scipy.stats` distribution at location 0 and scale 1, with its digits kept."""

from dataclasses import dataclass
from math import log, pi
from typing import Any

import numpy as np
from scipy import special

from bayescheck.models.columns import Array
from bayescheck.models.libraries import scipy_stats

SMALLEST, LARGEST = 1e-300, 1e150
"""The reach of SciPy's formulas: a smaller number nears underflow, and a larger one's square
overflows."""
LARGE_SHAPE = 1e4
"""Above this, the terms of a textbook Beta or Gamma log density cancel to worse than 1e-11."""

_LOG_UNDERFLOW = -500.0
"""A `pdf` above exp of this is a float with all its digits, even after rescaling."""
_ENDLESS = 2.0**200
"""b Beta(a, b) tends to Gamma(a) as b grows, and at this b they agree to every digit."""


@dataclass(frozen=True)
class Standard:
    """It is never frozen, as freezing costs more than a whole check."""

    name: str
    shapes: tuple[float, ...] = ()
    centre: float = 0.0
    """The peak or the kink, or a place within a few widths of it."""

    @property
    def scipy(self) -> Any:
        return getattr(scipy_stats(), self.name)

    @property
    def concentrated(self) -> bool:
        return self.name in ("beta", "betaprime", "gamma") and bool(max(self.shapes) > LARGE_SHAPE)

    def logpdf(self, y: Array) -> Array:
        if self.name == "rice":
            return _rice(y, *self.shapes)
        if self.name == "exponweib":
            return _exponential_maximum(y, self.shapes[0])
        density = np.array(self.scipy.logpdf(y, *self.shapes))
        if self.concentrated:
            bulk = np.isfinite(density) & (density > _LOG_UNDERFLOW) & (y > SMALLEST)
            density[bulk] = self._through_beta(y[bulk])
        return density

    def cancelled(self, logpdf: Array) -> Array:
        """The size of the terms that cancelled on the way to `logpdf`."""
        size = special.gammaln(sum(self.shapes)) if self.concentrated else 0.0
        return np.where(logpdf > _LOG_UNDERFLOW + 1, 0.0, size)

    def _through_beta(self, y: Array) -> Array:
        """SciPy's Beta `pdf` is Boost's, which unlike any `logpdf` is exact at large shapes."""
        pdf = scipy_stats().beta.pdf
        if self.name == "gamma":
            return np.asarray(np.log(pdf(y / _ENDLESS, *self.shapes, _ENDLESS) / _ENDLESS))
        if self.name == "betaprime":
            a, b = self.shapes
            share = np.where(y < 1, pdf(y / (1 + y), a, b), pdf(1 / (1 + y), b, a))
            return np.asarray(np.log(share) - 2 * np.log1p(y))
        return np.asarray(np.log(pdf(y, *self.shapes)))


def _exponential_maximum(y: Array, count: float) -> Array:
    """`exponweib` with c = 1, whose own `logpdf` cancels at a large count."""
    expon = scipy_stats().expon
    return np.asarray(np.log(count) + expon.logpdf(y) + (count - 1) * expon.logcdf(y))


def _rice(y: Array, b: float) -> Array:
    """SciPy's own underflows. The radius of a Normal pair has the pair's density at the angle 0,
    times the radius, over the von Mises density of that angle given the radius."""
    stats = scipy_stats()
    pair = stats.norm.logpdf(y, b) - log(2 * pi) / 2
    return np.asarray(pair + np.log(y) - stats.vonmises.logpdf(0, y * b))
