"""Figures of a user's model: a claim drawn over the truth."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from bayescheck.analysis.draws.chains import Draws
from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import Marginal
from bayescheck.render import densities, style

_MASSES = (0.99, 0.9, 0.5)
_MOST_DOTS = 1500


def marginals(
    draws: Draws, truths: Mapping[str, Marginal], claimed: Mapping[str, Marginal]
) -> Figure | None:
    """Those that a claim is furthest from, if there are many."""
    curves = {name: [m[name] for m in (truths, claimed) if name in m] for name in draws.names}
    names = [name for name, own in curves.items() if own and all(map(_has_a_density, own))]
    if not names:
        return None
    ranked = sorted(names, key=lambda name: (name not in claimed, -_distance(*curves[name])))
    shown = [name for name in names if name in ranked[: style.MOST_PANELS]]
    figure, panels = style.panels("posterior", len(shown), height=4 if len(shown) == 1 else 2.8)
    for axes, name in zip(panels, shown, strict=True):
        x, top = densities.span(curves[name]), 0.0
        densities.histogram(axes, draws.sample.of(draws.names.index(name)), x, "draws")
        for label, source, look in (
            ("posterior", truths, {"color": style.BLUE, "lw": 2}),
            ("claim", claimed, {"color": style.RED, "ls": "--"}),
        ):
            if name in source:
                density = np.exp(source[name].logpdf(x))
                axes.plot(x, density, label=label, **look)
                top = max(top, densities.ceiling(source[name], x, density))
        axes.set(ylim=(0, 1.2 * top), ylabel="density")
        axes.set_xlabel(style.shortened(style.symbol(name)), **style.literal())
    style.legend_below(figure, *panels)
    return figure


def contours(draws: Draws, curves: Any) -> Figure | None:
    if "log_density" not in curves:
        return None
    figure, (axes,) = style.panels("contours", height=5.4)
    x, y = curves["x"].to_numpy(), curves["y"].to_numpy()
    dots = draws.sample.values[..., :2].reshape(-1, 2)
    dots = dots[:: 1 + len(dots) // _MOST_DOTS]
    axes.plot(*dots.T, ".", color=style.GREY, ms=3, alpha=0.35, mew=0, label="draws")
    for key, label, colour, dashes in (
        ("log_density", "posterior", style.BLUE, "-"),
        ("claimed_log_density", "claim", style.RED, "--"),
    ):
        if key in curves and np.isfinite(logs := curves[key].to_numpy()).any():
            density = np.nan_to_num(np.exp(logs - np.nanmax(logs)))
            axes.contour(x, y, density, _levels(density), colors=colour, linestyles=dashes)
            axes.plot([], [], color=colour, ls=dashes, label=label)
    axes.set(xlim=x[[0, -1]], ylim=y[[0, -1]], title="Contours around 50%, 90% and 99% of the mass")
    axes.set_xlabel(style.shortened(style.symbol(draws.names[0])), **style.literal())
    axes.set_ylabel(style.shortened(style.symbol(draws.names[1])), **style.literal())
    style.legend_below(figure, axes)
    return figure


def _levels(density: Array) -> Array:
    ordered = np.sort(density, axis=None)[::-1]
    reached = np.searchsorted(np.cumsum(ordered), np.multiply(_MASSES, ordered.sum()))
    return np.unique(ordered[reached] * (1 - 1e-9))  # just under, for a plateau's sake


def _has_a_density(marginal: Marginal) -> bool:
    return bool((np.diff(marginal.ppf(np.linspace(0.01, 0.99, 50))) > 0).all())


def _distance(one: Marginal, other: Marginal | None = None) -> float:
    levels = np.linspace(0.05, 0.95, 19)
    return 0.0 if other is None else float(np.abs(other.cdf(one.ppf(levels)) - levels).max())
