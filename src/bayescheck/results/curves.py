"""A reference and a claim as arrays, so that a saved result can still answer and be drawn."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bayescheck.analysis.checks.claims import whole_among
from bayescheck.analysis.report import Report
from bayescheck.analysis.user_routes import UserRoutes
from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import Marginal
from bayescheck.models.distributions.weighted import LEVELS, Interpolated
from bayescheck.models.posterior import product_of
from bayescheck.render.page import Record

GROUP = "curves"
_GRID = 120
_EDGE = np.array([1e-4, 1 - 1e-4])
_REACH = 4
"""Widths of the central 68%."""


def quantiles_of(marginals: Mapping[str, Marginal], kind: str) -> dict[str, Any]:
    """As the variables of a dataset."""
    with np.errstate(all="ignore"):
        table = np.reshape([one.ppf(LEVELS) for one in marginals.values()], (-1, len(LEVELS)))
    axis = f"{kind}_scalar"
    return {kind: ((axis, "level"), table), axis: (axis, list(marginals))} if marginals else {}


def marginals_in(curves: Any, kind: str, parameters: Record) -> dict[str, Marginal]:
    """`kind` is reference or claim."""
    if kind not in curves:
        return {}
    names = map(str, curves[f"{kind}_scalar"].to_numpy())
    return {
        name: Interpolated(knots, LEVELS, (figures["mean"], figures["sd"]))
        for name, knots in zip(names, curves[kind].to_numpy(), strict=True)
        for figures in [parameters[name][kind]]
    }


def surfaces_of(report: Report) -> dict[str, Any]:
    """For two parameters: the log density on a grid, and that of a claim about both."""
    routes, marginals = report.routes, report.marginals
    if not isinstance(routes, UserRoutes):
        return {}
    model, names = routes.model, routes.model.space.names
    if not (len(names) == model.space.free_size == 2 and set(names) <= marginals.keys()):
        return {}
    count, claimed = _GRID if model.space.is_box else _GRID // 2, report.claimed
    x, y = (_across(marginals[name], claimed.get(name), count) for name in names)
    rows = np.tile(model.typical, (len(x) * len(y), 1))
    rows[:, :2] = np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)
    with np.errstate(all="ignore"):
        logs = {"log_density": model.log_density_of(rows)}
        parts = whole_among(report.claims, model.space)
        tested = any(
            check.name == "density" and "claim" in check.covers for check in report.checklist.checks
        )
        if parts and (tested or report.approximation):
            logs["claimed_log_density"] = product_of(parts, model.outputs)(rows)
    surfaces = {name: (("y", "x"), z.reshape(len(y), len(x))) for name, z in logs.items()}
    return surfaces | {"x": ("x", x), "y": ("y", y)}


def _across(marginal: Marginal, claimed: Marginal | None, count: int) -> Array:
    """Evenly spaced over both, short of a heavy tail's end or of a claim that is far away."""
    low, _, high = marginal.central
    ends = np.append(marginal.ppf(_EDGE), (claimed or marginal).ppf(_EDGE))
    ends = ends.clip(low - _REACH * (high - low), high + _REACH * (high - low))
    return np.linspace(ends.min(), ends.max(), count)
