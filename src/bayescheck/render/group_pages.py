"""Lay out a table of groups as a page."""

from collections.abc import Callable, Mapping

import numpy as np

from bayescheck.models.columns import Array
from bayescheck.render.digits import MISSING, general, rounded, to_sd
from bayescheck.render.page import Page, Record, Table
from bayescheck.render.pages import interval_name, page_of, parameter_tables

MOST_GROUPS = 20


def leaders(record: Record, columns: Mapping[str, Array]) -> list[int]:
    """The best groups, best first."""
    score = columns["mean"] * (1 if record["inputs"].get("best") == "lowest" else -1)
    top = np.argpartition(score, min(MOST_GROUPS, len(score) - 1))[:MOST_GROUPS]
    return sorted(top.tolist(), key=lambda i: (score[i], i))


def groups(record: Record, columns: Mapping[str, Array], label: Callable[[int], str]) -> Page:
    count, inputs, best = record["n_groups"], record["inputs"], leaders(record, columns)
    shown = best if count > MOST_GROUPS or "prob_best" in columns else list(range(count))
    data, sd, by = list(columns)[:2], columns["sd"], " / ".join(inputs["by"])
    estimates = ("raw", "mean", "sd", "lower", "upper")
    rows = [
        [
            label(i),
            *(general(columns[key][i]) for key in data),
            *(to_sd(columns[key][i], sd[i]) for key in estimates),
        ]
        for i in shown
    ]
    note = f"Lower and upper bound the {interval_name(record)}."
    if count > MOST_GROUPS:
        note += (
            f" These are the best {MOST_GROUPS} of {count:,} by posterior mean; --output FILE "
            "writes them all."
        )
    tables = [Table([by, *data, *estimates], rows, note)]
    first = best[0]
    mean, lower, upper = (
        to_sd(columns[key][first], sd[first]) for key in ("mean", "lower", "upper")
    )
    headline = (
        f"{label(first)} has the {inputs.get('best', 'highest')} posterior mean, {mean} "
        f"({interval_name(record)} {lower} to {upper})"
    )
    if "prob_best" in columns:
        tables.append(_ranking(by, shown, columns, label, inputs["baseline"]))
        headline += f", and a {_chance(columns['prob_best'][first])} chance of being best"
    if "parameters" in record:
        tables += parameter_tables(record)
    prior, hyperprior = rounded(record["population_prior"]), rounded(inputs["hyperprior"] or "")
    facts = [
        ("method", record["method"]),
        ("hyperprior", hyperprior or None),
        ("population" if hyperprior else "prior", prior),
    ]
    return page_of(
        record,
        f"{record['command']}: {count:,} group{'s' * (count > 1)}",
        facts,
        headline=[headline],
        tables=tables,
    )


def _ranking(
    by: str,
    shown: list[int],
    columns: Mapping[str, Array],
    label: Callable[[int], str],
    baseline: str | None,
) -> Table:
    header = [by, "P(best)", "expected loss"]
    rows = [
        [label(i), _chance(columns["prob_best"][i]), _loss(columns["expected_loss"][i])]
        for i in shown
    ]
    note = "Expected loss is how far, on average, choosing this group falls short of the best."
    if baseline is not None:
        form = _difference if "estimate" in columns else _relative
        header += ["lift", "lower", "upper", "P(better)"]
        for row, i in zip(rows, shown, strict=True):
            lifts = [form(columns[key][i]) for key in ("lift", "lift_lower", "lift_upper")]
            chance = columns["prob_beats_baseline"][i]
            row += ["baseline", "", "", ""] if label(i) == baseline else [*lifts, _chance(chance)]
        note += f" Lift is the posterior median, over {baseline}."
        if not np.isfinite(columns["lift_upper"][shown]).all():
            note += f" {MISSING} is a lift that cannot be given, such as one too large for a float."
    return Table(header, rows, note)


def _loss(loss: float) -> str:
    return f"{loss:.3g}" if np.isfinite(loss) else MISSING


def _difference(lift: float) -> str:
    return f"{lift:+.4g}" if np.isfinite(lift) else MISSING


def _relative(lift: float) -> str:
    """A percentage or, where that would be too long to read, a multiple."""
    if not np.isfinite(lift):
        return MISSING
    return f"{lift:+.1%}" if lift < 1e4 else f"{lift + 1:.3g}×"


def _chance(p: float) -> str:
    if np.isnan(p):
        return MISSING
    return "<0.1%" if p < 0.001 else ">99.9%" if p > 0.999 else f"{p:.1%}"
