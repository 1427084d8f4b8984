"""Drawing a density: how far across, how high, and over which draws."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import Marginal
from bayescheck.render import style


def span(marginals: Sequence[Marginal], marks: Sequence[float] = ()) -> Array:
    """Points across the bulk, and out to any mark that is not too far beyond it."""
    ends = np.array(
        [marginal.ppf(np.array([2e-4, 0.25, 0.75, 1 - 2e-4])) for marginal in marginals]
    )
    reach = 6 * np.maximum(
        ends[:, 2] - ends[:, 1], [0.5 * (marginal.sd or 0) for marginal in marginals]
    )
    low, high = (
        np.maximum(ends[:, 0], ends[:, 1] - reach).min(),
        np.minimum(ends[:, 3], ends[:, 2] + reach).max(),
    )
    near = [mark for mark in marks if low - 4 * (high - low) < mark < high + 4 * (high - low)]
    low, high = min([low, *near]), max([high, *near])
    margin = 0.05 * (high - low)
    low = max(low - margin, min(marginal.support.lower for marginal in marginals))
    high = min(high + margin, max(marginal.support.upper for marginal in marginals))
    x = np.linspace(low, high, 500)
    x[[0, -1]] += np.array([1e-6, -1e-6]) * (high - low)
    grids = np.concatenate([marginal.grid() for marginal in marginals])
    return np.union1d(x, grids[(x[0] < grids) & (grids < x[-1])])


def ceiling(marginal: Marginal, x: Array, density: Array) -> float:
    """The top of the curve, unless that is a spike which would flatten everything else."""
    edges = np.linspace(x[0], x[-1], 61)
    return float(
        min(np.nanmax(density), 1.5 * (np.diff(marginal.cdf(edges)) / np.diff(edges)).max())
    )


def histogram(axes: Any, draws: Array, x: Array, label: str) -> None:
    counts, edges = np.histogram(draws, 40, (x[0], x[-1]))
    heights = counts / np.diff(edges) / draws.size
    axes.stairs(heights, edges, fill=True, color=style.PALE, label=label)
