"""Groups with the same data have the same row, so each is worked out once."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bayescheck.models.columns import Array

type Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Distinct:
    first: Indices
    """One group for each distinct (x, size)."""
    inverse: Indices
    """Each group's place in `first`."""

    @classmethod
    def of(cls, x: Array, size: Array) -> "Distinct":
        # One sort on a blend of the two. Pairs that collide in it are only worked out twice.
        order = np.argsort(x * np.pi + size)
        new = np.append(True, (np.diff(x[order]) != 0) | (np.diff(size[order]) != 0))
        inverse = np.empty_like(order)
        inverse[order] = np.cumsum(new) - 1
        return cls(np.minimum.reduceat(order, np.flatnonzero(new)), inverse)
