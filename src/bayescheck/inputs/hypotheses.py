"""`--null` and `--rope`: a value and a range, each perhaps with its parameter's name."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bayescheck.inputs.arguments import numbers_of
from bayescheck.models.errors import InputError, unknown
from bayescheck.models.null import Null
from bayescheck.models.parameters import ParameterSpace


def null_of(given: Any, space: ParameterSpace) -> Null | None:
    """With no name, it is of the first parameter."""
    if given is None:
        return None
    (name, written), *others = _named(given, space).items() or [(None, ())]
    value = _numbers("null", written)
    if others or len(value) != 1 or not np.isfinite(value[0]):
        raise InputError("--null takes one number, as in 0.5 or mu=0.")
    return Null(name or space.names[0], float(value[0]))


def ropes_of(given: Any, space: ParameterSpace) -> dict[str, tuple[float, float]]:
    """With no name, the range is for every parameter."""
    ropes: dict[str, tuple[float, float]] = {}
    for name, written in ({} if given is None else _named(given, space)).items():
        ends = _numbers("rope", written)
        if len(ends) != 2 or not ends[0] < ends[1]:
            raise InputError(
                "--rope takes a lower end and a higher one, as in 0.45,0.55 or mu=-1,1."
            )
        ropes |= dict.fromkeys([name] if name else space.names, (float(ends[0]), float(ends[1])))
    return ropes


def _named(given: Any, space: ParameterSpace) -> dict[str | None, Any]:
    if isinstance(given, str):
        name, _, written = given.rpartition("=")
        given = {name.strip() or None: written}
    found: dict[str | None, Any] = dict(given) if isinstance(given, Mapping) else {None: given}
    for key in found:
        if key is not None and key not in space.names:
            raise unknown("parameter", str(key), space.names)
    return found


def _numbers(option: str, written: Any) -> Any:
    try:
        return numbers_of(option, written)
    except InputError:
        raise InputError(f"--{option} is {written!r}; it must be numbers.") from None
