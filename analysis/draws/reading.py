"""Draws in memory, by their labels where they have any, and otherwise as chain by draw."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from bayescheck.analysis.draws import statistics
from bayescheck.analysis.draws.chains import Draws, Sample
from bayescheck.analysis.draws.mixing import FEWEST_DRAWS
from bayescheck.models.columns import Array
from bayescheck.models.errors import InputError, unknown
from bayescheck.models.parameters import Parameter, ParameterSpace

ELEMENTS = "elements"
"""The attribute that names an array's elements as their file did, as Stan counts from 1."""
_AXES = {"walker": "chain", "step": "draw"}
"""As emcee's users call them."""


class ByChain(NamedTuple):
    """A variable whose first axes are known to be chain and draw, without loading xarray."""

    values: Array
    attrs: Mapping[str, Any]


def read_draws(source: Any, wanted: Sequence[str] | None = None) -> Draws:
    """From an ArviZ or xarray object, a mapping of arrays, or one array."""
    variables, given = _groups(source, wanted)
    if not variables:
        raise InputError("There are no posterior draws here.")
    for name in wanted or ():
        if name not in variables:
            raise unknown("variable", str(name), variables)
    length = _length_of_lone_chain(variables)
    arrays = {name: _chain_by_draw(name, variables[name], length) for name in wanted or variables}
    given = {
        name: _chain_by_draw(name, x, length).copy()
        for name, x in given.items()
        if statistics.is_used(name)
    }
    if len({x.shape[:2] for x in (*arrays.values(), *given.values())}) > 1:
        shapes = {x.shape[:2]: name for name, x in (arrays | given).items()}
        listed = " and ".join(f"{name} has {shape}" for shape, name in shapes.items())
        raise InputError(f"The numbers of chains and draws differ: {listed}.")
    parameters = (
        Parameter(name, shape=x.shape[2:], labels=_elements(variables[name], x))
        for name, x in arrays.items()
    )
    if not (values := _side_by_side(list(arrays.values()))).size:
        raise InputError("There are no posterior draws here.")
    return Draws(Sample(values, statistics.standardised(given)), ParameterSpace(tuple(parameters)))


def variables_in(source: Any) -> list[str]:
    return list(_groups(source, None)[0])


def _side_by_side(arrays: Sequence[Array]) -> Array:
    """A copy, chain by draw by scalar, in which each scalar's draws lie together in memory."""
    columns = [x.reshape(*x.shape[:2], -1) for x in arrays]
    stored = np.empty((sum(x.shape[2] for x in columns), *columns[0].shape[:2]))
    return np.concatenate(columns, axis=2, out=np.moveaxis(stored, 0, 2))


def _groups(source: Any, wanted: Sequence[str] | None) -> tuple[dict[str, Any], dict[str, Any]]:
    """The variables, and the sampler's statistics."""

    def members(group: Any) -> dict[str, Any]:
        return {str(name): x for name, x in getattr(group, "data_vars", group).items()}

    if not isinstance(source, Mapping):
        if wanted is not None and len(wanted) != 1:
            raise InputError("A bare array holds one variable, so it takes one claim.")
        return {wanted[0] if wanted else str(getattr(source, "name", None) or "x"): source}, {}
    if isinstance(source.get("posterior"), Mapping):
        return members(source["posterior"]), members(source.get("sample_stats") or {})
    mixed = members(source)
    own = statistics.statistics_among(mixed).difference(wanted or ())
    return {k: x for k, x in mixed.items() if k not in own}, {k: mixed[k] for k in own}


def _length_of_lone_chain(variables: Mapping[str, Any]) -> int | None:
    """A scalar with one axis shows that no array has an axis for its chains, as in NumPyro."""
    lengths = (len(x) for x in variables.values() if getattr(x, "ndim", None) == 1)
    return next(lengths, None)


def _chain_by_draw(name: str, x: Any, lone_chain: int | None) -> Array:
    labelled = _by_labels(name, x)
    try:
        array = np.asarray(x if labelled is None else labelled)
        casting: Any = "unsafe" if array.dtype == object else "same_kind"
        array = array.astype(float, casting=casting, copy=False)
    except TypeError, ValueError:
        raise InputError(
            f"The draws of {name} are not an array of real numbers, with chains of one length."
        ) from None
    if labelled is None and array.ndim and (array.ndim == 1 or len(array) == lone_chain):
        array = array[None]
    if array.ndim < 2 or not len(array) or array.shape[1] < FEWEST_DRAWS:
        raise InputError(
            f"The draws of {name} have shape {array.shape}. They must be chain by draw, with at "
            f"least {FEWEST_DRAWS} draws in each chain. For one chain, pass x[None]."
        )
    if labelled is None and array.shape[1] < len(array):
        raise InputError(
            f"The draws of {name} have shape {array.shape}, which would be more chains than draws. "
            "Put the chains first: x[None] for one chain, or x.swapaxes(0, 1) for emcee's walkers."
        )
    return array


def _by_labels(name: str, x: Any) -> Any:
    """With its axes in order; None if `x` does not say which its draws are."""
    if isinstance(x, ByChain):
        return x.values
    if not hasattr(x, "unstack") or not hasattr(x, "dims"):
        return None
    if x.dims[:2] == ("chain", "draw"):
        return x
    if "sample" in x.indexes and x.indexes["sample"].nlevels > 1:  # As `arviz.extract` gives.
        size, x = x.size, x.unstack("sample")
        if x.size != size:
            raise InputError(
                f"The draws of {name} are a selection, which hides how the chains moved. "
                "Pass them all."
            )
        x = x.sortby("draw")
    elif "sample" in x.dims and "draw" not in x.dims:
        x = x.drop_vars("draw", errors="ignore").rename(sample="draw")
    x = x.rename({old: new for old, new in _AXES.items() if old in x.dims and new not in x.dims})
    if "draw" not in x.dims:
        return None
    x = x if "chain" in x.dims else x.drop_vars("chain", errors="ignore").expand_dims("chain")
    return x.transpose("chain", "draw", ...)


def _elements(x: Any, array: Array) -> tuple[str, ...]:
    labels = tuple(map(str, np.ravel(getattr(x, "attrs", {}).get(ELEMENTS, ()))))
    return labels if len(labels) == array[0, 0].size else ()
