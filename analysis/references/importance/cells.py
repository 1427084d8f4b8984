"""Part the free coordinates into boxes, one around each peak."""

from collections.abc import Iterator, Sequence

import numpy as np

from bayescheck.analysis.density import Density
from bayescheck.analysis.optimum import Optimum
from bayescheck.analysis.references.importance.proposal import Component
from bayescheck.models.columns import Array
from bayescheck.models.posterior import everywhere

_PATH = 257


def cells_around(density: Density, peaks: Sequence[Optimum]) -> list[tuple[Optimum, int, Array]]:
    """Each peak, with the axis along which it was last parted from the others, and its cell."""
    points = np.array([peak.point for peak in peaks])
    widths = np.array([np.linalg.norm(Component.at(density, peak).root, axis=1) for peak in peaks])

    def parted(own: Array, axis: int, cell: Array) -> Iterator[tuple[Optimum, int, Array]]:
        if len(own) == 1:
            yield peaks[own[0]], axis, cell
            return
        order = own[np.argsort(points[own], axis=0)]
        places, spreads = (np.take_along_axis(x, order, axis=0) for x in (points, widths))
        gaps = np.diff(places, axis=0) / (spreads[1:] + spreads[:-1])
        rank, axis = map(int, np.unravel_index(gaps.argmax(), gaps.shape))
        below, above = points[order[rank : rank + 2, axis]]
        path = np.linspace(below, above, _PATH)[1:-1]
        lower, upper = cell.copy(), cell.copy()
        lower[1, axis] = upper[0, axis] = path[density.log(path).argmin(), axis]
        yield from parted(order[: rank + 1, axis], axis, lower)
        yield from parted(order[rank + 1 :, axis], axis, upper)

    return list(parted(np.arange(len(peaks)), 0, everywhere(density.size)))
