"""Tables of each parameter's figures."""

from bayescheck.render.digits import MISSING, percent, to_sd
from bayescheck.render.page import Record, Table

MOST_ROWS = 30
MOST_SIDE_BY_SIDE = 3
"""Parameters that get a table each."""

_SD_MISSED = 1.5
"""A ratio that passes the check on the draws only where their sd is not tested."""
_OF_ERRORS = " Error bounds the Monte Carlo error of the mean and the sd, in posterior sds."
_SUMMARY = ("mean", "sd", "lower", "upper")


def interval_name(record: Record) -> str:
    interval = record["inputs"]["interval"]
    return f"{percent(interval['mass'])} {'HDI' if interval['hdi'] else 'interval'}"


def parameter_tables(record: Record) -> list[Table]:
    """The routes side by side for a few parameters; one row each for many."""
    found = record["parameters"]
    if len(found) <= MOST_SIDE_BY_SIDE and all(one.get("reference") for one in found.values()):
        return [_routes(name, one, record) for name, one in found.items()]
    shown = dict(list(found.items())[:MOST_ROWS])
    note = f"Lower and upper bound the {interval_name(record)}."
    if len(found) > MOST_ROWS:
        note += f" {len(found) - MOST_ROWS:,} more are in the JSON."
    if record["command"] == "fit" and all(one["reference"] for one in found.values()):
        return _side_by_side(shown, record, note)
    return [_by_row(shown, record, note), *_claims(found)]


def approximation_tables(record: Record) -> list[Table]:
    if not (found := record.get("approximation")):
        return []
    worst_first = sorted(found["parameters"].items(), key=lambda x: -abs(x[1]["mean_error"] or 0))
    shown = dict(worst_first[:MOST_ROWS])
    rows = [
        [name, _number(one["mean_error"], "+.3f"), _number(one["sd_ratio"], ".3f")]
        for name, one in found["parameters"].items()
        if name in shown
    ]
    notes = []
    if found["outside"]:
        notes.append(f"KL is infinite: {found['outside']:.2g} of the claim is impossible.")
    if found["kl"] is not None:
        notes.append(f"KL(claim || posterior) is {found['kl']:.3g} ± {found['kl_error']:.1g}.")
    if (k := found["pareto_k"]) is not None:
        notes.append(f"Pareto k is {k:.2f}; above 0.7, importance sampling cannot correct it.")
    return [Table(["approximation", "mean error, in sds", "sd ratio"], rows, " ".join(notes))]


def spread(figures: Record) -> float | None:
    """The sd, unless the interval is narrower, as under a heavy tail."""
    has_interval = None not in (figures["upper"], figures["lower"])
    width = figures["upper"] - figures["lower"] if has_interval else None
    return min((x for x in (figures["sd"], width) if x), default=None)


def _by_row(found: Record, record: Record, note: str) -> Table:
    references = [one["reference"] for one in found.values() if one.get("reference")]
    compared = bool(references) and record["command"] in ("check_model", "check_draws")
    has_errors = any(one["method"] == "importance" for one in references)
    header = ["", *_SUMMARY]
    header += ["error"] if has_errors else []
    header += ["draws' mean"] if compared else []
    header += ["MCSE", "ESS bulk", "ESS tail", "R-hat"]
    rows = []
    for name, one in found.items():
        reference, nuts = one.get("reference"), one["nuts"]
        figures = reference or (dict.fromkeys(_SUMMARY) if compared else nuts)
        sd = spread(figures) or (nuts and spread(nuts))
        row = [name, *(to_sd(figures[key], sd) for key in _SUMMARY)]
        row += [_number(reference and reference["error"], ".3f")] if has_errors else []
        row += [to_sd(nuts["mean"], sd)] if compared else []
        rows.append(row + (_mixing(nuts, sd) if nuts else []))
    if compared:
        methods = " and ".join(dict.fromkeys(one["method"].replace("-", " ") for one in references))
        note = f"Figures by {methods.replace('importance', 'importance sampling')}. {note}"
    if has_errors:
        note += _OF_ERRORS
    return Table(header[: len(rows[0])], rows, note)


def _side_by_side(found: Record, record: Record, note: str) -> list[Table]:
    """The reference's figures; and then each route's own, beside those that it is held to."""
    first = next(iter(found.values()))["reference"]
    has_errors, figures, routes = first["method"] == "importance", [], []
    for name, one in found.items():
        reference, nuts = one["reference"], one["nuts"]
        sd = spread(reference)
        row = [name, *(to_sd(reference[key], sd) for key in _SUMMARY)]
        figures.append([*row, _number(reference["error"], ".3f")] if has_errors else row)
        routes.append([name, *(to_sd(x, sd) for x in (one["mle"], reference["map"]))])
        if nuts:
            mcse, ess, _, r_hat = _mixing(nuts, sd)
            routes[-1] += [to_sd(one["find_map"], sd), to_sd(nuts["mean"], sd), mcse, ess, r_hat]
    columns = [first["method"].replace("-", " "), *_SUMMARY]
    if has_errors:
        columns.append("error")
        note += _OF_ERRORS
    header = ["", "MLE", "MAP", "find_MAP", "NUTS mean", "MCSE", "ESS", "R-hat"]
    return [
        Table(columns, figures, note),
        Table(header[: len(routes[0])], routes, "The MAP is the joint mode of all the parameters."),
    ]


def _claims(found: Record) -> list[Table]:
    claimed = [(name, one) for name, one in found.items() if one.get("claim")][:MOST_ROWS]
    keys = [
        k for k in ("map", "mean", "sd") if any(one["claim"][k] is not None for _, one in claimed)
    ]
    rows = []
    for name, one in claimed:
        figures = one.get("reference") or one["nuts"]
        sd = spread(figures)
        pairs = ((one["claim"][key], figures.get(key)) for key in keys)
        rows.append([name, *(to_sd(x, sd) for pair in pairs for x in pair)])
    labels = [key.replace("map", "MAP") for key in keys]
    header = ["", *(text for label in labels for text in (f"claimed {label}", label))]
    return [Table(header, rows)] if rows and keys else []


def _routes(name: str, found: Record, record: Record) -> Table:
    reference, nuts, claim = found["reference"], found["nuts"], found.get("claim")
    sd, tails = spread(reference), interval_name(record).split()[0]
    has_mode = [key for key, one in record["parameters"].items() if one["reference"]["map_kind"]]
    labels = {
        "map": "joint mode" if has_mode[1:] else "mode",
        "mean": "mean",
        "sd": "sd",
        "median": "median",
    }
    labels |= {key: f"{tails} {key}" for key in ("lower", "upper")}

    def figure(figures: Record, key: str) -> str:
        kind = "interval" if key in ("lower", "upper") else key
        owners = name, name.partition("[")[0]
        if any(f"{kind}[{owner}]" in record.get("withheld", ()) for owner in owners):
            return "withheld"
        return "none" if reference[key] is None else to_sd(figures[key], sd)

    own = {key: figure(reference, key) for key in labels}
    if reference["map_kind"] == "boundary":
        own["map"] += " (boundary)"
    elif reference["map_kind"] is None and own["map"] == "none":  # a Deterministic
        del labels["map"]
    if reference["method"] == "importance":
        labels["error"], own["error"] = "error, in sds", f"{reference['error']:.3f}"
    columns = {"MLE": {"map": to_sd(found["mle"], sd)}} if record["command"] == "fit" else {}
    if claim:
        columns["claim"] = {key: to_sd(x, sd) for key, x in claim.items() if x is not None}
    columns[reference["method"].replace("-", " ")] = own
    if nuts:
        mixing = dict(
            zip(("MCSE of mean", "ESS bulk", "ESS tail", "R-hat"), _mixing(nuts, sd), strict=True)
        )
        labels |= {label: label for label in mixing}
        sampled = {key: figure(nuts, key) for key in ("mean", "sd")}
        sampled |= {key: to_sd(nuts[key], sd) for key in ("median", "lower", "upper")}
        if record["command"] == "check_draws":
            columns["draws"] = sampled | mixing
        else:
            columns |= (
                {"find_MAP": {"map": to_sd(found["find_map"], sd)}} if "map" in labels else {}
            )
            columns["NUTS"] = sampled | mixing
    rows = [
        [label, *(one.get(key, "") for one in columns.values())] for key, label in labels.items()
    ]
    axes = record.get("map_coordinates")
    note = f"The mode is that of the density of {' and '.join(axes)}." if axes else ""
    if has_mode[1:] and name == has_mode[-1] and not axes:
        note = (
            f"The joint mode is the MAP of {' and '.join(has_mode)} together, not each one's own."
        )
    if record["verdict"] == "agree" and nuts and _is_sd_missed(reference["sd"], nuts["sd"]):
        note += " Rare, far values dominate the sd, so NUTS is judged by its quantiles."
    return Table([name, *columns], rows, note.strip())


def _is_sd_missed(exact: float | None, sampled: float | None) -> bool:
    return bool(exact and sampled and not 1 / _SD_MISSED < sampled / exact < _SD_MISSED)


def _mixing(nuts: Record, sd: float | None) -> list[str]:
    sizes = [_number(nuts[key], ",.0f") for key in ("ess_bulk", "ess_tail")]
    return [to_sd(nuts["mcse_mean"], sd), *sizes, _number(nuts["r_hat"], ".3f")]


def _number(x: float | None, pattern: str) -> str:
    return MISSING if x is None else format(x, pattern)
