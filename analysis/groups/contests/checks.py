"""Some contests' figures, against sums that use no density, in the second route's scenarios."""

from dataclasses import dataclass
from typing import cast

import numpy as np

from bayescheck.analysis.groups.checks.averaged_ranking import trapezoid_nodes
from bayescheck.analysis.groups.checks.lifts import Pairs
from bayescheck.analysis.groups.checks.ranking import NO_LOSS, stieltjes
from bayescheck.analysis.groups.contests.best import contenders, probes_among
from bayescheck.analysis.groups.contests.lifts import paired
from bayescheck.analysis.groups.contests.rivals import Rivals
from bayescheck.analysis.groups.distinct import Indices
from bayescheck.analysis.groups.joint import Contrast, Joint
from bayescheck.analysis.groups.rows import spread_of
from bayescheck.analysis.groups.structured.check_rows import PROBABILITY, TOLERANCE
from bayescheck.analysis.groups.structured.second import Discrepancies, quantile_gaps
from bayescheck.analysis.groups.table import Label
from bayescheck.analysis.verdicts import Check
from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import Groupwise

_CONTESTS, _CONTENDERS, _LIFTS = 5, 150, 12
_CELL_ERROR, _LEFT_OUT = 1e-4, 1e-5
_OF_A_RIVAL, _OF_A_LIFT = 60, 200
"""Distribution functions, at each point."""
_KNOWN = 0.05
"""Of the tolerances, where there is one scenario and so no sequence's error."""


@dataclass(frozen=True)
class ContestChecks:
    rivals: Rivals
    spreads: Array
    """Of the entries."""
    label: Label
    sign: int

    def of_best(self, printed: Array, reaches: Array, is_settled: bool) -> list[Check]:
        """`reaches` say how far towards the best each entry's interval goes."""
        rivals, (probability, tolerance) = self.rivals, self._tolerances
        some = (probes_among(rivals, x, self.spreads, _CONTESTS) for x in rivals.tiers)
        # A large contest is checked on stand-ins, chosen not only by the figures under test.
        contests, chances = np.concatenate(list(some)), printed[0].copy()
        for contest in contests[np.diff(rivals.cuts)[contests] > _CONTENDERS]:
            own = rivals.members(np.array([contest]))
            chances[own[np.argsort(-reaches[own])[: _CONTENDERS // 10]]] += 2 / _CONTENDERS
        fields = [contenders(rivals, np.array([x]), chances, _CONTENDERS) for x in contests]
        longest = max(len(entries) for entries, _ in fields)

        def gaps(which: Indices, count: int, seed: int) -> Array:
            found = np.zeros((2, longest, len(which)))
            for i, (entries, copies) in enumerate(fields[j] for j in which):
                units = probability, tolerance * (self.spreads[entries] + printed[1, entries])
                right = self._best(entries, copies, count, seed)
                for figure, unit in enumerate(units):
                    gap = (printed[figure, entries] - right[figure]) / unit
                    found[figure, : len(entries), i] = np.where(np.isnan(unit), 0, gap)
            return found.reshape(-1, len(which))

        def describe(place: int, contest: int, gap: str) -> str:
            entry = fields[contest][0][min(place, len(fields[contest][0]) - 1)]
            scope = self._scope(sum(len(entries) for entries, _ in fields))
            return f"{scope} a Stieltjes sum. The furthest is {self._name(entry)}, by {gap}."

        cost = longest * rivals.cost(np.concatenate([x for x, _ in fields]), _OF_A_RIVAL)
        held = Discrepancies.of(gaps, len(contests), cost, not rivals.is_exact)
        best = held[:longest].check("P(best)", ("prob_best",), probability, describe, is_settled)
        if np.isnan(printed[1]).all():
            return [best, NO_LOSS]
        covers = ("expected_loss",)
        return [
            best,
            held[longest:].check("expected loss", covers, tolerance, describe, is_settled),
        ]

    def of_lifts(
        self,
        printed: Array,
        baselines: Indices,
        contrast: Contrast,
        levels: Array,
        is_settled: bool,
    ) -> list[Check]:
        """`printed` has the quantiles, and then the chance of being the lower."""
        (probability, tolerance), given = self._tolerances, np.flatnonzero(baselines >= 0)
        entries = given[spread_of(printed[0, given], np.nan_to_num(self.spreads[given]), _LIFTS)]
        lifts = np.minimum(printed[:-1, entries], np.finfo(float).max)
        steps = tolerance * np.minimum(lifts[0] - lifts[1], lifts[2] - lifts[0]) / 4

        def gaps(which: Indices, count: int, seed: int) -> Array:
            both = np.append(entries[which], baselines[entries[which]])
            weights, groups, bases = paired(self.rivals.again(both, count, seed))

            def below(at: Array) -> Array:
                pairs = Pairs.of(groups, bases, at[:, None], contrast)[..., None]
                places, masses = trapezoid_nodes(pairs.averaged, 4 if self.rivals.is_exact else 1)
                return np.asarray(np.vecdot(np.vecdot(pairs.below(places), masses), weights))

            lower, upper = (
                np.array([*map(below, (lifts + way * steps)[:, which])]) for way in (-1, 1)
            )
            of_chance = (below(np.zeros(len(which))) - printed[-1, entries[which]]) / probability
            return np.vstack([quantile_gaps(lower, upper, levels[:, None], tolerance), of_chance])

        def describe(_: int, place: int, gap: str) -> str:
            scope = self._scope(
                len(entries) + len(np.unique(baselines[given])) * (len(entries) == len(given))
            )
            name = self._name(entries[place])
            return f"{scope} a second integral. The furthest is {name}, by {gap}."

        cost, name = self.rivals.cost(entries, _OF_A_LIFT), contrast.name
        held = Discrepancies.of(gaps, len(entries), cost, not self.rivals.is_exact)
        return [
            held[:-1].check(name, (name, f"{name}_interval"), tolerance, describe, is_settled),
            held[-1].check(
                "P(better)", ("prob_beats_baseline",), probability, describe, is_settled
            ),
        ]

    @property
    def _tolerances(self) -> tuple[float, float]:
        share = _KNOWN if self.rivals.is_exact else 1
        return share * PROBABILITY, share * TOLERANCE

    def _best(self, entries: Indices, copies: Array, count: int, seed: int) -> Array:
        weights, posteriors = self.rivals.again(entries, count, seed)
        if np.isnan(weights).any():
            return np.full((2, len(entries)), np.nan)
        joint = Joint(weights[0], lambda rows, nodes: cast(Groupwise, posteriors[rows][:, nodes]))
        share = self._tolerances[0] / PROBABILITY
        unit = np.fmin.reduce(self.spreads[entries], initial=np.inf)
        every, tail = np.arange(len(entries)), share * _LEFT_OUT / copies.sum()
        found, error = stieltjes(joint, every, copies, self.sign, unit, share * _CELL_ERROR, tail)
        return found if error < self._tolerances[0] else found * np.nan

    def _scope(self, count: int) -> str:
        if count >= len(self.rivals.rows):
            return "Every group was held to"
        return f"{count:,} groups, the hardest among them, were held to"

    def _name(self, entry: int) -> str:
        return repr(self.label(int(self.rivals.rows[entry])))
