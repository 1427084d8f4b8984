"""Successes in trials, or counts over an exposure.

Where a group's rows scatter, the variance of its pooled rate is the sandwich estimate. Its counts
are divided by that over the plain variance (the design effect), and the usual model is then used.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import pdtrc

from bayescheck.analysis.groups.table import Groups, Label
from bayescheck.analysis.groups.tallies.evidence import Mask, Scatter
from bayescheck.analysis.groups.tallies.tally import Layout, Tally, widened
from bayescheck.analysis.groups.tallies.variances import falling_root, least, shrunk, steadied
from bayescheck.models.columns import Array, Columns
from bayescheck.models.moments import Central, Reduction
from bayescheck.models.parameters import UNIT

_RATES = Central("rates", "x", "size")
"""Weighted by size squared, so that the second is the sum of the rows' squared residuals."""
_LOPSIDED = 1e-6
"""Where all but one row hold less than this share, rounding is all that is left of a scatter."""
_NO_VARIATION = 1e-30


@dataclass(frozen=True)
class Counts(Layout):
    @property
    def reduction(self) -> Reduction:
        return Reduction(self._addends, () if self.independent else (_RATES,))

    def tally(self, sums: Columns, label: Label) -> Tally:
        x, size, fields = sums["x"], sums["size"], self.population.fields
        observed = dict(zip(fields, (x, size), strict=True)) | {"raw": self.population.raw(x, size)}
        plain = Tally(Groups(self.population, x, size, label), observed)
        if self.independent or sums["rows"].max() == 1:
            return plain
        binomial = self.population.distribution.support == UNIT
        worth = _worth(x, size, _Rows(sums, binomial).design_effects(), binomial)
        if not (changed := worth[1] < size).any():
            return plain
        widening = np.sqrt(np.where(changed, size / worth[1], 1))
        allowance = {
            f"effective_{name}": column for name, column in zip(fields, worth, strict=True)
        }
        noise = f"{'binomial' if binomial else 'Poisson'} noise allows"
        caveat = widened(widening, changed, label, noise, "--rows independent ignores the scatter.")
        groups = Groups(self.population, worth[0], worth[1], label)
        return Tally(groups, observed, {"widening": widening} | allowance, (caveat,))

    def _addends(self, rows: Columns) -> Columns:
        x, *given = (rows[role] for role in self.kinds)
        size = given[0] if given else np.ones(len(x))
        sums = {"x": x, "size": size}
        if self.independent:
            return sums
        squares = size * size
        return {**sums, "cubes": squares * size, **_RATES.of_rows(_RATES.centre(sums), squares)}


@dataclass(frozen=True)
class _Rows:
    """Each row's own rate is taken to vary about its group's, by a variance on the log or logit
    that the groups share. A group's own rows then say how far it departs from that."""

    sums: Columns
    binomial: bool

    def design_effects(self) -> Array:
        scatter, several = self._scatter, self.sums["rows"] > 1
        chosen = scatter.alone
        if scatter.together:
            expected = 1 + self._variation(scatter.dof > 0) * self._levers
            # A lone row is a user or a day like the others, unless most groups have only one.
            chosen = (several | (several.mean() >= 0.5)) & ~scatter.calm(expected)
            chosen &= self.sums["size"] > 0
        effects = np.ones(len(chosen))
        if (scatter.ratios * scatter.dof)[chosen].any():
            effects[chosen] = self._effects_of(chosen)
        return effects

    def _effects_of(self, chosen: Mask) -> Array:
        variation, size = self._variation(chosen), self.sums["size"][chosen]
        ratios = self._scatter.ratios / (1 + variation * self._levers)
        ratios = steadied(ratios[chosen], self._dense_dof[chosen])
        # A row of one trial cannot vary more than it does.
        row_size = size * self._shares[0][chosen] - self.binomial

        def noise(rates: Array) -> Array:
            return np.asarray(rates * (1 - self.binomial * rates))

        def at(rates: Array) -> Array:
            return np.asarray(np.maximum(ratios * (1 + variation * row_size * noise(rates)), 1))

        def variances(rates: Array) -> Array:
            return np.asarray(at(rates) * noise(rates) / size)

        raw = self.sums["x"][chosen] / size
        return at(np.fmax(shrunk(raw, variances), least(raw, variances(raw))))

    @cached_property
    def _scatter(self) -> Scatter:
        """The moments of the squared residuals are those given the group's total."""
        events, (second, third) = self._events, self._shares
        noise = self._variance * (1 - second)
        ratios = self.sums[_RATES.column(2)].clip(0) / noise
        variance = 2 * (1 - 1 / events) / self._dense_dof
        variance += 4 * (third - second**2).clip(0) / events / (1 - second) ** 2
        row = events * third / second
        by_one_row = pdtrc(row + np.sqrt((ratios - 1).clip(0) * noise) - 1, row) / second
        parts = ratios, 2 / variance, 1 / noise, by_one_row
        return Scatter(*np.where(self._dense_dof > 0, parts, 0))

    @cached_property
    def _dense_dof(self) -> Array:
        """One less than the rows if they are of one size, and fewer if not."""
        second, third = self._shares
        dof = np.clip(
            (1 - second) ** 2 / (second - 2 * third + second**2), 1, self.sums["rows"] - 1
        )
        return np.where((self._events > 1) & (1 - second > _LOPSIDED), dof, 0)

    @cached_property
    def _levers(self) -> Array:
        """What a unit of that variance adds to the scatter's ratio."""
        second, third = self._shares
        share = np.where(self._dense_dof > 0, (second - 2 * third + second**2) / (1 - second), 0)
        return np.asarray(np.fmax(self._variance * (share - self.binomial / self.sums["size"]), 0))

    def _variation(self, chosen: Mask) -> float:
        """The variance that makes the chosen groups' scatter most likely."""
        chosen = chosen & (self._levers > 0)
        ratios, dof, levers = (
            x[chosen] for x in (self._scatter.ratios, self._scatter.dof, self._levers)
        )

        def slope(variation: float) -> float:
            expected = 1 + variation * levers
            return float(np.sum(dof * levers * (ratios - expected) / expected**2))

        return falling_root(slope, _NO_VARIATION, np.max(ratios / levers, initial=_NO_VARIATION))

    @cached_property
    def _events(self) -> Array:
        """Of the rarer outcome."""
        x, size = self.sums["x"], self.sums["size"]
        return np.minimum(x, size - x) if self.binomial else x

    @cached_property
    def _variance(self) -> Array:
        """Of the total, under noise alone."""
        x, size = self.sums["x"], self.sums["size"]
        return x * (size - x) / np.maximum(size - 1, 1) if self.binomial else x

    @cached_property
    def _shares(self) -> tuple[Array, Array]:
        """The sums of the squares and of the cubes of the rows' shares of the size."""
        size = self.sums["size"]
        return self.sums[_RATES.column(0)] / size**2, self.sums["cubes"] / size**3


def _worth(x: Array, size: Array, effects: Array, binomial: bool) -> Array:
    """The counts over their design effects: whole numbers, at as nearly the same rate as can be."""
    flipped = binomial & (x > size / 2)
    rarer = np.where(flipped, size - x, x)
    fewer = np.rint(rarer / effects)
    smaller = np.where(fewer > 0, size * (fewer / rarer), size / effects)
    smaller = np.maximum(np.rint(smaller), size > 0) if binomial else smaller
    return np.array([np.where(flipped, smaller - fewer, fewer), smaller])
