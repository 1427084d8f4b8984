"""Groups with the same data have the same row, so each is worked out once."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bayescheck.models.columns import Array

type Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Distinct:
    first: Indices
    """One group for each distinct set of data."""
    inverse: Indices
    """Each group's place in `first`."""

    @classmethod
    def of(cls, x: Array, size: Array, *more: Array) -> Distinct:
        # One sort on a blend of the first two. What collides in it is only worked out twice.
        order = np.argsort(x * np.pi + size)
        changes = [np.diff(column[order]) != 0 for column in (x, size, *more)]
        new = np.append(True, np.any(changes, axis=0))
        inverse = np.empty_like(order)
        inverse[order] = np.cumsum(new) - 1
        return cls(np.minimum.reduceat(order, np.flatnonzero(new)), inverse)
