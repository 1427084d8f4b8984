"""A compiled log density with its gradient, evaluated on rows of free coordinates."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from bayescheck.models.columns import Array
from bayescheck.models.linear import frame_of
from bayescheck.models.parameters import Parameter, ParameterSpace

EPSILON = float(np.finfo(float).eps)
USUAL = 1e18
"""Widths up to this many times larger or smaller than 1 are found without a unit."""
_FEW_AXES = 2
"""With more, a scale is searched for only where a guess from the gradient fails."""
_FRAME_PASSES, _STIFFEST = 8, 1e4
"""A pass shrinks a step a hundredfold at most: a secant overstates an exponential's bend."""
_SLOPE_STEP = 1e-6
_SHEER = 100
"""A jump is a ledge if it is this many times the changes before and after it."""


@dataclass(frozen=True)
class Compiled:
    function: Any
    """Kept so that the machine code at `address` stays alive."""
    address: int
    evaluate: Callable[[Array, Array, Array], None]
    """Given inputs and points, fills rows with as much as they hold of the log density, its
    gradient, the values and the terms."""
    value_count: int
    cost: int = 0
    """Roughly, of one evaluation: how many numbers the graph holds."""


@dataclass(frozen=True)
class Bulk:
    """Where the posterior lies, in free coordinates. It places probes, and never a start."""

    centre: Array
    scale: Array


@dataclass(frozen=True)
class Density:
    compiled: Compiled
    inputs: Array
    """The model's numbers. The last one weighs the transforms' log Jacobian."""
    space: ParameterSpace
    stiffness: Array | None = None
    """Where coordinates may be all but collinear: a rough root of minus the Hessian."""
    kinks: Array | None = None
    """With a stiffness: for each axis, where the slope jumps. NaN if it never does."""
    chart: Array | None = None
    """If the machine code takes other coordinates: they are chart @ (1, point)."""

    @classmethod
    def of_values(cls, log_density: Callable[[Array], Array], space: ParameterSpace) -> Density:
        """Of one scalar, from a function in NumPy. It can be integrated, but not sampled."""
        (support,) = space.ranges

        def evaluate(inputs: Array, points: Array, results: Array) -> None:
            free = points + _SLOPE_STEP * np.array([0, -1, 1])
            values = support.to_value(free)
            heights = log_density(values.ravel()).reshape(-1, 3)
            at, below, above = (heights + inputs[-1] * support.log_jacobian(free)).T
            found = np.column_stack([at, (above - below) / (2 * _SLOPE_STEP), values[:, 0]])
            results[:] = found[:, : results.shape[1]]

        return cls(Compiled(None, 0, evaluate, 1), np.ones(1), space)

    @property
    def size(self) -> int:
        return self.space.free_size

    @property
    def cost(self) -> int:
        """Roughly, of one evaluation: how many numbers it goes through."""
        return self.compiled.cost + len(self.inputs) // 4  # most inputs meet no special function

    @cached_property
    def natural(self) -> Density:
        """The density of the parameters as named, whose peak is the MAP."""
        return replace(self, inputs=np.append(self.inputs[:-1], 0.0))

    def log(self, points: Array) -> Array:
        """Minus infinity wherever it is not finite."""
        return self._evaluate(points, 1)[:, 0]

    def log_and_gradient(self, points: Array) -> tuple[Array, Array]:
        return self.with_gradient(points, values=False)[:2]

    def with_gradient(self, points: Array, values: bool = True) -> tuple[Array, Array, Array]:
        """The log density, its gradient and the values, in one pass."""
        results = self._evaluate(points, 1 + self.size + values * self.compiled.value_count)
        gradient = results[:, 1 : 1 + self.size]
        gradient[np.isnan(gradient) | np.isinf(results[:, :1])] = 0
        return results[:, 0], gradient, results[:, 1 + self.size :]

    def values(self, points: Array) -> Array:
        """The parameters as named, and then any derived quantities."""
        return self.log_and_values(points)[1]

    def log_and_values(self, points: Array) -> tuple[Array, Array]:
        results = self._evaluate(points, 1 + self.size + self.compiled.value_count)
        return results[:, 0], results[:, 1 + self.size :]

    def terms(self, points: Array) -> tuple[Array, Array]:
        """Of a built-in model: the log prior, and the log likelihood less the model's offset."""
        results = self._evaluate(points, 3 + self.size + self.compiled.value_count)
        return results[:, -2], results[:, -1]

    def line(self, axis: int, through: Array) -> Density:
        """The density of one coordinate of a box, with the others held fixed."""
        space = ParameterSpace((Parameter(self.space.names[axis], self.space.ranges[axis]),))
        return self.restricted(space, np.array([axis]), np.array([axis]), through)

    def given(self, variables: Sequence[str], through: Array) -> Density:
        """The density of some variables, with the other free coordinates held fixed."""
        axes, columns = self.space.coordinates(variables), self.space.columns(variables)
        return self.restricted(self.space.select(variables), axes, columns, through)

    def precision(self, point: Array, steps: Array) -> Array:
        """Minus the Hessian, in units of the columns of `steps`, from slopes a step either side."""
        above, below = (self.log_and_gradient(point + side * steps.T)[1] for side in (1, -1))
        changes = (below - above) @ steps / 2
        return np.asarray((changes + changes.T) / 2)

    def local_scale(self, point: Array) -> Array:
        """For each axis, the distance over which the log density bends by about 1."""
        height, scale = self.log(point)[0], np.ones(self.size)
        settled = np.zeros(self.size, dtype=bool)
        if self.size > _FEW_AXES:
            scale, settled = self._scale_by_slopes(point, height)
        for axis in map(int, np.flatnonzero(~settled)):
            distances = self._unit(point, axis) * 4.0 ** np.arange(-40, 41)
            falls = np.array([self._falls(point, axis, sign * distances) for sign in (-1, 1)])
            # Beside a cliff, the side that has a density gives the scale.
            falls[~np.isfinite(falls)] = np.nan
            one_sided = np.isnan(falls).any(axis=0)
            bends = np.abs(np.where(one_sided, np.fmax(*falls), falls.sum(axis=0)))
            if (bent := ~(bends < 1 + 1e4 * EPSILON * abs(height))).any():
                i = bent.argmax()
                bend = np.clip(np.nan_to_num(bends[i], nan=16), 1, 16)
                scale[axis] = distances[i] / np.sqrt(bend)
        return np.asarray(np.maximum(scale, 4 * np.spacing(np.abs(point))))

    def half_widths(self, point: Array, wanted: Array | None = None) -> Array:
        """How far below (row 0) and above (row 1) a point the log density has fallen by a half.

        An axis that is not `wanted` gets NaN.
        """
        found = np.full((2, self.size), np.nan)
        axes = range(self.size) if wanted is None else np.flatnonzero(wanted).tolist()
        for (side, sign), axis in product(enumerate((-1, 1)), axes):
            distances = self._unit(point, axis) * 2.0 ** np.arange(-100, 101, 2)
            drops = self._falls(point, axis, sign * distances)
            i = int(np.argmax(drops > 0.5)) if (drops > 0.5).any() else -1
            found[side, axis] = distances[i] * np.sqrt(0.5 / np.clip(drops[i], 0.5, 8))
        return found

    def noise(self, centre: Array, scale: Array) -> float:
        """The relative rounding error of the density in its bulk."""
        # Over steps this small, a third difference is all rounding.
        heights = self.log(centre + scale * (0.3 + 1e-4 * np.arange(12)[:, None]))
        scatter = np.abs(np.diff(heights, 3)).mean() / 4 if np.isfinite(heights).all() else 0.0
        return float(scatter + (np.spacing(np.abs(centre)) / scale).sum())

    def restricted(
        self, space: ParameterSpace, axes: Array, columns: Array, through: Array
    ) -> Density:
        """To the free coordinates `axes`, whose values are `columns` and make up `space`."""
        places = np.concatenate([[0], 1 + axes, 1 + self.size + columns])

        def evaluate(inputs: Array, parts: Array, results: Array) -> None:
            points, wanted = np.tile(through, (len(parts), 1)), places[: results.shape[1]]
            points[:, axes] = parts
            whole = np.empty((len(parts), 1 + wanted.max()))
            self.compiled.evaluate(inputs, points, whole)
            results[:] = whole[:, wanted]

        origin = np.where(np.isin(np.arange(self.size), axes), 0, through)
        return Density(
            replace(self.compiled, evaluate=evaluate, value_count=len(columns)),
            self.inputs,
            space,
            None if self.stiffness is None else self.stiffness[:, axes],
            None if self.kinks is None else self.kinks[axes],
            self._chart(origin, np.eye(self.size)[:, axes]),
        )

    def mapped(self, origin: Array, steps: Array) -> Density:
        """Of z, at origin + steps @ z. It has no values of its own."""

        def evaluate(inputs: Array, z: Array, results: Array) -> None:
            whole = np.empty((len(z), 1 + self.size))
            self.compiled.evaluate(inputs, origin + z @ steps.T, whole)
            results[:] = np.hstack([whole[:, :1], whole[:, 1:] @ steps])[:, : results.shape[1]]

        compiled = replace(self.compiled, evaluate=evaluate, value_count=0)
        space = ParameterSpace((Parameter("z", shape=steps.shape[1:]),))
        return Density(compiled, self.inputs, space, chart=self._chart(origin, steps))

    def local_frame(self, point: Array, axes: Array | None = None) -> Array:
        """Columns of uncorrelated steps of about one sd, which move only these axes."""
        assert self.stiffness is not None
        axes = np.arange(self.size) if axes is None else axes
        steps = np.eye(self.size)[:, axes] @ frame_of(self.stiffness[:, axes])
        for _ in range(_FRAME_PASSES):
            precision = np.nan_to_num(self.precision(point, steps), nan=_STIFFEST)
            curvatures, ways = np.linalg.eigh(precision.clip(-_STIFFEST, _STIFFEST))
            steps = steps @ ways / np.sqrt(np.abs(curvatures).clip(1 / 16, _STIFFEST))
            if ((curvatures > 0.5) & (curvatures < 2)).all():
                break
        return np.asarray(steps)

    def _chart(self, origin: Array, steps: Array) -> Array:
        chart = np.column_stack([origin, steps])
        if self.chart is None:
            return chart
        return np.asarray(self.chart @ np.vstack([np.eye(1, chart.shape[1]), chart]))

    @np.errstate(all="ignore")
    def _scale_by_slopes(self, point: Array, height: float) -> tuple[Array, Array]:
        """From the change in slope, and the axes where the heights bear it out. Others get 1."""
        slope, scale = self.log_and_gradient(point)[1][0], np.ones(self.size)
        for _ in range(2):
            changes = slope - np.diag(self.log_and_gradient(point + np.diag(scale))[1])
            scale = np.where(changes > 0, np.sqrt(scale / changes), 1)
        bends = 2 * height - self.log(point + np.diag(scale)) - self.log(point - np.diag(scale))
        settled = (bends > 0.5) & (bends < 2)
        return np.where(settled, scale, 1), settled

    def _unit(self, point: Array, axis: int) -> float:
        """1, unless the point shows that a real coordinate is in units of an extreme size."""
        size = abs(float(point[axis]))
        extreme = size > USUAL or (0 < size < 1 / USUAL and self._is_sharp(point, axis))
        return size if extreme and not self.space.curved[axis] else 1.0

    def _is_sharp(self, point: Array, axis: int) -> bool:
        heights = self.log(along(axis, point, point[axis] + np.array([0, -1, 1]) / USUAL))
        return bool(heights[1:].max() < heights[0] - 1)

    @np.errstate(invalid="ignore")  # past a cliff, every fall is infinite
    def _falls(self, point: Array, axis: int, steps: Array) -> Array:
        """How far the log density has fallen at each step. A ledge, such as the end of a mixture's
        component, is left out: it says nothing of the width of what lies beyond."""
        heights = self.log(along(axis, point, point[axis] + np.append(0, steps)))
        falls = heights[0] - heights[1:]
        jumps = np.diff(falls)
        ledges = np.abs(jumps[:-1]) > _SHEER * (np.abs(falls[:-2]) + np.abs(jumps[1:]))
        return np.asarray(falls - np.cumsum(np.pad(np.where(ledges, jumps[:-1], 0), 1)))

    def _evaluate(self, points: Array, columns: int) -> Array:
        points = np.ascontiguousarray(points, dtype=float).reshape(-1, self.size)
        results = np.empty((len(points), columns))
        self.compiled.evaluate(self.inputs, points, results)
        results[~np.isfinite(results[:, 0]), 0] = -np.inf
        return results


def along(axis: int, point: Array, places: Array | list[float]) -> Array:
    """Copies of `point` with one coordinate set to each of `places`."""
    points = np.repeat(point[None], len(places), axis=0)
    points[:, axis] = places
    return points
