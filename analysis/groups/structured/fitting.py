"""The highest point of a structured population's likelihood, from which everything else starts."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayescheck.analysis.groups.rows import in_chunks
from bayescheck.models.columns import Array
from bayescheck.models.linear import frame_of
from bayescheck.models.populations.structured.likelihood import TableLikelihood
from bayescheck.models.populations.structured.structure import Hyperparameters, Structure
from bayescheck.models.populations.structured.table import GroupData

NODES_A_PARENT = 14
"""Typically. It measures the work in a likelihood."""

_FLAT_ENOUGH = 0.05
"""A slope in whitened coordinates, and so about that many sds from the peak."""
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
        """Of the information, as the spread of the units' slopes estimates it."""
        slopes = self.rows[:, 1:] * np.sqrt(self.data.unit_weights)[:, None]
        return np.linalg.qr(np.vstack([slopes, np.diag(1 / self.scales)]), mode="r")

    @cached_property
    def leverages(self) -> Array:
        """How much each unit's likelihood varies over the hyperparameters' posterior."""
        return np.asarray(np.square(self.rows[:, 1:] @ frame_of(self.root)).sum(axis=1))

    def climbed(self, most_steps: int) -> Fit:
        """By SciPy's BFGS. A slight pull to the start keeps a spread from running off to 0."""
        from scipy.optimize import minimize

        frame, weights = frame_of(self.root), self.data.unit_weights
        base, found = weights @ self.rows[:, 0], {bytes(8 * len(frame)): self.rows}

        def rows_of(z: Array) -> Array:
            if (key := (z + 0.0).tobytes()) not in found:
                found.clear()
                found[key] = rows_at(self.likelihood, self.point + frame @ z)
            return found[key]

        def loss(z: Array) -> tuple[float, Array]:
            total, pull = weights @ rows_of(z), frame @ z / self.scales
            if not np.isfinite(total).all():
                return np.inf, np.zeros(len(z))
            slope = (total[1:] - pull / self.scales) @ frame
            return base - total[0] + pull @ pull / 2, -slope

        options = {"gtol": _FLAT_ENOUGH, "maxiter": most_steps}
        z = minimize(loss, np.zeros(len(frame)), jac=True, method="BFGS", options=options).x
        return Fit(self.likelihood, self.point + frame @ z, rows_of(z), self.scales)


def work_in(likelihood: TableLikelihood) -> int:
    """The terms in one evaluation."""
    data = likelihood.data
    return len(data.x) * likelihood.structure.components * (NODES_A_PARENT if data.is_nested else 1)


def rows_at(likelihood: TableLikelihood, point: Array) -> Array:
    """On every core."""
    data, values = likelihood.data, likelihood.structure.space.to_values(point)
    count = len(data.unit_weights)

    def rows(units: Array) -> Array:
        part = data if len(units) == count else data.of_units(units)
        return likelihood.on(part).rows(values).T

    return in_chunks(rows, count, work_in(likelihood) // (_CHEAPER * count) + 1).T
