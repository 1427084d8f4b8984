"""Figures of a fit: the posterior, predictive checks, and the effect of the prior."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from bayescheck.analysis.criticism.model_fit import Discrepancy
from bayescheck.analysis.draws.chains import Sample
from bayescheck.analysis.profile import relative_likelihood
from bayescheck.analysis.simulation.prior_draws import prior_marginals
from bayescheck.models.distributions.base import Marginal
from bayescheck.models.families.model import FamilyModel
from bayescheck.render import densities, style
from bayescheck.render.digits import rounded
from bayescheck.render.estimates import interval_name
from bayescheck.render.page import Record

_OF_ONE = "posterior", "likelihood (scaled)", "MAP"
_OF_SEVERAL = "marginal posterior", "profile likelihood (scaled)", "joint MAP"


def posterior(
    record: Record, model: FamilyModel, marginals: Mapping[str, Marginal], sample: Sample | None
) -> Figure:
    shown = list(marginals.items())[: style.MOST_PANELS]
    figure, panels = style.panels("posterior", len(shown), height=4 if len(shown) == 1 else 3.4)
    is_joint = model.space.free_size > 1
    curve, likelihood, mode = _OF_SEVERAL if is_joint else _OF_ONE
    for i, (axes, (name, marginal), prior) in enumerate(
        zip(panels, shown, prior_marginals(model), strict=False)
    ):
        found = record["parameters"][name]
        marks = {"MLE": found["mle"], mode: found["reference"]["map"]}
        x = densities.span([marginal], [mark for mark in marks.values() if mark is not None])
        density = np.exp(marginal.logpdf(x))
        top = densities.ceiling(marginal, x, density)
        if sample is not None:
            densities.histogram(axes, sample.of(i), x, "NUTS draws")
        axes.plot(x, density, color=style.BLUE, lw=2, label=curve)
        if prior is not None:
            axes.plot(x, np.exp(prior.logpdf(x)), color=style.GREEN, label="prior")
        if (relative := relative_likelihood(model, i, x)) is not None:
            axes.plot(x, top * relative, color=style.ORANGE, ls="--", label=likelihood)
        for (label, mark), colour, dashes in zip(
            marks.items(), (style.RED, "black"), (":", "-."), strict=True
        ):
            if mark is not None and x[0] - 1e-3 * np.ptp(x) <= mark <= x[-1] + 1e-3 * np.ptp(x):
                axes.axvline(mark, color=colour, ls=dashes, lw=1.2, label=label)
        axes.set(ylim=(0, 1.2 * top), ylabel="density")
        axes.set_xlabel(style.shortened(style.symbol(name)), **style.literal())
        axes.locator_params(axis="x", nbins=6)
    style.legend_below(figure, *panels)
    return figure


def predictive(found: Sequence[Discrepancy]) -> Figure:
    figure, panels = style.panels("predictive", len(found))
    for axes, measure in zip(panels, found, strict=True):
        both = np.concatenate([measure.replicated, measure.observed])
        edges = np.histogram_bin_edges(both, 50, tuple(np.quantile(both, [0, 0.998])))
        axes.hist(
            measure.replicated, edges, color=style.BLUE, alpha=0.55, label="replicated from the fit"
        )
        axes.hist(measure.observed, edges, color=style.ORANGE, alpha=0.65, label="observed")
        p = f"p = {measure.p:.2g}" if measure.p else f"p < {1 / len(measure.observed):.1g}"
        axes.set(xlabel=measure.description, ylabel="posterior draws", title=f"{measure.name}, {p}")
    style.legend_below(figure, panels[0])
    return figure


def sensitivity(
    record: Record, posteriors: Sequence[Mapping[str, Marginal]], symbols: Mapping[str, str]
) -> Figure:
    moved = record["movement"]
    chosen = sorted(moved, key=lambda name: -max(moved[name].values()))[: style.MOST_PANELS // 2]
    names = [name for name in moved if name in chosen]
    figure, panels = style.panels("sensitivity", 2 * len(names))
    for name, curves, bars in zip(names, panels[::2], panels[1::2], strict=True):
        x, top = densities.span([marginals[name] for marginals in posteriors]), 0.0
        for i, (marginals, fit) in enumerate(zip(posteriors, record["fits"], strict=True)):
            colour, found = (
                style.PALETTE[i % len(style.PALETTE)],
                fit["parameters"][name]["reference"],
            )
            density = np.exp(marginals[name].logpdf(x))
            top = max(top, densities.ceiling(marginals[name], x, density))
            curves.plot(
                x,
                density,
                color=colour,
                label=f"{i + 1}: {_prior_label(fit, symbols)}",
            )
            bars.hlines(
                [i] * len(found["region"]), *np.array(found["region"]).T, color=colour, lw=2
            )
            bars.plot(found["median"], i, "o", color=colour)
        curves.set(ylim=(0, 1.1 * top), ylabel="posterior density")
        bars.set_yticks(range(len(posteriors)), [f"prior {i + 1}" for i in range(len(posteriors))])
        bars.set(ylim=(len(posteriors) - 0.5, -0.5), title=f"median and {interval_name(record)}")
        for axes in (curves, bars):
            axes.set_xlabel(style.shortened(symbols[name]), **style.literal())
    legend = figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center")
    for entry in legend.get_texts():  # a prior may name a user's column
        entry.set(**style.literal())
    figure.set_figheight(figure.get_figheight() + 0.22 * len(posteriors))
    return figure


def _prior_label(fit: Record, symbols: Mapping[str, str]) -> str:
    clauses = (clause.partition(" ~ ") for clause in rounded(fit["inputs"]["prior"]).split("; "))
    text = "; ".join(symbols.get(name, name) + tilde + law for name, tilde, law in clauses)
    return style.shortened(text, 80)
