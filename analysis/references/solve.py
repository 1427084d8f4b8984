"""The deterministic answer: the closed form, or else quadrature on the model's density."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from bayescheck.analysis.density import Density, along
from bayescheck.analysis.optimum import ROUNDING_DIP, depths_along
from bayescheck.analysis.references.quadrature import grid, peaks
from bayescheck.analysis.references.quadrature.panels import Tabulated
from bayescheck.models.distributions.base import Marginal, Mode
from bayescheck.models.distributions.mixture import TIE, Mixture
from bayescheck.models.model import Model
from bayescheck.models.parameters import ParameterSpace
from bayescheck.models.posterior import LocalMode, Posterior, everywhere

MOST_PARAMETERS = 2
"""That quadrature reaches."""
TRUSTED_ERROR = 1e-3
"""An integral whose own error estimate is above this settles nothing."""

_PLATEAU = 0.002
"""A level top that holds this much of the mass is a plateau. A Normal's falls by 1e-5 over it."""
MINOR_MODE = 1e-4
"""A mode with less of the mass is left unmentioned, unless it moves the variance."""
_MOVES_VARIANCE = 1e-3
_NOISE = 1e-12
"""A mass below this is within the error of the integral."""


def solve(model: Model, density: Callable[[], Density]) -> Posterior | None:
    """None where neither reaches. `density` is called only if it is needed: it imports PyMC."""
    if model.closed_form is not None:
        return model.closed_form
    return by_quadrature(model, density()) if quadrature_reaches(model.space) else None


def quadrature_reaches(space: ParameterSpace) -> bool:
    return space.is_box and space.free_size <= MOST_PARAMETERS


def has_a_grid(model: Model) -> bool:
    return quadrature_reaches(model.space) and (model.space.free_size < 2 or not model.is_costly)


def by_quadrature(model: Model, density: Density) -> Posterior:
    try:
        found = grid.integrate(density, model.landmarks)
    except grid.DivergentError:
        raise model.improper() from None
    if model.mode_is_of_free_coordinates:
        tops = found.peaks
    else:
        density = density.natural
        tops = peaks.find_peaks(density, model.landmarks)
    return Posterior(
        "quadrature",
        model.space,
        found.marginals,
        _unless_plateau(peaks.highest(density, tops), tops, density, found.marginals),
        None if model.offset is None else found.log_integral + model.offset,
        error=found.error,
        local_modes=_local_modes(density, tops, found.marginals),
        source=found,
    )


def scanned_mode(model: Model, density: Density, marginals: Sequence[Marginal]) -> Mode:
    """For a closed form that was recognised, and so came with none."""
    tops = peaks.find_peaks(density.natural, model.landmarks)
    return _unless_plateau(peaks.highest(density.natural, tops), tops, density.natural, marginals)


def with_local_modes(exact: Posterior, model: Model, density: Density) -> Posterior:
    """Only a mixture, or a density with no one highest point, has a closed form and more modes."""
    assert exact.mode is not None
    if not (model.space.is_box and (isinstance(exact.source, Mixture) or not exact.mode.point)):
        return exact
    tops = peaks.find_peaks(density.natural, model.landmarks)
    return replace(exact, local_modes=_local_modes(density.natural, tops, exact.marginals))


def _unless_plateau(
    mode: Mode, tops: Sequence[peaks.Peak], density: Density, marginals: Sequence[Marginal]
) -> Mode:
    """No mode, if the density is as high a little way off, in probability, along some axis."""
    for axis, marginal in enumerate(marginals if mode.point else ()):
        value = peaks.values_at(density, tops[0])[axis]
        levels = marginal.cdf(value) + np.array([-_PLATEAU, _PLATEAU])
        levels = levels[(levels > 0) & (levels < 1)]
        if isinstance(marginal, Tabulated):
            places = marginal.free_ppf(levels)
        else:
            places = marginal.support.to_free(marginal.ppf(levels))
        places = places[marginal.support.to_value(places) != value]
        heights = density.log(along(axis, tops[0].point, places))
        if (np.abs(heights - tops[0].height) <= TIE).any():
            return Mode("none")
    return mode


def _local_modes(
    density: Density, tops: Sequence[peaks.Peak], marginals: Sequence[Marginal]
) -> tuple[LocalMode, ...]:
    """Split the axis that best separates the peaks at the valleys between them."""
    if len(tops) < 2:
        return ()
    values = np.array([peaks.values_at(density, top) for top in tops])
    spreads = [np.ptp(marginal.ppf(np.array([0.25, 0.75]))) for marginal in marginals]
    axis = int(np.argmax(np.nan_to_num(np.ptp(values, axis=0) / spreads)))
    marginal, (first, *others) = marginals[axis], np.argsort(values[:, axis])
    kept, cuts = [first], [marginal.support.lower]
    for i in others:
        path = np.linspace(tops[kept[-1]].point, tops[i].point, 1025)
        heights = density.log(path)
        # The lowest point between the two highest; rounding can end a path early near a bound.
        depths = depths_along(heights)
        if depths.max() > ROUNDING_DIP:
            valley = np.argmin(np.where(depths > 0, heights, np.inf))
            cuts.append(float(marginal.support.to_value(path[valley, axis])))
            kept.append(i)
        else:  # one hill, whose top is the peak that came first
            kept[-1] = min(kept[-1], i)
    cuts.append(marginal.support.upper)
    modes = []
    for rank, (i, mass) in enumerate(zip(kept, np.diff(marginal.cdf(np.array(cuts))), strict=True)):
        pull = mass * ((values[i, axis] - (marginal.mean or 0)) / (marginal.sd or np.inf)) ** 2
        if i == 0 or mass > MINOR_MODE or (mass > _NOISE and pull > _MOVES_VARIANCE):
            point, between = tuple(values[i].tolist()), (cuts[rank], cuts[rank + 1])
            cell = everywhere(density.size)
            cell[:, axis] = density.space.ranges[axis].to_free(between)
            modes.append(LocalMode(point, float(mass), axis, cell, between))
    return tuple(modes) if modes[1:] else ()
