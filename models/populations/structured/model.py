"""The model of a structured population's hyperparameters."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from bayescheck.models.columns import Array
from bayescheck.models.libraries import Tensor, pymc
from bayescheck.models.model import BuiltInModel, sample_of_rows
from bayescheck.models.parameters import POSITIVE, UNIT, ParameterSpace
from bayescheck.models.populations.structured.likelihood import Packed, TableLikelihood
from bayescheck.models.populations.structured.patch import Patch
from bayescheck.models.populations.structured.prior import Hyperprior
from bayescheck.models.populations.structured.structure import Structure
from bayescheck.models.populations.structured.table import GroupData
from bayescheck.models.populations.structured.twin import Twin
from bayescheck.models.priors.joint import GraphPrior

EFFECTS = "parent_effect"

_TWIN_PARENTS, _TWIN_GROUPS = 12, 60
"""SciPy integrates over each parent's effect on hundreds of nodes."""
_OF_A_TERM, _OF_A_PATCH = 600, 100_000
"""Costs that keep importance sampling to some seconds. A tenth of it may fall beyond a patch."""
_FAR = 100.0
"""In sds."""
_INTEGRAL_ERROR = 1e-7
"""In the log, for each parent."""


@dataclass(frozen=True, eq=False)
class StructuredModel(BuiltInModel):
    """The groups' rates, their components and their parents' effects are all integrated out."""

    structure: Structure
    prior: Hyperprior
    data: GroupData
    start: Array
    """In free coordinates."""
    root: Array | None = None
    """Roughly, of minus the Hessian there."""
    reduced: GroupData | None = None
    """A few weighted groups, whose likelihood has the same shape near the start."""
    patch: Patch | None = None
    """What stands in for those in turn, if they are still slow."""

    @cached_property
    def space(self) -> ParameterSpace:
        return self.structure.space.constrained(self.prior.constraints)

    @property
    def graph_prior(self) -> GraphPrior:
        return self.prior.graph

    @cached_property
    def likelihood(self) -> Packed:
        return self.unpatched.packed(self.patch)

    @property
    def unpatched(self) -> TableLikelihood:
        return TableLikelihood(self.structure, self.reduced or self.data)

    @property
    def work(self) -> int:
        return self.unpatched.work

    @property
    def hidden_cost(self) -> int:
        if self.patch is None:
            return _OF_A_TERM * self.work
        return _OF_A_PATCH + _OF_A_TERM * self.work // 10 * (not self.patch.is_closed)

    @cached_property
    def landmarks(self) -> list[Array]:
        return list(self.start[:, None])

    @property
    def stiffness(self) -> Array | None:
        return self.root

    @property
    def is_local(self) -> bool:
        return True

    @property
    def mode_is_of_free_coordinates(self) -> bool:
        return True

    @property
    def has_evidence(self) -> bool:
        return False

    @property
    def rows(self) -> int:
        return len(self.data.x)

    @cached_property
    def subsample(self) -> Self:
        data = self.data
        if data.is_nested:
            data = data.of_units(sample_of_rows(len(data.counts), _TWIN_PARENTS))
        most = _TWIN_GROUPS if data.is_nested else 30 * _TWIN_GROUPS
        data = data.of_groups(np.sort(sample_of_rows(len(data.x), most)))
        is_whole = len(data.x) == self.rows and self.reduced is None
        return self if is_whole else replace(self, data=data, reduced=None, patch=None)

    @property
    def batches(self) -> list[Self]:
        """None: the likelihood is held to the whole table's where the posterior lies."""
        return []

    def twin_log_likelihoods(self, values: Array) -> Array:
        return Twin(self.structure, self.data, values).log_likelihoods().T

    def rounding(self, values: Array) -> Array:
        of_integrals = _INTEGRAL_ERROR * len(self.data.counts)
        rounding = Twin(self.structure, self.data, values).rounding() + of_integrals
        if self.root is None or not (self.data.is_nested and self.structure.components > 1):
            return rounding
        # Far from the data, an effect's posterior breaks into peaks that neither integral seeks.
        reach = np.linalg.norm((self.space.to_free(values) - self.start) @ self.root.T, axis=1)
        return np.where(reach < _FAR, rounding, np.inf)

    @cached_property
    def latent(self) -> Mapping[str, Array]:
        count = len(self.data.counts)
        return {EFFECTS: np.random.default_rng(0).normal(size=count)} if count else {}

    def twin_log_conditional(self, values: Array) -> Array:
        if not self.latent:
            return super().twin_log_conditional(values)
        twin = Twin(self.structure, self.data, values)
        joint = twin.log_joint(self.latent[EFFECTS][:, None, None])[..., 0]
        return np.asarray((joint - twin.log_likelihoods()).sum(axis=0))

    def observe(self, *values: Tensor) -> None:
        pm, data, count = pymc(), self.data, self.structure.components
        means, spreads, shares = (values[i * count :][: count - i // 2] for i in range(3))
        coefficients = values[len(values) - data.design.shape[1] :]
        shift = sum(b * column for b, column in zip(coefficients, data.design.T, strict=True))
        if data.is_nested:  # in units of their sd, which NUTS finds the easier
            effects = pm.Normal(EFFECTS, shape=len(data.counts))
            shift = shift + values[3 * count - 1] * effects[data.owners]
        groups, *others = parts = [
            self.structure.population.plain(data.size.copy(), self._shifted(mean, shift), spread)
            for mean, spread in zip(means, spreads, strict=True)
        ]
        if others:
            groups = pm.Mixture.dist([1 - sum(shares), *shares], parts)
        pm.modelcontext(None).register_rv(groups, "y", observed=data.x.copy())

    def _shifted(self, mean: Tensor, shift: Tensor) -> Tensor:
        math = pymc().math
        if self.structure.link == UNIT:
            return math.invlogit(math.logit(mean) + shift)
        return mean * math.exp(shift) if self.structure.link == POSITIVE else mean + shift
