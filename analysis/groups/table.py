"""A table of groups, before and after smoothing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from bayescheck.analysis.groups.distinct import Distinct
from bayescheck.analysis.groups.rule import Rules
from bayescheck.analysis.report import Report
from bayescheck.analysis.verdicts import Checklist
from bayescheck.models.columns import Array, Columns
from bayescheck.models.distributions.base import GroupDistribution, Groupwise, Numbers
from bayescheck.models.distributions.blend import Blend
from bayescheck.models.errors import Caveat
from bayescheck.models.model import sample_of_rows
from bayescheck.models.parameters import REAL
from bayescheck.models.populations.model import PooledModel
from bayescheck.models.populations.population import Population
from bayescheck.models.populations.structured.shape import Shape
from bayescheck.models.priors.joint import JointPrior

type Label = Callable[[int], str]
"""From a group's row."""


@dataclass(frozen=True)
class Groups:
    population: Population
    x: Array
    size: Array
    label: Label
    rows: Numbers = 1.0
    """How many each group had."""
    measured: bool = False
    """x is the mean of measurements."""

    @cached_property
    def raw(self) -> Array:
        return self.population.raw(self.x, self.size)

    @cached_property
    def distinct(self) -> Distinct:
        return Distinct.of(self.x, self.size, *([self.rows] if self.measured else []))

    def subsample(self, count: int) -> tuple[Array, Array]:
        """A fixed, random sample of the groups that have data."""
        seen = np.flatnonzero(self.size > 0)
        chosen = seen[sample_of_rows(len(seen), count)]
        return self.x[chosen], self.size[chosen]

    def pooled(self, hyperprior: JointPrior) -> PooledModel:
        seen = self.size > 0
        return PooledModel(self.population, hyperprior, self.x[seen], self.size[seen])

    def draw(
        self, hyperparameters: Array, rng: np.random.Generator, which: list[int] | slice
    ) -> Array:
        """One draw of each chosen group's rate for each draw of the hyperparameters."""
        prior = self.population.prior(hyperparameters[..., :1], hyperparameters[..., 1:2])
        return self.population.update(prior, self.x[which], self.size[which]).draw(rng)

    def named(self, indices: Sequence[int]) -> str:
        if len(indices) == len(self.x):
            return "every group"
        return (
            f"{len(indices)} groups that include the extremes "
            f"({', '.join(map(self.label, indices))})"
        )


@dataclass(frozen=True)
class Hierarchy:
    """The posterior of a population's hyperparameters."""

    hyperprior: JointPrior
    report: Report
    gauss_rules: Rules
    second_rules: Rules
    """The checks' own."""


class Tied:
    """Any other joint posterior in which the groups depend on each other."""


@dataclass(frozen=True)
class Smoothed:
    method: Literal["fixed", "empirical", "hierarchical"]
    groups: Groups
    """Their population has the hyperparameters that the hyperprior named."""
    rows: Array
    """Mean, sd, lower and upper, each with one entry a group."""
    prior: GroupDistribution | Blend
    """The population's distribution. For a hierarchy, each part has its mean and variance."""
    checklist: Checklist = field(default_factory=Checklist)
    caveats: Sequence[Caveat] = ()
    checked: Sequence[int] = ()
    """The groups that were fitted one by one."""
    joint: Groupwise | Hierarchy | Tied = field(kw_only=True)
    """Every group's posterior if they are independent, or else what ties them together."""
    hyperprior: JointPrior | None = None
    report: Report | None = None
    """On the hyperparameters."""
    shape: Shape | None = None
    """Of a structured population that was learnt, now or earlier."""

    @cached_property
    def parameters(self) -> Columns:
        """Of each row's Beta or Gamma. A hierarchy's has the row's mean and sd."""
        family = self.groups.population.distribution
        if family.support == REAL:
            return {}
        pooled = not isinstance(self.joint, Groupwise)
        return vars(family.matching(self.rows[0], self.rows[1] ** 2) if pooled else self.joint)
