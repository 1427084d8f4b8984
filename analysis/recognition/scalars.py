"""Betas on (0, 1); and positive scalars of which a power, such as 1/x or x^2, is a Gamma."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit

from bayescheck.analysis.density import Density
from bayescheck.analysis.objects.wording import written
from bayescheck.analysis.recognition.factor import (
    Factor,
    NoClosedFormError,
    slopes,
)
from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import Marginal
from bayescheck.models.distributions.beta import Beta
from bayescheck.models.distributions.gamma import Gamma
from bayescheck.models.distributions.given import FromScipy
from bayescheck.models.distributions.root_inverse_gamma import RootInverseGamma
from bayescheck.models.libraries import scipy_stats
from bayescheck.models.parameters import ParameterSpace

_POWERS = (1, -1, 2, -2)
_STEP = 0.5
_PASSES = 12
_STRIDE = 8.0
"""In the log or logit: the furthest move between passes."""
_SETTLED = 1e-3
_RESOLVED = 1e-8
"""A change in the slope that is a smaller share of it is too near rounding to show a power."""
_WHOLE = 1e-3
"""How near to a whole number an exponent must be."""


@dataclass(frozen=True)
class Gammas:
    """x ** power ~ Gamma(shape, rate), for each of some free coordinates log(x)."""

    shape: Array
    rate: Array
    power: Array

    @classmethod
    def fit(cls, density: Density, point: Array, axes: Array, less: Array) -> Self:
        """The slope in log(x), less `less`, is power * (shape - rate * x ** power)."""
        point = point.copy()
        for _ in range(_PASSES):
            below, here, above = slopes(density, point, axes, (-_STEP, 0, _STEP)) - less
            resolved = np.abs(above - below) > _RESOLVED * np.abs(here)
            exponent = np.log((above - here) / (here - below)) / _STEP
            power = np.where(resolved, exponent.round(), 1)
            if (resolved & ~(np.isin(power, _POWERS) & (np.abs(exponent - power) < _WHOLE))).any():
                break
            pull = (below - above) / (2 * power * np.sinh(power * _STEP))  # rate * x ** power
            shape = here / power + pull
            moves = np.log(shape / pull) / power
            if resolved.all() and (np.abs(moves) < _SETTLED).all() and (pull > 0).all():
                return cls(shape, pull * np.exp(-power * point[axes]), power)
            point[axes] += _towards_the_peak(np.where(resolved, moves, np.nan), here)
        raise NoClosedFormError

    @property
    def peak(self) -> Array:
        return np.asarray(np.log(self.shape / self.rate) / self.power)

    def factor(self, space: ParameterSpace, own: Array) -> Factor:
        """Of one variable, whose scalars are those at `own`."""
        stats, (variable,) = scipy_stats(), space
        a, b, power = (x[own].reshape(variable.shape) for x in (self.shape, self.rate, self.power))
        powers = set(power.ravel().tolist())
        if powers == {1}:
            claim = stats.gamma(a[()], scale=1 / b)
        elif powers == {-1}:
            claim = stats.invgamma(a[()], scale=b[()])
        else:
            claim = stats.gengamma(a[()], power[()], scale=b ** (-1 / power))
        if len(powers) > 1:
            text = written(f"{variable.name}^power", "Gamma", alpha=a, beta=b, power=power)
        else:
            subject = variable.name + ("^2" if abs(power.flat[0]) == 2 else "")
            text = written(subject, "Gamma" if min(powers) > 0 else "InverseGamma", alpha=a, beta=b)
        marginals = map(_marginal, *(x.ravel().tolist() for x in (a, b, power)), strict=True)
        return Factor.of(claim, space, text, list(marginals))


@dataclass(frozen=True)
class Betas:
    alpha: Array
    beta: Array

    @classmethod
    def fit(cls, density: Density, point: Array, axes: Array) -> Self:
        """The slope in logit(x) is alpha * (1 - x) - beta * x."""
        point = point.copy()
        for _ in range(_PASSES):
            below, above = slopes(density, point, axes, (-_STEP, _STEP))
            ends = point[axes] + np.array([[-_STEP], [_STEP]])
            (x, y), (not_x, not_y) = expit(ends), expit(-ends)
            alpha = (below * y - above * x) / (not_x * y - not_y * x)
            beta = (below * not_y - above * not_x) / (not_x * y - not_y * x)
            moves = np.log(alpha / beta) - point[axes]
            if (np.abs(moves) < _SETTLED).all() and (alpha > 0).all():
                return cls(alpha, beta)
            point[axes] += _towards_the_peak(moves, below + above)
        raise NoClosedFormError

    @property
    def peak(self) -> Array:
        return np.asarray(np.log(self.alpha / self.beta))

    def factor(self, space: ParameterSpace, own: Array) -> Factor:
        (variable,) = space
        a, b = (x[own].reshape(variable.shape)[()] for x in (self.alpha, self.beta))
        marginals = list(map(Beta, self.alpha[own].tolist(), self.beta[own].tolist(), strict=True))
        text = written(variable.name, "Beta", alpha=a, beta=b)
        return Factor.of(scipy_stats().beta(a, b), space, text, marginals)


def _towards_the_peak(moves: Array, slope: Array) -> Array:
    """Far from it, rounding hides a parameter, and only the slope's sign can be gone by."""
    return np.where(np.isfinite(moves), moves, _STRIDE * np.sign(slope)).clip(-_STRIDE, _STRIDE)


def _marginal(shape: float, rate: float, power: float) -> Marginal:
    if power == 1:
        return Gamma(shape, rate)
    if power == -2:
        return RootInverseGamma(shape, rate)
    if power == -1:
        return FromScipy(scipy_stats().invgamma(shape, scale=rate))
    return FromScipy(scipy_stats().nakagami(shape, scale=(shape / rate) ** 0.5))
