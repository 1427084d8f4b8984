"""Turn whatever Python callers pass as a prior into text, the one form that is parsed and saved.

Libraries give the same name to different parameters, so each distribution that is read from an
object is held to that object's own log density.
"""

import inspect
from collections.abc import Callable, Mapping
from math import inf
from typing import Any

import numpy as np

from bayescheck.models.columns import Array
from bayescheck.models.errors import InputError
from bayescheck.models.libraries import PYTENSOR_LOCK
from bayescheck.models.priors.catalogue import component, distribution_names
from bayescheck.models.priors.component import IMPROPER, double_precision, show

type PriorLike = Any
"""Text, a `pm.X.dist(...)`, a PreliZ distribution, or a mapping from parameter names to those."""

TOLERANCE = 1e-4
"""Of the log density. A misread parameter shows far above this, and float32 parameters below."""

_PROBABILITIES = np.array([0.05, 0.3, 0.5, 0.7, 0.95])
_NEARLY_NORMAL = 0.05
"""Up to this nu / sigma, both libraries give an ExGaussian a Normal's density, not its own."""


def prior_text(prior: PriorLike) -> str:
    if prior is None or isinstance(prior, str):
        return prior or ""
    if isinstance(prior, Mapping):
        return "; ".join(f"{name} ~ {prior_text(part)}" for name, part in prior.items())
    if hasattr(prior, "to_pymc"):
        with PYTENSOR_LOCK:  # PreliZ compiles its densities
            return _from_preliz(prior)
    if getattr(prior, "owner", None) is None:
        raise InputError(
            "A prior is text, a pm.X.dist(...) or a PreliZ distribution, not "
            f"{type(prior).__name__}."
        )
    with double_precision():
        return _describe(prior)


def _from_preliz(dist: Any) -> str:
    """By its parameters: its own `to_pymc` passes AsymmetricLaplace's scale as a rate."""
    name = type(dist).__name__
    if not dist.is_frozen:
        raise InputError(f"Give PreliZ's {name} all its parameters.")
    if name == "Truncated":
        return f"Truncated({_from_preliz(dist.dist)}, {show(dist.lower)}, {show(dist.upper)})"
    if name == "Mixture":
        return _mixture(dist.weights, list(map(_from_preliz, dist.dist)))
    if name not in distribution_names():
        raise InputError(
            f"PreliZ's {name} is not one of PyMC's univariate continuous distributions, so it "
            "cannot be a prior."
        )
    given = {key: np.squeeze(value).astype(float) for key, value in dist.params_dict.items()}
    if name == "AsymmetricLaplace":
        given["b"] = 1 / given["b"]
    return _held(name, given, dist.logpdf)


def _describe(dist: Any) -> str:
    import pymc as pm

    op, inputs = dist.owner.op, dist.owner.inputs
    if isinstance(op, pm.Truncated.rv_type):
        *base, lower, upper = inputs
        whole = _describe(op.base_rv_op.make_node(*base).default_output())
        return f"Truncated({whole}, {show(_value(lower))}, {show(_value(upper))})"
    if not hasattr(op, "dist_params"):
        raise InputError("That PyTensor expression is not a plain distribution.")
    parameters = op.dist_params(dist.owner)
    if isinstance(op, pm.Mixture.rv_type):
        weights, *parts = parameters
        weights = _value(weights).ravel()
        vector = len(parts) == 1
        texts = [_call(parts[0], i) if vector else _describe(parts[i]) for i in range(len(weights))]
        return _mixture(weights, texts)
    return _call(dist, None)


def _call(dist: Any, index: int | None) -> str:
    """`index` picks one distribution out of a vector of them."""
    import pymc as pm

    def logpdf(x: Array) -> Array:
        columns = _evaluate(pm.logp(dist, x[:, None])).reshape(len(x), -1)
        return columns[:, index or 0]

    op = dist.owner.op
    values = [_value(parameter) for parameter in op.dist_params(dist.owner)]
    if index is not None:
        values = [value[index] for value in np.broadcast_arrays(*values)]
    if type(op).__name__ == "LogitNormal":
        return _held("LogitNormal", dict(zip(("mu", "sigma"), values, strict=True)), logpdf)
    kinds = {name: getattr(pm, name, None) for name in [*distribution_names(), "Dirichlet"]}
    name = next((n for n, k in kinds.items() if type(op) is getattr(k, "rv_type", None)), None)
    if name is None:
        raise InputError(f"{op.name} is not one of PyMC's univariate continuous distributions.")
    keys = list(inspect.signature(getattr(pm, name).logp).parameters)[1:]
    given = dict(zip(keys, values, strict=True))
    # Where PyMC stores other parameters than it takes.
    match name:
        case "Gamma":
            given["beta"] = 1 / given.pop("scale")
        case "Exponential":
            given["lam"] = 1 / given.pop("mu")
        case "HalfNormal":
            del given["loc"]
        case "Interpolated":
            del given["cdf_points"]
    return _held(name, given, logpdf)


def _held(name: str, given: dict[str, Any], logpdf: Callable[[Array], Array]) -> str:
    """The text of one distribution, provided that it has the object's density."""
    if name == "TruncatedNormal":
        given = {key: value for key, value in given.items() if np.all(abs(value) != inf)}
    text = f"{name}({', '.join(f'{key}={show(value)}' for key, value in given.items())})"
    if name in IMPROPER or any(map(np.ndim, given.values())):
        return text  # nothing to misread; a stray vector is refused when the text is parsed
    part = component(name, [], {key: float(value) for key, value in given.items()})
    if name == "ExGaussian" and given["nu"] <= (_NEARLY_NORMAL + TOLERANCE) * given["sigma"]:
        return text
    x = part.quantile(_PROBABILITIES)
    with np.errstate(all="ignore"):
        ours, theirs = part.twin_logpdf(x), np.asarray(logpdf(x))
        apart = np.isfinite(theirs) & (abs(ours - theirs) > TOLERANCE * (1 + abs(ours)))
    if apart.any():
        i = apart.argmax()
        raise InputError(
            f"That {name} object reads as {text}, but at {x[i]:.6g} its own log density is "
            f"{theirs[i]:.6g}, not {ours[i]:.6g}. Write the prior that you mean as text."
        )
    return text


def _mixture(weights: Array, texts: list[str]) -> str:
    return " + ".join(f"{show(w)}*{text}" for w, text in zip(weights, texts, strict=True))


def _value(parameter: Any) -> Any:
    from pymc.pytensorf import rvs_in_graph

    if rvs_in_graph([parameter]):
        raise InputError("A prior's parameters must be numbers. Use check_model for a hierarchy.")
    return np.squeeze(_evaluate(parameter))


def _evaluate(tensor: Any) -> Array:
    import pytensor

    return np.asarray(tensor.eval(mode=pytensor.compile.Mode("py", optimizer=None)), dtype=float)
