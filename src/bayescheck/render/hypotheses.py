"""A Bayes factor and the probability of a range, in words and as a table."""

from math import floor, log

from bayescheck.render.digits import chance, general, rounded
from bayescheck.render.page import Record, Table

_MOST_LINES = 12


def headlines(record: Record) -> list[str]:
    lines = []
    if found := record.get("bayes_factor"):
        null = f"{found['parameter']} = {general(found['null'])}"
        if (size := found["log_bf01"]) is None:
            lines.append(f"Bayes factor: the data rule out {null}")
        else:
            side = "for" if size >= 0 else "against"
            lines.append(f"Bayes factor: {_ratio(abs(size))} to 1 {side} {null}")
    for name, ends in list((record["inputs"].get("rope") or {}).items())[:_MOST_LINES]:
        low, high = (
            general(x) if x is not None else end
            for x, end in zip(ends, ("-inf", "inf"), strict=True)
        )
        if (inside := record["parameters"][name]["prob_in_rope"]) is not None:
            lines.append(f"{name}: between {low} and {high} with probability {chance(inside)}")
    return lines


def tables(record: Record) -> list[Table]:
    if not (found := record.get("bayes_factor")) or found["log_bf01"] is None:
        return []
    rows = [
        [
            rounded(one["prior"]),
            f"{one['width']:g}×",
            _ratio(one["log_bf01"]),
            _ratio(-one["log_bf01"]),
        ]
        for one in found["widths"]
    ]
    note = "BF01 is the evidence for the null over that for the prior, and BF10 the reverse."
    if error := max(one["error"] for one in found["widths"]):
        note += f" Each is good to {max(error, 0.001):.1%}."
    return [Table(["Bayes factor, by prior", "width", "BF01", "BF10"], rows, note)]


def bf01(record: Record) -> str:
    if not (found := record.get("bayes_factor")):
        return "withheld"
    return "0" if found["log_bf01"] is None else _ratio(found["log_bf01"])


def _ratio(size: float) -> str:
    """From its log, which may be past a float's range."""
    power = floor(size / log(10))
    digits = 10 ** (size / log(10) - power)
    if -4 <= power < 5:
        return f"{digits * 10.0**power:,.{max(2 - power, 0)}f}"
    return f"{digits:.2f}e{power}"
