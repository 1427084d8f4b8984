"""What a structured population is like, in words."""

from math import floor, log10

import numpy as np

from bayescheck.analysis.verdicts import joined
from bayescheck.models.parameters import POSITIVE, REAL, UNIT
from bayescheck.render.digits import to_sd
from bayescheck.render.estimates import interval_name, spread
from bayescheck.render.group_view import View
from bayescheck.render.page import Record

_FEW = 0.1
"""A component with less of the groups holds outliers, and not a cluster."""
_NAMED = 6
"""The covariates that get a sentence each. All are in the table."""


def pooling(view: View, kind: str) -> str:
    """The model's second sentence. `kind` is the conjugate distribution."""
    shape, inputs = view.record["population"], view.record["inputs"]
    count = shape["components"]
    text = f"a mixture of {count} {kind}s" if count > 1 else f"one {kind}"
    text = f"The {view.quantity}s come from {text}"
    shifts = list(inputs.get("covariates", ()))
    if shape["size_trend"]:
        shifts.append(shape["covariates"][-1])
    if shape["has_parents"]:
        shifts.append(f"a Normal effect of each {inputs.get('within')}")
    if shifts:
        link = {"Beta": "logit of the mean", "Gamma": "log of the mean"}.get(kind, "mean")
        text += f", with the {link} shifted by {joined(shifts)}"
    return text + (", as learnt earlier" if view.record["method"] == "fixed" else "")


def in_words(view: View, kind: str) -> list[str]:
    """What was found, and what the parents and the covariates do."""
    record = view.record
    if "population" not in record or "parameters" not in record:
        return []
    shape = record["population"]
    found = {name: one["reference"] or one["nuts"] for name, one in record["parameters"].items()}
    if any(None in (one["median"], one["lower"], one["upper"]) for one in found.values()):
        return []
    figures, effects = list(found.values()), shape["covariates"]
    sentences = [_components(view, kind, figures)] if shape["components"] > 1 else []
    if shape["size_trend"]:
        *effects, trend = effects
        size = trend.removeprefix("log(").removesuffix(")")
        change = _effect(view, kind, found[trend], np.log(10))
        sentences.append(
            f"The {view.quantity} moves with {size}: ten times as much goes with {change}."
        )
    if shape["has_parents"]:
        between, inside = found["parent_sd"], figures[shape["components"]]
        among = "most groups" if shape["components"] > 1 else "the groups"
        scale = {"Beta": " in the logit", "Gamma": " in the log"}.get(kind, "")
        sentences.append(
            f"The sd{scale} is {_rough(between)} from one {record['inputs']['within']} to another, "
            f"and about {_rough(inside)} among {among} of one."
        )
    for name in effects[:_NAMED]:
        subject = name if name.endswith("]") else f"One more of {name}"
        sentences.append(f"{subject} goes with {_effect(view, kind, found[name], 1)}.")
    return sentences


def _components(view: View, kind: str, figures: list[Record]) -> str:
    shape = view.record["population"]
    count = shape["components"]
    means, widths, later = (
        np.array([one["median"] for one in figures[i * count :][: count - i // 2]])
        for i in range(3)
    )
    shares = np.append(1 - later.sum(), later)
    places = {"Beta": UNIT, "Gamma": POSITIVE}.get(kind, REAL).to_free(means)
    is_apart = np.abs(places - places[0]) > widths[0] + widths / 2
    summary = "heavy tails"
    if is_apart.any():
        summary = "clusters" if (shares[is_apart] >= _FEW).any() else "outliers"
    parts = [
        f"{_share(share, shares.min())} around {view.digits(mean)}"
        + (
            ""
            if apart or not k
            else f" but {float(f'{width / widths[0]:.2g}'):g} times as widely spread"
        )
        for k, (share, mean, width, apart) in enumerate(
            zip(shares, means, widths, is_apart, strict=True)
        )
    ]
    if view.record["inputs"]["population"] == "mixture":
        return f"As a mixture, the groups lie {joined(parts)}."
    return f"One {kind} does not fit, as the groups have {summary}: {joined(parts)}."


def _effect(view: View, kind: str, figures: Record, step: float) -> str:
    ends = step * np.array([figures[key] for key in ("median", "lower", "upper")])
    width = step * (spread(figures) or 0)
    if kind == "Normal":
        size, lower, upper = (to_sd(x, 10 * width) for x in ends)
        change = f"a change of {size}"
    else:
        size, lower, upper = (to_sd(x, 10 * width * np.exp(ends[1])) for x in np.exp(ends))
        change = f"{size} times the {'odds' if kind == 'Beta' else 'rate'}"
    return f"{change} ({interval_name(view.record)} {lower} to {upper})"


def _share(share: float, least: float) -> str:
    """To two digits of the least share, so that they add up."""
    return f"{share:.{max(-floor(log10(least)) - 1, 0)}%}"


def _rough(figures: Record) -> str:
    return to_sd(figures["median"], 10 * (spread(figures) or 0))
