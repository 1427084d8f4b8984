"""A distribution that depends on other variables, given as a function of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bayescheck.analysis.objects.distributions import Stated, read_distribution
from bayescheck.models.columns import Array
from bayescheck.models.errors import unknown
from bayescheck.models.libraries import parameters_of
from bayescheck.models.parameters import ParameterSpace


@dataclass(frozen=True)
class Conditional:
    claim: Any
    """The function, or the distribution itself if it depends on nothing."""
    own: ParameterSpace
    given: tuple[str, ...]
    outputs: ParameterSpace
    data: Mapping[str, Array] = field(default_factory=dict)
    """The observations that it asks for."""

    @classmethod
    def of(
        cls,
        claim: Any,
        own: ParameterSpace,
        outputs: ParameterSpace,
        observations: Mapping[str, Array] | None = None,
    ) -> Conditional:
        """The function is passed, by name, the variables that it asks for."""
        if not is_function(claim):
            return cls(claim, own, (), outputs)
        given, data = [], {}
        for name, argument in parameters_of(claim).items():
            if argument.kind is argument.VAR_KEYWORD:
                given += [other for other in outputs.variables if other not in own.variables]
            elif name in outputs.variables:
                given.append(name)
            elif observations and name in observations and argument.default is argument.empty:
                data[name] = observations[name].copy()
            elif (
                argument.default is argument.empty and argument.kind is not argument.VAR_POSITIONAL
            ):
                raise unknown("variable", name, outputs.variables)
        return cls(claim, own, tuple(dict.fromkeys(given)), outputs, data)

    def called(self, row: Array) -> Any:
        """`row` has a value for each of the outputs."""
        if not is_function(self.claim):
            return self.claim
        values = dict(zip(self.outputs.variables, self.outputs.split(row.copy()), strict=True))
        for name in self.given:
            if self.outputs.select([name]).whole.any():
                values[name] = values[name].astype(int)
        return self.claim(**{name: values[name] for name in self.given}, **self.data)

    def at(self, row: Array) -> Stated:
        return read_distribution(self.called(row), self.own)

    def log_density(self, rows: Array) -> Array:
        """Of rows of all the outputs. It is NaN wherever the function gives no distribution."""
        own, found = self.outputs.columns(self.own.variables), np.full(len(rows), np.nan)
        parents = rows[:, self.outputs.columns(self.given)]
        _, firsts, groups = np.unique(parents, return_index=True, return_inverse=True, axis=0)
        for group, first in enumerate(firsts):
            try:
                found[groups == group] = self.at(rows[first]).log_density(
                    rows[groups == group][:, own]
                )
            except ValueError, ArithmeticError:
                continue
        return found


def is_function(claim: Any) -> bool:
    return callable(claim) and not any(hasattr(claim, name) for name in ("rvs", "owner", "logpdf"))
