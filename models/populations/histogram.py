"""Sums over many groups, reduced to a few dozen weighted terms.

Each term of a pooled likelihood is analytic in log x within pi of the real line, whatever the
hyperparameters. So on a stretch of x spanning a factor of 16, interpolation at 20 Chebyshev nodes
reproduces it to about 1e-13, and the groups' weights can be moved onto those nodes once.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import chebyshev

from bayescheck.models.columns import Array
from bayescheck.models.libraries import Tensor

NO_SPREAD = 70.0
"""The log concentration beyond which groups are alike to the last digit."""
LEAST_LOG = -300.0
"""Of a shape. Its square is still a float."""

_NODES = chebyshev.chebpts1(20)
_FROM_MOMENTS = np.linalg.inv(chebyshev.chebvander(_NODES, len(_NODES) - 1))
_STRETCH = np.log(16)


@dataclass(frozen=True)
class Histogram:
    x: Array
    weights: tuple[Array, ...]

    @classmethod
    def of(cls, x: Array, *weights: Array) -> Histogram:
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

    @classmethod
    def stacked(cls, parts: Sequence[Histogram], signs: Sequence[int]) -> Histogram:
        """Rows of equal length, so that one short graph serves them all and compiles quickly."""
        length = max(len(part.x) for part in parts)
        x = [np.pad(part.x, (0, length - len(part.x)), constant_values=1) for part in parts]
        weights = [np.pad(part.weights[0], (0, length - len(part.x))) for part in parts]
        return cls(
            np.hstack(x), (np.hstack([sign * w for sign, w in zip(signs, weights, strict=True)]),)
        )

    def rising(self, *log_as: Tensor, large_terms: bool = True) -> Tensor:
        """The sum of log Gamma(a + x) - log Gamma(a), up to a constant; one a for each row.

        The plain difference cancels when either a or x is large. This is Stirling's form of
        -log Beta(a, x), whose terms grow only with the smaller of the two. Those
        that do grow can be left out, for `Deviances` to supply.
        """
        import pytensor.tensor as pt

        shape = len(log_as), self.x.shape[0] // len(log_as)
        x, weights, log_a = (
            self.x.reshape(shape),
            self.weights[0].reshape(shape),
            pt.stack(log_as)[:, None],
        )
        a = pt.exp(pt.maximum(log_a, LEAST_LOG))
        main = pt.minimum(log_a - LEAST_LOG, 0) - pt.log1p(x / a) / 2  # a line below that floor
        if large_terms:
            main += a * pt.log1p(x / a) + x * pt.log1p(a / x)
        # The last term is the same all along a row, and costs as much as all the others.
        shared = weights.sum(axis=1) * _remainder(a[:, 0])
        return (weights * (main + _remainder(a + x))).sum() - shared.sum()


def _remainder(z: Tensor) -> Tensor:
    """What Stirling's formula leaves of log Gamma(z)."""
    import pytensor.tensor as pt

    small, w = pt.switch(z < 100, z, 100), 1 / pt.switch(z < 100, 100, z)
    exact = pt.gammaln(small) - (small - 0.5) * pt.log(small) + small - np.log(2 * np.pi) / 2
    return pt.switch(z < 100, exact, w * (1 / 12 - w * w * (1 / 360 - w * w / 1260)))
