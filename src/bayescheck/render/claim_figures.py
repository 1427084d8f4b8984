"""A wrong claim drawn over the truth, at its counterexample."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from bayescheck.analysis.formulas.curves import Curve
from bayescheck.render import pages, style
from bayescheck.render.page import Record

_ACTUAL = {"color": style.BLUE, "lw": 2}
_CLAIMED = {"color": style.RED, "lw": 2, "ls": "--"}
_TITLE_LENGTH = 85


def counterexample(number: int, judged: Record, curve: Curve) -> Figure:
    figure, (axes,) = style.panels(f"counterexample-{number}", height=4.2)
    example = judged["counterexample"]
    if not len(curve.x):
        _bars(axes, curve)
    elif len(curve.claimed):
        _two_distributions(axes, curve)
    else:
        _marks_on_the_posterior(axes, curve, example)
    lines = judged["claim"], f"when {pages.inputs_of(example)}"
    title = "\n".join(style.shortened(line, _TITLE_LENGTH) for line in lines)
    axes.set_title(title, **style.literal())
    axes.set_xlabel(style.shortened(style.symbol(curve.axis), _TITLE_LENGTH), **style.literal())
    if len(curve.x):
        style.legend_below(figure, axes)
    return figure


def _bars(axes: Any, curve: Curve) -> None:
    values = np.concatenate([curve.claimed_marks, curve.actual_marks])
    lengths = np.where(np.isfinite(values), values, 0)
    bars = axes.barh(["claimed", "actual"], lengths, height=0.5, color=[style.RED, style.BLUE])
    axes.bar_label(bars, [f"{x:.6g}" for x in values], padding=4)
    axes.margins(x=0.2)


def _two_distributions(axes: Any, curve: Curve) -> None:
    if curve.is_discrete:
        width = 0.35 * np.min(np.diff(curve.x), initial=np.ptp(curve.x) or 1)
        axes.bar(curve.x - width / 2, curve.actual, width, color=style.BLUE, label="actual")
        axes.bar(curve.x + width / 2, curve.claimed, width, color=style.RED, label="claimed")
        axes.locator_params(axis="x", integer=True)
        axes.set_ylabel("probability")
        return
    axes.plot(curve.x, curve.actual, label="actual", **_ACTUAL)
    axes.plot(curve.x, curve.claimed, label="claimed", **_CLAIMED)
    axes.set(ylim=(0, _top(curve.actual, curve.claimed)), ylabel="density")


def _marks_on_the_posterior(axes: Any, curve: Curve, example: Record) -> None:
    axes.fill_between(curve.x, curve.actual, color=style.PALE, label="posterior")
    note = " (one sd either side of the mean)" if len(curve.actual_marks) > 1 else ""
    for key, marks, look in (
        ("actual", curve.actual_marks, _ACTUAL),
        ("claimed", curve.claimed_marks, _CLAIMED),
    ):
        value = "undefined" if example[key] is None else f"{example[key]:.6g}"
        height = axes.get_xaxis_transform()
        axes.vlines(marks, 0, 1, transform=height, label=f"{key}: {value}", **look)
    margin = 0.03 * np.ptp(curve.x)
    axes.set(xlim=(curve.x[0] - margin, curve.x[-1] + margin), ylim=(0, _top(curve.actual)))
    axes.set_ylabel(f"density{note}")


def _top(*densities: Any) -> float | None:
    """Short of a pole, which would flatten everything else."""
    finite = [one[np.isfinite(one)] for one in densities]
    tops = [min(one.max(), 3 * np.quantile(one, 0.97) or np.inf) for one in finite if len(one)]
    return 1.1 * max(tops, default=0) or None
