"""Maxima and widths of log densities, by grids that shrink. Leading axes are separate problems."""

from collections.abc import Callable

import numpy as np

from truth.axes import Array

type Curve = Callable[[Array], Array]
type Surface = Callable[[Array, Array], Array]

ZOOM = np.linspace(0, 1, 9)  # each round keeps two of eight steps
ROUNDS = 16  # so a bracket shrinks by 4e9
MOST_PEAKS = 6  # more than any problem has; the rest are rounding on a plateau
DROP = 0.5  # a Normal's log density falls by this at one sd


def finite(values: Array) -> Array:
    """Overflow far out in a tail gives NaN or +inf where the density is 0."""
    return np.where(values < np.inf, values, -np.inf)


def maximum(f: Curve, grid: Array, rounds: int = ROUNDS) -> tuple[Array, Array]:
    """The place and height of the peak beside the highest point of a sorted grid."""
    for _ in range(rounds + 1):
        values = finite(f(grid))
        grid, best = np.broadcast_to(grid, values.shape), values.argmax(-1)[..., None]
        around = np.take_along_axis(
            grid, np.clip(best + np.arange(-1, 2), 0, grid.shape[-1] - 1), -1
        )
        left, place, right = around[..., :1], around[..., 1:2], around[..., 2:]
        # The best point stays on the grid, so a peak at a cliff's edge is never lost.
        grid = np.concatenate(
            [left + (place - left) * 2 * ZOOM[:4], place + (right - place) * 2 * ZOOM[:5]], -1
        )
    return place[..., 0], values.max(-1)


def joint_maximum(f: Surface, outer: Array, inner: Array, rounds: int) -> tuple[float, ...]:
    """The peak's two coordinates and its height, by the profile along the first."""

    def profile(first: Array) -> tuple[Array, Array]:
        return maximum(lambda second: f(first[..., None], second), inner, rounds)

    first, height = maximum(lambda first: profile(first)[1], outer, rounds)
    return float(first), float(profile(first)[0]), float(height)


def peaks(f: Curve, grid: Array) -> tuple[Array, Array]:
    """The places and heights of the local maxima that a sorted grid brackets."""
    values = np.r_[-np.inf, finite(f(grid)), -np.inf]
    (found,) = np.nonzero((values[1:-1] > values[:-2]) & (values[1:-1] >= values[2:]))
    found = found[np.argsort(-values[found + 1])[:MOST_PEAKS]]
    return maximum(f, grid[np.clip(found[:, None] + np.arange(-1, 2), 0, len(grid) - 1)])


def extent(f: Curve, place: Array, height: Array, steps: Array, drop: float) -> tuple[Array, ...]:
    """A peak's width on its steeper side, and how far left and right it takes to fall by `drop`."""
    widths, reaches = [], []
    for side in (-1, 1):
        fall = height[..., None] - finite(f(place[..., None] + side * steps))
        widths.append(steps[np.maximum((fall < DROP).cumprod(-1).sum(-1) - 1, 0)])
        last = ((fall < drop) * np.arange(1, len(steps) + 1)).max(-1)
        reaches.append(steps[np.minimum(last, len(steps) - 1)])
    return np.minimum(*widths), *reaches
