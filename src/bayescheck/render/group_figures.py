"""Figures of many groups. Each costs and shows about the same at ten groups or a million."""

from collections.abc import Callable, Mapping

import numpy as np
from matplotlib.figure import Figure

from bayescheck.analysis.groups.table import Groups
from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import GroupDistribution
from bayescheck.render import style
from bayescheck.render.group_pages import leaders
from bayescheck.render.page import Record
from bayescheck.render.pages import interval_name

MOST_POINTS = 4000


def top(record: Record, columns: Mapping[str, Array], label: Callable[[int], str]) -> Figure:
    best = leaders(record, columns)
    figure, (axes,) = style.panels("top", height=1.4 + 0.24 * len(best))
    places = np.arange(len(best))
    axes.hlines(
        places,
        columns["lower"][best],
        columns["upper"][best],
        color=style.BLUE,
        label=interval_name(record),
    )
    axes.plot(columns["mean"][best], places, "o", color=style.BLUE, ms=5, label="posterior mean")
    axes.plot(columns["raw"][best], places, "x", color=style.ORANGE, ms=5, label="raw")
    axes.set_yticks(places, [style.shortened(label(i)) for i in best], **style.literal())
    axes.set(ylim=(len(best) - 0.5, -0.5), xlabel=_quantity(columns))
    style.legend_below(figure, axes)
    return figure


def shrinkage(groups: Groups, means: Array) -> Figure:
    figure, panels = style.panels("shrinkage", 2, height=3.8)
    seen = np.flatnonzero(groups.size > 0)
    shown = np.random.default_rng(0).choice(seen, min(len(seen), MOST_POINTS), replace=False)
    size, raw, mean = groups.size[shown], groups.raw[shown], means[shown]
    few = len(shown) <= 200
    look = {"s": 22 if few else 5, "alpha": 0.9 if few else 0.35, "linewidths": 0}
    panels[1].sharey(panels[0])
    panels[0].scatter(size, raw, color=style.ORANGE, **look)
    panels[1].scatter(size, mean, color=style.BLUE, **look)
    if few:
        panels[1].vlines(size, raw, mean, color=style.GREY, lw=0.6, alpha=0.6)
    else:  # a lone click on a lone impression should not flatten everything else
        ends = [*np.quantile(raw, [0.01, 0.99]), np.nanmin(mean), np.nanmax(mean)]
        panels[0].set_ylim(min(ends) - 0.04 * np.ptp(ends), max(ends) + 0.04 * np.ptp(ends))
    sampled = f", {len(shown):,} of {len(seen):,} groups at random" * (len(shown) < len(seen))
    for axes, title in zip(panels, (f"raw{sampled}", "smoothed"), strict=True):
        wide = len(shown) and size.max() > 20 * size.min()
        axes.set(
            title=title, xlabel=groups.population.fields[1], xscale="log" if wide else "linear"
        )
    panels[0].set_ylabel(_quantity(groups.population.fields))
    return figure


def population(groups: Groups, distribution: GroupDistribution, method: str) -> Figure:
    figure, (axes,) = style.panels("population", height=3.8)
    raw = groups.raw[groups.size > 0]
    ends = [*(np.quantile(raw, [0, 1] if len(raw) < 200 else [0.005, 0.995]) if len(raw) else ())]
    ends += [*distribution.ppf(np.array([0.002, 0.998]))] if distribution.proper else []
    edges = np.histogram_bin_edges(ends, int(np.clip(2 * len(raw) ** 0.5, 10, 70)))
    heights = np.histogram(raw, edges)[0] / np.diff(edges) / max(len(raw), 1)
    axes.stairs(heights, edges, fill=True, color=style.ORANGE, alpha=0.5, label="raw values")
    if distribution.proper:
        x = np.linspace(edges[0], edges[-1], 801)
        # Averaged over each small step, a density that is infinite at a bound stays on the page.
        curve = np.diff(distribution.cdf(x)) / np.diff(x)
        axes.plot(
            x[1:] - np.diff(x) / 2,
            curve,
            color=style.BLUE,
            lw=2,
            label=f"{'given' if method == 'fixed' else 'learnt'} prior",
        )
        axes.set_ylim(0, 1.1 * max(heights.max(), np.quantile(curve, 0.995)))
    axes.set(xlabel=_quantity(groups.population.fields), ylabel="density")
    axes.legend()
    return figure


def _quantity(fields: Mapping[str, Array] | tuple[str, str]) -> str:
    return "estimate" if "estimate" in fields else "rate"
