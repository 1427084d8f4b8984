"""Whether rows scatter more than their own noise allows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtr, chdtrc, chdtri

from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import Numbers

type Mask = NDArray[np.bool_]

_TOGETHER = 0.05
"""How often a table of plain noise is widened. Any lower, and mild scatter names false winners."""
_ALONE = 0.001
"""How often one of its groups stands out by chance."""
_CALM = 0.02
"""How often a group that scatters like the others is taken to be an exception."""
_FEWEST = 1.5
"""Degrees of freedom. One pair of rows would be widened wildly, so it has to stand out alone."""


@dataclass(frozen=True)
class Scatter:
    ratios: Array
    """Each group's scatter over what noise gives: under noise alone, chi-squared over `dof`."""
    dof: Array
    """0 where a group's rows cannot show any."""
    step: Numbers = 0.0
    """Half of the least by which whole numbers can move a ratio."""
    by_one_row: Numbers = 0.0
    """The chance that one row alone scatters so much, which chi-squared understates."""

    @cached_property
    def alone(self) -> Mask:
        """The groups whose own rows are evidence enough."""
        return np.asarray(self._chances + self.by_one_row < _ALONE / max(self._count, 1))

    @property
    def together(self) -> bool:
        """Whether the groups show it between them. No one group counts for much."""
        if (dof := self.dof.sum()) < _FEWEST:
            return False
        statistics, extreme = self.dof * self.ratios, self._chances < _ALONE
        statistics[extreme] = chdtri(self.dof[extreme], _ALONE)
        return bool(
            chdtrc(dof, max(statistics.sum() - np.max(self.dof * self.step), 0)) < _TOGETHER
        )

    def calm(self, expected: Array) -> Mask:
        """The groups that show noise alone, and clearly less than the table leads one to expect."""
        less = chdtr(self.dof, self.dof * (self.ratios + self.step) / expected)
        return np.asarray(
            (self.dof > 0) & (self._chances > _TOGETHER) & (less < _CALM / self._count)
        )

    @property
    def _count(self) -> int:
        return int(np.count_nonzero(self.dof))

    @cached_property
    def _chances(self) -> Array:
        excess = self.dof * np.maximum(self.ratios - self.step, 0)
        return np.where(self.dof > 0, chdtrc(self.dof, excess), 1)
