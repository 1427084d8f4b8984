"""A prior as a variable of a plain PyMC model.

It is PyMC's own distribution wherever that has the right density, and a `pm.CustomDist` otherwise.
"""

from collections.abc import Callable
from functools import lru_cache
from math import log
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt

from bayescheck.models.columns import Array
from bayescheck.models.libraries import PYTENSOR_LOCK, Tensor
from bayescheck.models.parameters import Support
from bayescheck.models.point import Point
from bayescheck.models.priors.component import IMPROPER, Component, double_precision
from bayescheck.models.transforms import Between

type Constructor = tuple[Any, dict[str, Any]]
"""A PyMC class and its arguments."""

TOLERANCE = 1e-9
"""PyMC's density must match to this: a tenth of what a whole model may differ by."""

_STEPS = 10.0 ** np.arange(-15, 15.1, 0.25)
"""From the centre, in the free coordinate: they span every scale that a prior may have."""
_FURTHEST = 230.0
"""A free coordinate that is a log: values reach 1e100."""
_LOWEST = -1e15
"""No data can hold a posterior where the log prior is lower."""


def declare(
    name: str, parts: tuple[Component, ...], weights: tuple[float, ...], shape: int | None
) -> Tensor:
    lower = min(part.support.lower for part in parts)
    upper = max(part.support.upper for part in parts)
    support = Support(np.float64(lower), np.float64(upper))
    transform = Between(support) if any(support.bounded) else None
    with PYTENSOR_LOCK:
        made = [_constructor(part) for part in parts]
        with double_precision():
            if len(parts) > 1:
                dists = [kind.dist(**given) for kind, given in made]
                return pm.Mixture(
                    name, np.array(weights), dists, default_transform=transform, shape=shape
                )
            (part,), ((kind, given),) = parts, made
            if kind is pm.CustomDist or part.name in ("LogitNormal", "Wald"):
                given["default_transform"] = transform  # PyMC's own would miss the support
            value = kind(name, **given, shape=shape)
            if part.name == "PowerLaw":
                pm.Potential(f"{name}_prior", part.log_density(Point(value)))
            return value


def declare_root(name: str, square: Tensor, proper: bool) -> Tensor:
    with double_precision():
        if not proper:  # cancels the Jacobian's 2, so that the root's kernel is a bare power
            pm.Potential(f"{name}_constant", pt.constant(np.float64(-log(2))))
        return pm.Deterministic(name, pt.sqrt(square))


def _constructor(part: Component) -> Constructor:
    if part.name == "PowerLaw":
        return pm.HalfFlat, {}
    if part.name in (*IMPROPER, "Interpolated"):
        return getattr(pm, part.name), dict(part.arguments)
    # PyMC derives a LogitNormal's distribution function anew each time, which takes a second.
    slow = part.name == "LogitNormal" and part.log_mass is not None
    if slow or not _pymc_is_right(part):
        return _custom(part)
    given = {key: np.array(value, dtype=float) for key, value in _numbers(part).items()}
    with double_precision():
        return _plain(part.name, given)


def _numbers(part: Component) -> dict[str, float]:
    """The arguments, and the finite bounds of a truncation."""
    bounds = {"above": part.support.lower, "below": part.support.upper}
    cuts = {key: x for key, x in bounds.items() if part.log_mass is not None and np.isfinite(x)}
    return dict(part.arguments) | cuts


def _plain(name: str, numbers: dict[str, Any]) -> Constructor:
    kind, given = getattr(pm, name), dict(numbers)
    lower, upper = given.pop("above", None), given.pop("below", None)
    if lower is None and upper is None:
        return kind, given
    return pm.Truncated, {"dist": kind.dist(**given), "lower": lower, "upper": upper}


def _custom(part: Component) -> Constructor:
    def logp(value: Tensor) -> Tensor:
        return part.log_density_anywhere(Point(value))

    def random(rng: np.random.Generator, size: tuple[int, ...] | None) -> Array:
        return part.quantile(np.asarray(rng.random(size)))

    def support_point(rv: Tensor, _size: Tensor) -> Tensor:
        return pt.full_like(rv, part.quantile(np.array(0.5)))

    functions = {"logp": logp, "random": random, "support_point": support_point}
    return pm.CustomDist, {**functions, "class_name": f"Stable{part.name}"}


def _pymc_is_right(part: Component) -> bool:
    """Whether its density is ours at every scale, since the data may put the posterior anywhere."""
    numbers, support = _numbers(part), part.support
    if (pymc_logp := _pymc_logp(part.name, tuple(numbers), pytensor.config.floatX)) is None:
        return False
    centre = support.to_free(part.twin.centre)
    free = np.where(np.isfinite(centre), centre, 0) + np.concatenate([-_STEPS, _STEPS])
    x = support.to_value(free[abs(free) < _FURTHEST] if any(support.bounded) else free)
    x = x[(support.lower < x) & (x < support.upper)]
    with np.errstate(all="ignore"):
        right = part.twin_logpdf(x)
        reached = right > _LOWEST
        found = pymc_logp(x[reached], *numbers.values())
    return bool(reached.any()) and np.allclose(found, right[reached], TOLERANCE, TOLERANCE)


@lru_cache(maxsize=128)
def _pymc_logp(name: str, keys: tuple[str, ...], _float_type: str) -> Callable[..., Array] | None:
    """As a model would build it, so with constants of PyTensor's current float type. None if
    PyMC has no distribution function to truncate."""
    x, numbers = pt.dvector(), {key: pt.dscalar() for key in keys}
    try:
        with double_precision():
            kind, given = _plain(name, numbers)
            dist = kind.dist(**given)
        logp = pm.logp(dist, x)
    except NotImplementedError:
        return None
    mode = pytensor.compile.Mode("py", optimizer=None)  # a few points: interpreting is quickest
    function: Callable[..., Array] = pytensor.function([x, *numbers.values()], logp, mode=mode)
    return function
