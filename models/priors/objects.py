"""Turn whatever Python callers pass as a prior into text, the one form that is parsed and saved."""

import inspect
from collections.abc import Mapping
from math import inf
from typing import Any

import numpy as np

from bayescheck.models.errors import InputError
from bayescheck.models.priors.catalogue import distribution_names
from bayescheck.models.priors.component import show

type PriorLike = Any
"""Text, a `pm.X.dist(...)`, a PreliZ distribution, or a mapping from parameter names to those."""


def prior_text(prior: PriorLike) -> str:
    if prior is None or isinstance(prior, str):
        return prior or ""
    if isinstance(prior, Mapping):
        return "; ".join(f"{name} ~ {prior_text(part)}" for name, part in prior.items())
    if hasattr(prior, "to_pymc"):
        import pymc as pm

        with pm.Model(model=None):  # PreliZ would otherwise add itself to the caller's model
            prior = prior.to_pymc("prior")
    if getattr(prior, "owner", None) is None:
        raise InputError(
            "A prior is text, a pm.X.dist(...) or a PreliZ distribution, not "
            f"{type(prior).__name__}."
        )
    return _describe(prior)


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
        return " + ".join(f"{show(w)}*{text}" for w, text in zip(weights, texts, strict=True))
    return _call(dist, None)


def _call(dist: Any, index: int | None) -> str:
    """`index` picks one distribution out of a vector of them."""
    import pymc as pm

    op = dist.owner.op
    values = [_value(parameter) for parameter in op.dist_params(dist.owner)]
    if index is not None:
        values = [value[index] for value in np.broadcast_arrays(*values)]
    if type(op).__name__ == "LogitNormal":
        return f"LogitNormal({', '.join(map(show, values))})"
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
        case "TruncatedNormal":
            given = {key: value for key, value in given.items() if abs(value) < inf}
    return f"{name}({', '.join(f'{key}={show(value)}' for key, value in given.items())})"


def _value(parameter: Any) -> Any:
    from pymc.pytensorf import rvs_in_graph

    if rvs_in_graph([parameter]):
        raise InputError("A prior's parameters must be numbers. Use check_model for a hierarchy.")
    return np.squeeze(parameter.eval(mode="FAST_COMPILE")).astype(float)
