"""A population, a hyperprior and a table of groups: the model of a prior that is learnt."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from bayescheck.models.columns import Array
from bayescheck.models.distributions.base import GroupDistribution
from bayescheck.models.kernels import Likelihood
from bayescheck.models.libraries import Tensor, log_probability, pymc
from bayescheck.models.model import (
    SUBSAMPLE,
    BuiltInModel,
    ImproperError,
    sample_of_rows,
    uneven_thirds,
)
from bayescheck.models.parameters import ParameterSpace
from bayescheck.models.populations.population import Population
from bayescheck.models.priors.joint import JointPrior


@dataclass(frozen=True, eq=False)
class PooledModel(BuiltInModel):
    """Its parameters are the population's; the groups' own rates are integrated out."""

    population: Population
    prior: JointPrior
    x: Array
    size: Array
    """Above 0: a group with no data says nothing about the population."""

    @cached_property
    def space(self) -> ParameterSpace:
        return self.population.space.constrained(self.prior.constraints)

    @cached_property
    def likelihood(self) -> Likelihood:
        return self.population.likelihood(self.x, self.size)

    @property
    def starts(self) -> list[Array]:
        """At several spreads: a climb that reaches the level stretch near 0 cannot come back."""
        first = np.array([marks[0] for marks in self.landmarks])
        return [first + np.array([0, step]) for step in (0, -1.5, -3, -5, 1.5)]

    @property
    def mode_is_of_free_coordinates(self) -> bool:
        # The spread's own density is often highest at 0, which describes no population.
        return True

    def improper(self) -> ImproperError:
        if self.prior.proper:
            return ImproperError("These counts are too large to pool in floats. Give --prior.")
        return ImproperError(
            f"The posterior is improper under {self.prior}. Give proper hyperpriors."
        )

    @property
    def rows(self) -> int:
        return len(self.x)

    @cached_property
    def subsample(self) -> Self:
        return self if self.rows <= SUBSAMPLE else self._on(sample_of_rows(self.rows))

    @property
    def batches(self) -> list[Self]:
        return list(map(self._on, uneven_thirds(self.rows)))

    def twin_log_likelihoods(self, values: Array) -> Array:
        return log_probability(self.population.marginal(self._priors(values), self.size), self.x)

    def rounding(self, values: Array) -> Array:
        each = self.population.rounding(self._priors(values), self.x, self.size)
        return np.asarray(each.sum(axis=-1))

    def observe(self, *values: Tensor) -> None:
        groups = self.population.plain(self.size.copy(), *values)
        pymc().modelcontext(None).register_rv(groups, "y", observed=self.x.copy())

    def _on(self, chosen: Array | slice) -> Self:
        return replace(self, x=self.x[chosen], size=self.size[chosen])

    def _priors(self, values: Array) -> GroupDistribution:
        return self.population.prior(*self.space.split(values[:, None]))
