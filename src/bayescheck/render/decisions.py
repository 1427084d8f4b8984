"""What a comparison says, in words."""

import numpy as np

from bayescheck.analysis.groups.decision import Decision
from bayescheck.analysis.verdicts import Verdict
from bayescheck.render.digits import chance, percent
from bayescheck.render.estimates import interval_name
from bayescheck.render.group_view import View


def in_words(view: View, decision: Decision) -> list[str]:
    """The choice, what it gains, and the risk."""
    return [_choice(view, decision), _gain(view, decision.leader), _risk(view, decision.leader)]


def by_parent(view: View) -> list[str]:
    record = view.record
    decision, within = record["decision"], record["inputs"]["within"]
    if Verdict(record["verdict"]).exit_status:
        return [f"No decision in any {within}: the figures did not pass a check."]
    count, first = decision["decided"], view.leaders[0]
    surest = f"{view.name(first)}, at {chance(view.columns['prob_best'][first])}"
    return [
        f"{count:,} of {record['n_parents']:,} parents {'has' if count == 1 else 'have'} a winner: "
        f"a group whose chance of being best in its {within} is {percent(decision['threshold'])} "
        "or more.",
        f"The surest leader is {surest}. The columns leader and chosen mark each parent's.",
    ]


def estimate(view: View, i: int) -> str:
    mean, lower, upper = (view.digits(view.columns[key][i]) for key in ("mean", "lower", "upper"))
    interval = f"{interval_name(view.record)} {lower} to {upper}"
    return f"in the {interval}" if np.isnan(view.columns["mean"][i]) else f"{mean} ({interval})"


def _choice(view: View, decision: Decision) -> str:
    name, best = view.name(decision.leader), chance(view.columns["prob_best"][decision.leader])
    if decision.decided:
        action = (
            f"Keep {name}, the baseline" if decision.leader == view.baseline else f"Choose {name}"
        )
        return f"{action}: its chance of being best is {best}."
    if Verdict(view.record["verdict"]).exit_status:
        return f"No decision: {name} leads, but on figures that did not pass a check."
    if np.isnan(view.columns["raw"][decision.leader]):
        return f"Too early to tell: {name} leads by its prior alone, as it has no data."
    return (
        f"Too early to tell: {name} leads, but its chance of being best is {best}, short of "
        f"{percent(decision.threshold)}."
    )


def _gain(view: View, leader: int) -> str:
    if view.baseline is None or not view.contrasts:
        return f"Its {view.quantity} is {estimate(view, leader)}."
    subject, rival = "It", leader
    if leader == view.baseline:
        rival = int(np.nanargmax(view.columns["prob_beats_baseline"]))
        subject = f"Its closest rival, {view.name(rival)},"
    lifts = []
    for contrast in view.contrasts:
        lift, lower, upper = (view.lift(contrast, x) for x in view.ends(contrast, [rival])[:, 0])
        lifts.append(f"{lift} ({interval_name(view.record)} {lower} to {upper})")
    better = chance(view.columns["prob_beats_baseline"][rival])
    return (
        f"{subject} has a lift over {view.name(view.baseline)} of {', or '.join(lifts)}. The "
        f"chance that it is the better of the two is {better}."
    )


def _risk(view: View, leader: int) -> str:
    name, loss = view.name(leader), view.columns["expected_loss"][leader]
    risk = f"Risk of choosing {name}: the chance that another is better is "
    risk += chance(1 - view.columns["prob_best"][leader])
    if np.isnan(loss):
        return f"{risk}."
    size = view.digits.at_least_a_digit(loss).replace("%", " percentage points")
    return f"{risk}, and the expected loss is {size}."
