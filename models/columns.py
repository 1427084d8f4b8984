"""The rules that observations obey, whether they come from a file, a frame or an array."""

from collections.abc import Mapping
from enum import Enum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayescheck.models.errors import InputError

type Array = NDArray[Any]
type Columns = Mapping[str, Array]
"""Equally long arrays by role: `values`, `successes`, `trials`, `exposure` or `errors`."""

LARGEST_COUNT = 1e15
"""Below this, float64 holds every whole number."""
LARGEST_VALUE = 1e100
"""Below this, sums of squares cannot overflow."""


class Kind(Enum):
    """What a column may hold. The value completes the sentence "it must be ..."."""

    OUTCOME = "0 or 1"
    COUNT = "a whole number from 0 to 1e15"
    POSITIVE_COUNT = "a whole number from 1 to 1e15"
    NON_NEGATIVE = "a number from 0 to 1e100"
    POSITIVE = "a number above 0, at most 1e100"
    REAL = "a number between -1e100 and 1e100"
    AMOUNT = "a count or a measurement, between -1e100 and 1e100"

    @property
    def is_whole(self) -> bool:
        return self in (Kind.OUTCOME, Kind.COUNT, Kind.POSITIVE_COUNT)

    def admits(self, x: Array) -> Any:
        match self:
            case Kind.OUTCOME:
                return np.logical_or(x == 0, x == 1)
            case Kind.COUNT:
                return np.logical_and((x >= 0) & (x <= LARGEST_COUNT), x == np.floor(x))
            case Kind.POSITIVE_COUNT:
                return Kind.COUNT.admits(x) & (x > 0)
            case Kind.NON_NEGATIVE:
                return (x >= 0) & (x <= LARGEST_VALUE)
            case Kind.POSITIVE:
                return (x > 0) & (x <= LARGEST_VALUE)
            case Kind.REAL | Kind.AMOUNT:
                return (x >= -LARGEST_VALUE) & (x <= LARGEST_VALUE)


class BadValueError(InputError):
    """One observation breaks a rule. A reader can restate `row` as a line of its file."""

    def __init__(self, role: str, row: int, problem: str) -> None:
        super().__init__(role, row, problem)
        self.role, self.row, self.problem = role, row, problem

    def __str__(self) -> str:
        return f"--{self.role}, item {self.row + 1}: {self.problem}"


def validate(columns: Columns, kinds: Mapping[str, Kind]) -> None:
    """Raise `BadValueError` for the first observation that breaks a rule."""
    validate_kinds(columns, kinds)
    validate_room(columns)


def validate_kinds(columns: Columns, kinds: Mapping[str, Kind]) -> None:
    for role, kind in kinds.items():
        if (row := _first(~kind.admits(columns[role]))) is not None:
            raise BadValueError(role, row, f"{columns[role][row]:.15g} is not {kind.value}.")


def validate_room(columns: Columns) -> None:
    if (row := _first(overfull(columns))) is None:
        return
    if "trials" in columns:
        successes, trials = columns["successes"][row], columns["trials"][row]
        problem = f"{successes:.15g} successes exceed {trials:.15g} trials."
        raise BadValueError("successes", row, problem)
    raise BadValueError(
        "exposure", row, f"a count of {columns['values'][row]:.15g} has exposure 0."
    )


def overfull(columns: Columns) -> NDArray[np.bool_]:
    """The rows with more events than their trials or exposure have room for."""
    if {"successes", "trials"} <= columns.keys():
        return np.greater(columns["successes"], columns["trials"])
    if {"values", "exposure"} <= columns.keys():
        return np.asarray((columns["values"] > 0) & (columns["exposure"] == 0))
    return np.zeros(0, np.bool_)


def _first(broken: NDArray[np.bool_]) -> int | None:
    return int(broken.argmax()) if broken.any() else None
