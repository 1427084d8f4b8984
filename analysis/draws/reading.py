"""Read any sampler's draws."""

from collections.abc import Mapping, Sequence
from math import prod
from typing import Any

import numpy as np

from bayescheck.analysis.draws.chains import Draws, Sample
from bayescheck.models.errors import InputError, unknown
from bayescheck.models.parameters import Parameter, ParameterSpace

_ALIASES = {
    "diverging": ("diverging", "divergent", "divergent__"),
    "energy": ("energy", "energy__"),
    "reached_max_treedepth": ("reached_max_treedepth", "maxdepth_reached"),
    "tree_depth": ("tree_depth", "depth", "treedepth__"),
}


def read_draws(source: Any, wanted: Sequence[str] | None = None) -> Draws:
    """From an ArviZ object, a mapping of arrays, or one array; each is chain by draw by shape."""
    posterior = getattr(source, "posterior", source)
    variables = getattr(posterior, "data_vars", posterior)
    if not isinstance(variables, Mapping):
        if wanted is not None and len(wanted) != 1:
            raise InputError("A bare array holds one variable, so it takes one claim.")
        variables = {wanted[0] if wanted else "x": source}
    if not variables:
        raise InputError("There are no posterior draws here.")
    arrays = {}
    for name in wanted or variables:
        if name not in variables:
            raise unknown("variable", str(name), map(str, variables))
        arrays[str(name)] = _chain_by_draw(name, variables[name])
    if len({x.shape[:2] for x in arrays.values()}) > 1:
        raise InputError("The variables have different numbers of chains or draws.")
    space = ParameterSpace(tuple(Parameter(name, shape=x.shape[2:]) for name, x in arrays.items()))
    values = np.concatenate(
        [x.reshape(*x.shape[:2], prod(x.shape[2:])) for x in arrays.values()], axis=-1
    )
    return Draws(Sample(values, _statistics(getattr(source, "sample_stats", {}))), space)


def _chain_by_draw(name: object, x: Any) -> np.ndarray:
    if {"chain", "draw"} <= set(getattr(x, "dims", ())):
        x = x.transpose("chain", "draw", ...)
    try:
        array = np.array(x, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"The draws of {name} are not numbers.") from None
    array = array[None] if array.ndim == 1 else array
    if array.ndim < 2 or array.shape[1] < max(8, array.shape[0]) or not array.size:
        raise InputError(
            f"The draws of {name} have shape {array.shape}. They must be chain by draw, with at "
            "least 8 draws, and no fewer draws than chains."
        )
    return array


def _statistics(group: Any) -> dict[str, Any]:
    found = {
        name: np.asarray(group[alias].transpose("chain", "draw", ...))
        for name, aliases in _ALIASES.items()
        for alias in aliases
        if alias in group
    }
    if "tree_depth" in found:  # with no flag, assume the limit that Stan and PyMC both default to
        found.setdefault(
            "reached_max_treedepth", (found["tree_depth"] == 10) & (found["tree_depth"].max() == 10)
        )
    return found
