"""Claimed figures, given by variable, as figures by scalar."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bayescheck.analysis.settings import PointClaims
from bayescheck.models.errors import InputError, unknown
from bayescheck.models.parameters import ParameterSpace


def named_in(**given: Any) -> list[str]:
    for keyword, figures in given.items():
        if figures is not None and not isinstance(figures, Mapping):
            raise InputError(
                f'{keyword} takes a dict by variable, such as {keyword}={{"mu": 1.2}}.'
            )
    return [name for figures in given.values() for name in figures or ()]


def read_points(
    space: ParameterSpace, outputs: ParameterSpace, log_evidence: Any, **given: Any
) -> PointClaims:
    for name in given["map"] or ():
        if name not in space.variables:
            raise unknown("free variable", name, space.variables)
    if log_evidence is not None:
        (log_evidence,) = _numbers("log_evidence", log_evidence, ())
    by_scalar = {
        keyword: {
            scalar: number
            for name, figure in (figures or {}).items()
            for scalar, number in zip(
                outputs[name].names,
                _numbers(f"{keyword} of {name}", figure, outputs[name].shape),
                strict=True,
            )
        }
        for keyword, figures in given.items()
    }
    return PointClaims(by_scalar["map"], by_scalar["mean"], by_scalar["sd"], log_evidence)


def _numbers(what: str, given: Any, shape: tuple[int, ...]) -> list[float]:
    try:
        numbers = np.asarray(given, float)
        numbers = numbers.reshape(()) if numbers.size == 1 else numbers
        numbers = np.broadcast_to(numbers, shape).ravel()
    except TypeError, ValueError:
        raise InputError(f"The claimed {what} must be numbers of shape {shape}.") from None
    if not np.isfinite(numbers).all():
        raise InputError(f"The claimed {what} is not finite.")
    return list(map(float, numbers))
