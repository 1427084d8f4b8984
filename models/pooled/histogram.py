"""Sums over many groups, reduced to a few dozen weighted terms.

Each term of a pooled likelihood is analytic in log x within pi of the real line, whatever the
hyperparameters. So on a stretch of x spanning a factor of 16, interpolation at 20 Chebyshev nodes
reproduces it to about 1e-13, and the groups' weights can be moved onto those nodes once.
"""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial import chebyshev

from bayescheck.models.columns import Array
from bayescheck.models.kernels import Tensor

_NODES = chebyshev.chebpts1(20)
_FROM_MOMENTS = np.linalg.inv(chebyshev.chebvander(_NODES, len(_NODES) - 1))
_STRETCH = np.log(16)


@dataclass(frozen=True)
class Histogram:
    x: Array
    weights: tuple[Array, ...]

    @classmethod
    def of(cls, x: Array, *weights: Array) -> "Histogram":
        """The first weight counts the groups. Zeros are left out: no term depends on them."""
        present = x > 0
        distinct, inverse = np.unique(x[present], return_inverse=True)
        totals = np.array(
            [
                np.bincount(inverse, w, len(distinct))
                for w in (None, *(w[present] for w in weights))
            ],
            dtype=float,
        )
        logs = np.log(distinct)
        count = int(np.ceil(np.ptp(logs) / _STRETCH)) if len(logs) else 0
        if len(logs) <= len(_NODES):
            return cls(distinct, tuple(totals))
        cuts = np.searchsorted(logs, np.linspace(logs[0], logs[-1], count + 1)[1:-1])
        places, moved = [], []
        for part in np.split(np.arange(len(logs)), cuts):
            if len(part) <= len(_NODES):
                places.append(distinct[part])
                moved.append(totals[:, part])
                continue
            low, half = logs[part[0]], np.ptp(logs[part]) / 2
            moments = totals[:, part] @ chebyshev.chebvander(
                (logs[part] - low) / half - 1, len(_NODES) - 1
            )
            places.append(np.exp(low + half * (_NODES + 1)))
            moved.append(moments @ _FROM_MOMENTS)
        return cls(np.hstack(places), tuple(np.hstack(moved)))

    def rising(self, log_a: Tensor) -> Tensor:
        """The sum of log Gamma(a + x) - log Gamma(a) - x log a, which tends to 0 as a grows.

        The plain difference cancels there, so Stirling's series takes over.
        """
        import pytensor.tensor as pt

        x, a = self.x, pt.exp(pt.minimum(log_a, 200))
        small, large = pt.switch(a < 100, a, 100), pt.switch(a < 100, 100, a)
        plain = pt.gammaln(small + x) - pt.gammaln(small) - x * log_a
        series = (
            (large + x - 0.5) * pt.log1p(x / large) - x + _stirling(large + x) - _stirling(large)
        )
        return (self.weights[0] * pt.switch(a < 100, plain, series)).sum()


def _stirling(z: Tensor) -> Tensor:
    w = 1 / z
    return w * (1 / 12 - w * w * (1 / 360 - w * w / 1260))
