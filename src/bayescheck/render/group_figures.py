"""Figures of many groups. Each costs and shows about the same at ten groups or a million."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from bayescheck.models.columns import Array
from bayescheck.render import style
from bayescheck.render.digits import chance
from bayescheck.render.estimates import interval_name
from bayescheck.render.group_view import View
from bayescheck.render.point_labels import label_points

MOST_POINTS = 4000

_FEWEST_FOR_A_CLOUD = 8
"""Fewer groups make neither a histogram nor a scatter plot, and `top` shows them all."""
_ALL_LABELLED, _LABELLED = 60, 12
_VISIBLE_MOVE = 0.25
"""In sds."""
_FURTHEST_LIFT = 4
"""In widths of the typical interval: one that is far wider runs off the chart."""


def figures(view: View) -> list[Figure]:
    """Those that have something to show."""
    columns, found = view.columns, [lifts(view)] if view.contrasts else []
    found.append(top(view))
    is_moved = np.abs(columns["mean"] - columns["raw"]) > _VISIBLE_MOVE * columns["sd"]
    return [*found, shrinkage(view)] if is_a_cloud(view) and is_moved.any() else found


def is_a_cloud(view: View) -> bool:
    return bool(np.isfinite(view.columns["raw"]).sum() >= _FEWEST_FOR_A_CLOUD)


def lifts(view: View) -> Figure:
    contrast = view.contrasts[0]
    rows = [
        i for i in view.leaders if not (view.is_baseline(i) or np.isnan(view.columns[contrast][i]))
    ]
    figure, (axes,) = style.panels("lifts", height=1.5 + 0.28 * len(rows))
    ends, places = view.ends(contrast, rows), np.arange(len(rows))
    limits = _limits_of_lifts(ends)
    lift, lower, upper = ends.clip(*limits)
    sign = -1 if view.record["inputs"]["best"] == "lowest" else 1
    better, worse = sign * ends[1:] > 0, sign * ends[1:] < 0
    kinds = {
        "better": (better.all(axis=0), style.BLUE),
        "not clear": (~better.all(axis=0) & ~worse.all(axis=0), style.GREY),
        "worse": (worse.all(axis=0), style.RED),
    }
    axes.axvline(0, color="black", lw=0.8)
    for name, (which, colour) in kinds.items():
        if which.any():
            axes.hlines(places[which], lower[which], upper[which], color=colour)
            axes.plot(lift[which], places[which], "o", color=colour, ms=5, label=name)
    _name_rows(axes, view, rows)
    chances = [chance(view.columns["prob_beats_baseline"][i]) for i in rows]
    beside = axes.secondary_yaxis("right")
    beside.set_ticks(places, chances)
    beside.tick_params(length=0)
    beside.spines["right"].set_visible(False)
    beside.set_ylabel("P(better)")
    baseline = style.shortened(view.record["inputs"]["baseline"])
    axes.set_xlabel(
        f"{contrast} over {baseline}, with its {interval_name(view.record)}", **style.literal()
    )
    axes.set_xlim(*limits)
    if view.is_relative(contrast):
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    style.legend_below(figure, axes)
    return figure


def top(view: View) -> Figure:
    best, columns = view.leaders, view.columns
    figure, (axes,) = style.panels("top", height=1.4 + 0.24 * len(best))
    places, ends = np.arange(len(best)), (columns["lower"][best], columns["upper"][best])
    axes.hlines(places, *ends, color=style.BLUE, label=interval_name(view.record))
    axes.plot(columns["mean"][best], places, "o", color=style.BLUE, ms=5, label="posterior mean")
    axes.plot(columns["raw"][best], places, "x", color=style.ORANGE, ms=5, label="raw")
    _name_rows(axes, view, best)
    name_quantity(axes.xaxis, view)
    style.legend_below(figure, axes)
    return figure


def shrinkage(view: View) -> Figure:
    figure, panels = style.panels("shrinkage", 2, height=3.8)
    seen, measure = np.flatnonzero(np.isfinite(view.columns["raw"])), view.data[-1]
    shown = np.random.default_rng(0).choice(seen, min(len(seen), MOST_POINTS), replace=False)
    named = _notable(view, seen)
    shown = np.union1d(shown, named)
    size, raw, mean = (view.columns[key][shown] for key in (measure, "raw", "mean"))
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
    sampled = (
        f", {len(shown):,} of {len(seen):,} groups at random" if len(shown) < len(seen) else ""
    )
    for axes, title in zip(panels, (f"raw{sampled}", "smoothed"), strict=True):
        wide = size.max() > 20 * size.min()
        axes.set(title=title, xlabel=measure, xscale="log" if wide else "linear")
    name_quantity(panels[0].yaxis, view)
    places = np.column_stack([view.columns[key][named] for key in (measure, "mean")])
    label_points(panels[1], places, [style.shortened(view.label(i), 18) for i in named])
    return figure


def _notable(view: View, seen: Array) -> Array:
    """The groups to label, if there is room: the furthest from the middle first."""
    means = view.columns["mean"][seen]
    distances = np.nan_to_num(np.abs(means - np.nanmedian(means)))
    return np.asarray(
        seen[np.argsort(-distances)[: len(seen) if len(seen) <= _ALL_LABELLED else _LABELLED]]
    )


def _limits_of_lifts(ends: Array) -> tuple[float, float]:
    """With 0 and every lift in view, unless a lift is too large to draw."""
    drawn = np.where(np.abs(ends) < 1e100, ends, 0)
    reach = _FURTHEST_LIFT * np.median(drawn[2] - drawn[1])
    low = min(max(drawn[1].min(), drawn[0].min() - reach), drawn[0].min(), 0)
    high = max(min(drawn[2].max(), drawn[0].max() + reach), drawn[0].max(), 0)
    margin = (high - low or 1) / 20
    return low - margin, high + margin


def _name_rows(axes: Any, view: View, rows: list[int]) -> None:
    labels = [style.shortened(view.label(i)) for i in rows]
    axes.set_yticks(np.arange(len(rows)), labels, **style.literal())
    axes.set_ylim(len(rows) - 0.5, -0.5)


def name_quantity(axis: Any, view: View) -> None:
    axis.set_label_text(view.quantity)
    if view.digits.percent:
        axis.set_major_formatter(PercentFormatter(1))
