"""A claimed MAP, by the conditions for a maximum. They hold at a kink too, as the lasso needs."""

from collections.abc import Mapping

import numpy as np

from bayescheck.analysis.checks.mode import MODE_TOLERANCE
from bayescheck.analysis.checks.points import COARSEST, rounding_of
from bayescheck.analysis.density import Density
from bayescheck.analysis.optimum import climb, climb_from
from bayescheck.analysis.report import Report
from bayescheck.analysis.user_routes import UserRoutes
from bayescheck.analysis.verdicts import Check, Verdict
from bayescheck.models.columns import Array

_SMOOTH_TOLERANCE = 1e-4
"""In sds. At a kink it is ten times this, since solvers stop further from one."""
_KINK = 20
"""Times the change in slope that a smooth peak would show."""
_FLATTEST = 1e-12
_HIGHER = 1e-3
"""In the log. A claim within its tolerance is not this far below its own peak."""


def check_claimed_mode(report: Report, routes: UserRoutes, claimed: Mapping[str, float]) -> Check:
    model, density, peak = routes.model, routes.density.natural, routes.peaks[0]
    space, mode = model.space, report.reference.mode if report.reference else None
    columns = [space.names.index(name) for name in claimed]
    given, names = np.array(list(claimed.values())), list(claimed)
    spreads = _spreads(report, routes)[columns]
    rounding = [
        rounding_of(x, COARSEST * sd) for x, sd in zip(claimed.values(), spreads, strict=True)
    ]

    def judged(true: Array, tolerance: float, is_lower: bool = False) -> Check:
        gaps, allowed = np.abs(given - true[columns]) / spreads, tolerance + rounding / spreads
        i = int(np.nan_to_num(gaps / allowed, nan=np.inf).argmax())
        if gaps[i] <= allowed[i] and not is_lower:
            detail = f"The claimed MAP is the density's highest point, to {allowed.max():.0e} sd."
            return _check(Verdict.AGREE, detail, gaps[i], allowed[i])
        detail = f"The MAP of {names[i]} is {true[columns[i]]:.7g}, not {given[i]:.7g}."
        return _check(Verdict.DISAGREE, detail, gaps[i], allowed[i])

    if mode is not None and mode.kind == "none":
        return _check(Verdict.DISAGREE, "The density has no one highest point.")
    if mode is not None and mode.kind == "boundary":
        return judged(np.array(mode.point), MODE_TOLERANCE)
    best = climb_from(density, [one.point for one in routes.peaks])[0]
    values = density.values(best.point)
    values[0, columns] = given
    point = model.to_free(values)[0]
    if not np.isfinite(point).all() or not np.isfinite(density.log(point)[0]):
        if not best.converged:
            return _check(Verdict.INCONCLUSIVE, "No search reached the claimed MAP, on an edge.")
        return judged(density.values(best.point)[0], MODE_TOLERANCE)
    if rest := [one.name for one in space if one.names[0] not in claimed]:
        own = space.coordinates(rest)
        point[own] = climb(density.given(rest, point), point[own]).point
    step, has_kink = _newton_step(
        density, point, peak.scale, MODE_TOLERANCE + max(rounding / spreads)
    )
    near = judged(
        density.values(point + step)[0], MODE_TOLERANCE if has_kink else _SMOOTH_TOLERANCE
    )
    if near.passed and best.height <= density.log(
        np.array([point, point + step])
    ).max() + _HIGHER * (1 + density.size * has_kink):
        return near
    # It is no maximum, or not the highest. The best search says where that is.
    top = max(best, climb(density, point), key=lambda optimum: optimum.height)
    if density.log(point + step)[0] > top.height:
        return near
    return judged(density.values(top.point)[0], 0, is_lower=True)


def _newton_step(density: Density, point: Array, scale: Array, reach: float) -> tuple[Array, bool]:
    """To the nearest maximum. An axis stays still if it is on a kink where the slope turns."""
    steps = np.diag(reach * scale)
    below, above = (np.diag(density.log_and_gradient(point + side * steps)[1]) for side in (-1, 1))
    is_kink = (below - above) * scale > _KINK * reach
    moving = ~(is_kink & (below >= 0) & (above <= 0))
    if not moving.any():
        return np.zeros(density.size), True
    clear = np.where(is_kink & moving, 2 * reach * scale * np.sign(above), 0)
    basis = steps[:, moving] / 2
    curvatures, ways = np.linalg.eigh(density.precision(point + clear, basis))
    pull = density.log_and_gradient(point + clear)[1][0] @ basis @ ways
    floor = _FLATTEST * np.abs(curvatures).max() + np.finfo(float).tiny
    return clear + basis @ ways @ (pull / np.maximum(curvatures, floor)), bool(is_kink.any())


def _spreads(report: Report, routes: UserRoutes) -> Array:
    """Half of each parameter's central 68%, from the reference or else from the draws."""
    assert report.draws is not None
    marginals, sample = report.marginals, report.draws.sample
    ends = [
        marginals[name].central[::2]
        if name in marginals
        else np.quantile(sample.of(i), [0.16, 0.84])
        for i, name in enumerate(routes.model.space.names)
    ]
    return np.asarray(np.maximum(np.ptp(ends, axis=1) / 2, np.finfo(float).tiny))


def _check(verdict: Verdict, detail: str, *sizes: float) -> Check:
    return Check("claimed MAP", verdict, detail, ("claimed_map",), *map(float, sizes))
