"""Compile a PyMC model's log density and gradient to machine code."""

from collections.abc import Mapping, Sequence
from functools import partial
from math import prod

import numpy as np
import pytensor
import pytensor.tensor as pt
from pymc.pytensorf import rewrite_pregrad
from pytensor.graph import Constant, ancestors, graph_replace, rewrite_graph
from pytensor.scan.op import Scan

from bayescheck.analysis.backend import native
from bayescheck.analysis.density import Compiled
from bayescheck.models.libraries import Tensor

_LOOP = 50_000
"""A scan of some hundreds of steps, with its gradient, costs as much as so many numbers."""


def compile_density(
    log_density: Tensor,
    values: Sequence[Tensor],
    free: Mapping[Tensor, tuple[int, ...]],
    inputs: Tensor,
    value_count: int,
    with_gradient: bool = True,
) -> Compiled:
    """`free` gives the shape of each of a model's value variables, of which the rest are graphs."""
    point = pt.dvector("point")
    pieces, size = [], 0
    for shape in free.values():
        pieces.append(point[size : size + prod(shape)].reshape(shape) if shape else point[size])
        size += prod(shape)
    # Slopes by piece are joined. One by `point` would be summed in a buffer, slow to compile.
    slots = [piece.type() for piece in pieces]
    typed = {
        variable: variable.type.filter_variable(slot.astype(variable.dtype))
        for variable, slot in zip(free, slots, strict=True)
    }
    graphs = graph_replace([log_density, *values], typed, strict=False)
    # Stabilise first: canonical form hides log1p(-sigmoid(x)), whose gradient then overflows.
    log_density, *values = rewrite_pregrad(rewrite_graph(graphs, include=["stabilize"]))
    if with_gradient:
        gradient = pt.grad(log_density, slots, disconnected_inputs="ignore")
    else:
        gradient = [pt.zeros_like(point)]
    joined = pt.concatenate(
        [x.ravel().astype("float64") for x in (log_density, *gradient, *values)]
    )
    joined = graph_replace(joined, dict(zip(slots, pieces, strict=True)), strict=False)
    # An invalid parameter gives a density of zero, as it does in PyMC's own samplers.
    mode = pytensor.compile.get_mode("NUMBA").including("local_check_parameter_to_ninf_switch")
    function = pytensor.function([point, inputs], [joined], mode=mode, on_unused_input="ignore")
    dispatcher, address = native.entry_point(function.vm.jit_fn)
    cost = sum(map(_cost, ancestors([log_density])))
    return Compiled(dispatcher, address, partial(native.evaluate, address, cost), value_count, cost)


def _cost(variable: Tensor) -> int:
    if isinstance(variable, Constant):
        return int(np.size(variable.data))
    return _LOOP * (variable.owner is not None and isinstance(variable.owner.op, Scan))
