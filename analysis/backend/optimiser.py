"""The MAP, from `pm.find_MAP` run on the model's compiled log density.

`pm.find_MAP` recompiles its model on every call, and returns its start if the units are awkward.
So it is handed a small shell model, whose one term is the real model's compiled density in
standardised coordinates. Its success flag is ignored: the gradient decides whether it arrived.
"""

import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.model.transform.optimization import freeze_model
from pytensor.compile import Mode
from pytensor.graph.basic import Apply
from pytensor.graph.op import Op

from bayescheck.analysis.backend.density import PYTENSOR_LOCK, Density
from bayescheck.models.columns import Array

type Objective = Callable[[Array], tuple[float, Array]]

_INTERPRET = Mode("py", optimizer=None)
_SHARES = np.unique(np.concatenate([0.5 ** np.arange(1, 50), 1 - 0.5 ** np.arange(1, 50), [0, 1]]))


@dataclass(frozen=True)
class Summit:
    """Where a climb ended, in free coordinates."""

    point: Array
    scale: Array
    """The peak's own width along each axis."""
    height: float
    converged: bool


def climb_from(density: Density, starts: Iterable[Array]) -> list[Summit]:
    """One summit for each hill that holds a start; the highest first."""
    summits: list[Summit] = []
    for start in starts:
        if np.isfinite(density.log(start)[0]) and not any(
            _only_rises(density, start, summit.point) for summit in summits
        ):
            summits.append(_climb(density, start))
    return sorted(summits, key=lambda summit: -summit.height)


def local_scale(density: Density, point: Array) -> Array:
    """For each axis, the distance over which the log density bends by about 1."""
    distances = 4.0 ** np.arange(-40, 41)
    height, scale = density.log(point)[0], np.ones(density.size)
    for axis in range(density.size):
        sides = [
            density.log(density.along(axis, point, point[axis] + s * distances)) for s in (-1, 1)
        ]
        # Beside a cliff, the side that has a density gives the scale.
        falls = np.array([np.where(np.isfinite(side), height - side, np.nan) for side in sides])
        bends = np.abs(np.where(np.isnan(falls).any(axis=0), np.fmax(*falls), falls.sum(axis=0)))
        if (bent := ~(bends < 1 + 1e-12 * abs(height))).any():
            i = bent.argmax()
            scale[axis] = distances[i] / np.sqrt(np.clip(np.nan_to_num(bends[i], nan=16), 1, 16))
    return np.asarray(np.maximum(scale, 4 * np.spacing(np.abs(point))))


def _climb(density: Density, point: Array) -> Summit:
    scale = local_scale(density, point)
    for attempt in (_by_height, _by_height, _by_slope, _by_simplex, _by_height):
        found = point + scale * attempt(density, point, scale)
        before, after = density.log(np.array([point, found]))
        if after >= before - 0.01:  # what rounding can account for
            point, scale = found, local_scale(density, found)
        if converged := _is_summit(density, point, scale):
            break
    return Summit(point, scale, float(density.log(point)[0]), converged)


def _by_height(density: Density, origin: Array, scale: Array) -> Array:
    options = {"ftol": 0, "gtol": 1e-8, "maxiter": 200 + 20 * density.size, "maxls": 50}
    return _find_map(density.size, _standardised(density, origin, scale), "L-BFGS-B", **options)


def _by_slope(density: Density, origin: Array, scale: Array) -> Array:
    """Where rounding hides the last of the rise, integrate it from the gradient instead."""

    def objective(z: Array) -> tuple[float, Array]:
        slopes = density.log_and_gradient(origin + scale * z * [[0], [0.5], [1]])[1] * scale
        return float([1 / 6, 4 / 6, 1 / 6] @ slopes @ z), slopes[-1]

    return _find_map(density.size, objective, "L-BFGS-B", ftol=0, gtol=1e-8, maxiter=50)


def _by_simplex(density: Density, origin: Array, scale: Array) -> Array:
    """At a kink or a cliff, gradients mislead."""
    simplex = 0.1 * np.eye(density.size + 1, density.size, -1)
    options = {"initial_simplex": simplex, "xatol": 1e-7, "fatol": np.inf, "maxiter": 1000}
    return _find_map(density.size, _standardised(density, origin, scale), "Nelder-Mead", **options)


def _standardised(density: Density, origin: Array, scale: Array) -> Objective:
    base = density.log(origin)[0]

    def objective(z: Array) -> tuple[float, Array]:
        height, gradient = density.log_and_gradient(origin + scale * z)
        return max(height[0] - base, -1e100), gradient[0] * scale

    return objective


def _is_summit(density: Density, point: Array, scale: Array) -> bool:
    """Whether, a hair away on every side, the density slopes back or has dropped off a cliff."""
    steps = np.diag(np.maximum(1e-4 * scale, 2 * np.spacing(np.abs(point))))
    height = density.log(point)[0]
    for sign in (-1, 1):
        heights, gradients = density.log_and_gradient(point + sign * steps)
        if not ((sign * np.diag(gradients) < 0) | (heights < height - 0.01)).all():
            return False
    return True


def _only_rises(density: Density, start: Array, end: Array) -> bool:
    heights = density.log(start + _SHARES[:, None] * (end - start))
    return bool((heights >= np.maximum.accumulate(heights) - 1e-3).all())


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


def _find_map(size: int, objective: Objective, method: str, **options: Any) -> Array:
    interrupted = []

    def guarded(z: Array) -> tuple[float, Array]:
        try:
            return objective(z)
        except KeyboardInterrupt as interrupt:  # find_MAP would take it as a request to stop early
            interrupted.append(interrupt)
            raise

    with PYTENSOR_LOCK, warnings.catch_warnings(action="ignore"):
        _SHELL.objective = guarded
        found = pm.find_MAP(
            method,
            model=_shell_model(size),
            jitter=False,
            progressbar=False,
            compile_kwargs={"mode": _INTERPRET},
            **options,
        )
    if interrupted:
        raise interrupted[0]
    return np.asarray(found["z"])
