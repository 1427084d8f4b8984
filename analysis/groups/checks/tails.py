"""Tail probabilities against SciPy's distributions, and a selection against its definition."""

from dataclasses import dataclass
from math import fsum, isclose

import numpy as np

from bayescheck.analysis.groups.checks.averaged_rows import Levels, Trial
from bayescheck.analysis.groups.checks.rows import distinct_rows, moments_and_cdf
from bayescheck.analysis.groups.distinct import Indices
from bayescheck.analysis.groups.joint import AVERAGED, EXACT
from bayescheck.analysis.groups.rows import TOLERANCE, Posteriors, in_chunks
from bayescheck.analysis.groups.rule import Rule
from bayescheck.analysis.groups.selection import Selection
from bayescheck.analysis.groups.table import Groups, Hierarchy
from bayescheck.analysis.groups.tails import Tail, probes_of
from bayescheck.analysis.verdicts import Check, Verdict
from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import Groupwise

_UNIT = AVERAGED.probability / TOLERANCE
"""The probability that a `Trial` takes as one spread."""
_DROPPED = AVERAGED.probability / 1000
"""The weight that is left out, in the lightest nodes."""
_ROUNDING = 1e-8
"""Relative: the most that a running sum over every group can lose."""


@np.errstate(all="ignore")
def check_independent_tail(
    groups: Groups, posteriors: Groupwise, tail: Tail, chances: Array
) -> Check:
    which = distinct_rows(groups, chances[None])
    found = in_chunks(lambda part: _by_scipy(posteriors[which[part]], tail), len(which))
    gaps = np.nan_to_num(np.abs(chances[which] - found), nan=np.inf, posinf=np.inf)
    worst = float(gaps.max())
    detail = (
        "Every probability was held to SciPy's distribution. The furthest is that of "
        f"{groups.label(which[gaps.argmax()])!r}, by {worst:.2g}."
    )
    verdict = Verdict.AGREE if worst <= EXACT.probability else Verdict.DISAGREE
    return Check(tail.side, verdict, detail, (tail.column,), worst, EXACT.probability)


@np.errstate(all="ignore")
def check_averaged_tail(
    groups: Groups, hierarchy: Hierarchy, tail: Tail, chances: Array, settled: bool
) -> Check:
    assert hierarchy.report.reference is not None
    which, mass = distinct_rows(groups, chances[None]), hierarchy.report.reference.source
    posteriors = Posteriors.of(groups, which)
    trial = _Tails(hierarchy.second_rules, mass.log_integral, posteriors, tail, chances[which])
    found = trial.run(probes_of(posteriors, chances[which]))
    detail = (
        "Every probability was held to a second integration. The furthest is that of "
        f"{groups.label(which[found.row])!r}, by {found.gap * _UNIT:.2g}.{found.doubt(settled)}"
    )
    verdict = found.verdict(settled)
    return Check(
        tail.side, verdict, detail, (tail.column,), found.gap * _UNIT, AVERAGED.probability
    )


def check_selection(selection: Selection, chances: Array, fdr: float) -> Check:
    """Nothing is sorted here: the set is tested for each property that defines it."""
    inside, outside = chances[selection.selected], chances[~selection.selected]
    false, runner_up = fsum(1 - inside), outside.max(initial=-np.inf)
    following = outside[outside == runner_up]
    room = fdr * (len(inside) + len(following)) * (1 - _ROUNDING)
    faults = {
        "A group is left out that is as likely as one that is selected.": (
            not runner_up < inside.min(initial=np.inf)
        ),
        "The selected groups are false more often than --fdr allows.": (
            not false <= fdr * len(inside) * (1 + _ROUNDING)
        ),
        "More groups could be selected.": len(following) and false + fsum(1 - following) <= room,
        "The totals are not those of the selected groups.": (
            selection.count != len(inside)
            or not isclose(selection.expected_false, false, rel_tol=_ROUNDING)
        ),
    }
    found = [fault for fault, is_there in faults.items() if is_there]
    passed = "The selected groups are the likeliest, keep within --fdr, and leave room for no more."
    verdict = Verdict.DISAGREE if found else Verdict.AGREE
    return Check("selected", verdict, " ".join(found) or passed, ("selected",))


@dataclass(frozen=True)
class _Tails(Trial):
    tail: Tail
    chances: Array

    def printed(self) -> tuple[Array, float]:
        return self.chances[None], _UNIT

    def pruned(self, levels: Levels, probes: Indices) -> Rule:
        rule = self.rules(*levels)
        return rule.pruned(rule.weights, _DROPPED)

    def gaps(self, rule: Rule, rows: Indices) -> Array:
        priors = self.posteriors.population.prior(*rule.values)

        def mixed(part: Indices) -> Array:
            return _by_scipy(self.posteriors[rows[part]].given(priors), self.tail) @ rule.weights

        printed = self.chances[rows]
        gaps = printed - in_chunks(mixed, len(rows), len(rule.weights))
        # A figure that is no number is wholly wrong, on any rule.
        return np.where(np.isfinite(printed), gaps, 1)[None] / _UNIT


def _by_scipy(posteriors: Groupwise, tail: Tail) -> Array:
    below = moments_and_cdf(posteriors.to_scipy())[2](np.array(tail.threshold))
    return {"prob_below": below, "prob_above": 1 - below}[tail.column]
