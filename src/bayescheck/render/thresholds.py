"""What a table says about its thresholds."""

import numpy as np

from bayescheck.render.digits import chance, percent
from bayescheck.render.group_view import MOST_GROUPS, View
from bayescheck.render.page import Table

_SURE = 0.95
_NAMED = 5
"""The selected groups that a headline names."""


def in_words(view: View) -> list[str]:
    if "selection" in view.record:
        return [_selection(view, *view.sides)]
    return [_likely(view, side) for side in view.sides]


def tables(view: View) -> list[Table]:
    """Of many groups, it has those that are likeliest to lie beyond the first threshold."""
    if not view.sides:
        return []
    shown, note = view.shown, ""
    if (count := view.record["n_groups"]) > MOST_GROUPS:
        shown = _likeliest(view, view.sides[0], MOST_GROUPS)
        note = f"These are the {MOST_GROUPS} of {count:,} likeliest to be {view.sides[0]}."
    header = [view.heading]
    header += [f"P({_beyond(view, side)})" for side in view.sides]
    rows = [
        [view.label(i), *(chance(view.columns[f"prob_{side}"][i]) for side in view.sides)]
        for i in shown
    ]
    if "selected" in view.columns:
        header.append("selected")
        for row, i in zip(rows, shown, strict=True):
            row.append("yes" if view.columns["selected"][i] else "no")
    return [Table(header, rows, note)]


def _selection(view: View, side: str) -> str:
    selection, fdr = view.record["selection"], percent(view.record["inputs"]["fdr"])
    count, start = selection["count"], f"At a false discovery rate of {fdr},"
    if not count:
        return f"{start} no group is selected as {_beyond(view, side)}. {_nearest(view, side)}"
    names = ", ".join(map(view.name, _likeliest(view, side, min(count, _NAMED))))
    names += f" and {count - _NAMED:,} more" if count > _NAMED else ""
    verb = "is" if count == 1 else "are"
    return (
        f"{start} {_of_all(view, count)} {verb} selected as {_beyond(view, side)}: {names}. "
        f"Expected false discoveries: {_roughly(selection['expected_false_discoveries'])}."
    )


def _likely(view: View, side: str) -> str:
    claim = f"a chance of {percent(_SURE)} or more of being {_beyond(view, side)}"
    if not (count := int((view.columns[f"prob_{side}"] >= _SURE).sum())):
        return f"No group has {claim}. {_nearest(view, side)}"
    return f"{_of_all(view, count)} {'has' if count == 1 else 'have'} {claim}."


def _nearest(view: View, side: str) -> str:
    (i,) = _likeliest(view, side, 1)
    return f"The likeliest is {view.name(i)}, at {chance(view.columns[f'prob_{side}'][i])}."


def _likeliest(view: View, side: str, count: int) -> list[int]:
    """The mean orders those whose chances round to the same float."""
    means = view.columns["mean"] * (-1 if side == "above" else 1)
    return [int(i) for i in np.lexsort((means, -view.columns[f"prob_{side}"]))[:count]]


def _of_all(view: View, count: int) -> str:
    total = view.record["n_groups"]
    return f"{count:,} of {total:,} {'groups' if total > 1 else 'group'}"


def _beyond(view: View, side: str) -> str:
    x = view.record["inputs"][side]
    return f"{side} {f'{100 * x:.12g}%' if view.digits.percent else f'{x:.15g}'}"


def _roughly(count: float) -> str:
    """To two digits, since it sums the errors of many probabilities."""
    if count < 0.1:
        return "under 0.1"
    return f"about {count:.1f}" if count < 10 else f"about {float(f'{count:.2g}'):,.0f}"
