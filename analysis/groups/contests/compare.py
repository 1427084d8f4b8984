"""The columns of a ranking, and their checks."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from bayescheck.analysis.groups.compare import (
    BEATS,
    DIFFERENCE,
    OF_ESTIMATES,
    PERCENTAGE,
    Ranking,
    checklist_of,
    refuse_many_lifts,
)
from bayescheck.analysis.groups.contests.best import best_and_loss
from bayescheck.analysis.groups.contests.checks import ContestChecks
from bayescheck.analysis.groups.contests.lifts import lifts_over
from bayescheck.analysis.groups.contests.rivals import Rivals
from bayescheck.analysis.groups.distinct import Indices
from bayescheck.analysis.groups.joint import Contrast
from bayescheck.analysis.groups.rows import spreads
from bayescheck.analysis.groups.table import Smoothed
from bayescheck.analysis.references.summaries import Interval
from bayescheck.analysis.verdicts import Check, Checklist
from bayescheck.models.columns import Array
from bayescheck.models.errors import Caveat
from bayescheck.models.parameters import REAL


@dataclass(frozen=True)
class Contests:
    smoothed: Smoothed
    parents: Indices | None
    """None for one contest among all the groups."""
    baselines: Indices | None
    """For each group, that of its parent, or -1 if it has none."""
    sign: int
    interval: Interval

    @np.errstate(all="ignore")
    def ranked(self, check: bool) -> Ranking:
        if self.baselines is not None:
            refuse_many_lifts(int((self.baselines >= 0).sum()))
        rivals = Rivals.of(self.smoothed, self.parents)
        table = self.smoothed.rows[:, rivals.rows]
        units = spreads(table, self.interval)[0]
        judge = ContestChecks(rivals, units, self.smoothed.groups.label, self.sign)
        found, settled = best_and_loss(rivals, units, self.sign)
        reaches = self.sign * table[2 if self.sign < 0 else 3]
        checks = judge.of_best(found, reaches, settled) if check else []
        columns = dict(zip(("prob_best", "expected_loss"), found[:, rivals.entries], strict=True))
        printed, caveats = dict(columns), []
        for contrast, baselines in self._contrasts():
            lifts, of_lifts = self._lifts(judge, contrast, baselines, check)
            columns.pop(BEATS, None)  # it comes last, and is that of the last contrast
            columns |= lifts
            printed |= lifts if of_lifts else {}
            checks += of_lifts
            if (baselines != self.baselines).any():
                message = "No percentage lift is given where the baseline's mean may be 0 or less."
                caveats.append(Caveat("no-percentage", message))
        checklist = self.smoothed.checklist + (
            checklist_of(checks, printed) if check else Checklist()
        )
        return Ranking(columns, checklist=checklist, caveats=tuple(caveats))

    def _lifts(
        self, judge: ContestChecks, contrast: Contrast, baselines: Indices, check: bool
    ) -> tuple[dict[str, Array], list[Check]]:
        """There are no checks if only the baselines themselves have a figure."""
        rivals, levels = judge.rivals, np.array([0.5, *self.interval.tails])
        is_baseline = baselines == np.arange(len(baselines))
        has_lift, of_entries = (baselines >= 0) & ~is_baseline, np.full(len(rivals.rows), -1)
        of_entries[rivals.entries[has_lift]] = rivals.entries[baselines[has_lift]]
        moments = self.smoothed.rows[:2, rivals.rows]
        found, settled = lifts_over(rivals, of_entries, contrast, levels, moments)
        checks = []
        if check and has_lift.any():
            checks = judge.of_lifts(found, of_entries, contrast, levels, settled)
        *quantiles, lower = np.where(
            is_baseline, np.array([[0, 0, 0, np.nan]]).T, found[:, rivals.entries]
        )
        columns = dict(zip(contrast.columns, quantiles, strict=True))
        return columns | {BEATS: 1 - lower if self.sign > 0 else lower}, checks

    def _contrasts(self) -> list[tuple[Contrast, Array]]:
        """Each with the groups' baselines for it."""
        groups, baselines = self.smoothed.groups, self.baselines
        if baselines is None:
            return []
        if groups.population.distribution.support != REAL:
            return [(PERCENTAGE, baselines)]
        if not groups.measured:
            return [(OF_ESTIMATES, baselines)]
        _, _, lower, upper = self.smoothed.rows[:, baselines]
        # As far again beyond the interval as halves its tail, if the mean were Normal.
        further = ndtri(self.interval.tails[0] / 2) / ndtri(self.interval.tails[0]) - 1
        is_positive = lower > further * (upper - lower) / 2
        return [(PERCENTAGE, np.where(is_positive, baselines, -1)), (DIFFERENCE, baselines)]
