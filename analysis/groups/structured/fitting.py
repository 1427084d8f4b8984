"""The highest point of a structured population's likelihood, from which everything else starts."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from bayescheck.analysis.groups.rows import in_chunks
from bayescheck.models.columns import Array
from bayescheck.models.linear import frame_of
from bayescheck.models.populations.structured.likelihood import TableLikelihood
from bayescheck.models.populations.structured.structure import Hyperparameters, Structure
from bayescheck.models.populations.structured.table import GroupData

_FLAT_ENOUGH = 0.1
"""A slope in whitened coordinates, and so about that many sds from the peak."""
_PARENTS_A_PARAMETER = 6
_NUDGE = 1e-4
_CHEAPER = 8
"""Terms of the kernel that take as long as one distribution function."""


@dataclass(frozen=True)
class Fit:
    likelihood: TableLikelihood
    point: Array
    """In free coordinates."""
    rows: Array
    """Each unit's log likelihood there, and its slopes."""
    scales: Array
    """A large step in each coordinate."""

    @classmethod
    def at(cls, likelihood: TableLikelihood, point: Array, scales: Array) -> Fit:
        return cls(likelihood, point, rows_at(likelihood, point), scales)

    @property
    def structure(self) -> Structure:
        return self.likelihood.structure

    @property
    def data(self) -> GroupData:
        return self.likelihood.data

    @property
    def parts(self) -> Hyperparameters:
        return self.structure.split(self.structure.space.to_values(self.point))

    @cached_property
    def root(self) -> Array:
        """Of the information. The spread of the units' slopes estimates it, if they are many."""
        weights = self.data.unit_weights
        if self.data.is_nested and len(weights) < _PARENTS_A_PARAMETER * len(self.point):
            slopes = self._root_by_differences()
        else:
            slopes = self.rows[:, 1:] * np.sqrt(weights)[:, None]
        return np.linalg.qr(np.vstack([slopes, np.diag(1 / self.scales)]), mode="r")

    def _root_by_differences(self) -> Array:
        """Of minus the Hessian, with any upward bend turned down."""
        moved = self.point + np.diag(_NUDGE * self.scales)
        changes = [
            self.data.unit_weights @ (self.rows - rows_at(self.likelihood, x)) for x in moved
        ]
        bends = np.nan_to_num(np.array(changes)[:, 1:] * self.scales / _NUDGE)
        sizes, ways = np.linalg.eigh((bends + bends.T) / 2)
        return np.asarray((ways * np.sqrt(np.abs(sizes))).T / self.scales)

    @cached_property
    def leverages(self) -> Array:
        """How much each unit's likelihood varies over the hyperparameters' posterior."""
        return np.asarray(np.square(self.rows[:, 1:] @ frame_of(self.root)).sum(axis=1))

    def climbed(self, most_steps: int, flat: float = _FLAT_ENOUGH) -> Fit:
        """By SciPy's trust region method, on that information, until the slope is this `flat`. A
        slight pull to the start keeps a spread from running off to 0."""
        from scipy.optimize import minimize

        frame, weights = frame_of(self.root), self.data.unit_weights
        base = weights @ self.rows[:, 0]

        @lru_cache(3)
        def fit_at(*z: float) -> Fit:
            return Fit.at(self.likelihood, self.point + frame @ z, self.scales) if any(z) else self

        def loss(z: Array) -> tuple[float, Array]:
            total, pull = weights @ fit_at(*z).rows, frame @ z / self.scales
            if not np.isfinite(total).all():
                return np.inf, np.zeros(len(z))
            return base - total[0] + pull @ pull / 2, (pull / self.scales - total[1:]) @ frame

        def information(z: Array) -> Array:
            root = fit_at(*z).root @ frame
            return np.asarray(root.T @ root if np.isfinite(root).all() else np.eye(len(z)))

        start = np.zeros(len(frame))
        newton = loss(start)[1]
        reach = (
            np.linalg.norm(newton) / max(3 * np.abs(frame @ newton / self.scales).max(), 1) + flat
        )
        options = {
            "gtol": flat,
            "maxiter": most_steps,
            "initial_trust_radius": reach,
            "max_trust_radius": 1e3 * reach,
        }
        return fit_at(
            *minimize(
                loss, start, jac=True, hess=information, method="trust-exact", options=options
            ).x
        )


def rows_at(likelihood: TableLikelihood, point: Array) -> Array:
    """On every core."""
    data, values = likelihood.data, likelihood.structure.space.to_values(point)
    count = len(data.unit_weights)

    def rows(units: Array) -> Array:
        part = data if len(units) == count else data.of_units(units)
        return likelihood.on(part).rows(values).T

    return in_chunks(rows, count, likelihood.work // (_CHEAPER * count) + 1).T
