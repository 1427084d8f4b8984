"""The mass that a truncation keeps, by two routes, and the quantiles of what is kept.

`log_mass`, which the compiled density uses, is Gauss-Legendre quadrature in logs. `twin_log_mass`
is a difference of SciPy's distribution function, or tanh-sinh quadrature where that loses digits.
"""

from collections.abc import Callable
from functools import cache
from math import inf, log

import numpy as np
from scipy import special

from bayescheck.models.columns import Array
from bayescheck.models.parameters import Support
from bayescheck.models.priors.standard import LARGEST, SMALLEST, Standard
from bayescheck.models.priors.twins import Twin

type Route = Callable[[Standard, float, float], float]

_NEGLIGIBLE = 45.0
"""A thousand panels this far below the largest, in logs, add less than its rounding."""
_LEAST_SHARE = 1e-3
"""A difference of two tails that is this share of the larger has lost only three digits."""
_TOLERANCE = 1e-11
"""Of the tanh-sinh mass: a hundredth of what a prior's density may differ from its twin's."""
_CELLS = 32
"""To a panel, for quantiles: linear interpolation is then right to about 1e-4 in probability."""
_WITHIN_REACH = ("exponnorm", "invgauss", "rice", "skewnorm", "triang", "vonmises")
"""These have no pole and no heavy tail, so the panels hold all their mass."""
_ROUGH_TAILS = (*_WITHIN_REACH, "exponweib")
"""SciPy's `cdf` or `sf` of these is approximate, or cancels."""


def log_mass(twin: Twin, kept: Support) -> float:
    return _along(_by_gauss, twin, kept)


def twin_log_mass(twin: Twin, kept: Support) -> float:
    """NaN if it cannot be found."""
    return _along(_by_tails_or_tanh_sinh, twin, kept)


@np.errstate(all="ignore")
def quantile(twin: Twin, kept: Support, p: Array) -> Array:
    standard = twin.standard
    start, stop = twin.to_standard(np.array([kept.lower, kept.upper], dtype=float))
    lower, upper = sorted((start, stop))
    edges = _edges(standard, lower, upper, ratio=2)
    cells = np.append(np.linspace(edges[:-1], edges[1:], _CELLS, endpoint=False).T, edges[-1])
    masses = np.append(_beyond_reach(standard, lower, upper)[0], _gauss(standard, cells))
    shares = np.cumsum(np.exp(masses + twin.log_factor - log_mass(twin, kept)))
    x = twin.from_standard(np.interp(p if start < stop else 1 - p, shares, cells))
    return np.clip(x, kept.lower, kept.upper)


@np.errstate(all="ignore")
def _along(route: Route, twin: Twin, kept: Support) -> float:
    bounds = np.array([kept.lower, kept.upper], dtype=float)
    standard, (lower, upper) = twin.standard, sorted(twin.to_standard(bounds))
    if standard.name == "beta":  # mirror the upper half, as floats resolve a pole only at 0
        mirrored = Standard("beta", standard.shapes[::-1], 1 - standard.centre)
        pieces = [(standard, lower, min(upper, 0.5)), (mirrored, 1 - upper, min(1 - lower, 0.5))]
    else:
        pieces = [(standard, lower, upper)]
    masses = [route(part, start, stop) for part, start, stop in pieces if start < stop]
    return float(np.logaddexp.reduce(masses, initial=-inf)) + twin.log_factor


def _by_gauss(standard: Standard, lower: float, upper: float) -> float:
    panels = _gauss(standard, _edges(standard, lower, upper, ratio=2))
    return float(np.logaddexp.reduce([*panels, *_beyond_reach(standard, lower, upper)]))


def _by_tails_or_tanh_sinh(standard: Standard, lower: float, upper: float) -> float:
    if standard.name not in _ROUGH_TAILS and not standard.concentrated:
        mass, tail = _between_tails(standard, lower, upper)
        if mass > max(_LEAST_SHARE * tail, SMALLEST):
            return log(mass)
    from scipy.integrate import tanhsinh

    edges = _edges(standard, lower, upper, ratio=8)
    starts, widths = edges[:-1], np.diff(edges)
    found = tanhsinh(
        lambda share, start, width: standard.logpdf(start + share * width) + np.log(width),
        0.0,
        1.0,
        args=(starts, widths),
        log=True,
        minlevel=4,  # its estimate of the error is too hopeful at lower levels
        maxlevel=5,
    )
    counted = ~np.isneginf(standard.logpdf(starts + widths / 2))
    masses = [*found.integral.real[counted], *_beyond_reach(standard, lower, upper)]
    total = float(np.logaddexp.reduce(masses))
    allowed = total + log(_TOLERANCE * max(1, abs(total)))
    return np.nan if (found.error.real > allowed).any() else total


def _between_tails(standard: Standard, lower: float, upper: float) -> tuple[float, float]:
    """The mass, and the tail that it was cut from: the smaller one, which has more digits."""
    below = standard.scipy.cdf([lower, upper], *standard.shapes)
    above = standard.scipy.sf([upper, lower], *standard.shapes)
    inner, outer = below if below[1] < above[1] else above
    return float(outer - inner), float(outer)


def _reach(standard: Standard) -> tuple[float, float]:
    return SMALLEST if standard.scipy.a == 0 else -LARGEST, LARGEST


def _beyond_reach(standard: Standard, lower: float, upper: float) -> list[float]:
    """The log masses below and above the panels. A tiny shape can put most of the mass there."""
    least, most = _reach(standard)
    ends = [(lower, min(least, upper)), (max(most, lower), upper)]
    return [
        float(np.log(_between_tails(standard, start, stop)[0]))
        if start < stop and standard.name not in _WITHIN_REACH
        else -inf
        for start, stop in ends
    ]


def _edges(standard: Standard, lower: float, upper: float, ratio: float) -> Array:
    """Panels that widen by `ratio` away from each bound and the centre, so that every scale is
    resolved. Those at either end that hold no mass are left off."""
    lower, upper = np.clip([lower, upper], *_reach(standard))
    distances = np.exp(np.arange(log(SMALLEST), log(LARGEST), log(ratio)))
    anchors = np.clip([lower, standard.centre, upper], lower, upper)
    edges = np.unique(np.clip(anchors[:, None] + [0, *distances, *-distances], lower, upper))
    heights = standard.logpdf(edges)
    heights[~np.isfinite(heights)] = -inf
    bounds = np.maximum(heights[:-1], heights[1:]) + np.log(np.diff(edges))
    held = np.flatnonzero(bounds > bounds.max(initial=-inf) - _NEGLIGIBLE)
    return np.union1d(edges[held], edges[held + 1])


def _gauss(standard: Standard, edges: Array) -> Array:
    """The log mass of each panel."""
    nodes, weights = _rule()
    widths = np.diff(edges)[:, None]
    terms = standard.logpdf(edges[:-1, None] + widths * nodes) + np.log(widths) + np.log(weights)
    return np.asarray(np.logaddexp.reduce(terms, axis=1))


@cache
def _rule() -> tuple[Array, Array]:
    """Twenty points on (0, 1) are exact to rounding on a panel no wider than its distance from
    the nearest pole or peak."""
    nodes, weights = special.roots_sh_legendre(20)
    return nodes, weights
