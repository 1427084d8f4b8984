"""Lay out a table of groups as a page."""

from collections.abc import Callable, Mapping

import numpy as np

from bayescheck.analysis.groups.rows import COLUMNS, spreads
from bayescheck.analysis.references.summaries import Interval
from bayescheck.models.columns import Array
from bayescheck.render.digits import MISSING, general, rounded, to_sd
from bayescheck.render.page import Page, Record, Table
from bayescheck.render.pages import interval_name, page_of, parameter_tables

MOST_GROUPS = 20

_ESTIMATES = ("raw", *COLUMNS)
_HUGE_SD = 10
"""An sd this many times a row's spread would cost its other figures a digit."""


def leaders(record: Record, columns: Mapping[str, Array]) -> list[int]:
    """The best groups, best first. One whose mean is withheld comes last."""
    score = columns["mean"] * (1 if record["inputs"].get("best") == "lowest" else -1)
    score = np.where(np.isnan(score), np.inf, score)
    top = np.argpartition(score, min(MOST_GROUPS, len(score) - 1))[:MOST_GROUPS]
    return sorted(top.tolist(), key=lambda i: (score[i], i))


def groups(record: Record, columns: Mapping[str, Array], label: Callable[[int], str]) -> Page:
    count, inputs, best = record["n_groups"], record["inputs"], leaders(record, columns)
    shown = best if count > MOST_GROUPS or "prob_best" in columns else list(range(count))
    data, by = list(columns)[:2], " / ".join(inputs["by"])
    figures = {i: _figures(columns, i, Interval(inputs["interval"]["mass"])) for i in shown}
    rows = [
        [label(i), *(general(columns[key][i]) for key in data), *figures[i].values()] for i in shown
    ]
    note = f"Lower and upper bound the {interval_name(record)}."
    if count > MOST_GROUPS:
        note += (
            f" These are the best {MOST_GROUPS} of {count:,} by posterior mean; --output FILE "
            "writes them all."
        )
    tables = [Table([by, *data, *_ESTIMATES], rows, note)]
    first = best[0]
    mean, lower, upper = (figures[first][key] for key in ("mean", "lower", "upper"))
    among = " of those that are given" if np.isnan(columns["mean"]).any() else ""
    headline = (
        f"{label(first)} has the {inputs.get('best', 'highest')} posterior mean{among}, {mean} "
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


def _figures(columns: Mapping[str, Array], i: int, interval: Interval) -> dict[str, str]:
    """A row, to the digits of its sd, unless that is withheld or would round the rest away."""
    sd = columns["sd"][i]
    spread = spreads(np.array([columns[key][i] for key in COLUMNS]), interval)[0]
    unit = sd if sd < _HUGE_SD * spread else spread
    return {key: to_sd(columns[key][i], sd if key == "sd" else unit) for key in _ESTIMATES}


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
