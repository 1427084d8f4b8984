"""Estimates with standard errors, which may be repeated."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr

from bayescheck.analysis.groups.table import Groups, Label
from bayescheck.analysis.groups.tallies.evidence import Scatter
from bayescheck.analysis.groups.tallies.measurements import VALUES, Samples, of_values
from bayescheck.analysis.groups.tallies.tally import Layout, Tally, widened
from bayescheck.models.columns import Array, Columns
from bayescheck.models.moments import Central, Reduction

_WEIGHTED = Central("weighted", "weighted x", "precision")
_BIASED = 0.02
"""How often weights that are unrelated to the estimates are taken to bias them."""
_ROUNDING = 1e-9
"""Relative: errors that differ by less than this give the same weights."""


@dataclass(frozen=True)
class Estimates(Layout):
    """Repeats are weighted by their precision, unless they disagree or the weights bias them."""

    @property
    def reduction(self) -> Reduction:
        return Reduction(self._addends, () if self.independent else (VALUES, _WEIGHTED))

    def tally(self, sums: Columns, label: Label) -> Tally:
        rows, x, errors = sums["rows"], _WEIGHTED.centre(sums), sums["precision"] ** -0.5
        if self.independent or rows.max() == 1 or not (chosen := _in_doubt(sums)).any():
            return self._tally(x, errors, rows, label)
        samples, wider = Samples({k: column[chosen] for k, column in sums.items()}), errors.copy()
        x[chosen], wider[chosen] = samples.means, np.maximum(samples.errors(), errors[chosen])
        noise = "their errors allow, or in step with those errors"
        remedy = "The estimate is then the plain mean; --rows independent weights by precision."
        caveat = widened(wider / errors, chosen, label, noise, remedy)
        tally = self._tally(x, wider, rows, label)
        return replace(tally, allowance={"widening": wider / errors}, caveats=(caveat,))

    def _tally(self, x: Array, errors: Array, rows: Array, label: Label) -> Tally:
        groups = Groups(self.population, x, errors, label, rows)
        return Tally(groups, {"estimate": x, "error": errors, "raw": x})

    def _addends(self, rows: Columns) -> Columns:
        values, variances = rows["values"], rows["errors"] ** 2
        sums = {"weighted x": values / variances, "precision": 1 / variances}
        if self.independent:
            return sums
        weighted = _WEIGHTED.of_rows(values, sums["precision"])
        return {**sums, **weighted, **of_values(rows), "variances": variances}


def _in_doubt(sums: Columns) -> Array:
    """The groups whose weighted mean is not to be trusted."""
    rows, means = sums["rows"], Samples(sums).means
    cochran = sums[_WEIGHTED.column(2)] - sums[_WEIGHTED.column(1)] ** 2 / sums["precision"]
    scatter = Scatter(cochran.clip(0) / np.maximum(rows - 1, 1), rows - 1)
    # Hausman's test. Skewed data give their low estimates small errors, in every group alike.
    of_plain = sums["variances"] / rows**2
    of_gap = of_plain - 1 / sums["precision"]
    uneven = of_gap > _ROUNDING * of_plain
    scores = (means - _WEIGHTED.centre(sums))[uneven] / np.sqrt(of_gap[uneven])
    biased = uneven.any() and 2 * ndtr(-abs(scores.sum()) / np.sqrt(len(scores))) < _BIASED
    return np.asarray(rows > 1) if biased or scatter.together else scatter.alone
