"""Betas and Gammas whose distribution functions take a tenth of SciPy's time.

They use Barndorff-Nielsen's r*, on the logit or the log. Importing this imports Numba.
"""

from dataclasses import dataclass
from functools import partial
from math import copysign, erfc, expm1, inf, log, log1p, sqrt
from typing import Any

import numba
import numpy as np
from scipy.special import ndtri

from bayescheck.models.distributions.base import Groupwise, Numbers
from bayescheck.models.distributions.beta import Beta
from bayescheck.models.distributions.gamma import Gamma
from bayescheck.models.libraries import cached_on_disk, inner_loop

_LEAST_SHAPE = 2.0
"""From here on, a normal score is out by under 0.01 as far as 4, and by less as shapes grow."""
_CENTRAL = 1e-3
"""In sds. Nearer the peak than this, the correction is taken at its limit."""
_FAR = 300.0
_NEWTON_STEPS = 30


@inner_loop
def _scores(a: float, b: float, step: float) -> tuple[float, float]:
    """The normal score at a step from the peak, and about its slope. A Gamma's b is infinite."""
    step = min(max(step, -_FAR), _FAR)
    if a > b:
        a, b, step, sign = b, a, -step, -1.0
    else:
        sign = 1.0
    share, growth = a / (a + b), expm1(step)
    root = sqrt(a * (1 - share))
    fall = (log1p(share * growth) / share if share else growth) - step
    w = copysign(sqrt(2 * a * max(fall, 0.0)), step)
    if abs(w) < _CENTRAL:
        return sign * (w + (1 - 2 * share) / (3 * root)), root
    ratio = root * growth / ((1 + share * growth) * w)
    return sign * (w + log(ratio) / w), root * ratio


def _cdf(a: float, b: float, step: float) -> float:
    return erfc(-_scores(a, b, step)[0] / sqrt(2)) / 2


def _ppf(a: float, b: float, score: float) -> float:
    step = 0.0
    for _ in range(_NEWTON_STEPS):
        found, slope = _scores(a, b, step)
        step -= (found - score) / slope
        if abs(found - score) < 1e-5:
            break
    return step


_ufunc = partial(numba.vectorize, ["f8(f8, f8, f8)"])
_quick_cdf, _quick_ppf = (cached_on_disk(_ufunc, function) for function in (_cdf, _ppf))


def _mended(rough: Numbers, least: Numbers, exact: Groupwise, method: str, at: Numbers) -> Numbers:
    """With the exact answer where a shape is small."""
    if (is_small := least < _LEAST_SHAPE).any():
        is_small = np.broadcast_to(is_small, rough.shape)
        *fields, at = (
            np.broadcast_to(x, rough.shape)[is_small] for x in (*vars(exact).values(), at)
        )
        rough[is_small] = getattr(type(exact)(*fields), method)(at)
    return rough


@dataclass(frozen=True)
class QuickBeta(Beta):
    def free_cdf(self, u: Numbers) -> Numbers:
        found = _quick_cdf(self.alpha, self.beta, u - self.free_mode)
        return self._mended(found, "free_cdf", u)

    def free_ppf(self, p: Numbers) -> Numbers:
        found = self.free_mode + _quick_ppf(self.alpha, self.beta, ndtri(p))
        return self._mended(found, "free_ppf", p)

    def _mended(self, rough: Numbers, method: str, at: Numbers) -> Numbers:
        exact = Beta(self.alpha, self.beta)
        return _mended(rough, np.minimum(self.alpha, self.beta), exact, method, at)


@dataclass(frozen=True)
class QuickGamma(Gamma):
    def free_cdf(self, u: Numbers) -> Numbers:
        found = _quick_cdf(self.alpha, inf, u - self.free_mode)
        return _mended(found, self.alpha, Gamma(self.alpha, self.beta), "free_cdf", u)

    def free_ppf(self, p: Numbers) -> Numbers:
        found = self.free_mode + _quick_ppf(self.alpha, inf, ndtri(p))
        return _mended(found, self.alpha, Gamma(self.alpha, self.beta), "free_ppf", p)


def quick[D: Groupwise](groups: D) -> D:
    kinds: dict[type, Any] = {Beta: QuickBeta, Gamma: QuickGamma}
    kind = kinds.get(type(groups))
    return groups if kind is None else kind(**vars(groups))
