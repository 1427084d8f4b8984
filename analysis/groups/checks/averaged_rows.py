"""A hierarchy's rows and population prior, against a trapezoid rule that mixes SciPy's posteriors.

The rule is refined on a few groups. The rows that decide the rest are then tested on the coarsest
rule that was as good for those, and any that looks wrong gets a finer rule before it is blamed.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from itertools import product

import numpy as np

from bayescheck.analysis.density import Density
from bayescheck.analysis.groups.averaging import AveragedRows
from bayescheck.analysis.groups.checks.rows import ROW_FIGURES, check_update, distinct_rows, gaps
from bayescheck.analysis.groups.checks.sample import deciding_rows
from bayescheck.analysis.groups.checks.trapezoid import FAR, trapezoid
from bayescheck.analysis.groups.distinct import Indices
from bayescheck.analysis.groups.population_prior import CENTRAL
from bayescheck.analysis.groups.rows import COLUMNS, TOLERANCE, Posteriors, in_chunks, spreads
from bayescheck.analysis.groups.rule import Rule, Rules
from bayescheck.analysis.groups.table import Groups
from bayescheck.analysis.references.quadrature.grid import Quadrature
from bayescheck.analysis.references.summaries import Interval
from bayescheck.analysis.verdicts import Check, Verdict
from bayescheck.models.columns import Array

type Levels = tuple[int, int]

_PROBES = 10
"""The groups on which the rule is refined: six extremes, and some ordinary ones."""
_SETTLED = TOLERANCE / 5
"""The most that halving either step may move a gap."""
_ADEQUATE = TOLERANCE / 10
"""The most that a coarser rule may differ from the settled one on the probes."""
_CLEAR = TOLERANCE / 2
"""A gap that passes on the coarser rule. The other half is for the errors above."""
_MASS_TOLERANCE = 1e-3
"""In the log integral. A rule that is further from the quadrature's has yet to find some mass."""
_DROPPED = 1e-5
"""The share of a tail's probability, or of a moment, that is left out in the lightest nodes."""
_CDF_ROUNDING = 1e-13
"""The rounding in a sum of many distribution functions."""
_FIRST_LEVELS = (2, 2)
"""Steps of one scale. Coarser rules could agree with each other by missing the same thing."""
_MOST_LEVELS = 14
"""On both axes together: about a million nodes."""
_MOST_ROUNDS = 8
"""Of giving doubtful rows a finer rule. One or two clear them unless something is amiss."""
_IQR = 1.349
"""Of a standard Normal."""


@dataclass(frozen=True)
class Finding:
    """The figure that is furthest from the rule's."""

    column: int
    row: int
    gap: float
    error: float
    converged: bool

    def verdict(self, other_converged: bool) -> Verdict:
        if self.converged and self.gap + self.error <= TOLERANCE:
            return Verdict.AGREE
        if self.converged and other_converged and self.gap - self.error > TOLERANCE:
            return Verdict.DISAGREE
        return Verdict.INCONCLUSIVE

    def doubt(self, other_converged: bool) -> str:
        """For the end of a check's detail."""
        if not self.converged:
            return " That integration did not converge."
        if self.verdict(other_converged) is Verdict.INCONCLUSIVE and not other_converged:
            return " The first integration did not converge."
        return ""


@np.errstate(all="ignore")
def check_averaged_rows(
    groups: Groups,
    rules: Rules,
    quadrature: Quadrature,
    printed: AveragedRows,
    interval: Interval,
) -> list[Check]:
    """The quadrature lends only the mass that there is to find."""
    which = distinct_rows(groups, printed.table)
    table = printed.table[:, which]
    withheld = np.isnan(table) & np.array([[True], [True], [False], [False]])
    posteriors = Posteriors.of(groups, which)
    found = _Rows(rules, quadrature.log_integral, posteriors, table, withheld, interval).run()
    subject = f"the {COLUMNS[found.column]} of {groups.label(which[found.row])!r}"
    rows = _check("rows", "Every row", subject, found, printed.table_settled, ROW_FIGURES)

    twin = printed.prior.to_scipy()
    row = np.array([twin.mean(), twin.std(), *twin.ppf(CENTRAL.tails)])[:, None]
    unmatched = np.array([[False], [False], [True], [True]]) ^ (printed.matched == "quantiles")
    row[unmatched] = np.nan
    new_group = Posteriors(groups.population)
    found = _Rows(rules, quadrature.log_integral, new_group, row, unmatched, CENTRAL).run()
    prior = _check(
        "population",
        "The population prior",
        f"its {COLUMNS[found.column]}",
        found,
        printed.prior_settled,
        ("population_prior",),
    )
    # The update is tested under a prior that the rule mixes, not under the one on trial.
    return [rows, prior, check_update(groups, groups.population.prior(*rules(0, 0).values[:, 0]))]


def second_rules(groups: Groups, density: Density, quadrature: Quadrature) -> Rules:
    """The quadrature lends only a centre, a scale and a reach, on the free coordinates."""
    low, median, high = np.array([m.free_ppf([0.25, 0.5, 0.75]) for m in quadrature.marginals]).T
    peak, scale = quadrature.peaks[0], (high - low) / _IQR
    # However wide a vague prior is in the log, the data act on it within a factor of e or so.
    scale = np.where(density.space.curved, np.minimum(scale, 1), scale)
    reach = np.array([np.ptp(marginal.edges) for marginal in quadrature.marginals])
    if not all(groups.population.distribution.support.bounded):  # a moment may diverge further out
        reach = np.where(density.space.curved, np.maximum(reach, FAR), reach)
    return trapezoid(density, median if peak.on_edge else peak.point, scale, reach)


def _check(
    name: str, what: str, worst: str, found: Finding, settled: bool, covers: tuple[str, ...]
) -> Check:
    detail = (
        f"{what} was held to a second integration. The furthest is {worst}, by {found.gap:.2g} of "
        f"its spread.{found.doubt(settled)}"
    )
    return Check(name, found.verdict(settled), detail, covers, found.gap, TOLERANCE)


@dataclass(frozen=True)
class Trial(ABC):
    """Some figures of every group, held to rules that are as fine as each group needs."""

    rules: Rules
    log_integral: float
    posteriors: Posteriors

    @abstractmethod
    def pruned(self, levels: Levels, probes: Indices) -> Rule:
        """Without the nodes that do not matter."""

    @abstractmethod
    def gaps(self, rule: Rule, rows: Indices) -> Array:
        """Figure by group, in units of which `TOLERANCE` is allowed."""

    @abstractmethod
    def printed(self) -> tuple[Array, Array | float]:
        """Figure by group, and those units."""

    def run(self, probes: Indices | None = None) -> Finding:
        """The rule is first refined on `probes`, or else on the extreme groups."""
        probes = self.posteriors.extremes(_PROBES) if probes is None else probes
        points, (figures, units) = self.posteriors.points(self.rules(0, 0).heaviest), self.printed()
        rows = deciding_rows(points, figures, _ADEQUATE * units)
        found = self._on(rows, probes)
        if len(rows) < len(self.posteriors) and _CLEAR < found.gap <= TOLERANCE:
            return self._on(np.arange(len(self.posteriors)), probes)  # too close to infer the rest
        return found

    def _on(self, pending: Indices, probes: Indices) -> Finding:
        levels, findings = _FIRST_LEVELS, []
        for count in range(_MOST_ROUNDS):
            probed = self._probed(probes)
            levels, found = self._settle(probed, probes, levels)
            if found.converged and found.verdict(True) is not Verdict.AGREE:
                levels, found = self._settle(probed, probes, (levels[0] + 1, levels[1] + 1))
            if found.verdict(True) is not Verdict.AGREE:
                return found
            findings.append(found)
            pending = np.setdiff1d(pending, probes, assume_unique=True)
            if len(pending):
                rule = self._coarsest(probed, probes, levels) if count == 0 else levels
                sizes = np.abs(self.gaps(self.pruned(rule, probes), pending))
                clear = sizes.max(axis=0) <= _CLEAR
                findings.append(_furthest(np.where(clear, sizes, 0), 0 * sizes[:, :1], pending))
                probes = pending[~clear][np.argsort(-sizes.max(axis=0)[~clear])[:_PROBES]]
                pending = pending[~clear]
            if not len(pending):
                return max(findings, key=lambda finding: finding.gap)
        return replace(found, converged=False)

    def _probed(self, probes: Indices) -> Callable[[Levels], Array]:
        return cache(lambda levels: self.gaps(self.pruned(levels, probes), probes))

    def _settle(
        self, probed: Callable[[Levels], Array], probes: Indices, levels: Levels
    ) -> tuple[Levels, Finding]:
        """Halve each step for as long as that moves the probes' gaps."""
        while True:
            first, second = levels
            coarse = probed(levels)
            changes = np.array([probed((first + 1, second)), probed((first, second + 1))]) - coarse
            # A gap far beyond the tolerance need only be known to the same share of itself.
            allowed = _SETTLED * np.maximum(np.abs(coarse) / TOLERANCE, 1)
            moving = ~(np.abs(changes) <= allowed).all(axis=(1, 2))
            if not moving.any():
                moving |= (
                    abs(self.rules(*levels).log_integral - self.log_integral) > _MASS_TOLERANCE
                )
            if not moving.any() or first + second + moving.sum() >= _MOST_LEVELS:
                sizes, errors = np.abs(coarse + changes.sum(axis=0)), np.abs(changes).sum(axis=0)
                return levels, replace(_furthest(sizes, errors, probes), converged=not moving.any())
            levels = first + int(moving[0]), second + int(moving[1])

    def _coarsest(self, probed: Callable[[Levels], Array], probes: Indices, top: Levels) -> Levels:
        candidates = sorted(product(range(top[0] + 1), range(top[1] + 1)), key=sum)
        return next(c for c in candidates if np.abs(probed(c) - probed(top)).max() <= _ADEQUATE)


@dataclass(frozen=True)
class _Rows(Trial):
    table: Array
    skipped: Array
    """The figures that are not printed."""
    interval: Interval

    def printed(self) -> tuple[Array, Array]:
        return self.table, spreads(self.table, self.interval)

    def pruned(self, levels: Levels, probes: Indices) -> Rule:
        """Without the nodes that matter neither to a tail nor to the probes' moments."""
        rule, table = self.rules(*levels), self.table[:, probes]
        each = self.posteriors[probes].given(self.posteriors.population.prior(*rule.values))
        units = spreads(table, self.interval)[..., None]
        shifts = np.abs(each.mean - table[0][:, None])
        moments = np.array([shifts / units[0], (np.hypot(shifts, each.sd) / units[1]) ** 2])
        moments = moments[~self.skipped[:2, probes]].max(axis=0, initial=0)
        return rule.pruned(rule.weights * np.fmax(moments, 1 / self.interval.tails[0]), _DROPPED)

    def gaps(self, rule: Rule, rows: Indices) -> Array:
        priors = self.posteriors.population.prior(*rule.values)

        def compare(part: Indices) -> Array:
            parts, printed = self.posteriors[rows[part]].given(priors), self.table[:, rows[part]]
            return gaps(parts, rule.weights, printed, self.interval, TOLERANCE, _CDF_ROUNDING)

        found = in_chunks(compare, len(rows), len(rule.weights))
        # A figure that is no number is off by a whole spread, on any rule.
        found = np.where(np.isfinite(self.table[:, rows]), found, 1)
        return np.where(self.skipped[:, rows], 0, found)


def _furthest(sizes: Array, errors: Array, rows: Indices) -> Finding:
    errors = np.broadcast_to(errors, sizes.shape)
    column, row = np.unravel_index((sizes + errors).argmax(), sizes.shape)
    gap, error = float(sizes[column, row]), float(errors[column, row])
    return Finding(int(column), int(rows[row]), gap, error, True)
