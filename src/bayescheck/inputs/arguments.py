"""Arguments that every function treats alike."""

import re
import secrets
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from bayescheck.models.columns import Array, Kind, validate
from bayescheck.models.errors import InputError, unknown
from bayescheck.models.libraries import parameters_of
from bayescheck.reading import expanded, paths_in

type Given = Any
"""With a table, the name of a column. Without one: a number, numbers, or text such as "4,6,8"."""
type Exclusions = str | Sequence[str] | Mapping[str, object] | None
"""Rows to leave out: "Team=TOT", a list of such rules, or {"Team": ["TOT"]}."""


class UnknownKeywordError(InputError, TypeError):
    """Bad input, and also what Python raises for it."""


def entry_point[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """What every public function does around its work."""
    keywords = [name for name in parameters_of(function) if name != "self"]

    @wraps(function)
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> R:
        for name in kwargs:
            if name not in keywords:
                raise UnknownKeywordError(unknown("keyword", name, keywords))
        # Densities are probed far into their tails on purpose, so overflow there is no news.
        with np.errstate(all="ignore"):
            return function(*args, **kwargs)

    return wrapper


def seed_of(seed: int | None) -> int:
    if seed is None:
        return secrets.randbelow(2**31)
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"--seed is {seed!r}; it must be a whole number, 0 or more.")
    return int(seed)


def paths_of(source: Any) -> tuple[Path, ...]:
    """What no output may replace. Standard input may be redirected from a file."""
    paths = ("/dev/stdin" if path == "-" else path for path in paths_in(source))
    return tuple(expanded(path).absolute() for path in paths)


def present(**arguments: Any) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if value is not None}


def layout_for(
    roles: Mapping[str, Given], layouts: Sequence[Mapping[str, Kind]], who: str
) -> Mapping[str, Kind]:
    for layout in layouts:
        if layout.keys() == roles.keys():
            return layout
    takes = ", or ".join(" with ".join(f"--{role}" for role in layout) for layout in layouts)
    given = " and ".join(f"--{role}" for role in roles) or "no data"
    raise InputError(f"{who} takes {takes}, but was given {given}.")


def column_names(roles: Mapping[str, Given]) -> dict[str, str]:
    for role, name in roles.items():
        if not isinstance(name, str | int):
            raise InputError(
                f"With a table, --{role} names a column; it is a {type(name).__name__}."
            )
    return {role: str(name) for role, name in roles.items()}


def columns_of(roles: Mapping[str, Given], kinds: Mapping[str, Kind]) -> dict[str, Array]:
    """Validated copies of data given directly. One number of trials or exposure serves all rows."""
    columns = {role: numbers_of(role, roles[role]) for role in kinds}
    first, *others = columns
    for role in others:
        if len(columns[role]) not in (1, len(columns[first])):
            raise InputError(
                f"--{first} has {len(columns[first])} numbers but --{role} has "
                f"{len(columns[role])}. A comma separates numbers, so write 1,500 as 1500."
            )
        columns[role] = np.resize(columns[role], len(columns[first]))
    validate(columns, kinds)
    return columns


def items_of(text: str) -> list[str]:
    return [item.strip() for item in text.split(",")] if text.strip() else []


def numbers_of(role: str, given: Given) -> Array:
    if isinstance(given, str):
        given = items_of(given) if "," in given else given.split()
        for item in given[1:]:
            if re.fullmatch(r"0\d\d", item):
                raise InputError(f"--{role}: a comma separates numbers, so write 1,000 as 1000.")
    try:
        if np.iscomplexobj(given) or np.asarray(given).dtype.kind in "mM":
            raise TypeError("they are not real numbers")
        numbers = np.ma.array(given, dtype=float, ndmin=1, copy=True).filled(np.nan)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(
            f"--{role} must be numbers, or a column's name if a file is given: {error}."
        ) from None
    if numbers.size != len(numbers):
        raise InputError(f"--{role} has shape {numbers.shape}; it must be one list of numbers.")
    return np.asarray(numbers).ravel()
