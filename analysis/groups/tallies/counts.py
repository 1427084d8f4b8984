"""Successes in trials, or counts over an exposure.

Where a group's rows scatter, the variance of its pooled rate is the sandwich estimate. Its counts
are divided by that over the plain variance (the design effect), and the usual model is then used.
"""

from dataclasses import dataclass

import numpy as np

from bayescheck.analysis.groups.table import Groups, Label
from bayescheck.analysis.groups.tallies.design_effects import RATES, Rows
from bayescheck.analysis.groups.tallies.tally import Layout, Tally, widened
from bayescheck.models.columns import Array, Columns
from bayescheck.models.moments import Reduction
from bayescheck.models.parameters import UNIT


@dataclass(frozen=True)
class Counts(Layout):
    @property
    def reduction(self) -> Reduction:
        return Reduction(self._addends, () if self.independent else (RATES,))

    def tally(self, sums: Columns, label: Label) -> Tally:
        x, size, fields = sums["x"], sums["size"], self.population.fields
        observed = dict(zip(fields, (x, size), strict=True)) | {"raw": self.population.raw(x, size)}
        plain = Tally(Groups(self.population, x, size, label), observed)
        if self.independent or sums["rows"].max() == 1:
            return plain
        binomial = self.population.distribution.support == UNIT
        worth = _worth(x, size, Rows(sums, binomial).design_effects(), binomial)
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
        return {**sums, "cubes": squares * size, **RATES.of_rows(RATES.centre(sums), squares)}


def _worth(x: Array, size: Array, effects: Array, binomial: bool) -> Array:
    """The counts over their design effects: whole numbers, at as nearly the same rate as can be."""
    flipped = binomial & (x > size / 2)
    rarer = np.where(flipped, size - x, x)
    fewer = np.rint(rarer / effects)
    smaller = np.where(fewer > 0, size * (fewer / rarer), size / effects)
    smaller = np.maximum(np.rint(smaller), size > 0) if binomial else smaller
    return np.array([np.where(flipped, smaller - fewer, fewer), smaller])
