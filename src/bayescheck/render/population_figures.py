"""A population against the groups' own data."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from bayescheck.models.columns import Array
from bayescheck.models.distributions.mixture import Mixture
from bayescheck.render import style
from bayescheck.render.group_figures import name_quantity
from bayescheck.render.group_view import View

_BANDS = 12
_FEWEST_IN_A_BAND = 10
_FAINT = 0.03
"""A component's peak, over the highest. A lower one is seen only on a log scale."""


def population(view: View, prior: Mixture, replicates: Array, rows: Array) -> Figure:
    """`replicates` are raw values that the population would give the groups in `rows`, each time
    that they were simulated. Raw values spread wider than the population, and so do those."""
    is_sized = len(rows) >= 3 * _FEWEST_IN_A_BAND and np.ptp(view.columns[view.data[-1]][rows]) > 0
    figure, (axes, *others) = style.panels("population", 1 + is_sized, height=3.9)
    raw = view.columns["raw"][rows]
    ends = [*np.quantile(raw, [0, 1] if len(raw) < 200 else [0.005, 0.995])]
    ends += [x for part in prior.distributions for x in part.ppf(np.array([0.02, 0.98]))]
    ends += [*prior.ppf(np.array([0.002, 0.998]))]
    edges = np.histogram_bin_edges(ends, int(np.clip(2 * len(raw) ** 0.5, 10, 60)))
    seen, expected = (
        np.histogram(x, edges)[0] / np.diff(edges) / x.size for x in (raw, replicates)
    )
    axes.stairs(seen, edges, fill=True, color=style.ORANGE, alpha=0.5, label="raw values")
    axes.stairs(expected, edges, color="black", lw=0.9, label="predicted raw values")
    x = np.linspace(edges[0], edges[-1], 801)
    # Averaged over each small step, a density that is infinite at a bound stays on the page.
    parts = np.array([np.diff(part.cdf(x)) / np.diff(x) for part in prior.distributions])
    parts, middles = parts * prior.weights[:, None], x[1:] - np.diff(x) / 2
    source = "given" if view.record["method"] == "fixed" else "learnt"
    axes.plot(
        middles, curve := parts.sum(axis=0), color=style.BLUE, lw=2, label=f"{source} population"
    )
    for k, part in enumerate(parts if len(parts) > 1 else ()):
        axes.plot(middles, part, ":", color=style.BLUE, lw=1, label=None if k else "components")
    top, lowest = max(seen.max(), np.quantile(curve, 0.995)), parts.max(axis=1).min()
    axes.set(ylim=(0, 1.1 * top), ylabel="density")
    if 0 < lowest < _FAINT * top:
        axes.set(ylim=(lowest / 30, 2 * top), yscale="log")
    name_quantity(axes.xaxis, view)
    for beside in others:
        _by_size(beside, view, replicates, rows)
    style.legend_below(figure, axes)
    return figure


def _by_size(axes: Any, view: View, replicates: Array, rows: Array) -> None:
    """The mean raw value in each band of size, against the range that the population predicts."""
    sizes, raw = (view.columns[key][rows] for key in (view.data[-1], "raw"))
    levels = np.linspace(0, 1, min(_BANDS, len(rows) // _FEWEST_IN_A_BAND) + 1)[1:-1]
    bands = np.unique(np.searchsorted(np.quantile(sizes, levels), sizes), return_inverse=True)[1]
    counts = np.bincount(bands)
    places, seen = (
        np.exp(np.bincount(bands, np.log(sizes)) / counts),
        np.bincount(bands, raw) / counts,
    )
    expected = np.array([np.bincount(bands, one) / counts for one in replicates])
    axes.fill_between(
        places,
        *np.quantile(expected, [0.05, 0.95], axis=0),
        color=style.PALE,
        label="90% predicted",
    )
    axes.plot(places, expected.mean(axis=0), color="black", lw=0.9)
    axes.plot(places, seen, "o", color=style.ORANGE, ms=5, label="mean raw value")
    axes.set(xlabel=view.data[-1], xscale="log" if places.max() > 20 * places.min() else "linear")
    name_quantity(axes.yaxis, view)
    axes.legend(fontsize=8)
