"""Rank smoothed groups by integration, and hold every figure to a second route."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from bayescheck.analysis.groups import averaged_ranking, lifts, ranking
from bayescheck.analysis.groups.averaged_lifts import Lifts
from bayescheck.analysis.groups.checks.averaged_ranking import RankingCheck
from bayescheck.analysis.groups.checks.lifts import LiftCheck
from bayescheck.analysis.groups.checks.ranking import check_best
from bayescheck.analysis.groups.distinct import Indices
from bayescheck.analysis.groups.joint import AVERAGED, EXACT, Contrast, Joint
from bayescheck.analysis.groups.lift_chances import LiftChances
from bayescheck.analysis.groups.rows import Posteriors, spread_of, spreads
from bayescheck.analysis.groups.table import Groups, Hierarchy, Smoothed, Tied
from bayescheck.analysis.references.summaries import Interval
from bayescheck.analysis.verdicts import Check, Checklist
from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import GroupDistribution, Groupwise
from bayescheck.models.distributions.student_t import StudentTs
from bayescheck.models.errors import Caveat, InputError
from bayescheck.models.parameters import POSITIVE, REAL

MOST_LIFTS = 110_000

_PROBES = 10
"""The groups on which the rule for lifts is refined: the extremes, and some ordinary ones."""
_PROBES_OF_T = 100
"""They cost little, and are held far more closely."""
_SETTLED = 1 / 10
"""Of the tolerance, for each of that rule's three axes."""
_ROUGH = 3, 4
"""Levels of a rule that is good enough to tell a baseline from 0."""
BEATS = "prob_beats_baseline"
PERCENTAGE, DIFFERENCE = Contrast("lift", relative=True), Contrast("difference", relative=False)
OF_ESTIMATES = Contrast("lift", relative=False)


@dataclass(frozen=True)
class Ranking:
    columns: Mapping[str, Array]
    """A lift too large for a float is infinite, and a loss that does not exist is NaN."""
    unsettled: frozenset[str] = frozenset()
    """The columns whose integrals did not converge."""
    checklist: Checklist = field(default_factory=Checklist)
    """The whole table's."""
    caveats: tuple[Caveat, ...] = ()


@dataclass(frozen=True)
class Comparison:
    smoothed: Smoothed
    baseline: int | None
    sign: int
    """1 if the highest is best, and -1 if the lowest is."""
    interval: Interval

    @property
    def groups(self) -> Groups:
        return self.smoothed.groups

    @property
    def joint(self) -> Groupwise | Hierarchy:
        assert not isinstance(self.smoothed.joint, Tied)
        return self.smoothed.joint

    def ranked(self, check: bool) -> Ranking:
        found, checklist = self.rank(), self.smoothed.checklist
        if check:
            checklist += checklist_of(self.checks(found), found.columns)
        caveats = []
        if self.contrasts == (DIFFERENCE,):
            message = "No lift is given as a percentage: the baseline's mean may be 0 or less."
            caveats.append(Caveat("no-percentage", message))
        return Ranking(found.columns, found.unsettled, checklist, tuple(caveats))

    def rank(self) -> Ranking:
        if self.baseline is not None:
            refuse_many_lifts(len(self.groups.x))
        (best, loss), settled = self._best()
        columns = {"prob_best": best, "expected_loss": loss}
        converged = {"prob_best": settled}
        if self.contrasts:
            columns |= dict.fromkeys(PERCENTAGE.columns, np.full(len(best), np.nan))
        for contrast in self.contrasts:
            (*quantiles, lower), converged[contrast.name] = self._lifts(contrast)
            columns |= dict(zip(contrast.columns, quantiles, strict=True))
        if self.contrasts:
            columns[BEATS] = 1 - lower if self.sign > 0 else lower
        return Ranking(columns, frozenset(name for name, done in converged.items() if not done))

    def checks(self, found: Ranking) -> list[Check]:
        joint, columns = self.joint, found.columns
        if isinstance(joint, Hierarchy):
            settled = "prob_best" not in found.unsettled
            checks = self._ranking_check(joint).check_best(
                columns, self.smoothed.rows[0], self._spreads, self.sign, settled
            )
        else:
            checks = check_best(joint, columns, self.sign)
        for contrast in self.contrasts:
            checks += self._check_lifts(found, contrast)
        return checks

    def _check_lifts(self, found: Ranking, contrast: Contrast) -> list[Check]:
        assert self.baseline is not None
        joint, below = self.joint, None
        if isinstance(joint, Hierarchy):
            route = self._ranking_check(joint)
            check = LiftCheck(route.typical(), self.baseline, contrast, AVERAGED, route.points)
            below = partial(route.below, self.baseline, contrast)
        else:
            check = LiftCheck(joint, self.baseline, contrast)
        settled = contrast.name not in found.unsettled
        return check.run(
            below or check.independent, found.columns, self.sign, self.interval, settled
        )

    def _ranking_check(self, hierarchy: Hierarchy) -> RankingCheck:
        every = Posteriors.of(self.groups, np.arange(len(self.groups.x)))
        return RankingCheck(hierarchy.second_rules, every)

    @cached_property
    def contrasts(self) -> tuple[Contrast, ...]:
        if self.baseline is None:
            return ()
        if self.groups.population.distribution.support != REAL:
            return (PERCENTAGE,)
        if not self.groups.measured:
            return (OF_ESTIMATES,)
        joint, row = self._joint(*_ROUGH), self.groups.distinct.inverse[[self.baseline]]
        positive = joint.of(row).free_cdf(0)[0] @ joint.weights < self.interval.tails[0] / 2
        return (PERCENTAGE, DIFFERENCE) if positive else (DIFFERENCE,)

    def _best(self) -> tuple[Array, bool]:
        first, inverse = self.groups.distinct.first, self.groups.distinct.inverse
        copies = np.bincount(inverse)
        if isinstance(self.joint, Hierarchy):
            means = self.smoothed.rows[0, first]
            unit = np.where(self._lacks_loss, np.nan, self._spreads)[first]
            found, settled = averaged_ranking.averaged(
                self._joint, self._points, copies, means, unit, self.sign
            )
        else:
            every = np.arange(len(first))
            found, settled = ranking.by_integration(self._joint(), every, copies, self.sign), True
        found = found[:, inverse]
        found[1, self._lacks_loss] = np.nan
        return found, settled

    def _lifts(self, contrast: Contrast) -> tuple[Array, bool]:
        """The median, the interval, and the chance of being the lower."""
        joint, distinct = self.joint, self.groups.distinct
        first, inverse = distinct.first, distinct.inverse
        base, levels = int(inverse[self.baseline]), np.array([0.5, *self.interval.tails])
        if isinstance(joint, GroupDistribution) and contrast.relative != (joint.support == REAL):
            found, settled = np.vstack(lifts.over(joint[first], joint[first[base]], levels)), True
        else:
            pooled = isinstance(joint, Hierarchy)
            allowed = _SETTLED * (AVERAGED if pooled else EXACT).spread
            rule = Lifts(partial(self._pairs, base, contrast), levels, allowed)
            if isinstance(joint, StudentTs):
                probes = spread_of(joint.sigma[first], joint.nu[first], _PROBES_OF_T)
            else:
                probes = spread_of(self.groups.raw[first], self.groups.size[first], _PROBES)
            points = self._points if pooled else None
            found, settled = rule.of(np.arange(len(first)), np.array(probes), points)
        found = found[:, inverse]
        found[:, self.baseline] = 0, 0, 0, np.nan
        return found, settled

    def _pairs(
        self, base: int, contrast: Contrast, rows: Indices, within: int, across: int, inner: int
    ) -> LiftChances:
        joint = self._joint(within, across)
        both = joint.of(rows), joint.of(np.array([base]))
        return LiftChances(*both, joint.weights, contrast.relative, inner)

    def _joint(self, within: int = 0, across: int = 0) -> Joint:
        """Of the distinct groups."""
        joint, first = self.joint, self.groups.distinct.first
        if not isinstance(joint, Hierarchy):
            return Joint.independent(joint[first])
        posteriors = Posteriors.of(self.groups, first)
        return Joint.pooled(posteriors, joint.gauss_rules(within, across))

    @cached_property
    def _points(self) -> Array:
        """Of a hierarchy's distinct groups."""
        assert isinstance(self.joint, Hierarchy)
        posteriors = Posteriors.of(self.groups, self.groups.distinct.first)
        return posteriors.points(self.joint.gauss_rules(0, 0).heaviest)

    @cached_property
    def _spreads(self) -> Array:
        return np.asarray(spreads(self.smoothed.rows, self.interval)[0])

    @cached_property
    def _lacks_loss(self) -> Array:
        """A mean that is missing on the side of the best takes the best's own mean with it."""
        missing = np.isnan(self.smoothed.rows[0])
        harmless = self.sign < 0 and self.groups.population.distribution.support == POSITIVE
        return missing if harmless else np.full(len(missing), missing.any())


def refuse_many_lifts(count: int) -> None:
    if count > MOST_LIFTS:
        raise InputError(f"{count:,} groups are too many to give each a lift. Compare fewer.")


def checklist_of(checks: Sequence[Check], columns: Mapping[str, Array]) -> Checklist:
    given = (name for name, column in columns.items() if not np.isnan(column).all())
    # P(better) is that of the last contrast, and so is its check.
    last = {check.name: check for check in checks}
    return Checklist(tuple(last.values()), tuple(dict.fromkeys(map(_figure, given))))


def _figure(column: str) -> str:
    return column.replace("_lower", "_interval").replace("_upper", "_interval")
