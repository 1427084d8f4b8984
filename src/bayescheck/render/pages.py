"""Lay out each kind of record as a page."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from math import nan
from typing import Any

from bayescheck.render import hypotheses, verdicts
from bayescheck.render.digits import chance, general, rounded, to_sd
from bayescheck.render.estimates import (
    MOST_SIDE_BY_SIDE,
    approximation_tables,
    interval_name,
    parameter_tables,
    spread,
)
from bayescheck.render.likelihoods import likelihood
from bayescheck.render.page import Page, Record, Table

_MOST_IN_WORDS = 6
"""Parameters that get a sentence each."""
_SLIGHT = 0.25
"""In posterior sds: a prior that moves nothing further hardly matters."""


def page_of(record: Record, title: str, facts: Sequence[tuple[str, Any]] = (), **body: Any) -> Page:
    """Facts that are None are left out."""
    seed = ("seed", record["seed"] if record["verdict"] != "unchecked" else None)
    shown = [(label, str(fact)) for label, fact in (*facts, seed) if fact is not None]
    return Page(
        title,
        record["verdict"],
        verdicts.reason(record),
        facts=shown,
        checks=verdicts.checks(record),
        warnings=record["warnings"],
        **body,
    )


def fit(record: Record, roles: Collection[str]) -> Page:
    inputs, found = record["inputs"], record["parameters"]
    facts = [
        ("formula", inputs.get("formula")),
        ("baseline", ", ".join(inputs.get("baselines", ())) or None),
        ("likelihood", likelihood(inputs, roles)),
        ("known", _constants(inputs)),
        ("prior", rounded(inputs["prior"])),
        ("posterior", record["posterior"] and rounded(record["posterior"])),
        ("log evidence", _with_error(record)),
    ]
    title = f"{_kind(inputs)}, n = {general(record['n'])}"
    headline = [
        _in_words(name, one["reference"], record) for name, one in found.items() if one["reference"]
    ][:_MOST_IN_WORDS]
    if "formula" in inputs and len(found) > MOST_SIDE_BY_SIDE:  # the first table says it
        headline = []
    tables = parameter_tables(record) + hypotheses.tables(record)
    return page_of(
        record, title, facts, headline=headline + hypotheses.headlines(record), tables=tables
    )


def sensitivity(record: Record, roles: Collection[str]) -> Page:
    tables, headline = [], []
    for name, moved in _most_moved(record):
        rows, has_range = [], name in (record["inputs"].get("rope") or ())
        has_null = name in (record["inputs"].get("null") or ())
        for i, one in enumerate(record["fits"]):
            found = one["parameters"][name]
            figures = found["reference"] or found["nuts"]
            numbers = [
                to_sd(figures[key], spread(figures))
                for key in ("mean", "sd", "median", "lower", "upper")
            ]
            row = [f"prior {i + 1}", *numbers, _evidence(one, 2) or "improper"]
            if has_null:
                row.append(hypotheses.bf01(one))
            if has_range:
                row.append(chance(nan if found["prob_in_rope"] is None else found["prob_in_rope"]))
            rows.append(row)
        header = [name, "mean", "sd", "median", "lower", "upper", "log evidence"]
        header += ["BF01"] if has_null else []
        header += ["in range"] if has_range else []
        tables.append(Table(header, rows))
        ends = max(moved["lower"], moved["upper"])
        meaning = "hardly matters" if max(ends, moved["median"]) < _SLIGHT else "matters"
        headline.append(
            f"For {name} the prior {meaning}: the median moves by {moved['median']:.2g} "
            "posterior sd, "
            f"and the ends of the {interval_name(record)} by up to {ends:.2g}."
        )
    inputs = record["inputs"]
    priors = [(f"prior {i}", rounded(text)) for i, text in enumerate(inputs["prior"], 1)]
    facts = [("likelihood", likelihood(inputs, roles)), ("known", _constants(inputs)), *priors]
    title = f"{_kind(inputs)} under {len(priors)} priors, n = {general(record['n'])}"
    return page_of(record, title, facts, headline=headline, tables=tables)


def claims(record: Record) -> Page:
    sections = []
    for found in record["claims"]:
        facts = [("assumed", text) for text in found.get("assumed", ())]
        if example := found["counterexample"]:
            facts += [
                ("when", inputs_of(example)),
                ("claimed", _value(example["claimed"])),
                ("actual", _value(example["actual"])),
            ]
        facts += [("hint", found["hint"])] if found["hint"] else []
        sections.append(Page(found["claim"], found["verdict"], found["detail"], facts=facts))
    inputs = record["inputs"]
    given = [("known", _constants(inputs)), ("prior", inputs["prior"]), ("where", inputs["where"])]
    given += [("let", step) for step in inputs.get("let", ())]
    page = page_of(record, f"Claims about the {inputs['family']} family", given, sections=sections)
    return replace(page, checks=(), reason=_tally(record["claims"], "claims hold"))


def inputs_of(counterexample: Record) -> str:
    return ", ".join(f"{name} = {_value(x)}" for name, x in counterexample["inputs"].items())


def draws(record: Record) -> Page:
    what = {
        "check_model": "Model check",
        "check_draws": "Draws against a posterior",
        "diagnose": "Diagnostics",
    }
    title = (
        f"{what[record['command']]}: {record['inputs']['chains']} × "
        f"{record['inputs']['draws']:,} draws"
    )
    facts = [
        *(("closed form", text) for text in (record.get("posterior") or "").split("; ") if text),
        *(("claimed", text) for text in record.get("claimed", ())),
        ("log evidence", _with_error(record) if "log_evidence" in record else None),
    ]
    tables = parameter_tables(record) + approximation_tables(record)
    if record["command"] == "check_draws" and record["verdict"] == "consistent":
        shift = record.get("detectable_error")
        facts += [("detectable shift", shift and f"{shift:.2g} posterior sd")]
    return page_of(record, title, facts, tables=tables)


def calibration(record: Record) -> Page:
    inputs = record["inputs"]
    rows = [
        [name, f"{one['coverage_50']:.0%}", f"{one['coverage_90']:.0%}", f"{one['p']:.2g}"]
        for name, one in record["quantities"].items()
    ]
    table = Table(["quantity", "in 50% interval", "in 90% interval", "corrected p"], rows)
    facts = []
    if "family" in inputs:
        facts += [("likelihood", likelihood(inputs, ())), ("known", _constants(inputs))]
    facts += [(key, inputs.get(key)) for key in ("prior", "n")]
    return page_of(
        record, f"Calibration over {inputs['simulations']:,} simulations", facts, tables=[table]
    )


def examples(record: Record, fits: Sequence[Page]) -> Page:
    sections = []
    for example, check in zip(record["examples"], record["checks"], strict=True):
        shown = [fits[i] for i in example["parts"]]
        facts = [(key.replace("_", " "), general(example[key])) for key in example["merits"]]
        facts += [("common slip", slip) for slip in example["slips"]]
        tables = [table for page in shown for table in page.tables]
        checks = []
        if "model" in example:
            tables, checks = _side_by_side(example["model"]), verdicts.checks(example["model"])
        sections.append(
            Page(
                example["name"],
                check["verdict"],
                check["detail"],
                [example["explanation"]],
                facts,
                tables,
                checks,
            )
        )
    page = page_of(record, "Worked examples", sections=sections)
    return replace(page, checks=(), reason=_tally(record["examples"], "examples agree"))


def _side_by_side(record: Record) -> list[Table]:
    if len(record["parameters"]) == 1:
        return parameter_tables(record)
    rows = []
    for name, one in record["parameters"].items():
        exact, nuts = one["reference"], one["nuts"]
        figures = (
            exact["map"],
            one["find_map"],
            exact["mean"],
            nuts["mean"],
            exact["sd"],
            nuts["sd"],
        )
        rows.append([name, *(to_sd(figure, exact["sd"]) for figure in figures)])
    return [Table(["", "MAP", "find_MAP", "mean", "NUTS mean", "sd", "NUTS sd"], rows)]


def _in_words(name: str, figures: Record, record: Record) -> str:
    if not figures["region"]:
        return f"{name}: its {interval_name(record)} is withheld"
    sd, centre = spread(figures), "median" if figures["mean"] is None else "mean"
    pieces = " and ".join(
        f"{to_sd(low, sd)} to {to_sd(high, sd)}" for low, high in figures["region"]
    )
    return (
        f"{name}: posterior {centre} {to_sd(figures[centre], sd)}, {interval_name(record)} {pieces}"
    )


def _evidence(record: Record, decimals: int) -> str | None:
    if record["log_evidence"] is None:
        return "withheld" if "log_evidence" in record.get("withheld", ()) else None
    return f"{record['log_evidence']:,.{decimals}f}"


def _most_moved(record: Record) -> list[tuple[str, Record]]:
    """A few parameters, in their own order. One that is tested is always among them."""
    moved, tested = record["movement"], record["inputs"].get("null") or ()
    chosen = sorted(moved, key=lambda name: (name not in tested, -max(moved[name].values())))
    return [(name, one) for name, one in moved.items() if name in chosen[:_MOST_IN_WORDS]]


def _kind(inputs: Record) -> str:
    return f"{inputs['family']} {'regression' if 'formula' in inputs else 'fit'}"


def _with_error(record: Record) -> str | None:
    evidence, error = _evidence(record, 3), record.get("log_evidence_error")
    return f"{evidence} ± {max(error, 0.001):.3f}" if error else evidence


def _constants(inputs: Record) -> str | None:
    known = {name: x for name, x in inputs["constants"].items() if not isinstance(x, list)}
    return ", ".join(f"{name} = {general(x)}" for name, x in known.items()) or None


def _value(x: Any) -> str:
    if isinstance(x, str | list):
        return str(x)
    return "undefined" if x is None else f"{x + 0:.15g}"


def _tally(items: Sequence[Record], what: str) -> str:
    return f"{sum(item['verdict'] == 'agree' for item in items)} of {len(items)} {what}."
