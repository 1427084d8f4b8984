"""One measurement a row. A group's data are its mean, and the standard error of that mean."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayescheck.analysis.groups.table import Groups, Label
from bayescheck.analysis.groups.tallies.tally import Layout, Tally
from bayescheck.analysis.groups.tallies.variances import least, shrunk, steadied
from bayescheck.models.columns import Array, Columns
from bayescheck.models.errors import InputError
from bayescheck.models.moments import Central, Reduction

VALUES = Central("values", "x", "size", order=4)

_FEWEST_FOR_A_POWER = 8
"""Groups, to show how the variance goes with the mean."""
_CLEAR = 2
"""Standard errors, of the correlation between the logs of the means and of the variances."""
_MOST_POWER = 2
"""That of a constant coefficient of variation."""


@dataclass(frozen=True)
class Measurements(Layout):
    @property
    def reduction(self) -> Reduction:
        return Reduction(of_values, (VALUES,))

    def tally(self, sums: Columns, label: Label) -> Tally:
        samples = Samples(sums)
        if not samples.variances.any():
            raise InputError(
                "No group has two different values, so nothing shows how uncertain a mean is. Give "
                "one measurement a row, standard errors with --errors, or counts with --exposure."
            )
        rows, means, errors = samples.rows, samples.means, samples.errors()
        observed = {"rows": rows, "estimate": means, "error": errors, "raw": means}
        groups = Groups(self.population, means, errors, label, rows, measured=True)
        return Tally(groups, observed, sds=np.sqrt(samples.variances))


def of_values(rows: Columns) -> Columns:
    values, ones = rows["values"], np.ones(len(rows["values"]))
    return {"x": values, "size": ones, **VALUES.of_rows(values, ones)}


@dataclass(frozen=True)
class Samples:
    """Each group's values, as far as their moments tell them."""

    sums: Columns

    @property
    def rows(self) -> Array:
        return self._moment(0)

    @cached_property
    def means(self) -> Array:
        """The first moment is what rounding left out."""
        return np.asarray(VALUES.centre(self.sums) + self._moment(1) / self.rows)

    @cached_property
    def variances(self) -> Array:
        """0 where the values are all alike."""
        squares = self._moment(2) - self._moment(1) ** 2 / self.rows
        alike = squares <= self.rows * np.spacing(np.abs(self.means)) ** 2
        return np.asarray(np.where(alike, 0, squares) / np.maximum(self.rows - 1, 1))

    def errors(self) -> Array:
        """Of the means. A variance from few rows, or heavy tails, leans on the other groups'."""
        if not self._known.any():
            return self.variances
        if power := self._power():
            return np.asarray(np.sqrt(self._going_as(power) / self.rows))
        return np.asarray(np.sqrt(steadied(self.variances, self.rows - 1, self._worth) / self.rows))

    def _power(self) -> float:
        """The power of the mean that the variance goes as, or 0 if it does not clearly rise."""
        if (count := self._known.sum()) < _FEWEST_FOR_A_POWER or not self.means.std():
            return 0.0
        logs = np.log([self._amounts[self._known], self.variances[self._known]])
        (of_means, between), (_, of_variances) = np.cov(logs)
        clear = between > _CLEAR * np.sqrt(of_means * of_variances / count)
        return float(min(between / of_means, _MOST_POWER)) if clear else 0.0

    def _going_as(self, power: float) -> Array:
        """Each variance at a smoothed mean, since a lucky row raises both the raw mean and it."""
        rows, known, unit = self.rows, self._known, self._amounts.mean()
        amounts, variances = self._amounts / unit, self.variances / unit**2
        ratios = steadied(np.where(known, variances / amounts**power, 0), rows - 1, self._worth)
        lowest = least(amounts, variances / rows)

        def at(means: Array) -> Array:
            # Few rows seldom hold the rare large value, so only the average variance is unbiased.
            shares = np.where(known, variances / ratios / np.maximum(means, lowest) ** power, 0)
            return np.asarray(ratios * means**power * max(shares[rows > 1].mean(), 1))

        return np.asarray(unit**2 * at(shrunk(amounts, lambda means: at(means) / rows)))

    @cached_property
    def _amounts(self) -> Array:
        """The means or, if some are not above 0, their distances from just below the least."""
        if self.means.min() >= 0 and self.means[self._known].all():
            return self.means
        return np.asarray(self.means - self.means.min() + self.means.std() / 10)

    @property
    def _worth(self) -> Array:
        """The degrees of freedom of Normal rows whose variance would be as accurate."""
        rows, known = self.rows, self._known
        each = rows * self._moment(4) / self._moment(2) ** 2
        kurtosis = np.fmax(np.average(each[known], weights=rows[known]), 3)
        return np.asarray(np.nan_to_num(2 * rows / (kurtosis - (rows - 3) / (rows - 1))))

    @property
    def _known(self) -> Array:
        return self.variances > 0

    def _moment(self, k: int) -> Array:
        return self.sums[VALUES.column(k)]
