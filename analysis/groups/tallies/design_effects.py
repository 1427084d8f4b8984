"""How many times the plain variance a group's pooled rate has, going by its rows' scatter."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import pdtrc

from bayescheck.analysis.groups.tallies.evidence import Mask, Scatter
from bayescheck.analysis.groups.tallies.variances import falling_root, least, shrunk, steadied
from bayescheck.models.columns import Array, Columns
from bayescheck.models.moments import Central

RATES = Central("rates", "x", "size")
"""Weighted by size squared, so that the second is the sum of the rows' squared residuals."""
_LOPSIDED = 1e-6
"""Where all but one row hold less than this share, rounding is all that is left of a scatter."""
_NO_VARIATION = 1e-30
"""Too little to move the largest count."""


@dataclass(frozen=True)
class Rows:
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
        expected, (second, third) = 1 + variation * self._levers, self._shares
        # Rates that vary as a Gamma's do have heavy tails, which make a scatter less accurate.
        heaviness = 3 * variation * (1 - 1 / expected) ** 2 * third**2 / second**3
        worth = 1 / (1 / self._dense_dof + heaviness)
        ratios = self._scatter.ratios / expected
        ratios = steadied(ratios[chosen], self._dense_dof[chosen], worth[chosen])
        # A row of one trial cannot vary more than it does.
        row_size = size * self._shares[0][chosen] - self.binomial

        def at(rates: Array) -> Array:
            effects = ratios * (1 + variation * row_size * self._excess(rates))
            return np.asarray(np.maximum(effects, 1))

        def variances(rates: Array) -> Array:
            return np.asarray(at(rates) * self._noise(rates) / size)

        raw = self.sums["x"][chosen] / size
        return at(np.fmax(shrunk(raw, variances), least(raw, variances(raw))))

    @cached_property
    def _scatter(self) -> Scatter:
        """The moments of the squared residuals are those given the group's total."""
        events, (second, third) = self._events, self._shares
        noise = self._variance * (1 - second)
        ratios = self.sums[RATES.column(2)].clip(0) / noise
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
        dof = (1 - second) ** 2 / (second - 2 * third + second**2)
        dof = np.clip(dof, 1, self.sums["rows"] - 1)
        return np.where((self._events > 1) & (1 - second > _LOPSIDED), dof, 0)

    @cached_property
    def _levers(self) -> Array:
        """What a unit of that variance adds to the scatter's ratio."""
        second, third = self._shares
        size = self.sums["size"]
        share = np.where(self._dense_dof > 0, (second - 2 * third + second**2) / (1 - second), 0)
        levers = self._excess(self.sums["x"] / size) * (size * share - self.binomial)
        return np.asarray(np.fmax(levers, 0))

    def _excess(self, rates: Array) -> Array:
        """What a unit of that variance adds to a row's, for each trial that the row has.

        Days tend to vary in proportion to the rate, and users to its root. This lies midway,
        but takes the wider of the two from twice the table's rate.
        """
        pooled = self.sums["x"].sum() / self.sums["size"].sum()
        noise = self._noise(rates)
        return np.asarray(np.sqrt(noise * np.maximum(self._noise(pooled), noise / 2)))

    def _noise(self, rates: Array) -> Array:
        """The variance of one trial, or of one unit of exposure."""
        return np.asarray(rates * (1 - self.binomial * rates))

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
        return self.sums[RATES.column(0)] / size**2, self.sums["cubes"] / size**3
