"""The large terms of a pooled likelihood, group by group, for groups with huge counts.

Summed by kind, as a `Histogram` sums them, they grow with the counts and then cancel if the groups
are alike. At 1e12 trials that leaves noise of 1e-4 in the log, which no integral or optimiser can
get past. Paired within each group, they grow only with its distance from the population.
"""

from dataclasses import dataclass

import numpy as np

from bayescheck.models.columns import Array
from bayescheck.models.libraries import Tensor
from bayescheck.models.populations.histogram import LEAST_LOG

_HUGE = 1e8
"""Terms whose rounding, 1e-8 or more, begins to show in the place of a mode."""
_FEW_GROUPS, _MOST_GROUPS = 20, 5000
"""More than a few take longer than their histogram, so their terms must be as much the larger."""
_ALIKE = 10
"""Groups that scatter more than so many times their noise have a prior, and terms, the smaller."""
_NEAR = 0.01
"""Within this, six terms of the series of log(1 + t) - t keep twelve digits, in its slope too."""
_NONE = 1e-30
"""Stands for a count of 0, whose terms vanish."""


@dataclass(frozen=True)
class Deviances:
    x: Array
    """Each kind of outcome, one after another."""
    size: Array

    @classmethod
    def if_needed(
        cls, total: float, on_link: tuple[Array, Array], size: Array, *outcomes: Array
    ) -> Deviances | None:
        """`total` is the count that the terms grow to, and `on_link` is as a population has it."""
        (places, variances), count = on_link, len(size)
        if total < _HUGE or count > _MOST_GROUPS:
            return None
        scatter = np.mean((places - np.average(places, weights=1 / variances)) ** 2 / variances)
        if total / max(scatter / _ALIKE, 1) < _HUGE * max(count / _FEW_GROUPS, 1):
            return None
        return cls(np.maximum(np.hstack(outcomes), _NONE), size)

    def large_terms(self, log_c: Tensor, *log_as: Tensor) -> Tensor:
        """The sum of a log(q c / a) + x log(q size / x), where q = (a + x) / (c + size).

        There is one shape a for each kind of outcome, and c is the prior's own size.
        """
        import pytensor.tensor as pt

        x, size = self.x.reshape((len(log_as), self.size.shape[0])), self.size
        a, c = (pt.exp(pt.maximum(log, LEAST_LOG)) for log in (pt.stack(log_as)[:, None], log_c))
        excess = x * (c / (c + size)) - a * (size / (c + size))
        return (_term(a, excess, x / a, size / c) + _term(x, -excess, a / x, c / size)).sum()


def _term(count: Tensor, excess: Tensor, above: Tensor, below: Tensor) -> Tensor:
    """count log(1 + excess / count) - excess, where that ratio is also (1 + above) / (1 + below).

    The excesses of a pair cancel. Taking them off here cancels their rounding too.
    """
    import pytensor.tensor as pt

    share = excess / count
    t = pt.clip(share, -2 * _NEAR, 2 * _NEAR)
    series = -t * t * (1 / 2 - t * (1 / 3 - t * (1 / 4 - t * (1 / 5 - t * (1 / 6 - t / 7)))))
    return count * pt.switch(abs(share) < _NEAR, series, pt.log1p(above) - pt.log1p(below) - share)
