"""Sums over each group's rows that can be merged batch by batch, and that never cancel."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate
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
        """A row is its own centre, so it has no sums about that. Those about zero are kept for
        a check on the merging."""
        first = weights * values
        plain = {self.column("plain 1"): first, self.column("plain 2"): first * values}
        return plain | {self.column(0): weights}

    @property
    def moving(self) -> list[str]:
        """The columns that change with the centre."""
        return [self.column(k) for k in range(1, self.order + 1)]

    def column(self, k: int | str) -> str:
        return f"{self.name} {k}"

    def centre(self, sums: Columns) -> Array:
        top, bottom = sums[self.top], sums[self.bottom]
        return top / (bottom if bottom.all() else np.where(bottom > 0, bottom, np.inf))

    def about(self, sums: Columns, centre: Array) -> Columns:
        """The same sums about another centre, by the binomial theorem."""
        shift, weights = self.centre(sums) - centre, sums[self.column(0)]
        if self.column(1) not in sums:  # Each is one row.
            terms = accumulate([weights * shift, *[shift] * (self.order - 1)], np.multiply)
            return dict(zip(self.moving, terms, strict=True))
        moved = {}
        for k in range(1, self.order + 1):
            total = weights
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

    def merged(self, parts: Sequence[tuple[Columns, Array]], count: int) -> dict[str, Array]:
        """Each part is some rows or earlier sums, and which of `count` groups each belongs to.

        They are added from first to last, so that the parts' sizes change no plain total.
        """
        moving = [name for moments in self.moments for name in moments.moving]
        plain = [name for name in parts[0][0] if name not in moving]
        sums = {name: np.zeros(count) for name in (*plain, *moving)}
        for name in plain:  # One total at a time stays in the processor's cache.
            for columns, groups in parts:
                np.add.at(sums[name], groups, columns[name])
        for moments in self.moments:
            centres = moments.centre(sums)
            for columns, groups in parts:
                for name, terms in moments.about(columns, centres.take(groups)).items():
                    np.add.at(sums[name], groups, terms)
        return sums
