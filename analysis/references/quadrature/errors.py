"""How far a grid of panels may be from the mass and the moments that it integrates."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import inf

import numpy as np

from bayescheck.analysis.references.quadrature.panels import ORDER, TO_SERIES, nodes_and_weights
from bayescheck.models.columns import Array
from bayescheck.models.parameters import ROUNDS_TO_BOUND, Support

_ESCAPING = 0.9
"""If the ends promise this share of the mass again, the integral has no limit."""


@dataclass(frozen=True)
class Weighting:
    """A grid's nodes, weighed by their part in the mass and in each moment."""

    supports: Sequence[Support]
    edges: Sequence[Array]
    masses: Array
    centre: Array
    tails: Sequence[tuple[float, float]]

    def marginal(self, axis: int) -> Array:
        return _along(self.masses, axis).sum(axis=0)

    def of_everything(self, axis: int) -> tuple[Array, Array, Array]:
        """Each panel's error and share, and the share beyond each end."""
        errors, shares, ends = self._errors(self._all_shares, axis)
        return errors, shares, ends / self._margins(axis, self._highest(axis))

    def escapes(self) -> bool:
        return any(self._errors(self.masses, i)[2].sum() > _ESCAPING for i in self._axes)

    def trusted_orders(self, tolerance: float) -> tuple[list[int], float]:
        """For each axis, the highest moment that is within tolerance; and the error left."""
        total, orders = self._error(0, 0), []
        for axis in self._axes:
            errors = {k: self._error(axis, k) for k in range(1, self._highest(axis) + 1)}
            order = max((k for k in errors if errors[k] <= tolerance), default=0)
            orders.append(order)
            total += errors.get(order, 0.0)
        return orders, total

    def lost_at_bounds(self, heights: Array) -> float:
        """The mass that may lie where the density has stopped only because floats have."""
        lost = 0.0
        for axis in self._axes:
            nodes, weights = nodes_and_weights(self.edges[axis])
            alive = np.flatnonzero(np.isfinite(_along(heights, axis)).any(axis=0))
            line = self.marginal(axis) / weights
            sides = zip(self.supports[axis].bounded, alive[[0, -1]], strict=True)
            for bounded, last in sides:
                if bounded and 0 < last < len(nodes) - 1 and abs(nodes[last]) > ROUNDS_TO_BOUND:
                    lost += line[last] * abs(nodes[last])
        return lost

    @property
    def _axes(self) -> range:
        return range(self.masses.ndim)

    def _highest(self, axis: int) -> int:
        """The highest moment that exists, up to the variance."""
        return sum(min(self.tails[axis]) > order for order in (1, 2))

    @cached_property
    def _all_shares(self) -> Array:
        return np.asarray(self.masses + sum(self._shares(i, self._highest(i)) for i in self._axes))

    def _shares(self, axis: int, order: int) -> Array:
        support, nodes = self.supports[axis], nodes_and_weights(self.edges[axis])[0]
        distances = np.abs(support.to_value(nodes) - support.to_value(self.centre[axis]))
        distances /= distances.max() ** 0.5 or 1.0  # so that no square overflows
        shares = self.masses * distances.reshape(-1, *[1] * (self.masses.ndim - 1 - axis)) ** order
        return np.asarray(shares / (shares.sum() or 1.0))

    def _margins(self, axis: int, order: int) -> Array:
        """How narrowly a moment exists on each side: the narrower, the more lies far out."""
        return np.minimum(np.subtract(self.tails[axis], order), 1)

    def _error(self, axis: int, order: int) -> float:
        shares, total = self._shares(axis, order), 0.0
        for other in self._axes:
            errors, _, ends = self._errors(shares, other)
            if other == axis:
                margins = self._margins(axis, order)
                # A moment's tail is added from its power law, so only the misfit of that is error.
                misfit = np.fmin(self._misfit(axis) / margins, 1) if order else 1
                ends = ends / margins * misfit
            total += errors.sum() + ends.sum()
        return total

    def _misfit(self, axis: int) -> Array:
        """How far the decay across each end panel is from the tail index."""
        support, (nodes, weights) = self.supports[axis], nodes_and_weights(self.edges[axis])
        log_density = np.log(self.marginal(axis)) - np.log(weights) - support.log_jacobian(nodes)
        log_distance = np.log(np.abs(support.to_value(nodes) - support.to_value(self.centre[axis])))
        inner, outer = [ORDER - 1, -ORDER], [0, -1]
        rise = log_density[outer] - log_density[inner]
        slopes = rise / (log_distance[outer] - log_distance[inner])
        return np.asarray(np.nan_to_num(np.abs(slopes + 1 + self.tails[axis]), nan=inf, posinf=inf))

    def _errors(self, shares: Array, axis: int) -> tuple[Array, Array, Array]:
        edges = self.edges[axis]
        weights = nodes_and_weights(edges)[1]
        heights = _along(shares, axis) / weights
        last_terms = np.abs(heights.reshape(len(heights), -1, ORDER) @ TO_SERIES[:, -2:])
        errors = last_terms.sum(axis=(0, 2)) * np.diff(edges) / 2
        line = heights.sum(axis=0)
        ends = line[[0, -1]] * np.abs(edges[[0, -1]] - self.centre[axis])
        return errors, (line * weights).reshape(-1, ORDER).sum(axis=1), ends


def _along(grid: Array, axis: int) -> Array:
    """One row for each line of the grid in this direction."""
    return np.moveaxis(grid, axis, -1).reshape(-1, grid.shape[axis])
