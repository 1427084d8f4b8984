"""Lay out a table of groups as a page."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bayescheck.analysis.groups.rows import COLUMNS
from bayescheck.render import decisions, populations, thresholds
from bayescheck.render.digits import MISSING, Digits, chance, general, rounded
from bayescheck.render.estimates import interval_name, parameter_tables
from bayescheck.render.group_view import MOST_GROUPS, View
from bayescheck.render.page import Page, Table
from bayescheck.render.pages import page_of

_ESTIMATES = ("raw", *COLUMNS)
_LIKELIHOODS = {
    "successes": ("Successes in trials are binomial", "Beta"),
    "count": ("Counts are Poisson", "Gamma"),
    "rows": ("Each row is a measurement, and each group has its own variance", "Normal"),
    "estimate": ("Estimates are Normal, with their standard errors", "Normal"),
}


def groups(view: View) -> Page:
    record, count = view.record, view.record["n_groups"]
    hyperprior = rounded(record["inputs"]["hyperprior"] or "")
    facts = [
        ("model", _model(view)),
        ("method", record["method"]),
        ("hyperprior", hyperprior or None),
        ("population" if hyperprior else "prior", rounded(record["population_prior"])),
    ]
    title = f"{record['command']}: {count:,} {'groups' if count > 1 else 'group'}"
    if within := record["inputs"].get("within"):
        parents = record["n_parents"]
        title += f" in {parents:,} {'parents' if parents > 1 else 'parent'} ({within})"
    page = page_of(record, title, facts)
    found = populations.in_words(view, _LIKELIHOODS[view.data[0]][1])
    if "prob_best" not in view.columns:
        first = view.leaders[0]
        highest = decisions.estimate(view, first)
        among = ", of those that have a mean," if np.isnan(view.columns["mean"]).any() else ""
        headline = f"The highest {view.quantity}{among} is that of {view.name(first)}, {highest}."
        tables = [*thresholds.tables(view), _estimates(view)]
        tables += parameter_tables(record) if "parameters" in record else ()
        return replace(page, headline=[*thresholds.in_words(view), *found, headline], tables=tables)
    passed = record["verdict"] in ("agree", "consistent")
    advice = decisions.in_words(view, view.decision) if view.decision else decisions.by_parent(view)
    return replace(
        page,
        headline=[*advice, *thresholds.in_words(view), *found],
        tables=[_ranking(view), *thresholds.tables(view), _estimates(view)],
        reason=f"{page.reason} That is no approval of any group." if passed else page.reason,
        verdict_is_aside=passed,
    )


def _model(view: View) -> str:
    likelihood, population = _LIKELIHOODS[view.data[0]]
    if "widening" in view.columns:
        likelihood += ", widened for the scatter of their rows"
    if "population" in view.record:
        pooling = populations.pooling(view, population)
    elif view.record["method"] != "fixed":
        pooling = (
            f"The {view.quantity}s are pooled in one {population} population, learnt from them"
        )
    elif view.is_student:
        pooling = "The groups are independent, and each mean is Student's t"
    else:
        pooling = "The groups are independent, under one prior"
    return f"{likelihood}. {pooling}."


def _estimates(view: View) -> Table:
    columns, shown = view.columns, view.shown
    formats = {key: _as_observed(view, key) for key in view.data if key != "estimate"}
    formats |= dict.fromkeys(_ESTIMATES, view.digits)
    note = f"Lower and upper bound the {interval_name(view.record)}."
    if "widening" in columns:
        formats["widening"] = "{:.2f}×".format
        note += " Widening is how much the rows' scatter raised the standard error."
    if (count := view.record["n_groups"]) > MOST_GROUPS:
        which = f"the best {MOST_GROUPS} of {count:,} by posterior mean"
        which = (
            f"the {len(shown)} surest leaders, of {count:,} groups" if view.is_by_parent else which
        )
        note += f" These are {which}; --output FILE writes them all."
    rows = [
        [view.label(i), *(form(columns[key][i]) for key, form in formats.items())] for i in shown
    ]
    return Table([view.heading, *formats], rows, note)


def _as_observed(view: View, key: str) -> Callable[[float], str]:
    values = view.columns[key][view.shown]
    return general if (values % 1 == 0).all() else Digits.fitting(values, values / 10)


def _ranking(view: View) -> Table:
    columns, shown = view.columns, view.shown
    header = [view.heading, "P(best)", "expected loss"]
    rows = [
        [
            view.label(i),
            chance(columns["prob_best"][i]),
            view.digits(columns["expected_loss"][i]),
        ]
        for i in shown
    ]
    note = "Expected loss is how far, on average, choosing this group falls short of the best"
    note += ", in percentage points." if view.digits.percent else "."
    if (baseline := view.record["inputs"]["baseline"]) is None:
        return Table(header, rows, note)
    for contrast in view.contrasts:
        header += [contrast, "lower", "upper"]
        for row, i, ends in zip(rows, shown, view.ends(contrast, shown).T, strict=True):
            lifts = [view.lift(contrast, x) for x in ends]
            row += ["baseline", "", ""] if view.is_baseline(i) else lifts
    for row, i in zip(rows, shown, strict=True):
        row.append("" if view.is_baseline(i) else chance(columns["prob_beats_baseline"][i]))
    note += f" Lift is the posterior median, over {baseline}."
    if any(not np.isfinite(view.ends(contrast, shown)).all() for contrast in view.contrasts):
        note += f" {MISSING} is a lift that cannot be given, such as one too large for a float."
    return Table([*header, "P(better)"], rows, note)
