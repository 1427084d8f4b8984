"""The kernel, on a table's groups. Numba is imported when it is first needed."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy.special import softmax

from bayescheck.models.columns import Array
from bayescheck.models.libraries import Tensor
from bayescheck.models.parameters import POSITIVE, REAL, UNIT
from bayescheck.models.populations.structured.patch import Patch
from bayescheck.models.populations.structured.structure import Structure
from bayescheck.models.populations.structured.table import GroupData

if TYPE_CHECKING:
    from bayescheck.models.point import Point

_NODES_A_PARENT = 14
_FAMILIES = UNIT, POSITIVE, REAL
"""In the order of their codes in `marginals`."""


@dataclass(frozen=True)
class TableLikelihood:
    structure: Structure
    data: GroupData

    def on(self, data: GroupData) -> Self:
        return replace(self, data=data)

    def around(self, places: Array) -> tuple[Self, Array, Array]:
        """On these groups' parents alone, if there are any; those parents; and the new places."""
        if not self.data.is_nested:
            return self, places[:0], places
        parents = np.unique(self.data.owners[places])
        moved = np.searchsorted(self.data.members(parents), places)
        return self.on(self.data.of_units(parents)), parents, moved

    @property
    def work(self) -> int:
        """Roughly, the terms in one evaluation."""
        nodes = _NODES_A_PARENT if self.data.is_nested else 1
        return len(self.data.x) * self.structure.components * nodes

    def rows(self, values: Array) -> Array:
        """For each unit, the log likelihood and its slope in each free coordinate."""
        if self.data.is_nested:
            return np.asarray(_kernel().of_parents(*self._arguments(values), *self._parents)[0])
        return np.asarray(_kernel().of_groups(*self._arguments(values)))

    def spans(self, values: Array) -> Array:
        """The least and most that an effect can be, and a step that resolves it: each is parent by
        row of hyperparameters."""
        of_parents, parents = _kernel().of_parents, self._parents
        return np.array([of_parents(*self._arguments(row), *parents)[1] for row in values]).T

    def masses(self, values: Array, effects: Array) -> Array:
        """The effects' posterior on even grids: parent by row of hyperparameters by node."""
        grids = np.array(effects, order="C")
        logs = _kernel().at_effects(*self._arguments(values), *self._parents, grids)
        return np.asarray(softmax(logs, axis=-1))

    def memberships(self, values: Array, effects: Array) -> Array:
        """Given its parent's effects, each group's chance of each component, on a further axis."""
        if self.structure.components == 1:
            return np.ones((*effects.shape, 1))
        logs = _kernel().by_component(*self._arguments(values), np.array(effects, order="C"))
        return np.asarray(np.moveaxis(softmax(logs, axis=0), 0, -1))

    def packed(self, patch: Patch | None) -> Packed:
        data, space = self.data, self.structure.space
        bounds = [sum(support.bounded) for support in space.ranges]
        head = *self._layout, len(bounds), *data.design.shape, len(data.counts)
        table = data.x, data.size, data.weights, data.design.ravel(), data.copies, data.cuts
        return Packed(np.concatenate([head, bounds, *table, patch.numbers if patch else [0]]))

    @property
    def _layout(self) -> tuple[int, int]:
        return _FAMILIES.index(self.structure.link), self.structure.components

    @property
    def _parents(self) -> tuple[Array, Array]:
        return self.data.weights, self.data.cuts.astype(float)

    def _arguments(self, values: Array) -> tuple[Any, ...]:
        return (
            self._layout,
            np.array(values, order="C"),
            self.data.x,
            self.data.size,
            self.data.design,
        )


@dataclass(frozen=True)
class Packed:
    """For a PyMC model, as `operation` takes it."""

    numbers: Array
    anchor = ()

    def centred(self, *points: Point) -> Tensor:
        from bayescheck.models.populations.structured.operation import log_likelihood

        return log_likelihood(points[0].value, self.numbers)


def _kernel() -> Any:
    from bayescheck.models.populations.structured import kernel

    return kernel
