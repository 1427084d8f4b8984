"""`pm.find_MAP` on an objective that is already compiled.

It recompiles its model on every call, and returns its start if the units are awkward. So it is
handed a small shell model, whose one term is the real model's density in standardised coordinates.
"""

from functools import cache
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.model.transform.optimization import freeze_model
from pytensor.graph.basic import Apply
from pytensor.graph.op import Op

from bayescheck.analysis.backend.graphs import INTERPRETED, building
from bayescheck.analysis.optimum import Objective
from bayescheck.models.columns import Array
from bayescheck.models.libraries import arviz

arviz()  # `pm.find_MAP` would import it the slow way


def find_map(size: int, objective: Objective, method: str, **options: Any) -> Array:
    interrupted = []

    def guarded(z: Array) -> tuple[float, Array]:
        try:
            return objective(z)
        except KeyboardInterrupt as interrupt:  # find_MAP would take it as a request to stop early
            interrupted.append(interrupt)
            raise

    with building():
        _SHELL.objective = guarded
        found = pm.find_MAP(
            method,
            model=_shell_model(size),
            jitter=False,
            progressbar=False,
            return_inferencedata=True,
            compile_kwargs={"mode": INTERPRETED},
            **options,
        )
    if interrupted:
        raise interrupted[0]
    return np.asarray(found.posterior["z"]).ravel()


class _Shell(Op):  # type: ignore[misc]
    """The objective in hand as a PyTensor operation, giving its value and its gradient."""

    objective: Objective | None = None

    def make_node(self, z: Any) -> Any:
        return Apply(self, [z], [pt.dscalar(), z.type()])

    def perform(self, _node: Any, inputs: list[Array], outputs: list[list[Any]]) -> None:
        assert self.objective is not None
        outputs[0][0], outputs[1][0] = map(np.asarray, self.objective(inputs[0]))

    def pullback(self, _inputs: Any, outputs: Any, cotangents: Any) -> list[Any]:
        return [cotangents[0] * outputs[1]]


_SHELL = _Shell()


@cache
def _shell_model(size: int) -> Any:
    with pm.Model(model=None) as model:
        pm.Potential("log_density", _SHELL(pm.Flat("z", shape=size))[0])
    return freeze_model(model)
