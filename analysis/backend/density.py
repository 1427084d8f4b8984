"""A PyMC model's log density and gradient, compiled once and evaluated on free coordinates."""

import warnings
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from math import prod
from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt
from pymc.pytensorf import rewrite_pregrad
from pytensor.graph import graph_replace, rewrite_graph

from bayescheck.analysis.backend import native
from bayescheck.models.columns import Array
from bayescheck.models.libraries import PYTENSOR_LOCK as PYTENSOR_LOCK
from bayescheck.models.libraries import Tensor
from bayescheck.models.model import Spec, assemble, split
from bayescheck.models.parameters import Support

EPSILON = float(np.finfo(float).eps)


@dataclass(frozen=True)
class Compiled:
    function: Any
    """Kept so that the machine code at `address` stays alive."""
    address: int
    size: int
    value_count: int


@dataclass(frozen=True)
class Density:
    """A compiled model with its numbers. Points are rows of free coordinates."""

    compiled: Compiled
    inputs: Array
    """The last one weighs the transforms' log Jacobian."""
    supports: tuple[Support, ...] = ()
    """Given if each parameter is a function of its own coordinate alone."""

    @classmethod
    def of(cls, spec: Spec) -> "Density":
        shape, numbers = split(spec)
        return cls(_compile_shape(shape), np.append(numbers, 1.0), spec.prior.supports)

    @property
    def size(self) -> int:
        return self.compiled.size

    @property
    def curved(self) -> list[bool]:
        """Which coordinates are, or may be, a log or a logit."""
        return [any(support.bounded) for support in self.supports] or [True] * self.size

    @cached_property
    def natural(self) -> "Density":
        """The density of the parameters as named, whose peak is the MAP."""
        return replace(self, inputs=np.append(self.inputs[:-1], 0.0))

    def log(self, points: Array) -> Array:
        """Minus infinity wherever it is not finite."""
        return self._evaluate(points, 1)[:, 0]

    def log_and_gradient(self, points: Array) -> tuple[Array, Array]:
        results = self._evaluate(points, 1 + self.size)
        gradient = results[:, 1:]
        gradient[np.isnan(gradient) | np.isinf(results[:, :1])] = 0
        return results[:, 0], gradient

    def values(self, points: Array) -> Array:
        """The parameters as named."""
        return self._evaluate(points, 1 + self.size + self.compiled.value_count)[:, 1 + self.size :]

    def to_free(self, values: Array) -> Array:
        return np.array([s.to_free(x) for s, x in zip(self.supports, values, strict=True)])

    def along(self, axis: int, point: Array, places: Array) -> Array:
        """Copies of `point` with one coordinate set to each of `places`."""
        points = np.repeat(point[None], len(places), axis=0)
        points[:, axis] = places
        return points

    def line(self, axis: int, through: Array) -> "Density":
        """The density of one coordinate, with the others held fixed."""
        return _Line(self.compiled, self.inputs, self.supports[axis : axis + 1], axis, through)

    def _evaluate(self, points: Array, columns: int) -> Array:
        points = np.ascontiguousarray(points, dtype=float).reshape(-1, self.size)
        results = np.empty((len(points), columns))
        native.evaluate(self.compiled.address, self.inputs, points, results)
        results[~np.isfinite(results[:, 0]), 0] = -np.inf
        return results


@dataclass(frozen=True)
class _Line(Density):
    axis: int = 0
    through: Any = None

    @property
    def size(self) -> int:
        return 1

    def _evaluate(self, points: Array, columns: int) -> Array:
        whole = Density(self.compiled, self.inputs)
        results = whole._evaluate(
            self.along(self.axis, self.through, points.ravel()), 1 + whole.size
        )
        return results[:, [0, 1 + self.axis][:columns]]


def compile_density(
    log_density: Tensor,
    values: Sequence[Tensor],
    free: Mapping[Tensor, tuple[int, ...]],
    inputs: Tensor,
    value_count: int,
) -> Compiled:
    """`free` gives the shape of each of a model's value variables, of which the rest are graphs."""
    point = pt.dvector("point")
    pieces, size = {}, 0
    for variable, shape in free.items():
        piece = point[size : size + prod(shape)].reshape(shape) if shape else point[size]
        pieces[variable] = variable.type.filter_variable(piece.astype(variable.dtype))
        size += prod(shape)
    joined = pt.concatenate([value.ravel() for value in values]).astype("float64")
    # Fast maths would reorder the sums that the kernels arrange so as not to cancel.
    with (
        PYTENSOR_LOCK,
        pytensor.config.change_flags(numba__fastmath=False),
        warnings.catch_warnings(action="ignore"),
    ):
        log_density, joined = graph_replace([log_density, joined], pieces, strict=False)
        # Stabilise first: canonical form hides log1p(-sigmoid(x)), whose gradient then overflows.
        log_density = rewrite_pregrad(rewrite_graph(log_density, include=["stabilize"]))
        outputs = [log_density, pt.grad(log_density, point, disconnected_inputs="ignore"), joined]
        # An invalid parameter gives a density of zero, as it does in PyMC's own samplers.
        mode = pytensor.compile.get_mode("NUMBA").including("local_check_parameter_to_ninf_switch")
        function = pytensor.function([point, inputs], outputs, mode=mode, on_unused_input="ignore")
        return Compiled(function, native.address_of(function.vm.jit_fn), size, value_count)


@lru_cache(maxsize=128)
def _compile_shape(shape: Hashable) -> Compiled:
    inputs = pt.dvector("inputs")
    with PYTENSOR_LOCK:
        model = assemble(shape, inputs).build(jacobian_weight=inputs[-1])
        values = model.replace_rvs_by_values(model.deterministics)
        free = {variable: variable.type.shape for variable in model.value_vars}
        # A vector is a simplex, with one more value than it has coordinates.
        count = sum(prod(shape) + len(shape) for shape in free.values())
        return compile_density(model.logp(), values, free, inputs, count)
