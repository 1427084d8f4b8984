"""Figures that belong to one worked example each."""

import numpy as np
from matplotlib.figure import Figure

from bayescheck.render import style
from bayescheck.render.page import Record


def large_n(series: Record) -> Figure:
    figure, (axes,) = style.panels("large-n", height=4)
    n = np.array(series["n"])
    axes.loglog(n, series["gap_coin"], "o-", color=style.BLUE, label="coin, Beta(2, 2)")
    axes.loglog(
        n, series["gap_normal"], "s-", color=style.ORANGE, label="Normal mean, Normal(0, 3)"
    )
    axes.loglog(n, 1 / n, "--", color=style.GREY, lw=1, label="1/n")
    axes.set(xlabel="observations, n", ylabel="gap between the MAP and the MLE")
    axes.legend()
    return figure


def ctr(series: Record) -> Figure:
    figure, (rates, errors) = style.panels("ctr", 2, height=3.8)
    ads, truth = np.arange(len(series["true"])), np.array(series["true"])
    rates.plot(ads, truth, color=style.GREY, lw=1, label="true rate")
    errors.axhline(0, color=style.GREY, lw=1)
    for key, label, marker, colour in (
        ("raw", "raw", "x", style.ORANGE),
        ("smoothed", "smoothed by Beta(5, 95)", "v", style.RED),
        ("learnt", "smoothed by a learnt prior", ".", style.BLUE),
    ):
        rates.plot(ads, series[key], marker, color=colour, label=label)
        errors.plot(ads, series[key] - truth, marker, color=colour)
    rates.set(xlabel="ad", ylabel="click-through rate", xticks=ads)
    errors.set(xlabel="ad", ylabel="estimate − true rate", xticks=ads)
    style.legend_below(figure, rates)
    return figure


OWN = {"large-n": large_n, "ctr": ctr}
