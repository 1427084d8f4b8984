"""Which parts a population has.

A group's rate comes from one of the components. Each is the family's conjugate distribution, whose
mean is shifted, on the logit or log, by the group's covariates and by its parent's effect. The
effects are Normal(0, parent_sd).
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import GroupDistribution, Numbers
from bayescheck.models.parameters import POSITIVE, REAL, UNIT, Parameter, ParameterSpace, Support
from bayescheck.models.populations.population import Population

PARENT_SD = "parent_sd"


class Hyperparameters(NamedTuple):
    """Each runs along the last axis."""

    means: Array
    spreads: Array
    shares: Array
    """Of every component. The first has what the others leave."""
    parent_sd: Array
    """Empty, if there are no parents."""
    coefficients: Array


@dataclass(frozen=True)
class Structure:
    population: Population
    components: int = 1
    is_nested: bool = False
    covariates: tuple[str, ...] = ()

    @property
    def link(self) -> Support:
        """The range of a rate. Covariates and parents act on its free coordinate."""
        return self.population.distribution.support

    @cached_property
    def space(self) -> ParameterSpace:
        tags = [f"[{k + 1}]" for k in range(self.components)] if self.components > 1 else [""]
        parameters = [
            *(Parameter(x.name + tag, x.constraint) for x in self.population.space for tag in tags),
            *(Parameter(f"share{tag}", UNIT) for tag in tags[1:]),
            *[Parameter(PARENT_SD, POSITIVE)] * self.is_nested,
            *(Parameter(name, REAL) for name in self.covariates),
        ]
        return ParameterSpace(tuple(parameters))

    def split(self, values: Array) -> Hyperparameters:
        count = self.components
        stops = np.cumsum([count, count, count - 1, self.is_nested])
        means, spreads, later, parent_sd, coefficients = np.split(values, stops, axis=-1)
        shares = np.concatenate([1 - later.sum(axis=-1, keepdims=True), later], axis=-1)
        return Hyperparameters(means, spreads, shares, parent_sd, coefficients)

    @staticmethod
    def joined(parts: Hyperparameters) -> Array:
        return np.concatenate(parts._replace(shares=parts.shares[..., 1:]), axis=-1)

    def prior(self, means: Numbers, spreads: Numbers, shifts: Any) -> GroupDistribution:
        """Of a group in these components."""
        moved = self.link.to_value(self.link.to_free(means) + shifts)
        return self.population.prior(moved, spreads)
