"""Sums over each group's rows that can be merged batch by batch, and that never cancel."""

from collections.abc import Callable
from dataclasses import dataclass
from math import comb

import numpy as np

from bayescheck.models.columns import Array, Columns


@dataclass(frozen=True)
class Central:
    """Sums of weight * (value - centre)^k, where the centre is the ratio of two plain sums."""

    name: str
    top: str
    bottom: str
    order: int = 2

    def of_rows(self, values: Array, weights: Array) -> Columns:
        """The sums about zero are kept too, for a check on the merging."""
        sums = {self.column(k): np.zeros(len(values)) for k in range(1, self.order + 1)}
        sums[self.column("plain 1")] = weights * values
        sums[self.column("plain 2")] = weights * values**2
        return sums | {self.column(0): weights}

    def column(self, k: int | str) -> str:
        return f"{self.name} {k}"

    def centre(self, sums: Columns) -> Array:
        top, bottom = sums[self.top], sums[self.bottom]
        return np.divide(top, bottom, out=np.zeros(len(top)), where=bottom > 0)

    def about(self, sums: Columns, centre: Array) -> Columns:
        """The same sums about another centre, by the binomial theorem."""
        shift, moved = self.centre(sums) - centre, {}
        for k in range(1, self.order + 1):
            total = sums[self.column(0)]
            for j in range(1, k + 1):
                total = total * shift + comb(k, j) * sums[self.column(j)]
            moved[self.column(k)] = total
        return moved


@dataclass(frozen=True)
class Reduction:
    """How rows become one line for each group."""

    addends: Callable[[Columns], Columns] = dict
    """From validated rows, the columns to sum."""
    moments: tuple[Central, ...] = ()
    """Those among them that move with their group's centre."""

    def merged(self, parts: Columns, groups: Array) -> dict[str, Array]:
        """The sums of the parts that `groups` gives the same number."""
        moving = {m.column(k) for m in self.moments for k in range(1, m.order + 1)}
        sums = {name: np.bincount(groups, x) for name, x in parts.items() if name not in moving}
        for moments in self.moments:
            moved = moments.about(parts, moments.centre(sums)[groups])
            sums |= {name: np.bincount(groups, x) for name, x in moved.items()}
        return {name: np.asarray(x, np.float64) for name, x in sums.items()}
