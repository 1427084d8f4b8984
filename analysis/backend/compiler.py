"""Compile a PyMC model's log density and gradient to machine code."""

from collections.abc import Mapping, Sequence
from functools import partial
from math import prod

import numpy as np
import pytensor
import pytensor.tensor as pt
from pymc.pytensorf import rewrite_pregrad
from pytensor.graph import Constant, ancestors, graph_replace, rewrite_graph

from bayescheck.analysis.backend import native
from bayescheck.analysis.density import Compiled
from bayescheck.models.libraries import Tensor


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
    graphs = graph_replace([log_density, joined], pieces, strict=False)
    # Stabilise first: canonical form hides log1p(-sigmoid(x)), whose gradient then overflows.
    log_density, joined = rewrite_pregrad(rewrite_graph(graphs, include=["stabilize"]))
    outputs = [log_density, pt.grad(log_density, point, disconnected_inputs="ignore"), joined]
    # An invalid parameter gives a density of zero, as it does in PyMC's own samplers.
    mode = pytensor.compile.get_mode("NUMBA").including("local_check_parameter_to_ninf_switch")
    function = pytensor.function([point, inputs], outputs, mode=mode, on_unused_input="ignore")
    dispatcher, address = native.entry_point(function.vm.jit_fn)
    constants = sum(np.size(v.data) for v in ancestors([log_density]) if isinstance(v, Constant))
    evaluate = partial(native.evaluate, address, constants)
    return Compiled(dispatcher, address, evaluate, value_count, constants)
