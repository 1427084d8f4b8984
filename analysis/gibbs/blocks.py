"""Some of a model's scalars, and their density while all the others keep their values."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from bayescheck.analysis.density import Density
from bayescheck.models.columns import Array
from bayescheck.models.errors import InputError, unknown
from bayescheck.models.parameters import Parameter, ParameterSpace

if TYPE_CHECKING:
    from bayescheck.analysis.backend.user_model import UserModel

_MODERATE = 7.0
"""On a log or logit axis. A vague prior's draws lie further out than anyone's formulas hold."""
_JITTERS = 24


@dataclass(frozen=True, eq=False)
class Block:
    model: UserModel
    space: ParameterSpace
    axes: Array
    columns: Array

    @classmethod
    def of(cls, model: UserModel, names: tuple[str, ...]) -> Self:
        """Whole variables, or one element such as `theta[0]`."""
        space = model.space
        if len(names) == 1 and names[0] not in space.variables and names[0] in space.names:
            column = space.names.index(names[0])
            whole = cls.of(model, (space.owners[column],))
            if not all(whole.space.axes):
                raise InputError(f"{names[0]} is tied to the rest of {space.owners[column]}.")
            return whole.element(column - whole.columns[0])
        for name in names:
            if name not in space.variables:
                raise unknown("free variable", str(name), space.variables)
        block = cls(model, space.select(names), space.coordinates(names), space.columns(names))
        if block.space.whole.any() and not block.space.whole.all():
            raise InputError(
                f"Give the discrete among {', '.join(names)} a conditional of its own."
            )
        return block

    @property
    def is_discrete(self) -> bool:
        return bool(self.space.whole.any())

    def element(self, i: int) -> Self:
        owner = self.space[self.space.owners[i]]
        constraint = self.space.ranges[i] if owner.is_box else owner.constraint
        space = ParameterSpace((Parameter(self.space.names[i], constraint),))
        return replace(self, space=space, axes=self.axes[[i]], columns=self.columns[[i]])

    def rows(self, state: Array, own: Array) -> Array:
        """The state, once with each row of this block's values."""
        rows = np.tile(state, (len(own), 1))
        rows[:, self.columns] = own
        return rows

    def moves_others(self, point: Array) -> bool:
        """Whether another variable's range depends on this block, as that of Uniform(a, 1) on a."""
        moved = point + 0.3 * np.isin(np.arange(len(point)), self.axes)
        values = self.model.density.values(np.array([point, moved]))
        before, after = np.delete(values[:, : len(self.model.space.names)], self.columns, axis=1)
        return not np.array_equal(before, after)

    def density(self, point: Array) -> Density:
        whole = self.model.density
        own = whole.restricted(self.space, self.axes, self.columns, point)
        if not self.moves_others(point):
            return own
        state = whole.values(point)[0]

        def evaluate(inputs: Array, parts: Array, results: Array) -> None:
            own.compiled.evaluate(inputs, parts, results)
            results[:, 0] = self.model.log_density_of(self.rows(state, own.values(parts)))

        return replace(own, compiled=replace(own.compiled, evaluate=evaluate))


def states_of(model: UserModel, count: int, rng: np.random.Generator) -> Array:
    """Rows of values: the likeliest among draws from the prior and points about its middle."""
    space, start = model.space, model.possible_start
    jittered = model.prior_points[rng.integers(len(model.prior_points), size=_JITTERS)]
    moved = start + rng.uniform(-1.5, 1.5, jittered.shape)
    points = np.vstack([np.where(space.whole, jittered, moved), model.prior_points[1:], start])
    heights = model.density.log(points)
    is_extreme = (np.abs(points - start)[:, space.curved] > _MODERATE).any(axis=1)
    ranked = [i for i in np.lexsort((-heights, is_extreme)) if np.isfinite(heights[i])]
    chosen = rng.permutation(ranked[: 3 * count])
    return model.density.values(points[np.resize(chosen, count)])
