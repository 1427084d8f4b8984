"""A hierarchy's ranking and lifts, against the trapezoid rule over its hyperparameters.

The rule is refined on a few groups, and the coarsest that was as good for those is used for all.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product

import numpy as np

from bayescheck.analysis.groups.averaged_ranking import WIDEST, gaps, stand_ins, whole_contest
from bayescheck.analysis.groups.checks import ranking
from bayescheck.analysis.groups.checks.lifts import Pairs
from bayescheck.analysis.groups.checks.sample import turned
from bayescheck.analysis.groups.distinct import Indices
from bayescheck.analysis.groups.joint import AVERAGED, Contrast, Joint
from bayescheck.analysis.groups.refinement import Levels, refine
from bayescheck.analysis.groups.rows import Posteriors, in_chunks, spread_of
from bayescheck.analysis.groups.rule import Rule, Rules
from bayescheck.analysis.groups.skeleton import Skeleton
from bayescheck.analysis.verdicts import Check
from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import Groupwise
from bayescheck.models.parameters import REAL

_FIRST, _FINEST = 1, 6
"""Levels of the trapezoid rule. One node could agree with three by missing the same thing."""
_FINEST_INNER = 6
_MOST_LEVELS = 12
"""On all axes together."""
_SETTLED = 1 / 4
"""Of the tolerance: the most that halving a step may move a figure."""
_DROPPED = 1e-5
"""The share of a tail's probability, or of a mean, that is left out in the lightest nodes."""
_CELL_ERROR = AVERAGED.probability / 30
_LEFT_OUT = AVERAGED.probability / 100
"""Of all the groups' tails together."""
_PROBES = 40
"""The lifts on which the rule is refined."""
_ROUTE = "a second integration"


@dataclass(frozen=True)
class RankingCheck:
    rules: Rules
    posteriors: Posteriors
    """Of every group."""

    def check_best(
        self, columns: Mapping[str, Array], means: Array, spreads: Array, sign: int, settled: bool
    ) -> list[Check]:
        """`spreads` are the units of the rows' `means`, and `settled` is of the printed route."""
        assert self.posteriors.data is not None
        printed = np.array([columns["prob_best"], columns["expected_loss"]])
        first, inverse, copies = ranking.distinct(*self.posteriors.data)
        spreads = np.where(np.isnan(printed[1]), np.nan, spreads)
        unit = np.fmin.reduce(spreads + printed[1].clip(0), initial=np.inf)
        unit *= AVERAGED.spread / AVERAGED.probability
        chosen, counts = stand_ins(printed[0, first], copies)
        rows, tail = first[chosen], _LEFT_OUT / len(inverse)

        def summed(levels: Levels, which: Indices, copies: Array) -> tuple[Array, float]:
            joint = self._joint(self._heavier(self.rules(*levels), rows, spreads))
            return ranking.stieltjes(joint, which, copies, sign, unit, _CELL_ERROR, tail)

        def change(coarse: Array, fine: Array) -> float:
            return float(gaps(coarse, fine, counts, spreads[rows]).max() / _SETTLED)

        whole = len(rows) < len(first)
        probed = cache(lambda *levels: summed(levels, rows, counts))
        levels, error = _adequate(lambda *at: probed(*at)[0], change, 2, thrifty=whole)
        inner_errors = []

        def contest(which: Indices, copies: Array) -> Array:
            found, inner_error = summed(levels, first[which], copies) if whole else probed(*levels)
            inner_errors.append(inner_error)
            return found

        skeleton = Skeleton.of(turned(self.points[:, first]), WIDEST)
        # The printed figures show cheaply where patches must be small. They vouch for none.
        hints = np.nan_to_num(printed[:, first])
        skeleton = whole_contest(lambda which, _: hints[:, which], skeleton, copies, spreads)[0]
        found = whole_contest(contest, skeleton, copies, spreads)[1]
        error = max(error, inner_errors[-1] / AVERAGED.probability) if settled else np.inf
        best, loss = gaps(printed, found[:, inverse], np.ones(len(inverse)), spreads)
        # Each row's mean and loss must add up to the same: the mean of the best.
        tops = (sign * means + printed[1])[~np.isnan(spreads)]
        if len(tops):
            rounding = ranking.ROUNDING * (np.nanmax(np.abs(means)) + np.nanmax(printed[1]))
            loss = np.maximum(loss, (np.ptp(tops) - rounding) / (AVERAGED.probability * unit))
        return [
            _judged("P(best)", "prob_best", best, error, AVERAGED.probability),
            ranking.NO_LOSS
            if np.isnan(spreads).all()
            else _judged("expected loss", "expected_loss", loss, error, AVERAGED.spread),
        ]

    def below(
        self,
        baseline: int,
        contrast: Contrast,
        rows: Indices,
        lifts: Array,
        expected: Array,
        units: Array,
    ) -> tuple[Array, Array]:
        """Given its first two arguments, a `Below`."""

        def chances(which: Indices, within: int, across: int, inner: int) -> Array:
            rule = self.rules(within, across)
            joint = self._joint(rule.pruned(rule.weights / units.min(), _DROPPED))
            base = joint.of(np.array([baseline]))

            def compute(part: Indices) -> Array:
                some = which[part]
                pairs = Pairs.of(joint.of(rows[some]), base, lifts[some, None], contrast)[..., None]
                u, weights = trapezoid_nodes(pairs.averaged, inner)
                return np.asarray((pairs.below(u) * weights).sum(axis=-1) @ joint.weights)

            return in_chunks(compute, len(which), len(joint.weights) * _node_count(inner))

        assert self.posteriors.data is not None
        x, size = (column[rows] for column in self.posteriors.data)
        hardest = rows[spread_of(self.posteriors.population.raw(x, size), size, _PROBES // 4)]
        probes = np.flatnonzero(np.isin(rows, hardest) | (len(rows) <= _PROBES))
        probed = cache(lambda *levels: chances(probes, *levels))
        allowed = AVERAGED.probability * units

        def change(coarse: Array, fine: Array) -> float:
            # A gap far beyond the tolerance need only be known to the same share of itself.
            slack = np.maximum(allowed[probes], np.abs(coarse - expected[probes]))
            return float((np.abs(fine - coarse) / slack).max() / _SETTLED)

        whole = len(probes) < len(rows)
        levels, error = _adequate(probed, change, 3, thrifty=whole)
        return chances(np.arange(len(rows)), *levels) if whole else probed(*levels), error * allowed

    def typical(self) -> Groupwise:
        """The groups' posteriors at the rule's centre."""
        return self._joint(self.rules(0, 0)).of(np.arange(len(self.posteriors)))[:, 0]

    @cached_property
    def points(self) -> Array:
        return self.posteriors.points(self.rules(0, 0).heaviest)

    def _joint(self, rule: Rule) -> Joint:
        return Joint.pooled(self.posteriors, rule)

    def _heavier(self, rule: Rule, rows: Indices, spreads: Array) -> Rule:
        """Without the nodes that matter neither to a probability nor to these rows' means."""
        means = self._joint(rule).of(rows).mean
        shifts = np.abs(means - means[:, [rule.weights.argmax()]]) / spreads[rows, None]
        return rule.pruned(rule.weights * np.fmax.reduce(shifts, initial=1), _DROPPED)


def _adequate(
    figures: Callable[..., Array], change: Callable[[Array, Array], float], axes: int, thrifty: bool
) -> tuple[Levels, float]:
    """Levels at which the figures have settled, and their error as a share of the tolerance."""
    first, finest = (_FIRST, _FIRST, 0)[:axes], (_FINEST, _FINEST, _FINEST_INNER)[:axes]
    top, settled = refine(figures, change, first, finest, _MOST_LEVELS)
    if not settled:
        return top, np.inf
    candidates = (
        sorted(product(*(range(level + 1) for level in top)), key=sum) if thrifty else [top]
    )
    return next(c for c in candidates if change(figures(*c), figures(*top)) <= 1), _SETTLED


def _judged(name: str, figure: str, share: float, error: float, tolerance: float) -> Check:
    return ranking.judged(
        name, figure, np.array(share * tolerance), error * tolerance, _ROUTE, tolerance
    )


def _node_count(level: int) -> int:
    return int(12 * 2**level)


def trapezoid_nodes(groups: Groupwise, level: int) -> tuple[Array, Array]:
    """A trapezoid rule for each one's density, stretched by a sinh about its mode."""
    mode = groups.free_mode
    width = np.exp(-groups.free_logpdf(mode)) / np.sqrt(2 * np.pi)
    # However far a pile against a bound reaches, it ends within a factor of e or so.
    core = width if groups.support == REAL else np.minimum(width, 1)
    reach = width * (7 if groups.support == REAL else 7 + 40 * core)
    t = np.arcsinh(reach / (4 * core)) * np.linspace(-1, 1, _node_count(level))
    u = mode + 4 * core * np.sinh(t)
    weights = np.exp(groups.free_logpdf(u)) * np.cosh(t)
    return u, weights / weights.sum(axis=-1, keepdims=True)
