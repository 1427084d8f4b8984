"""The reference's mode, and its kind, against `pm.find_MAP` and a look along every bound."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.special import ndtr

from bayescheck.analysis.density import Bulk, Density, along
from bayescheck.analysis.optimum import POLE, ROUNDING_DIP, Optimum
from bayescheck.analysis.references.solve import MOST_PARAMETERS
from bayescheck.analysis.references.summaries import spread_of
from bayescheck.analysis.routes import Routes
from bayescheck.analysis.verdicts import Check, Verdict, figures_of, listed
from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import Mode
from bayescheck.models.distributions.mixture import TIE
from bayescheck.models.model import Model
from bayescheck.models.parameters import EDGE, ROUNDS_TO_BOUND
from bayescheck.models.posterior import Posterior

MODE_TOLERANCE = 1e-3
"""In sds: the last printed digit is ten times coarser."""

_APART = 0.05
"""In sds. A top that is level to rounding over less than this still counts as one point."""
_TOWARDS_BOUND = np.array([5, 10, 15, 20, 25, ROUNDS_TO_BOUND, 60, 150, 400, EDGE])
_LEVELS = ndtr(np.linspace(-4, 4, 24))
_NEXT_TO_BOUND = 4
"""The step from which rounding can end a path. Before it, only the prior does."""
_HEIGHT_ROUNDING = 1e-12
"""Relative to a log density."""
_HIGHER = 1e-6
"""A point is higher than a converged optimum only by more than this, in the log."""
_NOISE_MARGIN = 10
"""Times a density's typical rounding. Where large terms cancel, its height says nothing of that."""


@dataclass(frozen=True)
class _Top:
    """The highest that a density was found to be, without the reference's help."""

    height: float
    """Infinite at a pole."""
    values: Array
    """A row for each point that is as high; the highest first."""
    optimum: Optimum | None
    """`pm.find_MAP`'s best. Under a pole it has nothing to find."""


def check_mode(
    routes: Routes, density: Density, reference: Posterior, bulk: Bulk
) -> tuple[Check, Array | None]:
    """`density` is the one whose peak is wanted. Also gives `pm.find_MAP`'s, if it is interior."""
    mode, space = reference.mode, density.space
    assert mode is not None
    listed_modes = [space.to_free(np.array(one.point)) for one in reference.local_modes]
    interior_modes = [point for point in listed_modes if np.isfinite(point).all()]
    top, find_map = _top(routes, density, bulk, [*interior_modes, _across(reference)]), None
    if mode.kind == "interior" and top.optimum is not None:
        find_map = _values(density, top.optimum.point)[0]
    found = top.values[0] if find_map is None else find_map
    gap, noise = None, _NOISE_MARGIN * density.noise(bulk.centre, bulk.scale)
    if false := [point for point in interior_modes if not _is_peak(density, point, bulk, noise)]:
        place = listed(_values(density, false[0])[0])
        verdict, detail = Verdict.DISAGREE, f"The density has no peak at {place}."
    elif mode.point is None:
        verdict, detail = _of_no_mode(top, _spreads(density, reference, bulk))
    else:
        spreads, wanted = _spreads(density, reference, bulk), np.array(mode.point)
        gap = float(
            np.max((np.abs(found - wanted) - 4 * np.spacing(np.abs(wanted))).clip(0) / spreads)
        )
        verdict, detail = _of_one_mode(routes.model, density, mode, top, gap, spreads, noise)
    is_unresolved = (bulk.scale <= np.spacing(np.abs(bulk.centre))).any()
    if verdict is Verdict.DISAGREE and is_unresolved and not gap:
        verdict, detail = Verdict.INCONCLUSIVE, "The peak is narrower than floats can resolve."
    covers = figures_of("map", space.variables) + (("modes",) if listed_modes else ())
    return Check("mode", verdict, detail, covers, gap, MODE_TOLERANCE), find_map


def _of_no_mode(top: _Top, spreads: Array) -> tuple[Verdict, str]:
    if (np.ptp(top.values, axis=0) > MODE_TOLERANCE * spreads).any():
        return Verdict.AGREE, "The density is equally high at several points."
    place = listed(top.values[0])
    return Verdict.DISAGREE, f"The reference has no mode, but the density is highest at {place}."


def _of_one_mode(
    model: Model, density: Density, mode: Mode, top: _Top, gap: float, spreads: Array, noise: float
) -> tuple[Verdict, str]:
    wanted, space = np.array(mode.point), density.space
    ties_are_sharp = _rounding(top.height) <= _HIGHER
    if ties_are_sharp and (np.ptp(top.values, axis=0) > _APART * spreads).any():
        return Verdict.DISAGREE, "The reference has one mode, but several points are as high."
    on_bound = any(x in (s.lower, s.upper) for s, x in zip(space.ranges, wanted, strict=True))
    if mode.kind == "boundary" and not on_bound:
        return Verdict.DISAGREE, f"The mode, {listed(wanted)}, is not on a boundary."
    if top.optimum is None:
        if mode.kind == "boundary" and gap <= MODE_TOLERANCE:
            return Verdict.AGREE, "The density rises without limit towards that bound."
    else:
        # A mode on the edge of a cliff may round to the wrong side of it.
        nearby = wanted + np.outer([0, -4, 4], np.spacing(wanted))
        height = density.log(np.nan_to_num(model.to_free(nearby), posinf=EDGE, neginf=-EDGE)).max()
        as_high = on_bound or height >= top.height - ROUNDING_DIP - _rounding(top.height)
        if gap <= MODE_TOLERANCE and as_high:
            where = "the reference's mode" if mode.kind == "interior" else "that boundary"
            return Verdict.AGREE, f"find_MAP is within {max(gap, TIE):.0e} sd of {where}."
        is_blurred = noise > _HIGHER and height > top.height - noise
        if is_blurred or not top.optimum.converged or height > top.optimum.height + _HIGHER:
            return Verdict.INCONCLUSIVE, f"find_MAP stopped {gap:.2g} sd from the reference's mode."
    found, given = listed(top.values[0]), listed(wanted)
    return Verdict.DISAGREE, f"The density is highest at {found}, but the reference gives {given}."


def _top(routes: Routes, density: Density, bulk: Bulk, rivals: list[Array]) -> _Top:
    # A simplex can be infinite over a whole face, which two paths reach at different points.
    bases = [bulk.centre, bulk.centre + 0.7 * bulk.scale][: 1 + density.space.is_simplex]
    points, heights = _along_bounds(density, bases)
    optima = []
    if not np.isposinf(heights).any():
        optima = routes.find_map(density, [*routes.starts, *(peak.point for peak in routes.peaks)])
        if heights.max(initial=-np.inf) > optima[0].height + _HIGHER:
            optima = routes.find_map(density, [points[heights.argmax()]]) + optima
    probes = np.vstack([*map(_around, optima), *routes.starts, *rivals])
    points, heights = np.vstack([points, probes]), np.append(heights, density.log(probes))
    highest_first, height = np.argsort(-heights, kind="stable"), float(heights.max())
    tied = highest_first[heights[highest_first] >= height - TIE - _rounding(height)]
    return _Top(height, _values(density, points[tied]), optima[0] if optima else None)


def _along_bounds(density: Density, bases: list[Array]) -> tuple[Array, Array]:
    """The last point that floats allow on each path out to a bound, and the height there."""
    space, points, heights = density.space, [], []
    for axis, base, side in product(range(density.size), bases, (0, 1)):
        if (support := space.axes[axis]) and not support.bounded[side]:
            continue
        sign = 2 * side - 1
        path = along(axis, base, sign * (_TOWARDS_BOUND + max(sign * base[axis], 0)))
        on_path, gradients = density.log_and_gradient(path)
        for last in np.flatnonzero(np.isfinite(on_path))[-1:]:
            is_pole = last >= _NEXT_TO_BOUND and sign * gradients[last, axis] > POLE
            points.append(path[last])
            heights.append(np.inf if is_pole else on_path[last])
    return np.reshape(points, (-1, density.size)), np.array(heights)


def _across(reference: Posterior) -> Array:
    """Probes wherever there is mass, in case every search has stopped on a lower peak."""
    space = reference.space
    if not (space.is_box and 0 < len(reference.marginals) <= MOST_PARAMETERS):
        return np.empty((0, space.free_size))
    quantiles = np.meshgrid(*(marginal.ppf(_LEVELS) for marginal in reference.marginals))
    points = space.to_free(np.stack(quantiles, axis=-1)).reshape(-1, space.free_size)
    return np.asarray(points[np.isfinite(points).all(axis=1)])


def _around(optimum: Optimum) -> Array:
    """The optimum, and points beside it that would tie with it on a plateau."""
    steps = [share * np.diag(optimum.scale) for share in (-0.5, -0.1, 0.1, 0.5)]
    return np.vstack([optimum.point, optimum.point + np.vstack(steps)])


def _is_peak(density: Density, point: Array, bulk: Bulk, noise: float) -> bool:
    steps = np.diag(10 * MODE_TOLERANCE * np.minimum(density.local_scale(point), bulk.scale))
    # A mode on the edge of a ledge may round to the wrong side of it.
    nudges = np.maximum(TIE * steps, np.diag(4 * np.spacing(np.abs(point))))
    height = density.log(np.vstack([point, point + nudges, point - nudges])).max()
    beside = density.log(np.vstack([point + steps, point - steps]))
    return bool(beside.max() <= height + _HIGHER + _rounding(height) + noise)


def _spreads(density: Density, reference: Posterior, bulk: Bulk) -> Array:
    if reference.marginals:
        return np.array(list(map(spread_of, reference.marginals)))
    scale = bulk.scale
    if density.stiffness is not None:  # with the others held, a width may be far too small
        scale = np.where(
            density.space.curved, scale, np.linalg.norm(density.local_frame(bulk.centre), axis=1)
        )
    steps = scale * np.vstack(
        [np.zeros(density.size), np.ones(density.size), np.cos(np.arange(density.size))]
    )
    return np.asarray(np.ptp(_values(density, bulk.centre + steps), axis=0))


def _values(density: Density, points: Array) -> Array:
    return density.values(points)[:, : len(density.space.names)]


def _rounding(height: float) -> float:
    return _HEIGHT_ROUNDING * abs(height) if np.isfinite(height) else 0.0
