"""Components of one form as a single one that holds arrays, so that one graph serves any number."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bayescheck.models.parameters import Support
from bayescheck.models.priors.component import Component


def form_of(part: Component) -> Hashable:
    """All but its numbers. An Interpolated's are arrays already, so it is alone in its form."""
    if part.name == "Interpolated":
        return str(part)
    keys = tuple(key for key, _ in part.arguments)
    return part.name, keys, part.log_mass is None, part.concentrated


def stack(parts: Sequence[Component]) -> Component:
    if (first := parts[0]).name == "Interpolated":
        return first
    each = [dict(part.arguments) for part in parts]
    arguments = tuple((key, _array([own[key] for own in each])) for key in each[0])
    log_mass = None if first.log_mass is None else _array([part.log_mass for part in parts])
    support = first.support
    if any(part.support != support for part in parts):
        bounds = [(part.support.lower, part.support.upper) for part in parts]
        support = Support(*_array(bounds).T)
    return replace(first, arguments=arguments, support=support, log_mass=log_mass)


def _array(numbers: Sequence[Any]) -> Any:
    return np.array(numbers, dtype=float)
