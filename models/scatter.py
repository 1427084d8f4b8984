"""Several columns' means and cross-products, in a form that streams and keeps its digits.

The cross-products are kept as a triangular root, by QR: forming them would square the condition
number, which on Longley's data is already 5e9.
"""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from bayescheck.models.columns import Array
from bayescheck.models.families.statistics import Totals

_BLOCK_ROWS = 4096
"""So many stay in the processor's cache."""
_COLLINEAR = 1e-7
"""Of a column's spread, as in R. Less is what rounding to seven digits leaves of a copy."""
_ROUNDING = 1e-14
"""Of a column's size."""


@dataclass(frozen=True)
class Scatter(Totals):
    means: Array = field(default_factory=lambda: np.empty(0))
    root: Array = field(default_factory=lambda: np.empty((0, 0)))
    """root.T @ root are the sums of products of deviations from the means."""

    @classmethod
    def of(cls, table: Array, weights: Array | None = None) -> Self:
        n = float(len(table) if weights is None else weights.sum())
        if not n:
            return cls(means=np.zeros(table.shape[1]), root=np.zeros((table.shape[1],) * 2))
        shares = np.full(len(table), 1 / n) if weights is None else weights / n
        deviations = np.subtract(table, table[0], order="F")  # a constant has none at all
        deviations -= (shift := shares @ deviations)
        if weights is not None:
            deviations *= np.sqrt(weights)[:, None]
        size = max(_BLOCK_ROWS, 20 * table.shape[1])
        blocks = [_upper(deviations[i : i + size]) for i in range(0, len(table), size)]
        return cls(n, means=table[0] + shift, root=_upper(np.vstack(blocks)))

    def __add__(self, other: Self) -> Self:
        n, gap = self.n + other.n, other.means - self.means
        between = np.sqrt(self.n * other.n / (n or 1.0)) * gap
        return type(self)(
            n,
            log_base=self.log_base + other.log_base,
            means=self.means + gap * (other.n / (n or 1.0)),
            root=_upper(np.vstack([self.root, other.root, between])),
        )

    def columns(self, places: Array) -> Self:
        """Place -1 stands for a column of zeros."""
        root = np.pad(self.root, ((0, 0), (0, 1)))[:, places]
        means = np.append(self.means, 0)[places]
        return type(self)(self.n, log_base=self.log_base, means=means, root=_upper(root))

    @property
    def rows(self) -> Array:
        """A few that have the same sums of products as the table."""
        return np.vstack([np.sqrt(self.n) * self.means, self.root])

    @property
    def sds(self) -> Array:
        return np.asarray(np.linalg.norm(self.root, axis=0) / np.sqrt(self.n))

    def first_dependent(self, tolerance: float = _COLLINEAR) -> list[int]:
        """The first column that is a combination of earlier ones, and then those. Or nothing."""
        upper = _upper(self.rows)
        sizes, spreads = np.linalg.norm(upper, axis=0), np.linalg.norm(self.root, axis=0)
        is_dependent = np.abs(np.diag(upper)) <= tolerance * spreads + _ROUNDING * sizes
        if not is_dependent.any():
            return []
        i = int(is_dependent.argmax())
        parts = np.abs(np.linalg.solve(upper[:i, :i], upper[:i, i])) * sizes[:i]
        return [i, *np.flatnonzero(parts > 10 * _COLLINEAR * (spreads[i] or sizes[i])).tolist()]


def _upper(rows: Array) -> Array:
    """Square, however few the rows."""
    upper = np.linalg.qr(rows, mode="r")
    return np.pad(upper, ((0, rows.shape[1] - len(upper)), (0, 0)))
