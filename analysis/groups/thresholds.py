"""Each group's chance of lying beyond a threshold, and the groups that those chances select."""

from dataclasses import dataclass, field
from math import isfinite

import numpy as np

from bayescheck.analysis.groups.checks.tails import (
    check_averaged_tail,
    check_independent_tail,
    check_selection,
)
from bayescheck.analysis.groups.selection import Selection
from bayescheck.analysis.groups.structured.check_rows import check_tail
from bayescheck.analysis.groups.structured.joint import Structured
from bayescheck.analysis.groups.table import Hierarchy, Smoothed
from bayescheck.analysis.groups.tails import Tail, averaged_tail, independent_tail
from bayescheck.analysis.verdicts import Check, Checklist
from bayescheck.models.columns import Array, Columns
from bayescheck.models.distributions.base import Groupwise
from bayescheck.models.errors import InputError
from bayescheck.models.parameters import UNIT, Support


@dataclass(frozen=True)
class Thresholds:
    above: float | None = None
    below: float | None = None
    fdr: float | None = None
    """The share of false discoveries that a selection may be expected to hold."""

    def __post_init__(self) -> None:
        for tail in self.tails:
            if not isfinite(tail.threshold):
                raise InputError(f"--{tail.side} is {tail.threshold}; it must be a finite number.")
        if self.fdr is None:
            return
        if not 0 < self.fdr < 1:
            rule = "it must be between 0 and 1"
            raise InputError(f"--fdr is {self.fdr:.15g}; {rule}.{_as_fraction(self.fdr)}")
        if len(self.tails) != 1:
            raise InputError("--fdr selects by one threshold. Give either --above or --below.")

    @property
    def tails(self) -> list[Tail]:
        sides = {"above": self.above, "below": self.below}
        return [Tail(side, x) for side, x in sides.items() if x is not None]

    def refuse_outside(self, support: Support) -> None:
        for tail in self.tails:
            if support.lower < (x := tail.threshold) < support.upper:
                continue
            rule = "a rate is above 0, and so must its threshold be."
            if support == UNIT:
                rule = f"a proportion's threshold must be between 0 and 1.{_as_fraction(x)}"
            raise InputError(f"--{tail.side} is {x:.15g}; {rule}")


@dataclass(frozen=True)
class Screening:
    """What thresholds add to a table."""

    columns: Columns = field(default_factory=dict)
    selection: Selection | None = None
    checklist: Checklist = field(default_factory=Checklist)


def screen(smoothed: Smoothed, thresholds: Thresholds, check: bool) -> Screening:
    thresholds.refuse_outside(smoothed.groups.population.distribution.support)
    columns, checks, selection = {}, [], None
    for tail in thresholds.tails:
        columns[tail.column], found = _chances(smoothed, tail, check)
        checks += found
    if thresholds.fdr is not None:
        (chances,) = columns.values()
        selection = Selection.of(chances, thresholds.fdr)
        columns["selected"] = selection.selected
        checks += [check_selection(selection, chances, thresholds.fdr)] if check else []
    return Screening(columns, selection, Checklist(tuple(checks), tuple(columns) if check else ()))


def _chances(smoothed: Smoothed, tail: Tail, check: bool) -> tuple[Array, list[Check]]:
    """Every group's, and their check. Each kind of joint posterior has its own route to both."""
    groups = smoothed.groups
    match smoothed.joint:
        case Groupwise() as posteriors:
            chances = independent_tail(groups, posteriors, tail)
            checks = [check_independent_tail(groups, posteriors, tail, chances)] if check else []
        case Hierarchy() as hierarchy:
            chances, settled = averaged_tail(groups, hierarchy, tail)
            checks = (
                [check_averaged_tail(groups, hierarchy, tail, chances, settled)] if check else []
            )
        case Structured() as joint:
            chances = joint.tail(tail)
            checks = [check_tail(joint, tail, chances)] if check else []
    return np.asarray(chances), checks


def _as_fraction(x: float) -> str:
    return f" For {x:.15g}%, write {x / 100:.15g}." if 1 <= x < 100 else ""
