"""Figures of draws: against a reference, chain by chain, and over many simulations."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from bayescheck.analysis.checks.diagnostics import MIN_BFMI
from bayescheck.analysis.draws import trouble
from bayescheck.analysis.draws.chains import Sample, effective_size
from bayescheck.analysis.draws.mixing import bfmi
from bayescheck.analysis.draws.movement import Movement, movement
from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import Marginal
from bayescheck.models.libraries import arviz
from bayescheck.render import style
from bayescheck.render.page import Record

_KOLMOGOROV_95 = 1.358
_LEVELS = np.linspace(0, 1, 201)
_RANK_BINS = 16
_WIDE = 10
"""A positive variable whose range spans this factor is drawn on a log scale."""


def ecdf(sample: Sample, marginals: Mapping[str, Marginal], symbols: Mapping[str, str]) -> Figure:
    shown = list(marginals.items())[: style.MOST_PANELS]
    figure, panels = style.panels("ecdf", len(shown), height=2.9)
    for i, (axes, (name, marginal)) in enumerate(zip(panels, shown, strict=True)):
        levels = marginal.cdf(sample.of(i))
        _departure(axes, symbols[name], levels, effective_size(levels))
        axes.set_xlabel("posterior cumulative probability")
    style.legend_below(figure, panels[0])
    return figure


def calibration(quantities: Record) -> Figure:
    shown = sorted(quantities.items(), key=lambda item: item[1]["p"])[: style.MOST_PANELS]
    figure, panels = style.panels("calibration", len(shown), height=2.9)
    for axes, (name, found) in zip(panels, shown, strict=True):
        _departure(axes, style.symbol(name), np.array(found["ranks"]), len(found["ranks"]))
        axes.set_xlabel("rank of the true value")
    style.legend_below(figure, panels[0])
    return figure


def chains(sample: Sample, symbols: Sequence[str]) -> Figure:
    """Of the parameters that mixed worst, if there are many."""
    sizes = np.nan_to_num([sample.mixing(i).ess_bulk for i in range(len(symbols))])
    sizes[[movement(sample.of(i)) is Movement.CONSTANT for i in range(len(symbols))]] = np.inf
    shown = sorted(np.argsort(sizes)[: style.MOST_PANELS - 2])
    figure, panels = style.panels("chains", 2 * len(shown), height=2.4)
    for i, trace, ranks in zip(shown, panels[::2], panels[1::2], strict=True):
        x = sample.of(i)[:8]
        pooled = arviz().compute_ranks(np.nan_to_num(x).ravel(), relative=True).reshape(x.shape)
        for chain, (values, own) in enumerate(zip(x, pooled, strict=True)):
            colour = style.PALETTE[chain % len(style.PALETTE)]
            trace.plot(values, color=colour, lw=0.4, alpha=0.7)
            counts, edges = np.histogram(own, _RANK_BINS, (0, 1))
            level = len(own) / _RANK_BINS
            unit = max(1.6 * level, 1.05 * counts.max())
            ranks.stairs(
                chain + counts / unit, edges, baseline=chain, fill=True, color=colour, alpha=0.7
            )
            ranks.axhline(chain + level / unit, color="black", lw=0.6, ls="--")
        if (
            "diverging" in sample.statistics
            and (bad := sample.statistics["diverging"][:8].astype(bool)).any()
        ):
            trace.plot(np.nonzero(bad)[1], x[bad], "x", color="black", ms=4, label="divergence")
            trace.legend(loc="upper right")
        trace.set_ylabel(style.shortened(symbols[i], 24), **style.literal())
        trace.set_xlabel("draw")
        ranks.set(xlabel="rank among all draws", ylabel="chain")
        ranks.set_yticks(np.arange(len(x)) + 0.3, range(len(x)))
    return figure


def pairs(sample: Sample, names: Sequence[str]) -> Figure | None:
    """Where the funnel or the divergences are; None if there is neither."""
    if not (pair := trouble.telling_pair(sample, names)):
        return None
    figure, (axes,) = style.panels("pairs", height=4.6)
    x, y = (sample.of(i).ravel() for i in pair)
    axes.plot(x, y, ".", color=style.BLUE, ms=4, alpha=0.3, mew=0, label="draw")
    if (diverging := np.ravel(sample.statistics.get("diverging", False)).astype(bool)).any():
        axes.plot(x[diverging], y[diverging], "x", color=style.RED, ms=5, label="divergence")
    xscale, yscale = ("log" if 0 < _WIDE * z.min() < z.max() else "linear" for z in (x, y))
    axes.set(xscale=xscale, yscale=yscale)
    axes.set_xlabel(style.shortened(style.symbol(names[pair[0]])), **style.literal())
    axes.set_ylabel(style.shortened(style.symbol(names[pair[1]])), **style.literal())
    style.legend_below(figure, axes)
    return figure


def energy(sample: Sample) -> Figure | None:
    """Of the step that did worst. Moves much narrower than the range mean a slow sampler."""
    if "energy" not in sample.statistics or not np.isfinite(sample.statistics["energy"]).all():
        return None
    fractions = bfmi(sample.statistics["energy"])
    step = int(fractions.min(axis=1).argmin())
    levels = sample.statistics["energy"].reshape(*sample.values.shape[:2], -1)[..., step]
    centred, moves = levels - levels.mean(axis=1, keepdims=True), np.diff(levels)
    figure, (axes,) = style.panels("energy", height=2.9)
    edges = np.histogram_bin_edges(np.append(centred, moves), 60)
    axes.hist(centred.ravel(), edges, density=True, color=style.PALE, label="energy, centred")
    axes.hist(
        moves.ravel(),
        edges,
        density=True,
        histtype="step",
        color=style.BLUE,
        lw=1.5,
        label="its change in one draw",
    )
    axes.set(xlabel="energy", ylabel="density")
    axes.set_title(f"Lowest E-BFMI of a chain: {fractions[step].min():.2f} ({MIN_BFMI} needed)")
    style.legend_below(figure, axes)
    return figure


def _departure(axes: Any, name: str, levels: Array, size: float) -> None:
    band = _KOLMOGOROV_95 / np.sqrt(size)
    shares = np.searchsorted(np.sort(levels, axis=None), _LEVELS, side="right") / levels.size
    axes.fill_between([0, 1], -band, band, color=style.PALE, label="95% band for the whole curve")
    axes.axhline(0, color=style.GREY, lw=0.6)
    axes.plot(_LEVELS, shares - _LEVELS, color=style.BLUE, label="observed")
    axes.set(xlim=(0, 1), ylabel="ECDF − expected")
    axes.margins(y=0.2)
    axes.set_title(style.shortened(name), **style.literal())
