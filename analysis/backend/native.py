"""Call any compiled log density from machine code: in a loop, or as nutpie's callback.

nutpie compiles a callback for each model, which takes seconds and is never cached. Every density
here has one signature, `(point, inputs) -> [log density, *gradient, *values]`, so a single
callback, cached on disk, serves them all through the density's address.
"""

import inspect
import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numba
import numpy as np
from numba import types
from numba.extending import intrinsic

from bayescheck.analysis.density import Density
from bayescheck.analysis.ridge import Funnel
from bayescheck.models.columns import Array
from bayescheck.models.libraries import cached_on_disk

_ARGUMENTS = types.UniTuple(types.float64[::1], 2)
# Arrays of every memory order are passed alike, so "A" (any) stands for them all.
_RESULTS = types.UniTuple(types.float64[:], 1)
_DOUBLES = types.CPointer(types.double)
_BROKEN, AT_WALL = 1, 2
"""The callback's codes. nutpie ends the trajectory at either, and calls that a divergence."""
_NEAR = 100.0
"""In the peak's widths. A density that is zero only further out may just have overflowed."""
_NO_SLOPE = 1e-10
_HEAD = 6
"""The numbers that `pack` puts before its arrays."""
_CORES = os.cpu_count() or 1
_CHEAPER = 4
"""A built-in model spends special functions on each input; a constant costs this much less."""
_WORTH_A_THREAD = 30_000
"""Points times numbers in the model, a rough measure of work: about half a millisecond of it."""


def entry_point(dispatcher: Any) -> tuple[Any, int]:
    """For a function from PyTensor's Numba backend: what owns its machine code, and the address."""
    if not inspect.getfullargspec(dispatcher.py_func).varargs:
        # Only a graph that PyTensor caches takes its arguments as one tuple.
        uncached = dispatcher
        dispatcher = numba.njit(lambda *arguments: uncached(*arguments))
    dispatcher.compile((_ARGUMENTS,))
    compiled = dispatcher.overloads[(_ARGUMENTS,)]
    if [out.copy(layout="A") for out in compiled.signature.return_type] != list(_RESULTS):
        raise TypeError(f"A density returned {compiled.signature.return_type}, not {_RESULTS}.")
    return dispatcher, compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)


def _type_call(_context: Any, address: Any, arguments: Any) -> tuple[Any, Any]:
    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        convention = context.call_conv
        function_type = convention.get_function_type(_RESULTS, [_ARGUMENTS])
        function = builder.inttoptr(values[0], function_type.as_pointer())
        status, results = convention.call_function(
            builder, function, _RESULTS, [_ARGUMENTS], [values[1]]
        )
        with builder.if_then(status.is_error, likely=False):
            convention.return_status_propagate(builder, status)
        return results

    return _RESULTS(types.int64, _ARGUMENTS), generate


_call = intrinsic(_type_call)


def _evaluate(address: int, inputs: Array, points: Array, results: Array) -> None:
    """Fill each row of `results` with as much of (log density, gradient, values) as it holds."""
    for i in range(len(points)):
        try:
            (found,) = _call(address, (points[i], inputs))
        except Exception:  # such as a matrix that is singular in floats
            for j in range(results.shape[1]):
                results[i, j] = np.nan
            continue
        for j in range(results.shape[1]):
            results[i, j] = found[j]


def evaluate(address: int, cost: int, inputs: Array, points: Array, results: Array) -> None:
    """`_evaluate`, on every core if there is enough to do."""
    threads = min(
        _CORES, len(points) * (len(inputs) + cost // _CHEAPER) // _WORTH_A_THREAD, len(points)
    )
    if threads < 2:
        _evaluate_natively(address, inputs, points, results)
        return
    work = partial(_evaluate_natively, address, inputs)
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(work, np.array_split(points, threads), np.array_split(results, threads)))


def pack(density: Density, centre: Array, sides: Array, funnel: Funnel, cell: Array) -> Array:
    """What `log_density_callback` is handed. It works on z, where, with `sides` as left and right,
    point = centre + right * softplus(z) - left * softplus(-z), before the funnel widens it.
    Outside `cell`, a row of lower bounds and one of upper, the density counts as zero."""
    chart = () if density.chart is None else density.chart
    head = density.compiled.address, len(density.inputs), len(chart), *funnel
    return np.concatenate([head, centre, *sides, *cell, *chart, density.inputs])


def _log_density(unsigned_size: int, z: Any, gradient_out: Any, out: Any, packed: Any) -> int:
    """`packed` is read by offsets: slices of it would be slow to compile."""
    size, charted = np.int64(unsigned_size), np.int64(packed[2])
    axis, neck, mouth = packed[3], packed[4], packed[5]
    centres, lefts, rights = _HEAD, _HEAD + size, _HEAD + 2 * size
    lowers, uppers, chart = _HEAD + 3 * size, _HEAD + 4 * size, _HEAD + 5 * size
    first_input = chart + charted * (size + 1)
    inputs = numba.carray(packed, first_input + np.int64(packed[1]))[first_input:]

    point, slope = np.empty(size), np.empty(size)
    total = 0.0
    for j in range(size):
        left, right = packed[lefts + j], packed[rights + j]
        point[j], slope[j], gradient_out[j] = packed[centres + j] + right * z[j], right, 0.0
        if left != right:
            share = 1 / (1 + np.exp(z[j]))
            point[j] += (right - left) * np.logaddexp(0.0, -z[j])
            slope[j] += (left - right) * share
            gradient_out[j] = (right - left) * share * (1 - share) / slope[j]
            total += np.log(slope[j])
    if neck != mouth:
        opened, closed = 2 * (point[1] - neck), 2 * (point[1] - mouth)
        log_width = (np.logaddexp(0.0, opened) - np.logaddexp(0.0, closed)) / 2
        point[0] = axis + (point[0] - axis) * np.exp(log_width)
        slope[0] *= np.exp(log_width)
        total += log_width
    inner = np.empty(charted) if charted else point
    for i in range(charted):
        row, shift = chart + i * (size + 1), 0.0
        for j in range(size):
            shift += packed[row + 1 + j] * point[j]
        inner[i] = packed[row] + shift

    try:
        (found,) = _call(np.int64(packed[0]), (inner, inputs))
    except Exception:
        return _BROKEN
    is_impossible, is_near = found[0] == -np.inf, True
    for j in range(size):
        is_impossible |= (point[j] < packed[lowers + j]) | (point[j] > packed[uppers + j])
        is_near &= abs(z[j]) < _NEAR
    if is_impossible:
        return AT_WALL if is_near else _BROKEN

    total = out[0] = total + found[0]
    for j in range(size):
        rise = 0.0 if charted else found[1 + j]
        for i in range(charted):
            rise += packed[chart + i * (size + 1) + 1 + j] * found[1 + i]
        if j == 0 and neck != mouth:
            flare = 1 / (1 + np.exp(-opened)) - 1 / (1 + np.exp(-closed))
            gradient_out[1] += slope[1] * flare * (1 + rise * (point[0] - axis))
        gradient_out[j] += rise * slope[j]
        if gradient_out[j] == 0:  # nutpie panics at a start with none, as coarse floats can give
            gradient_out[j] = _NO_SLOPE
        total += gradient_out[j]
    return 0 if np.isfinite(total) else _BROKEN


def _keep_draw(size: int, _kept: int, z: Any, out: Any, _packed: Any) -> int:
    for j in range(size):
        out[j] = z[j]
    return 0


_evaluate_natively = cached_on_disk(partial(numba.njit, nogil=True), _evaluate)
log_density_callback = cached_on_disk(
    partial(numba.cfunc, types.int64(types.uint64, _DOUBLES, _DOUBLES, _DOUBLES, _DOUBLES)),
    _log_density,
)
keep_draw_callback = cached_on_disk(
    partial(numba.cfunc, types.int64(types.uint64, types.uint64, _DOUBLES, _DOUBLES, _DOUBLES)),
    _keep_draw,
)
