"""The kernel as an operation in a PyMC model.

A graph calls it by a symbol's name. If it were linked in, each graph would compile it again.
"""

from functools import cache, partial
from math import exp, inf, log
from typing import Any

import numba
import numpy as np
import pytensor.tensor as pt
from llvmlite.binding import add_symbol
from numba import types
from pytensor.gradient import grad_undefined
from pytensor.graph.basic import Apply
from pytensor.graph.op import Op
from pytensor.link.numba.dispatch.basic import numba_njit, register_funcify_and_cache_key

from bayescheck.models.columns import Array
from bayescheck.models.libraries import Tensor, cached_on_disk, natively
from bayescheck.models.populations.structured.kernel import of_groups, of_parents

_SYMBOL = "bayescheck_table_likelihood"
_SIGNATURE = types.void(*[types.CPointer(types.double)] * 3)
_HEAD = 6
"""The family, and how many components, hyperparameters, groups, covariates and parents."""


def _total(values_at: Any, packed: Any, out: Any) -> None:
    """The log likelihood, and its slope in each value. `packed` is from `TableLikelihood`."""
    layout, width = (int(packed[0]), int(packed[1])), int(packed[2])
    length, covariates, parents = int(packed[3]), int(packed[4]), int(packed[5])
    values, total = numba.carray(values_at, width), numba.carray(out, 1 + width)
    stop = (3 + covariates) * length
    end = _HEAD + width + stop + 2 * parents + 1
    terms = int(packed[end])
    numbers = numba.carray(packed, end + 2 + width * (2 + width) + 3 * terms)
    bounds, table = numbers[_HEAD : _HEAD + width], numbers[_HEAD + width : end]
    if not (terms and _by_patch(values, bounds, numbers[end:], total)):
        x, size = table[:length], table[length : 2 * length]
        weights = table[2 * length : 3 * length]
        design = table[3 * length : stop].reshape((length, covariates))
        if parents:
            rows = of_parents(layout, values, x, size, design, weights, table[stop + parents :])[0]
            weights = table[stop : stop + parents]
        else:
            rows = of_groups(layout, values, x, size, design)
        for j in range(1 + width):
            total[j] = 0.0
            for i in range(len(rows)):
                total[j] += weights[i] * rows[i, j]
    for j in range(width):
        if bounds[j]:
            total[1 + j] /= values[j] * (1 - values[j] if bounds[j] == 2 else 1.0)


@natively
def _by_patch(values: Array, bounds: Array, patch: Array, total: Array) -> bool:
    """Fills `total` with the `Patch` and its slopes in the free coordinates, if it reaches here."""
    terms, width = int(patch[0]), len(values)
    root, first = 2 + 2 * width, 2 + width * (2 + width)
    z, stretch, reach = np.zeros(width), np.empty(width), 0.0
    for j in range(width):
        free, power = values[j], patch[2 + width + j]
        if bounds[j]:
            free = log(free / (1 - free) if bounds[j] == 2 else free)
        stretch[j] = exp(power * (free - patch[2 + j]))
        t = (stretch[j] - 1) / power if power else free - patch[2 + j]
        for i in range(width):
            z[i] += patch[root + i * width + j] * t
    for i in range(width):
        reach += z[i] ** 2
    if not reach < patch[1] ** 2:
        total[0] = -inf
        return bool(patch[1] < 0)  # it is closed
    monomials, pulls, slopes = np.ones(terms), patch[first : first + terms].copy(), np.zeros(width)
    factors = patch[first + terms - 2 :]  # the constant has none
    for k in range(1, terms):
        monomials[k] = monomials[int(factors[2 * k])] * z[int(factors[2 * k + 1])]
    for k in range(terms - 1, 0, -1):  # Horner's rule, whose partial sums give the slopes too
        earlier, axis = int(factors[2 * k]), int(factors[2 * k + 1])
        pulls[earlier] += pulls[k] * z[axis]
        slopes[axis] += pulls[k] * monomials[earlier]
    total[0] = pulls[0]
    for j in range(width):
        total[1 + j] = 0.0
        for i in range(width):
            total[1 + j] += slopes[i] * patch[root + i * width + j] * stretch[j]
    return True


@cache
def _compiled() -> Any:
    function = cached_on_disk(partial(numba.cfunc, _SIGNATURE, error_model="numpy"), _total)
    add_symbol(_SYMBOL, function.address)
    return function


class _Total(Op):  # type: ignore[misc]
    """Only its first entry, the log likelihood, is ever differentiated."""

    __props__ = ()

    def make_node(self, values: Tensor, packed: Tensor) -> Any:
        return Apply(self, [values, packed], [pt.dvector()])

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Any]:
        return [cotangents[0][0] * outputs[0][1:], grad_undefined(self, 1, inputs[1])]

    def perform(self, *_: Any) -> None:
        raise NotImplementedError("A table's likelihood runs only as machine code.")


def log_likelihood(values: Tensor, packed: Tensor) -> Tensor:
    _compiled()
    return _Total()(values, packed)[0]


def _in_numba(*_: Any, **__: Any) -> tuple[Any, str]:
    external = types.ExternalFunction(_SYMBOL, _SIGNATURE)

    def total(values: Array, packed: Array) -> Array:
        values, packed = np.ascontiguousarray(values), np.ascontiguousarray(packed)
        out = np.empty(1 + len(values))
        external(values.ctypes, packed.ctypes, out.ctypes)
        return out[: 1 + min(len(values), len(packed))]  # which keeps them both alive until now

    return numba_njit(total), _SYMBOL


register_funcify_and_cache_key(_Total)(_in_numba)
