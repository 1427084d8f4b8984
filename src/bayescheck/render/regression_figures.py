"""Figures of a regression: its coefficients, and its fitted curve against the data."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from bayescheck.models.columns import Array, Columns
from bayescheck.models.parameters import REAL
from bayescheck.models.regression.regression import Regression
from bayescheck.render import style
from bayescheck.render.estimates import interval_name
from bayescheck.render.page import Record

type Predict = Callable[[Columns], Mapping[str, Array]]

_PER = {"trials": " per trial", "exposure": " per unit of exposure"}
_MOST_STRIPS, _MOST_PREDICTORS = 16, 4
_BINS, _ALONG = 20, 60


def coefficients(record: Record, count: int, first: int = 0) -> Figure:
    """Each on an axis of its own, since they are in different units."""
    shown = list(record["parameters"].items())[first:][: min(count, _MOST_STRIPS)]
    figure, panels = style.panels("coefficients", len(shown), columns=1, height=0.55)
    figure.set_figheight(figure.get_figheight() + 0.8)
    for axes, (name, found) in zip(panels, shown, strict=True):
        for figures, level, colour, label in (
            (found["reference"], 0.0, style.BLUE, "posterior"),
            (found["nuts"], -0.5, style.GREY, "NUTS draws"),
        ):
            if figures and None not in (ends := [figures[k] for k in ("lower", "median", "upper")]):
                axes.plot(ends, [level] * 3, "o-", color=colour, markevery=[1], ms=4, label=label)
        if found["mle"] is not None:
            axes.plot(found["mle"], 0.5, "v", color=style.RED, ms=5, label="MLE")
        if name != "Intercept":
            axes.axvline(0, color="black", lw=0.8, ls=":")
        axes.set(yticks=[], ylim=(-0.9, 0.9))
        axes.set_ylabel(
            style.shortened(name, 28), rotation=0, ha="right", va="center", **style.literal()
        )
        axes.spines["left"].set_visible(False)
        axes.tick_params(labelsize=8)
    some = f", for the first {len(shown)} of {count}" if count > len(shown) else ""
    panels[0].set_title(f"Median and {interval_name(record)}{some}")
    style.legend_below(figure, panels[0])
    return figure


def fitted(
    record: Record, family: Regression[Any], rows: Columns, predict: Predict
) -> Figure | None:
    """Along each predictor, with the others at their medians or commonest levels."""
    design = family.design
    keys = design.formula.predictors
    if not keys:
        return None
    typical = {
        key: np.bincount(x.astype(int)).argmax()
        if key in design.levels
        else np.sort(x)[len(x) // 2]
        for key, x in rows.items()
        if key in keys
    }

    def along(key: str, x: Array) -> Columns:
        return {other: x if other == key else np.full(len(x), at) for other, at in typical.items()}

    centre = [(one["reference"] or one["nuts"])["median"] for one in record["parameters"].values()]
    sizes = rows.get("trials", rows.get("exposure", np.ones(len(rows[keys[0]]))))
    expected = family.response_values(rows, *centre)[0]
    figure, panels = style.panels("fitted", min(len(keys), _MOST_PREDICTORS), height=3.8)
    for axes, key in zip(panels, keys, strict=False):
        x, levels = rows[key], design.levels.get(key)
        # Each observation is moved by as much as its own fitted value lies from this curve.
        on_curve = family.response_values(along(key, x), *centre)[0]
        totals = family.outcomes(rows) + sizes * (on_curve - expected)
        _observations(axes, x, totals, sizes, levels is not None, family.link == REAL)
        is_few = levels is not None or len(np.unique(x)) <= 2
        grid = np.unique(x) if is_few else np.unique(np.quantile(x, np.linspace(0, 1, _ALONG)))
        grid = grid if is_few else np.union1d(grid, np.linspace(x.min(), x.max(), _ALONG))
        _curve(axes, grid, predict(along(key, grid)), is_few, interval_name(record).split()[0])
        if levels is not None and len(levels) <= _BINS:
            labels = [style.shortened(label, 60 // len(levels) + 2) for label in levels]
            axes.set_xticks(range(len(levels)), labels, **style.literal())
        axes.set_xlabel(style.shortened(design.formula.name_of(key)), **style.literal())
        per = "".join(_PER.get(role, "") for role in rows)
        axes.set_ylabel(style.shortened(design.formula.response.name) + per, **style.literal())
    if keys[1:]:
        figure.suptitle(
            "Other predictors are held at typical values, and the data adjusted to them"
        )
    style.legend_below(figure, panels[0])
    return figure


def _observations(
    axes: Any, x: Array, totals: Array, sizes: Array, is_factor: bool, are_measured: bool
) -> None:
    if are_measured:
        jitter = np.random.default_rng(0).uniform(-0.2, 0.2, len(x)) * is_factor
        alpha = np.clip(100 / len(x), 0.2, 0.8)
        axes.plot(x + jitter, totals, ".", color=style.GREY, alpha=alpha, mew=0, label="data")
        return
    edges = np.unique(x)
    if len(edges) > _BINS and not is_factor:
        edges = np.unique(np.quantile(x, np.linspace(0, 1, _BINS, endpoint=False)))
    bins = np.searchsorted(edges, x, side="right") - 1
    bin_sizes = np.bincount(bins, sizes)
    places, rates = (np.bincount(bins, y) / bin_sizes for y in (x * sizes, totals))
    areas = 4 + 26 * bin_sizes / bin_sizes.max()
    axes.scatter(places, rates, areas, style.GREY, marker="s", lw=0, label="data, in bins")


def _curve(axes: Any, x: Array, found: Mapping[str, Array], is_few: bool, mass: str) -> None:
    look = {"color": style.BLUE, "label": f"{mass} interval"}
    if is_few:
        axes.vlines(x, found["lower"], found["upper"], lw=8, alpha=0.4, **look)
    else:
        axes.fill_between(x, found["lower"], found["upper"], lw=0, alpha=0.25, **look)
    axes.plot(
        x, found["median"], "_" if is_few else "-", color=style.BLUE, lw=2, ms=18, label="fit"
    )
